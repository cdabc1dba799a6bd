"""The search of one growth setting: grow its trees, cross-validate, and keep whatever could win."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from prunery.arrays import Floats, Ints, Longs
from prunery.builders import builder_for
from prunery.builders.fitted import FittedTree
from prunery.builders.training_set import TrainingSet
from prunery.control import Control
from prunery.engine.curves.sums import sum_over_leaves
from prunery.engine.pruning.path import alpha_intervals, depth_schedule, steps_at, typical_alphas
from prunery.spec import TreeParams
from prunery.tuning.planning.loops import CVLoop, CVSplit, FoldSet
from prunery.tuning.problem import Problem
from prunery.tuning.search.ceiling import ensemble_scores
from prunery.tuning.search.grid import UNCONSTRAINED, Setting, stops_early
from prunery.tuning.search.results import (
    PREVIEWED_LEAVES,
    DepthScores,
    ScoredPath,
    SearchResult,
    size_bands,
)
from prunery.tuning.search.subtrees import Scorer, Subtrees, subtrees_of
from prunery.tuning.selection.rules import (
    Candidates,
    first_best,
    metrics_of,
    shortlist,
    strengths_of,
)

_DEEPEST_CHARTED = 64
_DEPTH_LIMITS = np.array([2**31, *range(_DEEPEST_CHARTED, 0, -1)])


@dataclass
class _Trees:
    """A setting's trees, by the rows that each was grown on."""

    paths: dict[FoldSet, dict[int, Subtrees]] = field(default_factory=dict)
    by_depth: dict[FoldSet, dict[FoldSet, Floats]] = field(default_factory=dict)
    plain_by_depth: dict[FoldSet, dict[FoldSet, Floats]] = field(default_factory=dict)
    """With no shrinkage but what the spec fixes."""
    whole: dict[int, FittedTree] = field(init=False)
    """By combination, the only trees that are kept: those of all the training rows."""
    ceiling: dict[CVSplit, Floats] = field(default_factory=dict)


def search(problem: Problem, setting: Setting, control: Control) -> SearchResult:
    """The result does not depend on the number of threads."""
    spec, final = problem.plan.spec, problem.loops.final
    searched, combinations, n_strengths = (
        setting.combinations,
        setting.grown,
        len(strengths_of(spec)),
    )
    loops = [final, *(problem.loops.inner if searched else ())]
    grown = _grow_trees(problem, setting, loops, control)

    def cross_validate(loop: CVLoop) -> tuple[Candidates, Candidates | None]:
        trees = _candidates(grown, loop, searched, spec.grid.ccp_alpha)
        return shortlist(trees, spec, budget=True), trees if loop is final else None

    (finalists, trees), *inner = control.map(cross_validate, loops)
    assert trees is not None
    only_pruned = [number for number, params in searched.items() if not stops_early(params)]
    if not only_pruned and UNCONSTRAINED in combinations:
        only_pruned = [UNCONSTRAINED]
    return SearchResult(
        final=finalists,
        inner=[shortlisted for shortlisted, _ in inner],
        paths={
            number: _scored_path(grown, final, number, combinations[number], finalists, n_strengths)
            for number in np.unique(finalists.combination).tolist()
        },
        bests=_best_of_each(trees, n_strengths),
        unpruned=shortlist(_candidates(grown, final, searched, [0.0]), spec),
        pruned=shortlist(_candidates(grown, final, only_pruned, "path"), spec),
        depths=_depth_scores(grown, final) if grown.by_depth else None,
        by_size=_best_by_size(trees, n_strengths) if spec.compares else None,
        ceiling=_ceiling(grown, final) if setting.ceiling else None,
    )


