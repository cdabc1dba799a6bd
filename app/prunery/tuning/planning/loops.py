"""A run's cross-validation loops, planned over distinct sets of rows so that they share trees.

With K folds, the inner loop of outer fold i uses the other K - 1. The tree grown without folds i
and j then serves both, and the K outer trees are also the final loop's: 16 trees for K = 5.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prunery.arrays import Ints
from prunery.spec import RunSpec
from prunery.tuning.planning.folds import DROPPED, Folds, Structure, assign_folds


class FoldSet(NamedTuple):
    """The rows that one assignment puts in some folds."""

    assignment: int
    folds: tuple[int, ...]


class CVSplit(NamedTuple):
    train: FoldSet
    scored: FoldSet


class CVLoop(NamedTuple):
    """One selection by cross-validation.

    The candidates are subtrees of the tree grown on `refit.train`. `splits` rank them, and then
    they are scored on `refit.scored`: an outer fold, or in the final loop the training rows.
    """

    refit: CVSplit
    splits: list[CVSplit]
    repeats: int = 1


@dataclass(frozen=True)
class CVLoops:
    assignments: list[Folds]
    final: CVLoop
    inner: list[CVLoop]
    """One for each outer fold."""

    @property
    def first_deal(self) -> list[tuple[Ints, Ints]]:
        """The rows to train on and to score, in each fold of the first repeat."""
        splits = self.final.splits[: len(self.final.splits) // self.final.repeats]
        return [(self.rows(split.train), self.rows(split.scored)) for split in splits]

    def rows(self, folds: FoldSet) -> Ints:
        assignment = self.assignments[folds.assignment]
        # The spare places at the end are where negative folds, those of absent rows, land.
        wanted = np.zeros(max(assignment.max(), *folds.folds) + 3, np.bool_)
        wanted[list(folds.folds)] = True
        return np.flatnonzero(wanted[assignment]).astype(np.int32)


def plan_loops(spec: RunSpec, folds: Folds, rows: Structure) -> CVLoops:
    """The loops over training rows whose `folds` are (repeats, rows)."""
    cv, in_time = spec.cv, spec.cv.time is not None

    def splits(assignment: int, among: tuple[int, ...]) -> list[CVSplit]:
        return [
            CVSplit(
                FoldSet(
                    assignment, tuple(k for k in among if (k < fold if in_time else k != fold))
                ),
                FoldSet(assignment, (fold,)),
            )
            for fold in among[in_time:]
        ]

    every_fold = tuple(range(cv.folds + in_time))
    outer = [split for repeat in range(cv.repeats) for split in splits(repeat, every_fold)]
    everything = FoldSet(0, every_fold)
    loops = CVLoops(list(folds), CVLoop(CVSplit(everything, everything), outer, cv.repeats), [])
    for split in outer if cv.nested else []:
        assignment, among = split.train
        if cv.inner_folds is not None:
            inside, inner = loops.rows(split.train), np.full(rows.size, DROPPED, np.int16)
            n_folds = cv.inner_folds
            if rows.times is not None:  # The earliest outer fold may have few times to learn from.
                n_folds = max(2, min(n_folds, len(np.unique(rows.times[inside])) - 1))
            inner[inside] = assign_folds(rows.take(inside), n_folds, spec.seed)
            assignment, among = len(loops.assignments), tuple(range(n_folds + in_time))
            loops.assignments.append(inner)
        loops.inner.append(CVLoop(split, splits(assignment, among)))
    return loops
