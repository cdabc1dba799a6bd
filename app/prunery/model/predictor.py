"""A frozen model, laid out as arrays for prediction."""

import numpy as np
import polars as pl

from prunery.arrays import Floats, Ints
from prunery.engine.tree import Tree, route
from prunery.model.encoding import encode
from prunery.model.flat import flat_tree
from prunery.model.frozen import FrozenModel


class Predictor:
    """Finds each row's leaf; `values[leaf]` and `labels[leaf]` are then its prediction."""

    def __init__(self, model: FrozenModel) -> None:
        self.model = model
        self.required = model.required
        self.values: Floats = np.array(model.nodes.value)
        self.labels: Ints = np.array(model.nodes.label or [], np.int32)
        self.tree = _as_arrays(model)

    def leaves(self, frame: pl.DataFrame) -> Ints:
        """The leaf of each row of a typed frame that has the required columns."""
        return self.route(encode(frame, self.required))

    def route(self, values: Floats) -> Ints:
        """The leaf of each row of an encoded, C-ordered (required features, rows) matrix."""
        return route(self.tree, values, np.arange(values.shape[1], dtype=np.int32))


def _as_arrays(model: FrozenModel) -> Tree:
    nodes = model.nodes
    used = sorted({i for i in nodes.feature if i is not None})
    column = {feature: i for i, feature in enumerate(used)}
    features = [None if i is None else column[i] for i in nodes.feature]
    return flat_tree(features, nodes.left, nodes.threshold, nodes.levels, nodes.missing_left)
