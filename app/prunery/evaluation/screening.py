"""Signs of trouble in the training rows themselves, whatever tree is grown on them."""

from dataclasses import replace

import numpy as np

from prunery.builders import greedy
from prunery.builders.training import Training
from prunery.control import Control
from prunery.ordering import ascending
from prunery.spec import TreeParams

_BLOCKS = 10
_FAR_MORE = 1.6
_NEARLY_ALL = 0.93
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


def predicts_alone(training: Training, name: str) -> bool:
    """Whether a small tree on this column alone removes nearly all of the impurity."""
    leaves = max(16, 2 * len(training.task.classes))
    return (
        _share_explained(training, {name}, max_leaf_nodes=leaves, min_samples_leaf=5) >= _NEARLY_ALL
    )


def stands_alone(training: Training, name: str) -> bool:
    """Whether one split on this column gains far more than one split on any other."""
    others = {feature.name for feature in training.features} - {name}
    own, rival = (
        _share_explained(training, names, max_depth=1, class_weight="balanced")
        for names in ({name}, others)
    )
    return own > _FAR_MORE * rival


def _share_explained(training: Training, names: set[str], **limits: object) -> float:
    """The share of the impurity that a tree on these columns removes."""
    params, columns = TreeParams().replace(**limits), training.columns
    wanted = [feature.name in names for feature in training.features]
    # A column with no entries has nothing to split on.
    only = columns._replace(last=np.where(wanted, columns.last, columns.first))
    fitted = greedy.grow(replace(training, columns=only), training.all_rows, [params], Control())
    return float(fitted.growth.gain[fitted.splits(params)].sum() / fitted.growth.impurity[0])


def drift(training: Training) -> float:
    """The share of the target's variance that is explained by which tenth of the file a row is in.

    It is 0 if chance could explain as much, or if the file is simply sorted by its target.
    """
    target, n_classes = training.target, len(training.task.classes)
    changes = np.sign(np.diff(target))
    in_order = np.count_nonzero(changes) < n_classes or abs(changes.sum()) == abs(changes).sum()
    if in_order or len(target) < 5 * _BLOCKS:
        return 0.0
    block = np.arange(len(target)) * _BLOCKS // len(target)
    sizes = np.bincount(block)
    if n_classes:
        cells = block * n_classes + target.astype(np.intp)
        sums = np.bincount(cells, minlength=_BLOCKS * n_classes).reshape(_BLOCKS, n_classes)
        shares = sums.sum(axis=0) / len(target)
        sums, variance = sums - sizes[:, None] * shares, 1 - shares @ shares
    else:
        sums, variance = np.bincount(block, target - target.mean())[:, None], target.var()
    explained = float((sums**2 / sizes[:, None]).sum() / variance)
    # By chance `explained` is about chi-squared with 9 degrees of freedom: above 34 once in 10,000.
    return explained / len(target) if explained > 34 else 0.0
