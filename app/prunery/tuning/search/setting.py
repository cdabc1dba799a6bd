"""One unit of a run: grow a setting's trees, hold its contests, and keep whatever could win."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from prunery.arrays import Floats, Ints, Longs
from prunery.control import Control
from prunery.engine.curves.sums import sum_over_leaves
from prunery.engine.pruning.path import alpha_intervals, depth_schedule, steps_at, typical_alphas
from prunery.tuning.fitting import Fitted, fit
from prunery.tuning.packing import pack
from prunery.tuning.planning.schemes import Contest, Part
from prunery.tuning.problem import Problem
from prunery.tuning.search.grid import Params, settings_of, stops_early
from prunery.tuning.search.results import (
    CUTBACK_LEAVES,
    UNCONSTRAINED,
    DepthScores,
    Findings,
    Trail,
)
from prunery.tuning.search.subtrees import Subtrees, scorer_for, subtrees_of
from prunery.tuning.selection.rules import (
    Contenders,
    first_best,
    shortlist,
    strengths_of,
    within_budget,
)

_DEEPEST_CHARTED = 64
_DEPTH_LIMITS = np.array([2**31, *range(_DEEPEST_CHARTED, 0, -1)])


@dataclass
class _Forest:
    """A setting's trees, by the rows that each was grown on."""

    paths: dict[Part, dict[int, Subtrees]] = field(default_factory=dict)
    by_depth: dict[Part, dict[Part, Floats]] = field(default_factory=dict)
    whole: Fitted = field(init=False)
    """The one tree that is kept: that of all the training rows."""


def search(problem: Problem, unit: int, control: Control) -> bytes:
    """The packed findings of one growth setting. They do not depend on the thread count."""
    return pack(_findings(problem, unit, control))  # The forest is let go before packing.


def _findings(problem: Problem, unit: int, control: Control) -> Findings:
    spec, final = problem.plan.spec, problem.contests.final
    setting, n_strengths = settings_of(problem.plan.grid)[unit], len(strengths_of(spec))
    searched, combinations = setting.combinations, dict(setting.combinations)
    if setting.unconstrained is not None:
        combinations[UNCONSTRAINED] = setting.unconstrained
    contests = [final, *(problem.contests.outer if searched else ())]
    forest = _grow_forest(problem, combinations, contests, control)

    def hold(contest: Contest) -> tuple[Contenders, Contenders | None]:
        trees = _contenders(forest, contest, searched, problem.plan.grid.ccp_alpha)
        eligible = within_budget(trees, spec.selection)
        bests = _best_of_each(trees, n_strengths) if contest is final else None
        return shortlist(trees, n_strengths, eligible), bests

    (finalists, bests), *outer = control.map(hold, contests)
    assert bests is not None
    only_pruned = [number for number, params in searched.items() if not stops_early(params)]
    if not only_pruned and UNCONSTRAINED in combinations:
        only_pruned = [UNCONSTRAINED]
    return Findings(
        final=finalists,
        outer=[trees for trees, _ in outer],
        trails={
            number: _trail(forest, final, number, combinations[number], finalists, n_strengths)
            for number in np.unique(finalists.combination).tolist()
        },
        bests=bests,
        unpruned=shortlist(_contenders(forest, final, searched, [0.0]), n_strengths),
        pruned=shortlist(_contenders(forest, final, only_pruned, "path"), n_strengths),
        depths=_depth_scores(forest, final) if forest.by_depth else None,
    )


def _grow_forest(
    problem: Problem, combinations: dict[int, Params], contests: list[Contest], control: Control
) -> _Forest:
    scored: dict[Part, dict[Part, None]] = defaultdict(dict)
    for contest in contests:
        for trial in (contest.entry, *contest.trials):
            scored[trial.train][trial.scored] = None
    final, forest = contests[0], _Forest()
    charted = {trial.train for trial in (final.entry, *final.trials)}

    def grow_and_score(train: Part) -> None:
        rows = problem.contests.rows(train)
        fitted = fit(problem.training, rows, list(combinations.values()), control)
        scorer = scorer_for(problem, fitted, scored[train])
        forest.paths[train] = subtrees_of(fitted, combinations, scorer, control)
        if UNCONSTRAINED in combinations and train in charted:
            schedule = depth_schedule(fitted.tree.left, fitted.growth.depth, _DEPTH_LIMITS)
            forest.by_depth[train] = scorer(schedule)
        if train == final.entry.train:
            forest.whole = fitted
        control.fraction = len(forest.paths) / len(scored)

    control.map(grow_and_score, scored)
    return forest


