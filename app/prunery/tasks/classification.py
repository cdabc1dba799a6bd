"""Predicting a label, and how the spec's labels, costs and class weights refer to the classes."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import msgspec
import numpy as np
import polars as pl
from msgspec.structs import replace

from prunery.arrays import Floats, Ints, Longs
from prunery.engine.growth.node import FREE
from prunery.engine.tree import Tree
from prunery.engine.values import constrain, decide, tally_classes
from prunery.errors import InvalidInput
from prunery.metrics import METRICS
from prunery.metrics.record import Metric, Prediction, sum_by
from prunery.model.encoding import positions
from prunery.model.frozen import Decision, FrozenModel
from prunery.spec import Label, RunSpec
from prunery.spec.params import ClassWeight, Criterion
from prunery.tasks.monotone import by_feature

_DOMINANT_SHARE = 0.85
_NO_AND_YES = (
    ("0", "1"),
    ("-1", "1"),
    ("false", "true"),
    ("f", "t"),
    ("no", "yes"),
    ("n", "y"),
    ("negative", "positive"),
    ("neg", "pos"),
)


class Classification(msgspec.Struct, frozen=True, tag=True):
    criteria: ClassVar[tuple[Criterion, ...]] = ("gini", "entropy", "log_loss")
    """The usual one first."""
    default_grid: ClassVar[dict[str, Any]] = {
        "criterion": ["gini", "entropy"],
        "pruning_risk": ["impurity", "error"],
    }
    outcome: ClassVar[str] = "class"

    classes: list[Label]
    """Ascending."""
    class_weights: Floats
    positive: int | None = None
    costs: Floats | None = None
    """By true class, then predicted class."""
    grows_by_cost: bool = False
    """Otherwise any costs set only the labels."""
    threshold: float | None = None
    """If given, the label is positive where that class's probability is above this."""
    monotone: Longs = FREE
    """By feature, the direction of the second class's probability."""

    @classmethod
    def of(cls, spec: RunSpec, target: pl.Series, max_classes: int | None = None) -> Self:
        """The task that a spec sets for these training labels. Raises InvalidInput."""
        classes, positive = classes_of(target), None
        if max_classes and len(classes) > max_classes:
            raise InvalidInput(
                f"The target {spec.target!r} has {len(classes)} classes, above the limit of "
                f"{max_classes}. If it is a number, check its type in the dataset."
            )
        _check_options(spec, len(classes))
        if spec.positive_class is not None:
            positive = find_class(spec.positive_class, classes, "positive_class")
        class_weights = list(filter(None, spec.grid.class_weight if spec.grid else ()))
        if spec.costs is not None and class_weights:
            raise InvalidInput("costs already weighs the classes. Remove grid.class_weight.")
        costs = None if spec.costs is None else _cost_matrix(spec.costs, classes)
        task = cls(
            classes,
            np.ones(len(classes)),
            positive,
            costs,
            grows_by_cost=spec.scoring == "neg_cost",
            threshold=spec.cutoff.threshold if spec.cutoff else None,
            monotone=by_feature(spec.monotone, spec.features or (), 1 if positive else -1),
        )
        for class_weight in class_weights:  # Each must name only classes.
            task.weighted(class_weight, np.empty(0), np.empty(0))
        return task

    @classmethod
    def of_model(cls, model: FrozenModel, target: pl.Series) -> Self:
        """A model's task, for other labels, which may have more classes."""
        classes, decision = classes_of(target), model.decision or Decision(rule="most_probable")
        threshold = decision.threshold if decision.rule == "threshold" else None
        if classes != model.classes and (decision.costs or model.monotone or threshold is not None):
            raise InvalidInput(
                "The table has classes that the model's costs, cutoff or constraints do not cover."
            )
        positive = classes.index(model.positive_class) if len(classes) == 2 else None  # type: ignore[arg-type]
        names = [feature.name for feature in model.features]
        return cls(
            classes,
            np.ones(len(classes)),
            positive,
            np.array(decision.costs) if decision.costs else None,
            grows_by_cost=model.scoring == "neg_cost",
            threshold=threshold,
            monotone=by_feature(model.monotone, names, 1 if positive else -1),
        )

    @property
    def directions(self) -> list[int]:
        """By feature, as the spec has them: for the positive class. Empty with no constraints."""
        return [int(each if self.positive else -each) for each in self.monotone]

    def defaults(self, spec: RunSpec, target: pl.Series, notes: list[str]) -> dict[str, Any]:
        """The fields of a spec that the training target settles."""
        sizes = np.bincount(positions(target, self.classes)).tolist()
        scoring = spec.scoring or ("accuracy" if self.costs is None else "neg_cost")
        if spec.cutoff is not None:
            scoring = spec.scoring or "roc_auc"
        elif not (spec.scoring or spec.costs) and max(sizes) >= _DOMINANT_SHARE * len(target):
            scoring = "balanced_accuracy"
            notes.append(
                f"{self.classes[sizes.index(max(sizes))]!r} holds {max(sizes) / len(target):.0%} "
                "of the training rows, so scoring is balanced_accuracy."
            )
        positive = _usual_positive(self.classes, sizes) if self.positive is None else self.positive
        label = self.classes[positive] if len(sizes) == 2 else None
        return {"scoring": scoring, "positive_class": label}

    def encode(self, target: pl.Series) -> Floats:
        """The target as the engine sees it."""
        return positions(target, self.classes).astype(np.float64)

    def weighted(self, class_weight: ClassWeight, target: Floats, weight: Floats) -> Self:
        """The task with the class weights of one tree, which is grown on these rows."""
        weights = np.ones(len(self.classes))
        if self.costs is not None and self.grows_by_cost:
            weights = self.costs.sum(axis=1)
        elif class_weight == "balanced":
            totals = sum_by(target.astype(np.intp), weight, len(weights))
            weights[totals > 0] = totals.sum() / (np.count_nonzero(totals) * totals[totals > 0])
        elif class_weight is not None:
            for label, each in class_weight.items():
                weights[find_class(label, self.classes, "grid.class_weight")] = each
        return replace(self, class_weights=weights)

    def growth_weights(self, target: Floats, weight: Floats) -> Floats:
        """Each row's weight in growth."""
        if (self.class_weights == 1).all():
            return weight
        return weight * self.class_weights[target.astype(np.intp)]

    def tally(self, left: Ints, leaves: Ints, target: Floats, weight: Floats) -> Floats:
        """By node, all that need be known of the rows that end in `leaves`."""
        return tally_classes(left, leaves, target, weight, len(self.classes))

    def observed(self, left: Ints, leaves: Ints, target: Floats, weight: Floats) -> dict[str, Any]:
        """The field of a model's nodes that says what those rows showed."""
        counts = self.tally(left, leaves, target, np.ones(len(target)))
        return {"counts": counts.astype(np.int64).tolist()}

    def node_weights(self, tally: Floats) -> Floats:
        return np.asarray(np.einsum("nk->n", tally))

    def growth_weight(self, tally: Floats) -> float:
        """The root's weight as growth saw it."""
        return float(tally[0] @ self.class_weights)

    def values(self, tally: Floats, node_weights: Floats) -> Floats:
        """(nodes, outputs), before shrinkage."""
        return tally / node_weights[:, None]

    def constrained(self, tree: Tree, values: Floats, node_weights: Floats) -> Floats:
        """The values, held to the monotone constraints in every top of the tree."""
        if not len(self.monotone):
            return values
        second = constrain(tree, self.monotone, values[:, 1], node_weights, keep_totals=False)
        return np.column_stack([1 - second, second])

    def cut_at(self, threshold: float | None) -> Self:
        return replace(self, threshold=threshold)

    def labels(self, values: Floats) -> Ints:
        if self.threshold is not None and self.positive is not None:
            flagged = values[:, self.positive] > self.threshold
            return np.where(flagged, self.positive, 1 - self.positive).astype(np.int32)
        return decide(values, self.class_weights, self.costs)[0]

    def errors(self, tally: Floats) -> Floats:
        """Each node's `error` risk as a leaf, by share of the whole tree's weight."""
        costs = self.costs if self.grows_by_cost else None
        whole = self.growth_weight(tally) if costs is None else self.node_weights(tally[:1])[0]
        return decide(tally, self.class_weights, costs)[1] / float(whole)

    def for_one_leaf(self, metric: Metric) -> Self:
        """The task with the class weights that give the best constant label."""
        weights = np.ones(len(self.classes))
        if metric.best_constant == "positive" and self.positive is not None:
            weights[1 - self.positive] = 0
        return replace(self, class_weights=weights)

    def constant(self, metric: Metric, target: Floats, weight: Floats) -> Prediction:
        """The one prediction that scores best on these rows."""
        shares = sum_by(target.astype(np.intp), weight, len(self.classes))[None] / weight.sum()
        return Prediction(shares, self.for_one_leaf(metric).labels(shares))

    def tree_size(self, rows: int) -> tuple[float, float]:
        """Roughly the most leaves of an unpruned tree, and the most steps of its path."""
        return rows * (1 - 1 / len(self.classes)), rows**0.75

    def model_fields(self) -> dict[str, Any]:
        """What a frozen model says of its task."""
        weights, costs, positive = self.class_weights, self.costs, self.positive
        decision: dict[str, Any] = {"rule": "most_probable"}
        if costs is not None:
            decision = {"rule": "least_expected_cost", "costs": costs.tolist()}
        elif (weights != 1).any():
            decision = {"rule": "class_weighted", "class_weights": weights.tolist()}
        if positive is not None:
            # What is lost by mistaking each class, over getting it right.
            regret = weights if costs is None else np.diag(np.fliplr(costs)) - np.diag(costs)
            decision["threshold"] = float(regret[1 - positive] / regret.sum())
        if self.threshold is not None:
            decision = {"rule": "threshold", "threshold": self.threshold}
        return {
            "task": "classification",
            "classes": self.classes,
            "positive_class": None if positive is None else self.classes[positive],
            "decision": Decision(**decision),
        }


