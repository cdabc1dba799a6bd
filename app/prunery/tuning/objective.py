"""What is being predicted, and how the spec's labels, costs and class weights refer to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from prunery.arrays import Floats
from prunery.errors import InvalidInput
from prunery.spec import ClassWeight, Label, RunSpec, Scoring


@dataclass(frozen=True)
class Objective:
    scoring: Scoring
    classes: list[Label]
    """Ascending. Empty for regression."""
    positive: int | None = None
    costs: Floats | None = None
    """By true class, then predicted class."""

    def class_weights(self, class_weight: ClassWeight, totals: Floats) -> Floats:
        """The weight of each class in growth, for training rows with these class `totals`."""
        if self.costs is not None:
            return np.asarray(self.costs.sum(axis=1))
        weights = np.ones(len(self.classes))
        if class_weight == "balanced":
            seen = totals > 0
            weights[seen] = totals.sum() / (seen.sum() * totals[seen])
        elif class_weight is not None:
            for label, weight in class_weight.items():
                weights[find_class(label, self.classes, "grid.class_weight")] = weight
        return weights


def objective_of(spec: RunSpec, classes: list[Label]) -> Objective:
    assert spec.scoring is not None
    positive = spec.positive_class
    return Objective(
        spec.scoring,
        classes,
        None if positive is None else find_class(positive, classes, "positive_class"),
        None if spec.costs is None else _cost_matrix(spec.costs, classes),
    )


def classes_of(target: pl.Series) -> list[Label]:
    """The distinct labels, ascending, with whole numbers as integers."""
    labels = target.unique().sort().to_list()
    if target.dtype.is_float() and all(x.is_integer() and abs(x) <= 2**53 for x in labels):
        return [int(label) for label in labels]
    return labels


def find_class(label: Label, classes: Sequence[Label], field: str) -> int:
    """A label's position. JSON keys are text, so "1" and "true" name a number and a boolean."""
    wanted: Label = str(label)
    if isinstance(classes[0], bool):
        wanted = {"true": True, "false": False}.get(str(label).lower(), label)
    elif not isinstance(classes[0], str):
        wanted = pl.Series([str(label)]).cast(pl.Float64, strict=False).item()
    if wanted not in classes:
        shown = ", ".join(repr(each) for each in classes[:20])
        raise InvalidInput(
            f"{field} names {label!r}, which is not a class in the training rows: {shown}."
        )
    return classes.index(wanted)


def _cost_matrix(costs: Mapping[str, Mapping[str, float]], classes: list[Label]) -> Floats:
    matrix = np.where(np.eye(len(classes)), 0.0, np.nan)
    for truth, row in costs.items():
        for predicted, cost in row.items():
            cell = find_class(truth, classes, "costs"), find_class(predicted, classes, "costs")
            matrix[cell] = cost
    for truth_at, predicted_at in np.argwhere(np.isnan(matrix)):
        raise InvalidInput(
            f"costs has no cost for true {classes[truth_at]!r} predicted as "
            f"{classes[predicted_at]!r}. Give every off-diagonal cell."
        )
    for truth_at in np.flatnonzero(matrix.max(axis=1) == matrix.diagonal()):
        raise InvalidInput(
            f"In costs, no mistake on {classes[truth_at]!r} costs more than getting it right, so "
            "its rows would count for nothing. Raise one of them."
        )
    return matrix
