"""A setting's trees, one for each training set, and the candidates that they stand for."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import pairwise

import numpy as np

from prunery.arrays import Floats, Ints, Longs
from prunery.builders import builder_for
from prunery.builders.fitted import FittedTree
from prunery.builders.training_set import TrainingSet
from prunery.control import Control
from prunery.engine.pruning.path import alpha_intervals, depth_schedule, steps_at, typical_alphas
from prunery.tuning.planning.loops import CVLoop, CVSplit, FoldSet
from prunery.tuning.problem import Problem
from prunery.tuning.search.ceiling import ensemble_scores
from prunery.tuning.search.grid import UNCONSTRAINED, Setting
from prunery.tuning.search.subtrees import Scorer, Subtrees, subtrees_of
from prunery.tuning.selection.rules import (
    Candidates,
    metrics_of,
    strengths_of,
)

DEPTH_LIMITS = np.array([2**31, *range(64, 0, -1)])
"""Of the depth curve: none, and then each depth that is charted."""

_ROWS_TO_RESUME = 2_000
"""With fewer, growing a tree's top again costs less than keeping it."""

ByDepth = dict[FoldSet, dict[FoldSet, Floats]]


class FoldTrees:
    """Each tree is let go once it is scored, but for that of all the training rows."""

    def __init__(self, problem: Problem, setting: Setting, control: Control) -> None:
        self._problem, self._setting, self._control = problem, setting, control
        self._spec, self._final = problem.plan.spec, problem.loops.final
        self._paths: dict[FoldSet, dict[int, Subtrees]] = {}
        inner = problem.loops.inner if setting.combinations else []
        self._n_trees = len({s.train for loop in (self._final, *inner) for s in loop.splits}) + 1
        self.whole: dict[int, FittedTree] = {}
        """By combination."""
        self.by_depth: ByDepth = {}
        self.plain_by_depth: ByDepth = {}
        """With no shrinkage but what the spec fixes."""
        self.ceiling: dict[CVSplit, Floats] = {}

    def grow(self, splits: Iterable[CVSplit], alpha_floor: float = 0.0) -> None:
        """Grow and score the trees of these splits, at least down to a floor of alpha."""
        scored: dict[FoldSet, list[FoldSet]] = defaultdict(list)
        for train, folds in splits:
            scored[train].append(folds)
        self._control.map(lambda train: self._grow(train, scored[train], alpha_floor), scored)

    def _grow(self, train: FoldSet, scored: list[FoldSet], alpha_floor: float) -> None:
        problem, spec, control = self._problem, self._spec, self._control
        rows, combinations = problem.loops.rows(train), self._setting.grown
        resumes = len(rows) >= _ROWS_TO_RESUME and len(problem.plan.settings) > 1
        tops = problem.tops.setdefault(train, {}) if resumes else None
        source = TrainingSet(problem.training, rows, control, tops, alpha_floor)
        together = list(combinations.values())
        trees = dict(
            zip(combinations, builder_for(together[0]).trees(source, together), strict=True)
        )

        outer = [split for split in self._final.splits if split.train == train]
        is_whole = train == self._final.refit.train
        paths: dict[int, Subtrees] = {}
        for fitted in {id(each): each for each in trees.values()}.values():
            held = {n: params for n, params in combinations.items() if trees[n] is fitted}
            scorer = Scorer(problem, fitted, rows, scored)
            curves = scorer.of(metrics_of(spec), strengths_of(spec))
            paths |= subtrees_of(fitted, held, curves, control)
            if UNCONSTRAINED in held and (outer or is_whole):
                schedule = depth_schedule(fitted.tree.left, fitted.growth.depth, DEPTH_LIMITS)
                self.by_depth[train] = curves(schedule)
                curves = scorer.of(
                    [spec.metric], [0 if spec.shrinkage == "auto" else spec.shrinkage]
                )
                self.plain_by_depth[train] = curves(schedule)
        for split in outer if self._setting.ceiling else ():
            self.ceiling[split] = ensemble_scores(spec, source, problem.loops.rows(split.scored))
        if is_whole:
            self.whole = trees
        self._paths[train] = paths
        control.fraction = len(self._paths) / self._n_trees

    def candidates(
        self, loop: CVLoop, numbers: Collection[int], alphas: str | list[float], floor: float = 0.0
    ) -> Candidates:
        """The combinations' trees at the listed alphas, or at their paths' steps from `floor`."""
        refitted = [self._paths[loop.refit.train][number] for number in numbers]
        if alphas == "path":
            # The last step is the root, which is always tried.
            skipped = [path.breakpoints[:-1].searchsorted(floor) for path in refitted]
            intervals = [
                alpha_intervals(p.breakpoints[n:]) for p, n in zip(refitted, skipped, strict=True)
            ]
            tried = [typical_alphas(each) for each in intervals]
        else:
            intervals = [np.array([alphas, alphas], float)] * len(refitted)
            tried = [each[0] for each in intervals]
        steps = [
            steps_at(path.breakpoints, each) for path, each in zip(refitted, tried, strict=True)
        ]
        splits, edges = [loop.refit, *loop.splits], np.cumsum([0, *map(len, tried)])
        scores = np.empty((len(splits), len(self._any_scores(loop.refit)), edges[-1]))
        for (train, scored), out in zip(splits, scores, strict=True):
            for number, each, (start, stop) in zip(numbers, tried, pairwise(edges), strict=True):
                path = self._paths[train][number]
                out[:, start:stop] = path.scores[scored].take(
                    steps_at(path.breakpoints, each), axis=1
                )

        def joined(arrays: list[Longs] | list[Ints]) -> Longs:
            return np.concatenate([np.empty(0, np.int64), *arrays])

        return Candidates(
            combination=np.repeat(np.array(list(numbers), np.int64), list(map(len, tried))),
            step=joined(steps),
            alphas=np.concatenate([np.empty((2, 0)), *intervals], axis=1),
            leaves=joined([path.leaves[at] for path, at in zip(refitted, steps, strict=True)]),
            depth=joined([path.depth[at] for path, at in zip(refitted, steps, strict=True)]),
            cv=by_repeat(scores[1:], loop),
            refit_score=scores[0],
            baseline=self.baseline(loop, edges[-1]),
        )

    def baseline(self, loop: CVLoop, n_trees: int) -> Floats:
        """The scores of the one leaf in which every path ends."""
        scores = by_repeat(
            np.array([self._any_scores(split)[0, -1:] for split in loop.splits]), loop
        )
        return np.broadcast_to(scores, (*scores.shape[:2], n_trees))

    def _any_scores(self, split: CVSplit) -> Floats:
        return next(iter(self._paths[split.train].values())).scores[split.scored]


def by_repeat(scores: Floats, loop: CVLoop) -> Floats:
    return scores.reshape(loop.repeats, len(scores) // loop.repeats, *scores.shape[1:])