def _check_options(spec: RunSpec, n_classes: int) -> None:
    given = {
        "positive_class": spec.positive_class is not None,
        "cutoff": spec.cutoff is not None,
        "monotone": any(spec.monotone.values()),
    }
    for field in filter(given.get, given):
        if n_classes != 2:
            raise InvalidInput(
                f"{field} is only for a target with two classes, and {spec.target!r} has "
                f"{n_classes}."
            )
    if spec.exposure is not None:
        raise InvalidInput(f"exposure needs a count to predict, and {spec.target!r} holds classes.")
    if spec.cutoff is not None and spec.costs is not None:
        raise InvalidInput("cutoff and costs each set the labels. Give one of them.")
    if spec.scoring == "neg_cost" and spec.costs is None:
        raise InvalidInput("scoring neg_cost needs costs. Give them, or another scoring.")
    if spec.scoring is None or METRICS[spec.scoring].reads != "labels":
        return
    if spec.costs is not None and spec.scoring != "neg_cost":
        raise InvalidInput(
            f"costs cannot go with scoring {spec.scoring}. Score by neg_cost, or by probabilities, "
            "as neg_log_loss does: costs then set only the labels."
        )
    if spec.cutoff is not None and spec.cutoff.threshold is None:
        raise InvalidInput(
            f"cutoff sets the labels once the tree is chosen, so scoring {spec.scoring} cannot "
            "choose it. Leave scoring out, or score by probabilities, as roc_auc does."
        )


def _usual_positive(classes: list[Label], sizes: list[int]) -> int:
    """Of the first two classes, the one that says yes, or else the rarer."""
    words = [str(label).lower() for label in classes[:2]]
    if (pair := tuple(sorted(words))) in _NO_AND_YES:
        return words.index(pair[1])
    return int(sizes[1] <= sizes[0])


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
