"""The tree as a PMML 4.4 TreeModel."""

import re
from collections.abc import Iterator, Sequence
from math import inf
from xml.sax.saxutils import escape, quoteattr

from prunery.errors import InvalidInput
from prunery.exports.columns import INPUTS, answer_type
from prunery.model.frozen import Feature, FrozenModel
from prunery.model.rules import Condition, literal, prediction, sides, walk
from prunery.spec import Label

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# Readers disagree on how an Array escapes these, so a level that holds one is compared by itself.
_NOT_IN_ARRAY = re.compile(r'["\\]|[^\S ]|  ')
_FALSE, _TRUE = ("false", "False", "FALSE", "0", "0.0"), ("true", "True", "TRUE", "1", "1.0")


def pmml_document(model: FrozenModel) -> str:
    """The outputs are `prediction`, `leaf` and, for each class, `probability(CLASS)`."""
    function = "classification" if model.classes else "regression"
    document = "\n".join([
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4">',
        '<Header><Application name="Prunery"/></Header>',
        *_dictionary(model),
        f'<TreeModel functionName="{function}" splitCharacteristic="binarySplit"'
        ' missingValueStrategy="defaultChild">',
        "<MiningSchema>",
        _tag("MiningField", name=model.target.name, usageType="target"),
        *(_tag("MiningField", name=feature.name) for feature in model.required),
        "</MiningSchema>",
        *_outputs(model),
        *_nodes(model),
        "</TreeModel>",
        "</PMML>\n",
    ])  # fmt: skip
    if found := _NOT_IN_XML.search(document):
        raise InvalidInput(
            f"A name or level of this model holds the character U+{ord(found[0]):04X}, which XML "
            "cannot. Use another export format."
        )
    return document


def _dictionary(model: FrozenModel) -> Iterator[str]:
    yield f'<DataDictionary numberOfFields="{len(model.required) + 1}">'
    yield _tag(
        "DataField",
        *(_tag("Value", value=label) for label in model.classes or ()),
        name=model.target.name,
        optype="categorical" if model.classes else "continuous",
        dataType=answer_type(model),
    )
    # Inputs list no values, so that a level which training never saw is still valid.
    for feature in model.required:
        ordered = feature.levels is None and _type(feature) == "double"
        optype = "continuous" if ordered else "categorical"
        yield _tag("DataField", name=feature.name, optype=optype, dataType=_type(feature))
    yield "</DataDictionary>"


def _outputs(model: FrozenModel) -> Iterator[str]:
    taken = {model.target.name, *(feature.name for feature in model.required)}

    def output(name: str, feature: str, kind: str, optype: str, **more: Label) -> str:
        while name in taken:
            name += "_"
        return _tag("OutputField", name=name, optype=optype, dataType=kind, feature=feature, **more)

    optype = "categorical" if model.classes else "continuous"
    yield "<Output>"
    yield output("prediction", "predictedValue", answer_type(model), optype)
    for label in model.classes or ():
        name = f"probability({_text(label)})"
        yield output(name, "probability", "double", "continuous", value=label)
    yield output("leaf", "entityId", "string", "categorical")
    yield "</Output>"


def _nodes(model: FrozenModel) -> Iterator[str]:
    """A missing value leaves both children's tests undecided, and takes the default child."""
    nodes, predicates, open_nodes = model.nodes, {}, 0
    for node, depth in walk(model):
        yield from ["</Node>"] * (open_nodes - depth)
        open_nodes = depth + 1
        about = {"id": node, "score": prediction(model, node), "recordCount": nodes.rows[node]}
        if (left := nodes.left[node]) is not None:
            about["defaultChild"] = left + (not nodes.missing_left[node])
            predicates[left], predicates[left + 1] = map(_predicate, sides(model, node))
        yield f"<Node{_attributes(about)}>{predicates.pop(node, '<True/>')}"
        if left is None and model.classes:
            shares = nodes.value[node]
            counts = nodes.counts[node] if nodes.counts else [p * nodes.rows[node] for p in shares]
            for label, count, share in zip(model.classes, counts, shares, strict=True):
                yield _tag("ScoreDistribution", value=label, recordCount=count, probability=share)
    yield from ["</Node>"] * open_nodes


def _predicate(side: Condition) -> str:
    def simple(operator: str, **value: Label) -> str:
        return _tag("SimplePredicate", field=side.feature.name, operator=operator, **value)

    def among(operator: str, levels: Sequence[str | float]) -> str:
        field = side.feature.name
        return _tag("SimpleSetPredicate", _array(levels), field=field, booleanOperator=operator)

    if side.passes_any_value:
        return "<True/>" if side.missing else simple("isNotMissing")
    if side.passes_no_value:
        return simple("isMissing") if side.missing else "<False/>"
    if INPUTS[side.feature.column.type].scalar == "boolean":
        return among("isIn", _TRUE if side.at_most == inf else _FALSE)
    if not side.levels:
        if side.at_most < inf:
            return simple("lessOrEqual", value=side.at_most)
        return simple("greaterThan", value=side.above)
    one, many, join = ("equal", "isIn", "or") if side.among else ("notEqual", "isNotIn", "and")
    plain = [level for level in side.levels if not _NOT_IN_ARRAY.search(str(level))]
    tests = [simple(one, value=level) for level in side.levels if _NOT_IN_ARRAY.search(str(level))]
    if plain:
        tests.append(among(many, plain))
    return tests[0] if len(tests) == 1 else _tag("CompoundPredicate", *tests, booleanOperator=join)


def _array(levels: Sequence[str | float]) -> str:
    items = " ".join(f'"{level}"' if isinstance(level, str) else _text(level) for level in levels)
    kind = "string" if isinstance(levels[0], str) else "real"
    return _tag("Array", escape(items), n=len(levels), type=kind)


def _type(feature: Feature) -> str:
    """A boolean is declared as text, since PMML4S reads a missing boolean in a frame as false."""
    return "double" if INPUTS[feature.column.type].scalar == "double" else "string"


def _tag(tag: str, /, *content: str, **attributes: Label) -> str:
    start = f"<{tag}{_attributes(attributes)}"
    return f"{start}>{''.join(content)}</{tag}>" if content else f"{start}/>"


def _attributes(values: dict[str, Label]) -> str:
    return "".join(f" {name}={quoteattr(_text(value))}" for name, value in values.items())


def _text(value: Label) -> str:
    return value if isinstance(value, str) else literal(value)
