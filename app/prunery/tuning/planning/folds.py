"""Splitting the rows: first the sealed test set, then the folds."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import model_selection as splitters

from prunery.arrays import Flags, Ints, Longs
from prunery.errors import InvalidInput
from prunery.model.encoding import ranks_of
from prunery.spec import ROW_ORDER, RunSpec
from prunery.spec.run import Holdout
from prunery.tables.table import Table

TEST = -1
DROPPED = -2

Folds = NDArray[np.int16]

_MOST_GROUPS_TO_STRATIFY = 1_000
"""scikit-learn stratifies groups one at a time, in Python. Many groups balance out unaided."""


@dataclass(frozen=True)
class Structure:
    """What a fair split must respect, as a code per row."""

    size: int
    classes: Longs | None = None
    groups: Longs | None = None
    times: Longs | None = None
    copies: Longs | None = None

    @classmethod
    def of(cls, table: Table, spec: RunSpec, copies: Longs | None = None) -> Self:
        size, cv = table.frame.height, spec.cv
        classes = ranks_of(table.cells(spec.target)) if spec.task == "classification" else None
        groups, times = None, np.arange(size) if cv.time == ROW_ORDER else None
        if cv.group_column is not None:  # A row with no group is a group of its own.
            groups = ranks_of(table.cells(cv.group_column))
            groups = np.where(groups > 0, groups, size + np.cumsum(groups == 0))
        if cv.time_column is not None:  # A row with no time goes with the row above.
            times = ranks_of(table.cells(cv.time_column).forward_fill().backward_fill())
        return cls(size, classes, groups, times, copies)

    def take(self, rows: Ints | Longs) -> "Structure":
        codes = (self.classes, self.groups, self.times, self.copies)
        return Structure(len(rows), *(None if each is None else each[rows] for each in codes))

    def originals(self, copies: Longs) -> tuple["Structure", Longs]:
        """The first of each set of copies, which is dealt for them all, and each row's set."""
        _, first, which = np.unique(copies, return_index=True, return_inverse=True)
        return replace(self.take(first), copies=None), which


def hold_out(rows: Structure, test: Holdout) -> Flags:
    """Which rows are sealed: the latest, whole groups, or a sample that keeps class shares."""
    sealed = np.zeros(rows.size, np.bool_)
    if test.fraction == 0 or test.dataset_id is not None:
        return sealed
    if rows.copies is not None:
        originals, which = rows.originals(rows.copies)
        return hold_out(originals, test)[which]
    if rows.times is not None:
        first = np.sort(rows.times)[rows.size - int(np.ceil(test.fraction * rows.size))]
        return np.asarray(rows.times >= first)

    eligible, splitter = np.arange(rows.size), splitters.ShuffleSplit
    if rows.groups is not None:
        splitter = splitters.GroupShuffleSplit
    elif rows.classes is not None:
        sizes = np.bincount(rows.classes)
        paired = np.flatnonzero(sizes[rows.classes] > 1)  # A class's only row stays in training.
        smaller_side = min(test.fraction, 1 - test.fraction) * len(paired)
        if smaller_side >= np.count_nonzero(sizes > 1) > 0:
            eligible, splitter = paired, splitters.StratifiedShuffleSplit
    count, what = rows.size, "rows"
    if rows.groups is not None:
        count, what = len(np.unique(rows.groups)), "groups"
    if np.ceil(test.fraction * count) >= count:
        raise InvalidInput(
            f"test.fraction {test.fraction} of {count} {what} leaves none for training. "
            "Lower it, or add data."
        )
    among = rows.take(eligible)
    splits = splitter(1, test_size=test.fraction, random_state=test.seed)
    sealed[eligible[next(splits.split(eligible, among.classes, among.groups))[1]]] = True
    return sealed


def assign_folds(rows: Structure, n_folds: int, seed: int) -> Folds:
    """Each row's fold. In time order there is one more, first fold, which only ever trains."""
    if rows.copies is not None:
        originals, which = rows.originals(rows.copies)
        return assign_folds(originals, n_folds, seed)[which]
    if rows.times is not None:
        times, when = np.unique(rows.times, return_inverse=True)
        _need(n_folds + 1, len(times), "distinct times", n_folds)
        return _number(splitters.TimeSeriesSplit(n_folds).split(times), len(times), 1)[when]

    _need(n_folds, rows.size, "rows", n_folds)
    stratify = rows.classes is not None and np.bincount(rows.classes).max() >= n_folds
    splitter = splitters.StratifiedKFold if stratify else splitters.KFold
    if rows.groups is not None:
        n_groups = len(np.unique(rows.groups))
        _need(n_folds, n_groups, "groups", n_folds)
        stratify = stratify and 2 * n_folds <= n_groups <= _MOST_GROUPS_TO_STRATIFY
        splitter = splitters.StratifiedGroupKFold if stratify else splitters.GroupKFold
    splits = splitter(n_folds, shuffle=True, random_state=seed % 2**32)
    with warnings.catch_warnings():  # The rare_class diagnosis says this, and names the class.
        warnings.filterwarnings("ignore", "The least populated class")
        return _number(splits.split(np.empty(rows.size), rows.classes, rows.groups), rows.size, 0)


def _number(splits: Any, size: int, first: int) -> Folds:
    folds = np.zeros(size, np.int16)
    for fold, (_, rows) in enumerate(splits, first):
        folds[rows] = fold
    return folds


def _need(least: int, found: int, what: str, n_folds: int) -> None:
    if found < least:
        raise InvalidInput(
            f"{n_folds} folds need at least {least} {what} to train on, and there are only {found}."
            " Lower cv.folds or cv.inner_folds, turn cv.nested off, or add data."
        )
