"""A split in a user's terms, and the same as a tree of two leaves."""

import numpy as np

from prunery.arrays import Ints
from prunery.builders.training import Training
from prunery.engine.tree import Tree, route
from prunery.errors import InvalidInput
from prunery.model.encoding import UNSEEN, encode_into
from prunery.model.flat import flat_tree
from prunery.model.frozen import Feature
from prunery.model.rules import Condition
from prunery.spec import Label
from prunery.spec.edits import Split
from prunery.tables.convert import convert_values
from prunery.text import named, quoted

_BETWEEN_BOOLEANS = 0.5


def stump(split: Split, training: Training, rows: Ints) -> Tree:
    """The split of these rows. Raises InvalidInput if it does not suit its column."""
    names = [feature.name for feature in training.features]
    if split.column not in names:
        raise InvalidInput(
            f"{quoted(split.column)} is not one of the model's features: {named(names)}."
        )
    index = names.index(split.column)
    threshold, levels = _test(split, training.features[index])

    def sending(missing_left: bool) -> Tree:
        return flat_tree(
            [index, None, None],
            [1, None, None],
            [threshold, None, None],
            [levels, None, None],
            [missing_left, False, False],
        )

    if split.missing is not None:
        return sending(split.missing == "left")
    values = training.columns.values
    sides = route(sending(False), values, rows[~np.isnan(values[index, rows])])
    return sending(2 * int(np.count_nonzero(sides == 1)) > len(sides))


def _test(split: Split, feature: Feature) -> tuple[float | None, list[int] | None]:
    name, kind = quoted(feature.name), feature.column.type
    if feature.levels is not None:
        if split.threshold is not None:
            raise InvalidInput(f"{name} is split as categories. Give levels, not a threshold.")
        if split.levels is None:
            return None, list(range(len(feature.levels)))
        return None, sorted({int(_encoded(level, feature)) for level in split.levels})
    if kind == "boolean" and (split.levels or split.threshold is not None):
        return _BETWEEN_BOOLEANS, None
    if split.levels is not None:
        raise InvalidInput(f"{name} is a {kind} column. Give a threshold, not levels.")
    return None if split.threshold is None else _encoded(split.threshold, feature), None


def _encoded(value: Label, feature: Feature) -> float:
    """A value as the tree sees it, read as it would be in a row to predict."""
    known = [level for level in feature.levels or () if isinstance(level, str)]
    try:
        cells = convert_values([value], feature.column, known or None)
    except InvalidInput as error:
        raise InvalidInput(
            f"{quoted(value)} is not a value of the {feature.column.type} column "
            f"{quoted(feature.name)}."
        ) from error
    encode_into(out := np.empty(1), cells.alias(""), feature)
    if feature.levels is not None and (np.isnan(out[0]) or out[0] == UNSEEN):
        raise InvalidInput(
            f"No training row has {quoted(value)} in {quoted(feature.name)}. "
            f"Its levels are {named(feature.levels)}."
        )
    if not np.isfinite(out[0]):
        raise InvalidInput(f"{quoted(value)} is a missing value, and so cannot be a threshold.")
    return float(out[0])


def described(tree: Tree, node: int, training: Training) -> tuple[Split, Condition]:
    """A node's split as an edit would give it, and what sends a row left."""
    feature, threshold = training.features[tree.feature[node]], float(tree.threshold[node])
    missing_left = bool(tree.missing_left[node])
    said = missing_left and feature.had_missing
    test: dict[str, object] = {}
    if feature.levels is not None:
        codes = tree.levels[tree.levels_start[node] : tree.levels_stop[node]].tolist()
        condition = Condition(feature, said, among=frozenset(codes))
        test["levels"] = condition.levels
    else:
        condition = Condition(feature, said, at_most=threshold)
        if np.isfinite(threshold):
            plain = feature.column.type in ("number", "boolean")
            test["threshold"] = threshold if plain else condition.bound(threshold)
    side = "left" if missing_left else "right"
    return Split.model_validate({"column": feature.name, "missing": side} | test), condition