def _contenders(
    forest: _Forest, contest: Contest, numbers: Collection[int], alphas: str | list[float]
) -> Contenders:
    """The combinations' trees at the listed alphas, or at every step of each one's path."""
    entered = [forest.paths[contest.entry.train][number] for number in numbers]
    if alphas == "path":
        intervals = [alpha_intervals(path.breakpoints) for path in entered]
        tried = [typical_alphas(each) for each in intervals]
    else:
        intervals = [np.array([alphas, alphas], float)] * len(entered)
        tried = [each[0] for each in intervals]
    steps = [steps_at(path.breakpoints, each) for path, each in zip(entered, tried, strict=True)]
    any_path = next(iter(forest.paths[contest.entry.train].values()))
    trials, edges = [contest.entry, *contest.trials], np.cumsum([0, *map(len, tried)])
    scores = np.empty((len(trials), len(any_path.scores[contest.entry.scored]), edges[-1]))
    for (train, scored), out in zip(trials, scores, strict=True):
        for number, each, (start, stop) in zip(numbers, tried, pairwise(edges), strict=True):
            path = forest.paths[train][number]
            out[:, start:stop] = path.scores[scored].take(steps_at(path.breakpoints, each), axis=1)

    def joined(arrays: list[Longs] | list[Ints]) -> Longs:
        return np.concatenate([np.empty(0, np.int64), *arrays])

    return Contenders(
        combination=np.repeat(np.array(list(numbers), np.int64), list(map(len, tried))),
        step=joined(steps),
        alphas=np.concatenate([np.empty((2, 0)), *intervals], axis=1),
        leaves=joined([path.leaves[at] for path, at in zip(entered, steps, strict=True)]),
        depth=joined([path.depth[at] for path, at in zip(entered, steps, strict=True)]),
        cv=_by_repeat(scores[1:], contest),
        entry_score=scores[0],
    )


def _by_repeat(scores: Floats, contest: Contest) -> Floats:
    return scores.reshape(contest.repeats, len(scores) // contest.repeats, *scores.shape[1:])


def _best_of_each(trees: Contenders, n_strengths: int) -> Contenders:
    """For each combination and strength, the smallest tree with the best score."""
    best: set[int] = set()
    edges = np.flatnonzero(np.diff(trees.combination, prepend=-2, append=-2))
    for start, stop in pairwise(edges):
        order = start + np.argsort(trees.leaves[start:stop], kind="stable")
        best.update(order[first_best(trees.mean[:n_strengths].take(order, axis=1))])
    return trees.take(sorted(best))


def _trail(
    forest: _Forest,
    final: Contest,
    number: int,
    params: Params,
    finalists: Contenders,
    n_strengths: int,
) -> Trail:
    whole, trees = forest.whole, _contenders(forest, final, [number], "path")
    schedule, breakpoints = whole.path(whole.splits(params), params["pruning_risk"])
    shown = np.argmax(schedule.leaves() <= CUTBACK_LEAVES)
    first = min(shown, finalists.step[finalists.combination == number].min())
    top, kept = whole.cut(schedule.leaf_from > first)
    return Trail(
        breakpoints=breakpoints,
        risk=np.abs(sum_over_leaves(schedule, whole.risks(params["pruning_risk"])[None])[0, 1:]),
        leaves=trees.leaves,
        depth=trees.depth,
        train=trees.entry_score[:n_strengths].copy(),
        mean=trees.mean[:n_strengths],
        se=trees.se[:n_strengths],
        top=top,
        leaf_from=schedule.leaf_from[kept],
    )


def _depth_scores(forest: _Forest, final: Contest) -> DepthScores:
    tree, depth = forest.whole.tree, forest.whole.growth.depth
    schedule, deepest = depth_schedule(tree.left, depth, _DEPTH_LIMITS), max(depth.max(), 1)
    scores = np.array([forest.by_depth[train][scored] for train, scored in final.trials])
    trees = Contenders(
        combination=np.full(schedule.steps, UNCONSTRAINED),
        step=np.minimum(_DEPTH_LIMITS, deepest),
        alphas=np.zeros((2, schedule.steps)),
        leaves=schedule.leaves(),
        depth=schedule.depths(depth).astype(np.int64),
        cv=_by_repeat(scores, final),
        entry_score=forest.by_depth[final.entry.train][final.entry.scored],
    )
    charted = trees.take(np.flatnonzero(deepest >= _DEPTH_LIMITS)[::-1])
    # One more than there are features, for the leaves' feature of -1.
    first_used = np.full(tree.feature.max() + 2, deepest)
    np.minimum.at(first_used, tree.feature, depth)
    used = np.sort(first_used[:-1]).searchsorted(charted.step)
    return DepthScores(charted, used, whole=trees.take([0]))
