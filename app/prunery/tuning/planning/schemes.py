"""A run's cross-validations, planned over distinct sets of rows so that they share trees.

With K folds, the inner CV of outer fold i uses the other K - 1. The tree grown without folds i and
j then serves both, and the K outer trees are also the final selection's: 16 trees for K = 5.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prunery.arrays import Ints
from prunery.spec import RunSpec
from prunery.tuning.planning.folds import DROPPED, Folds, Structure, deal


class Part(NamedTuple):
    """The rows that one dealing puts in some folds."""

    dealing: int
    folds: tuple[int, ...]


class Trial(NamedTuple):
    train: Part
    scored: Part


class Contest(NamedTuple):
    """One selection by cross-validation.

    The candidates are subtrees of the tree grown on `entry.train`. `trials` rank them, and then
    they are scored on `entry.scored`: an outer fold, or in the final contest the training rows.
    """

    entry: Trial
    trials: list[Trial]
    repeats: int = 1


@dataclass(frozen=True)
class Contests:
    dealings: list[Folds]
    final: Contest
    outer: list[Contest]

    def rows(self, part: Part) -> Ints:
        # The spare entries at the end are where negative folds, those of absent rows, land.
        wanted = np.zeros(max(self.dealings[part.dealing].max(), *part.folds) + 3, np.bool_)
        wanted[list(part.folds)] = True
        return np.flatnonzero(wanted[self.dealings[part.dealing]]).astype(np.int32)


def plan_contests(spec: RunSpec, folds: Folds, rows: Structure) -> Contests:
    """The contests over training rows whose `folds` are (repeats, rows)."""
    cv, in_time = spec.cv, spec.cv.time is not None

    def trials(dealing: int, among: tuple[int, ...]) -> list[Trial]:
        return [
            Trial(
                Part(dealing, tuple(k for k in among if (k < fold if in_time else k != fold))),
                Part(dealing, (fold,)),
            )
            for fold in among[in_time:]
        ]

    every_fold = tuple(range(cv.folds + in_time))
    outer = [trial for repeat in range(cv.repeats) for trial in trials(repeat, every_fold)]
    everything = Part(0, every_fold)
    contests = Contests(list(folds), Contest(Trial(everything, everything), outer, cv.repeats), [])
    for trial in outer if cv.nested else []:
        dealing, among = trial.train
        if cv.inner_folds is not None:
            inside, inner = contests.rows(trial.train), np.full(rows.size, DROPPED, np.int16)
            n_folds = cv.inner_folds
            if rows.times is not None:  # The earliest outer fold may have few times to learn from.
                n_folds = max(2, min(n_folds, len(np.unique(rows.times[inside])) - 1))
            inner[inside] = deal(rows.take(inside), n_folds, spec.seed)
            dealing, among = len(contests.dealings), tuple(range(n_folds + in_time))
            contests.dealings.append(inner)
        contests.outer.append(Contest(trial, trials(dealing, among)))
    return contests
