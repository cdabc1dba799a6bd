"""The search of one growth setting: grow its trees, cross-validate, and keep whatever could win."""

from itertools import pairwise

import numpy as np

from prunery.arrays import Floats
from prunery.control import Control
from prunery.engine.curves.sums import sum_over_leaves
from prunery.engine.pruning.path import depth_schedule
from prunery.spec import ResolvedSpec, TreeParams
from prunery.tuning.planning.loops import CVLoop
from prunery.tuning.problem import Problem
from prunery.tuning.search.fold_trees import DEPTH_LIMITS, ByDepth, FoldTrees, by_repeat
from prunery.tuning.search.grid import UNCONSTRAINED, Setting, stops_early
from prunery.tuning.search.results import (
    PREVIEWED_LEAVES,
    DepthScores,
    ScoredPath,
    SearchResult,
    size_bands,
)
from prunery.tuning.selection.rules import (
    Candidates,
    first_best,
    pick_strength,
    shortlist,
    strengths_of,
)

_ROWS_FOR_A_FLOOR = 2_000
_FLOOR_BELOW_PEAK = 3.0
_CLEAR_OF_FLOOR = 1.5


def search(problem: Problem, setting: Setting, control: Control) -> SearchResult:
    """The result does not depend on the number of threads."""
    spec, final = problem.plan.spec, problem.loops.final
    searched, combinations = setting.combinations, setting.grown
    n_strengths, grown = len(strengths_of(spec)), FoldTrees(problem, setting, control)
    grown.grow([final.refit, *final.splits])
    trees = grown.candidates(final, searched, spec.grid.ccp_alpha)
    finalists, bests = shortlist(trees, spec, budget=True), _best_of_each(trees, n_strengths)
    by_size = _best_by_size(trees, n_strengths) if spec.compares else None
    del trees  # A regression's path has a step for most rows.

    def inner_shortlists(floor: float) -> list[Candidates]:
        loops = problem.loops.inner if searched else []
        grown.grow((split for loop in loops for split in loop.splits), floor)
        found = (grown.candidates(loop, searched, spec.grid.ccp_alpha, floor) for loop in loops)
        return [shortlist(each, spec, budget=True) for each in found]

    floor = (
        _peak_alpha(finalists, spec) / _FLOOR_BELOW_PEAK if _may_floor(problem, setting) else 0.0
    )
    inner = inner_shortlists(floor)
    if floor and any(_peak_alpha(each, spec) < _CLEAR_OF_FLOOR * floor for each in inner):
        inner = inner_shortlists(0.0)

    only_pruned = [number for number, params in searched.items() if not stops_early(params)]
    if not only_pruned and UNCONSTRAINED in combinations:
        only_pruned = [UNCONSTRAINED]
    return SearchResult(
        final=finalists,
        inner=inner,
        paths={
            number: _scored_path(grown, final, number, combinations[number], finalists, n_strengths)
            for number in np.unique(finalists.combination).tolist()
        },
        bests=bests,
        unpruned=shortlist(grown.candidates(final, searched, [0.0]), spec),
        pruned=shortlist(grown.candidates(final, only_pruned, "path"), spec),
        depths=_depth_scores(grown, final) if grown.by_depth else None,
        by_size=by_size,
        ceiling=_ceiling(grown, final) if setting.ceiling else None,
    )


def _may_floor(problem: Problem, setting: Setting) -> bool:
    """Whether the inner trees, which serve only the estimate, can stop at a floor of alpha.

    It pays in regression, where half of the work is in nodes that no useful subtree has.
    """
    spec, combinations = problem.plan.spec, setting.combinations.values()
    by_impurity = {(p.growth, p.pruning_risk, p.max_leaf_nodes) for p in combinations}
    suits = spec.task == "regression" and spec.grid.ccp_alpha == "path" and not spec.monotone
    large = len(problem.training.target) >= _ROWS_FOR_A_FLOOR
    return suits and large and by_impurity == {("greedy", "impurity", None)}


def _peak_alpha(trees: Candidates, spec: ResolvedSpec) -> float:
    """The least alpha at which CV peaks, without shrinkage or with the strength that is picked."""
    peaks = first_best(trees.mean[[0, pick_strength(trees, spec)]])
    return float(trees.alphas[0, peaks].min())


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


def _ceiling(grown: FoldTrees, final: CVLoop) -> Floats:
    """Under the class weights that suit the ensemble best."""
    scores = np.array([grown.ceiling[split] for split in final.splits])
    return by_repeat(scores[:, first_best(scores.mean(axis=0))], final)


def _scored_path(
    grown: FoldTrees,
    final: CVLoop,
    number: int,
    params: TreeParams,
    finalists: Candidates,
    n_strengths: int,
) -> ScoredPath:
    whole, trees = grown.whole[number], grown.candidates(final, [number], "path")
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


def _depth_scores(grown: FoldTrees, final: CVLoop) -> DepthScores:
    tree, depth = grown.whole[UNCONSTRAINED].tree, grown.whole[UNCONSTRAINED].growth.depth
    schedule, deepest = depth_schedule(tree.left, depth, DEPTH_LIMITS), max(depth.max(), 1)

    def cut_by_depth(scores: ByDepth) -> Candidates:
        return Candidates(
            combination=np.full(schedule.steps, UNCONSTRAINED),
            step=np.arange(schedule.steps),
            alphas=np.zeros((2, schedule.steps)),
            leaves=schedule.leaves(),
            depth=schedule.depths(depth).astype(np.int64),
            cv=by_repeat(np.array([scores[train][rows] for train, rows in final.splits]), final),
            refit_score=scores[final.refit.train][final.refit.scored],
            baseline=grown.baseline(final, schedule.steps),
        )

    plain, charted = (
        cut_by_depth(grown.plain_by_depth),
        np.flatnonzero(deepest >= DEPTH_LIMITS)[::-1],
    )
    # One more than there are features, for the leaves' feature of -1.
    first_used = np.full(tree.feature.max() + 2, deepest)
    np.minimum.at(first_used, tree.feature, depth)
    used = np.sort(first_used[:-1]).searchsorted(DEPTH_LIMITS[charted])
    return DepthScores(
        cut_by_depth(grown.by_depth).take(charted), plain.take(charted), used, plain.take([0])
    )
