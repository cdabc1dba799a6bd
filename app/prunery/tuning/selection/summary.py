"""The searches' results as the figures that a result reports."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl

from prunery.arrays import Floats
from prunery.errors import InvalidInput
from prunery.evaluation.diagnosis.ceiling import next_step
from prunery.results.ceiling import Ceiling
from prunery.results.tuning import (
    Candidate,
    DepthCurve,
    DepthPoint,
    Measured,
    NestedCV,
    OuterFold,
    Stability,
    Unconstrained,
)
from prunery.spec import Rule, TreeParams
from prunery.spec.params import GrowthName
from prunery.tuning.planning.plan import Plan
from prunery.tuning.search.grid import UNCONSTRAINED, stops_early
from prunery.tuning.search.results import ScoredPath, SearchResult, size_bands
from prunery.tuning.selection.rules import (
    Candidates,
    pick,
    pick_strength,
    standard_error,
    strengths_of,
)


class CVSummary:
    """All searches' results, pooled. Figures are at the shrinkage strength that was picked."""

    def __init__(self, plan: Plan, searches: list[SearchResult]) -> None:
        self._spec, self._grid, self._searches = plan.spec, plan.spec.grid, searches
        self._depths = next(search.depths for search in searches if search.depths is not None)
        self._combinations = {n: p for each in plan.settings for n, p in each.grown.items()}
        self._finalists = _pool([search.final for search in searches])
        self._strength = pick_strength(self._finalists, plan.spec)

    def choice(self, rule: Rule) -> Candidate:
        return self._pick(self._finalists, rule)

    @property
    def baseline(self) -> Floats:
        """(repeats, folds): the score of the best constant for each fold's training rows."""
        return self._finalists.baseline[..., 0]

    def winner(self) -> tuple[ScoredPath, int]:
        """The selected combination's path, and the selected step of it."""
        trees = self._finalists
        chosen = pick(trees, self._strength, self._spec.selection.rule)
        number = int(trees.combination[chosen])
        path = next(search.paths[number] for search in self._searches if number in search.paths)
        return path, int(trees.step[chosen])

    def path(self) -> pl.DataFrame:
        path, _ = self.winner()
        return pl.DataFrame(
            {
                "ccp_alpha": path.breakpoints,
                "risk": path.risk,
                "leaves": path.leaves,
                "depth": path.depth,
                "train_score": path.train[self._strength],
                "cv_score": path.mean[self._strength],
                "cv_se": path.se[self._strength],
            }
        )

    def candidates(self) -> list[Candidate]:
        """Each combination at its best alpha, best first."""
        trees = Candidates.join([search.bests for search in self._searches])
        by_size = trees.by_size
        order = by_size[np.argsort(-trees.mean[self._strength, by_size], kind="stable")]
        _, first = np.unique(trees.combination[order], return_index=True)
        return [self._describe(trees, i, self._strength) for i in order[np.sort(first)]]

    def unconstrained(self) -> Unconstrained:
        whole = _measures(self._depths.whole, 0, 0)
        return Unconstrained(**whole, gap=whole["train_score"] - whole["cv_score"])

    def pre_pruned(self) -> Candidate:
        """The grid's best without pruning. If the grid never stops early, depth limits join it."""
        trees = [search.unpruned for search in self._searches]
        if not any(map(stops_early, self._combinations.values())):
            trees.append(self._depths.trees)
        return self._pick(Candidates.join(trees), "best")

    def post_pruned(self) -> Candidate:
        return self._pick(Candidates.join([search.pruned for search in self._searches]), "best")

    def depth_curve(self) -> DepthCurve:
        trees, used = self._depths.plain, self._depths.features_used
        limits = np.maximum(trees.depth, 1)
        return DepthCurve(
            best_depth=limits[pick(trees, 0, "best")],
            one_se_depth=limits[pick(trees, 0, "one_se")],
            items=[
                DepthPoint(**_measures(trees, i, 0), max_depth=limit, features_used=used[i])
                for i, limit in enumerate(limits)
            ],
        )

    def nested_cv(self, selected: Candidate) -> NestedCV:
        """Repeat the whole selection without each outer fold, and score its pick on that fold."""
        folds: list[OuterFold] = []
        for shortlists in zip(
            *(search.inner for search in self._searches if search.inner), strict=True
        ):
            trees = _pool(list(shortlists))
            strength = pick_strength(trees, self._spec)
            i = pick(trees, strength, self._spec.selection.rule)
            folds.append(
                OuterFold(
                    score=trees.refit_score[strength, i],
                    baseline_score=self.baseline.flat[len(folds)],
                    leaves=trees.leaves[i],
                    depth=trees.depth[i],
                    params=self._params(trees, i),
                    shrinkage=strengths_of(self._spec)[strength],
                )
            )
        scores = np.array([fold.score for fold in folds]).reshape(self._spec.cv.repeats, -1)
        tuned = [name for name, values in self._grid if name != "ccp_alpha" and len(values) > 1]
        stability = Stability(
            min_leaves=min(fold.leaves for fold in folds),
            max_leaves=max(fold.leaves for fold in folds),
            agreement={
                name: [getattr(f.params, name) for f in folds].count(getattr(selected.params, name))
                / len(folds)
                for name in tuned
            },
        )
        se = float(standard_error(scores))
        return NestedCV(score=scores.mean(), se=se, folds=folds, stability=stability)

    def by_size(self) -> dict[GrowthName, list[Measured]]:
        """For each way of growing, its best tree in each band of sizes, smallest first."""
        best: dict[GrowthName, dict[int, Measured]] = defaultdict(dict)
        for trees in filter(None, (search.by_size for search in self._searches)):
            for i, band in enumerate(size_bands(trees.leaves).tolist()):
                tree = Measured(**_measures(trees, i, self._strength))
                bands = best[self._combinations[trees.combination[i]].growth]
                bands[band] = max(bands.get(band, tree), tree, key=lambda each: each.cv_score)
        return {name: [bands[at] for at in sorted(bands)] for name, bands in best.items()}

    def ceiling(self, nested: NestedCV | None, best: Candidate) -> Ceiling | None:
        """The ensemble against the nested estimate, or else against the selected tree's folds."""
        scores = next((each.ceiling for each in self._searches if each.ceiling is not None), None)
        if scores is None:
            return None
        trees, rule = self._finalists, self._spec.selection.rule
        own = trees.cv[:, :, self._strength, pick(trees, self._strength, rule)]
        if nested is not None:
            own = np.reshape([fold.score for fold in nested.folds], scores.shape)
        score, gap = float(scores.mean()), float((scores - own).mean())
        se, gap_se = float(standard_error(scores)), float(standard_error(scores - own))
        step = next_step(self._spec, score, gap, gap_se, self.choice(rule), best)
        return Ceiling(score=score, se=se, gap=gap, gap_se=gap_se, next_step=step)

    def _pick(self, trees: Candidates, rule: Rule) -> Candidate:
        return self._describe(trees, pick(trees, self._strength, rule), self._strength)

    def _describe(self, trees: Candidates, i: int, strength: int) -> Candidate:
        params, shrinkage = self._params(trees, i), strengths_of(self._spec)[strength]
        return Candidate(**_measures(trees, i, strength), params=params, shrinkage=shrinkage)

    def _params(self, trees: Candidates, i: int) -> TreeParams:
        number, (lower, upper) = trees.combination[i], trees.alphas[:, i].tolist()
        params = self._combinations[number].replace(ccp_alpha=short_alpha(lower, upper))
        if number == UNCONSTRAINED and upper == 0:  # A point of the depth curve.
            return params.replace(max_depth=max(int(trees.depth[i]), 1))
        return params


def short_alpha(lower: float, upper: float) -> float:
    """A short decimal well inside an interval of alpha, so that it gives the same tree again."""
    if lower == upper:
        return lower
    if math.isinf(upper):
        upper = 4 * lower or 1.0
    lower = lower or upper / 4
    middle, room = math.sqrt(lower) * math.sqrt(upper), (upper / lower) ** 0.25
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next(alpha for alpha in rounded if middle / room <= alpha <= middle * room)


def _pool(shortlists: list[Candidates]) -> Candidates:
    trees = Candidates.join(shortlists)
    if not len(trees):
        raise InvalidInput(
            "No listed ccp_alpha gives a tree within selection.max_leaves and selection.max_depth. "
            'Set grid.ccp_alpha to "path", or loosen those limits.'
        )
    return trees


def _measures(trees: Candidates, i: int, strength: int) -> dict[str, Any]:
    return {
        "leaves": trees.leaves[i],
        "depth": trees.depth[i],
        "train_score": trees.refit_score[strength, i],
        "cv_score": trees.mean[strength, i],
        "cv_se": trees.se[strength, i],
    }
