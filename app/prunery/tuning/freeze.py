"""A fitted tree as a frozen model."""

from dataclasses import replace
from typing import Any

import numpy as np

from prunery.arrays import Flags, Ints
from prunery.builders.fitted import FittedTree
from prunery.builders.training import Training
from prunery.engine.tree import LEAF, route
from prunery.metrics import METRICS
from prunery.metrics.record import Prediction
from prunery.model.frozen import Feature, FrozenModel, Nodes
from prunery.model.path_trees import PathTrees
from prunery.results.tuning import Candidate
from prunery.spec import Scoring, TreeParams
from prunery.tuning.search.results import PREVIEWED_LEAVES, ScoredPath


def freeze_winner(
    training: Training, path: ScoredPath, step: int, selected: Candidate, scoring: Scoring
) -> tuple[FrozenModel, PathTrees]:
    """One step of a path as a model, and the trees of the path that a report previews."""
    about = selected.params, selected.shrinkage, scoring
    winner, _ = path.top.cut(path.leaf_from > step)
    largest, kept = path.top.cut(path.leaf_from > 1 + np.argmax(path.leaves <= PREVIEWED_LEAVES))
    leaf_from = np.append(0.0, path.breakpoints)[path.leaf_from[kept]].tolist()
    previews = PathTrees(model=freeze(training, largest, *about), leaf_from=leaf_from)
    return freeze(training, winner, *about), previews


def freeze(
    training: Training,
    fitted: FittedTree,
    params: TreeParams,
    shrinkage: float,
    scoring: Scoring,
    rows: Ints | None = None,
) -> FrozenModel:
    """`rows` are those that the tree was grown on, unless it was grown on all."""
    rows = training.all_rows if rows is None else rows
    fitted = replace(fitted, task=fitted.task.cut_at(training.task.threshold))
    used, metric = set(fitted.tree.feature.tolist()), METRICS[scoring]
    task = fitted.task.for_one_leaf(metric) if used == {LEAF} else fitted.task
    predicted = fitted.predict(shrinkage, training.constant(metric, rows))
    return FrozenModel(
        **task.model_fields(),
        target=training.target_column,
        features=[_feature(training, i, i in used) for i in range(len(training.features))],
        nodes=_nodes(training, rows, fitted, predicted),
        scoring=scoring,
        weight=training.weight_column,
        exposure=training.exposure_column,
        monotone={
            feature.name: direction
            for feature, direction in zip(training.features, task.directions, strict=False)
            if direction
        },
        slices=list(training.slices),
        params=params,
        shrinkage=shrinkage,
        seed=training.seed,
        feature_importances=_importances(training, fitted),
    )


def _feature(training: Training, index: int, used: bool) -> Feature:
    """Only a column that the tree splits on keeps its levels, or has its range."""
    feature, cells = training.features[index], training.columns.values[index]
    if not used:
        return feature.model_copy(update={"levels": []}) if feature.levels else feature
    if feature.levels is not None or feature.column.type == "boolean":
        return feature
    return feature.model_copy(update={"range": (float(np.nanmin(cells)), float(np.nanmax(cells)))})


def _nodes(training: Training, rows: Ints, fitted: FittedTree, predicted: Prediction) -> Nodes:
    tree, (values, labels) = fitted.tree, predicted
    splits = tree.feature != LEAF
    levels: list[list[int] | None] = [None] * len(splits)
    for node in np.flatnonzero(splits & np.isnan(tree.threshold)):
        levels[node] = tree.levels[tree.levels_start[node] : tree.levels_stop[node]].tolist()
    # What was observed comes from the real rows, whatever the served values were estimated from.
    leaves = route(tree, training.columns.values, rows)
    return Nodes.model_construct(
        feature=_or_none(tree.feature, splits),
        left=_or_none(tree.left, splits),
        threshold=_or_none(tree.threshold, splits & np.isfinite(tree.threshold)),
        levels=levels,
        missing_left=(tree.missing_left & splits).tolist(),
        rows=fitted.growth.rows.tolist(),
        value=values.tolist(),
        label=labels.tolist() or None,
        **training.task.observed(tree.left, leaves, training.target[rows], training.weight[rows]),
    )


def _or_none(array: Any, present: Flags) -> Any:
    return np.where(present, array.astype(object), np.array(None)).tolist()


def _importances(training: Training, fitted: FittedTree) -> dict[str, float]:
    """Each used column's share of the fall in impurity, largest first."""
    splits = fitted.tree.feature != LEAF
    features = fitted.tree.feature[splits]
    gains = np.bincount(features, fitted.growth.gain[splits])
    used = sorted(np.unique(features), key=lambda i: -gains[i])
    return {training.features[i].name: float(gains[i] / (gains.sum() or 1)) for i in used}