def _grow_trees(
    problem: Problem, setting: Setting, loops: list[CVLoop], control: Control
) -> _Trees:
    scored: dict[FoldSet, dict[FoldSet, None]] = defaultdict(dict)
    for loop in loops:
        for split in (loop.refit, *loop.splits):
            scored[split.train][split.scored] = None
    spec, final, grown = problem.plan.spec, loops[0], _Trees()
    combinations = setting.grown
    together = list(combinations.values())
    charted = {split.train for split in (final.refit, *final.splits)}

    def grow_and_score(train: FoldSet) -> None:
        source = TrainingSet(problem.training, problem.loops.rows(train), control)
        paths: dict[int, Subtrees] = {}
        trees = dict(
            zip(combinations, builder_for(together[0]).trees(source, together), strict=True)
        )
        for fitted in {id(each): each for each in trees.values()}.values():
            held = {n: params for n, params in combinations.items() if trees[n] is fitted}
            scorer = Scorer(problem, fitted, source.rows, scored[train])
            curves = scorer.of(metrics_of(spec), strengths_of(spec))
            paths |= subtrees_of(fitted, held, curves, control)
            if UNCONSTRAINED in held and train in charted:
                schedule = depth_schedule(fitted.tree.left, fitted.growth.depth, _DEPTH_LIMITS)
                plain = scorer.of(
                    [spec.metric], [0 if spec.shrinkage == "auto" else spec.shrinkage]
                )
                grown.by_depth[train] = curves(schedule)
                grown.plain_by_depth[train] = plain(schedule)
        for split in final.splits if setting.ceiling else ():
            if split.train == train:
                grown.ceiling[split] = ensemble_scores(
                    spec, source, problem.loops.rows(split.scored)
                )
        if train == final.refit.train:
            grown.whole = trees
        grown.paths[train] = paths
        control.fraction = len(grown.paths) / len(scored)

    control.map(grow_and_score, scored)
    return grown


def _candidates(
    grown: _Trees, loop: CVLoop, numbers: Collection[int], alphas: str | list[float]
) -> Candidates:
    """The combinations' trees at the listed alphas, or at every step of each one's path."""
    refitted = [grown.paths[loop.refit.train][number] for number in numbers]
    if alphas == "path":
        intervals = [alpha_intervals(path.breakpoints) for path in refitted]
        tried = [typical_alphas(each) for each in intervals]
    else:
        intervals = [np.array([alphas, alphas], float)] * len(refitted)
        tried = [each[0] for each in intervals]
    steps = [steps_at(path.breakpoints, each) for path, each in zip(refitted, tried, strict=True)]
    any_path = next(iter(grown.paths[loop.refit.train].values()))
    splits, edges = [loop.refit, *loop.splits], np.cumsum([0, *map(len, tried)])
    scores = np.empty((len(splits), len(any_path.scores[loop.refit.scored]), edges[-1]))
    for (train, scored), out in zip(splits, scores, strict=True):
        for number, each, (start, stop) in zip(numbers, tried, pairwise(edges), strict=True):
            path = grown.paths[train][number]
            out[:, start:stop] = path.scores[scored].take(steps_at(path.breakpoints, each), axis=1)

    def joined(arrays: list[Longs] | list[Ints]) -> Longs:
        return np.concatenate([np.empty(0, np.int64), *arrays])

    return Candidates(
        combination=np.repeat(np.array(list(numbers), np.int64), list(map(len, tried))),
        step=joined(steps),
        alphas=np.concatenate([np.empty((2, 0)), *intervals], axis=1),
        leaves=joined([path.leaves[at] for path, at in zip(refitted, steps, strict=True)]),
        depth=joined([path.depth[at] for path, at in zip(refitted, steps, strict=True)]),
        cv=_by_repeat(scores[1:], loop),
        refit_score=scores[0],
        baseline=_baseline(grown, loop, edges[-1]),
    )


def _baseline(grown: _Trees, loop: CVLoop, n_trees: int) -> Floats:
    """The scores of the one leaf in which every path ends."""
    paths = [
        next(iter(grown.paths[train].values())).scores[scored] for train, scored in loop.splits
    ]
    scores = _by_repeat(np.array([path[0, -1:] for path in paths]), loop)
    return np.broadcast_to(scores, (*scores.shape[:2], n_trees))


