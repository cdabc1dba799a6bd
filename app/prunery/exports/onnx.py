"""The tree as an ONNX model, in double precision throughout."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper
from onnx.numpy_helper import from_array

from prunery.exports.columns import INPUTS
from prunery.model.frozen import Feature, FrozenModel
from prunery.model.rules import Condition, leaves, prediction, sides

_ML = "ai.onnx.ml"
_OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid(_ML, 5)]
_IR_VERSION = 10


class _Graph:
    """Operators in order, under names that no column has."""

    def __init__(self, inputs: list[Feature]) -> None:
        self.nodes: list[NodeProto] = []
        self._taken = {feature.name for feature in inputs}

    def add(self, operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"step{len(self.nodes)}"
        while name in self._taken:
            name += "_"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, values: NDArray[Any]) -> str:
        return self.add("Constant", value=from_array(values))


def onnx_model(model: FrozenModel) -> bytes:
    """One [rows, 1] input for each required column: text for categories, else double.

    The outputs are `predictions` and, for classes, `probabilities`.
    """
    # A tree with no split still needs one input, to know how many rows there are.
    inputs = model.required or model.features[:1]
    graph = _Graph(inputs)
    ends = leaves(model)
    found = _find_leaves(graph, model, ends) if model.required else _zeros(graph, inputs[0])
    found = graph.add("Cast", found, to=TensorProto.INT64)
    found = graph.add("Reshape", found, graph.constant(np.array([-1])))

    tables = {"predictions": np.array([prediction(model, leaf) for leaf in ends])}
    if model.classes is not None:
        tables["probabilities"] = np.array([model.nodes.value[leaf] for leaf in ends])
    outputs = [
        helper.make_tensor_value_info(
            graph.add("Gather", graph.constant(table), found, name=name),
            helper.np_dtype_to_tensor_dtype(table.dtype),
            ["rows", *table.shape[1:]],
        )
        for name, table in tables.items()
    ]
    columns = [
        helper.make_tensor_value_info(
            feature.name,
            TensorProto.STRING if _is_text(feature) else TensorProto.DOUBLE,
            ["rows", 1],
        )
        for feature in inputs
    ]
    proto = helper.make_model(
        helper.make_graph(graph.nodes, "tree", columns, outputs),
        producer_name="prunery",
        ir_version=_IR_VERSION,
        opset_imports=_OPSETS,
    )
    helper.set_model_props(proto, {"classes": json.dumps(model.classes)})
    return bytes(proto.SerializeToString())


def _is_text(feature: Feature) -> bool:
    return INPUTS[feature.column.type].scalar == "string"


def _zeros(graph: _Graph, feature: Feature) -> str:
    return graph.add("ConstantOfShape", graph.add("Shape", feature.name))


def _find_leaves(graph: _Graph, model: FrozenModel, ends: list[int]) -> str:
    """Add the tree, which gives each row's position in `ends`."""
    lefts = {node: left for node, left in enumerate(model.nodes.left) if left is not None}
    tests = [sides(model, node)[0] for node in lefts]
    position = {node: i for nodes in (lefts, ends) for i, node in enumerate(nodes)}
    distinct = {(test.feature.name, test.among): test for test in tests}
    column = {key: i for i, key in enumerate(distinct)}
    return graph.add(
        "TreeEnsemble",
        graph.add("Concat", *(_tested_column(graph, test) for test in distinct.values()), axis=1),
        domain=_ML,
        n_targets=1,
        tree_roots=[0],
        nodes_featureids=[column[test.feature.name, test.among] for test in tests],
        nodes_modes=from_array(np.zeros(len(tests), np.uint8)),
        nodes_splits=from_array(np.array([t.at_most if t.among is None else 0.5 for t in tests])),
        nodes_missing_value_tracks_true=[int(test.missing) for test in tests],
        nodes_truenodeids=[position[left] for left in lefts.values()],
        nodes_trueleafs=[int(left not in lefts) for left in lefts.values()],
        nodes_falsenodeids=[position[left + 1] for left in lefts.values()],
        nodes_falseleafs=[int(left + 1 not in lefts) for left in lefts.values()],
        leaf_targetids=[0] * len(ends),
        leaf_weights=from_array(np.arange(len(ends), dtype=np.float64)),
    )


def _tested_column(graph: _Graph, test: Condition) -> str:
    """What a split compares: a number itself, or 0 for a listed level and 1 for any other.

    TreeEnsemble's own set test is not used, so that every split is one plain comparison.
    """
    feature = test.feature
    text = _is_text(feature)
    if test.among is None and not text:
        return feature.name
    keys = np.array([*test.levels, "" if text else np.nan], object if text else np.float64)
    return graph.add(
        "LabelEncoder",
        feature.name,
        domain=_ML,
        keys_tensor=from_array(keys),
        values_tensor=from_array(np.array([0.0] * len(test.levels) + [np.nan])),
        default_tensor=from_array(np.array([1.0])),
    )
