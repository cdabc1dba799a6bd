"""Small measurements on the training rows, which the checks make only when they need them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from prunery.arrays import Floats, Ints
from prunery.builders import greedy
from prunery.builders.training import Training
from prunery.control import Control
from prunery.engine.tree import route
from prunery.engine.values import shrink
from prunery.ordering import ascending
from prunery.spec import TreeParams

_BLOCKS = 10
_DRIFT, _DRIFT_LEFT = 0.05, 0.03
"""Shares of the target's variance: in all, and once the features have explained what they can."""
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def count_duplicates(training: Training) -> int:
    """Rows whose features and target repeat an earlier row's, by a 64-bit hash."""
    hashes = np.zeros(len(training.target), np.uint64)
    for column in (*training.columns.values, training.target):
        hashes ^= column.view(np.uint64)
        hashes ^= hashes >> 32
        hashes *= _ODD_MULTIPLIER
    hashes = ascending(hashes)
    return int(np.count_nonzero(hashes[1:] == hashes[:-1]))


def share_explained(training: Training, names: set[str], **limits: object) -> float:
    """The share of the impurity that a tree on these columns removes."""
    params, columns = TreeParams().replace(**limits), training.columns
    wanted = [feature.name in names for feature in training.features]
    # A column with no entries has nothing to split on.
    only = columns._replace(last=np.where(wanted, columns.last, columns.first))
    fitted = greedy.grow(replace(training, columns=only), training.all_rows, [params], Control())
    return float(fitted.growth.gain[fitted.splits(params)].sum() / fitted.growth.impurity[0])


class Ranking(NamedTuple):
    name: str
    score: float
    beats_chance: bool


def ranking(training: Training, folds: Sequence[tuple[Ints, Ints]]) -> Ranking:
    """How well small trees order held-out rows, which neither a rare class nor an outlier hides.

    It beats chance by 3 SE: of the folds' scores, or of random ranks if that is more.
    """
    classified = bool(training.task.classes)
    name, chance = ("ROC AUC", 0.5) if classified else ("a rank correlation", 0.0)
    measured = []
    for grown, scored in folds:
        predicted = _predicted(training, grown, scored, shrinkage=0.5)
        if found := (_auc if classified else _spearman)(predicted, training.target[scored]):
            measured.append(found)
    if not measured:
        return Ranking(name, chance, False)
    scores, variances = np.array(measured).T
    spread = scores.var(ddof=1) if len(scores) > 1 else 0.0
    error = np.sqrt(max(spread, variances.mean()) / len(scores))
    return Ranking(name, float(scores.mean()), bool(scores.mean() - chance > 3 * error))


def _auc(predicted: Floats, target: Floats) -> tuple[float, float] | None:
    """The mean of each class's AUC against the rest, and its variance under chance."""
    classes, rows = target.astype(np.intp), len(target)
    sizes = np.bincount(classes)
    if len(present := np.flatnonzero(sizes)) < 2:
        return None
    mean_ranks = np.array([rankdata(predicted[:, k])[classes == k].mean() for k in present])
    own, rest = sizes[present], rows - sizes[present]
    variance = ((rows + 1) / (12 * own * rest)).mean() / (len(present) - 1)
    return float(((mean_ranks - (own + 1) / 2) / rest).mean()), float(variance)


def _spearman(predicted: Floats, target: Floats) -> tuple[float, float] | None:
    if not np.ptp(target):
        return None
    ranks = rankdata([predicted[:, 0], target], axis=1)
    return float(np.corrcoef(ranks)[0, 1]) if np.ptp(ranks[0]) else 0.0, 1 / (len(target) - 1)


def _predicted(training: Training, grown: Ints, scored: Ints, shrinkage: float) -> Floats:
    """(rows, outputs), from a small unpruned tree. `shrinkage` is a share of its weight."""
    params = TreeParams().replace(max_depth=4, min_samples_leaf=0.02)
    fitted = greedy.grow(training, grown, [params], Control())
    values = fitted.task.values(fitted.tally, fitted.weight)
    values = shrink(fitted.tree.left, values, fitted.weight, float(shrinkage * fitted.weight[0]))
    return values[route(fitted.tree, training.columns.values, scored)]


def drift(training: Training) -> float:
    """The share of the target's variance that position in the file explains, and no feature does.

    It is 0 if it is small, or if the file is simply sorted by its target.
    """
    target, n_classes = training.target, len(training.task.classes)
    changes = np.sign(np.diff(target))
    in_order = np.count_nonzero(changes) < n_classes or abs(changes.sum()) == abs(changes).sum()
    if in_order or len(target) < 5 * _BLOCKS:
        return 0.0
    blocks = np.array_split(training.all_rows, _BLOCKS)
    sizes = np.array([[len(rows)] for rows in blocks])
    if n_classes:
        sums = np.array([np.bincount(target[r].astype(np.intp), None, n_classes) for r in blocks])
        shares = sums.sum(axis=0) / len(target)
        variance = 1 - shares @ shares
    else:
        sums, variance = np.array([[target[rows].sum()] for rows in blocks]), target.var()

    def share_between(means: Floats) -> float:
        centred = means - (sizes * means).sum(axis=0) / len(target)
        return float((sizes * centred**2).sum() / (variance * len(target)))

    # By chance rows × share is about chi-squared with 9 degrees of freedom: over 34 once in 10,000.
    by_chance = 34 / len(target)
    if share_between(sums / sizes) < max(_DRIFT, by_chance):
        return 0.0
    predicted = _predicted(training, training.all_rows, training.all_rows, shrinkage=0)
    left = share_between(sums / sizes - [predicted[rows].mean(axis=0) for rows in blocks])
    return left if left >= max(_DRIFT_LEFT, by_chance) else 0.0