def _by_repeat(scores: Floats, loop: CVLoop) -> Floats:
    return scores.reshape(loop.repeats, len(scores) // loop.repeats, *scores.shape[1:])


def _best_of_each(trees: Candidates, n_strengths: int) -> Candidates:
    """For each combination and strength, the smallest tree with the best score."""
    best: set[int] = set()
    edges = np.flatnonzero(np.diff(trees.combination, prepend=-2, append=-2))
    for start, stop in pairwise(edges):
        order = start + np.argsort(trees.leaves[start:stop], kind="stable")
        best.update(order[first_best(trees.mean[:n_strengths].take(order, axis=1))])
    return trees.take(sorted(best))


def _best_by_size(trees: Candidates, n_strengths: int) -> Candidates:
    """For each strength, the best tree in each band of sizes."""
    bands = size_bands(trees.leaves)
    members = [np.flatnonzero(bands == band) for band in np.unique(bands)]
    best = {at for each in members for at in each[first_best(trees.mean[:n_strengths, each])]}
    return trees.take(sorted(best))


def _ceiling(grown: _Trees, final: CVLoop) -> Floats:
    """Under the class weights that suit the ensemble best."""
    scores = np.array([grown.ceiling[split] for split in final.splits])
    return _by_repeat(scores[:, first_best(scores.mean(axis=0))], final)


def _scored_path(
    grown: _Trees,
    final: CVLoop,
    number: int,
    params: TreeParams,
    finalists: Candidates,
    n_strengths: int,
) -> ScoredPath:
    whole, trees = grown.whole[number], _candidates(grown, final, [number], "path")
    schedule, breakpoints = whole.path(whole.splits(params), params.pruning_risk)
    shown = np.argmax(schedule.leaves() <= PREVIEWED_LEAVES)
    first = min(shown, finalists.step[finalists.combination == number].min())
    top, kept = whole.cut(schedule.leaf_from > first)
    return ScoredPath(
        breakpoints=breakpoints,
        risk=np.abs(sum_over_leaves(schedule, whole.risks(params.pruning_risk)[None])[0, 1:]),
        leaves=trees.leaves,
        depth=trees.depth,
        train=trees.refit_score[:n_strengths].copy(),
        mean=trees.mean[:n_strengths],
        se=trees.se[:n_strengths],
        top=top,
        leaf_from=schedule.leaf_from[kept],
    )


def _depth_scores(grown: _Trees, final: CVLoop) -> DepthScores:
    tree, depth = grown.whole[UNCONSTRAINED].tree, grown.whole[UNCONSTRAINED].growth.depth
    schedule, deepest = depth_schedule(tree.left, depth, _DEPTH_LIMITS), max(depth.max(), 1)

    def cut_by_depth(scores: dict[FoldSet, dict[FoldSet, Floats]]) -> Candidates:
        return Candidates(
            combination=np.full(schedule.steps, UNCONSTRAINED),
            step=np.arange(schedule.steps),
            alphas=np.zeros((2, schedule.steps)),
            leaves=schedule.leaves(),
            depth=schedule.depths(depth).astype(np.int64),
            cv=_by_repeat(np.array([scores[train][rows] for train, rows in final.splits]), final),
            refit_score=scores[final.refit.train][final.refit.scored],
            baseline=_baseline(grown, final, schedule.steps),
        )

    plain, charted = (
        cut_by_depth(grown.plain_by_depth),
        np.flatnonzero(deepest >= _DEPTH_LIMITS)[::-1],
    )
    # One more than there are features, for the leaves' feature of -1.
    first_used = np.full(tree.feature.max() + 2, deepest)
    np.minimum.at(first_used, tree.feature, depth)
    used = np.sort(first_used[:-1]).searchsorted(_DEPTH_LIMITS[charted])
    return DepthScores(
        cut_by_depth(grown.by_depth).take(charted), plain.take(charted), used, plain.take([0])
    )
