"""A fitted tree as a frozen model."""

from typing import Any

import numpy as np

from prunery.arrays import Flags
from prunery.engine.tree import LEAF
from prunery.model.frozen import Decision, FrozenModel, Nodes
from prunery.tuning.fitting import Fitted
from prunery.tuning.problem import Training
from prunery.tuning.search.grid import Params


def freeze(training: Training, fitted: Fitted, params: Params, shrinkage: float) -> FrozenModel:
    objective, used = training.objective, set(fitted.tree.feature.tolist())
    classes, positive = objective.classes, objective.positive
    return FrozenModel(
        task="classification" if classes else "regression",
        target=training.target_column,
        classes=classes or None,
        positive_class=None if positive is None else classes[positive],
        decision=_decision(fitted, positive) if classes else None,
        features=[
            feature
            if i in used or not feature.levels
            else feature.model_copy(update={"levels": []})
            for i, feature in enumerate(training.features)
        ],
        nodes=_nodes(fitted, shrinkage),
        scoring=objective.scoring,
        weight=training.weight_column,
        params=params,
        shrinkage=shrinkage,
        seed=training.seed,
        feature_importances=_importances(training, fitted),
    )


def _nodes(fitted: Fitted, shrinkage: float) -> Nodes:
    tree, values = fitted.tree, fitted.values(shrinkage)
    splits = tree.feature != LEAF
    levels: list[list[int] | None] = [None] * len(splits)
    for node in np.flatnonzero(splits & np.isnan(tree.threshold)):
        levels[node] = tree.levels[tree.levels_start[node] : tree.levels_stop[node]].tolist()
    return Nodes.model_construct(
        feature=_or_none(tree.feature, splits),
        left=_or_none(tree.left, splits),
        threshold=_or_none(tree.threshold, splits & np.isfinite(tree.threshold)),
        levels=levels,
        missing_left=(tree.missing_left & splits).tolist(),
        rows=fitted.growth.rows.tolist(),
        value=values.tolist(),
        label=fitted.labels(values).tolist() or None,
    )


def _or_none(array: Any, present: Flags) -> Any:
    return np.where(present, array.astype(object), np.array(None)).tolist()


def _decision(fitted: Fitted, positive: int | None) -> Decision:
    weights, costs = fitted.class_weights, fitted.costs
    threshold = None
    if positive is not None:
        # What is lost by mistaking each class, over getting it right.
        regret = weights if costs is None else np.diag(np.fliplr(costs)) - np.diag(costs)
        threshold = float(regret[1 - positive] / regret.sum())
    if costs is not None:
        return Decision(rule="least_expected_cost", costs=costs.tolist(), threshold=threshold)
    if (weights != 1).any():
        return Decision(rule="class_weighted", class_weights=weights.tolist(), threshold=threshold)
    return Decision(rule="most_probable", threshold=threshold)


def _importances(training: Training, fitted: Fitted) -> dict[str, float]:
    """Each used column's share of the fall in impurity, largest first."""
    splits = fitted.tree.feature != LEAF
    features = fitted.tree.feature[splits]
    gains = np.bincount(features, fitted.growth.gain[splits])
    used = sorted(np.unique(features), key=lambda i: -gains[i])
    return {training.features[i].name: float(gains[i] / (gains.sum() or 1)) for i in used}
