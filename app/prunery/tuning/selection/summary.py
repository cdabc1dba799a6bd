"""The units' findings as the figures that a result reports."""

import math
from typing import Any

import numpy as np
import polars as pl

from prunery.errors import InvalidInput
from prunery.results.tuning import (
    Candidate,
    DepthCurve,
    DepthPoint,
    NestedCV,
    OuterFold,
    Stability,
    Unconstrained,
)
from prunery.spec import Rule
from prunery.tuning.planning.plan import Plan
from prunery.tuning.search.grid import settings_of, stops_early
from prunery.tuning.search.results import UNCONSTRAINED, Findings, Trail
from prunery.tuning.selection.rules import (
    Contenders,
    pick,
    pick_strength,
    standard_error,
    strengths_of,
)


class Evidence:
    """All units' findings, pooled. Figures are at the shrinkage strength that was picked."""

    def __init__(self, plan: Plan, units: list[Findings]) -> None:
        self._spec, self._grid, self._units = plan.spec, plan.grid, units
        self._depths = next(unit.depths for unit in units if unit.depths is not None)
        self._combinations = {}
        for setting in settings_of(plan.grid):
            self._combinations.update(setting.combinations)
            if setting.unconstrained is not None:
                self._combinations[UNCONSTRAINED] = setting.unconstrained
        self._finalists = _pool([unit.final for unit in units])
        self._strength = pick_strength(self._finalists, plan.spec)

    def choice(self, rule: Rule) -> Candidate:
        return self._pick(self._finalists, rule)

    def winner(self) -> tuple[Trail, int]:
        """The selected combination's path, and the selected step of it."""
        trees = self._finalists
        chosen = pick(trees, self._strength, self._spec.selection.rule)
        number = int(trees.combination[chosen])
        trail = next(unit.trails[number] for unit in self._units if number in unit.trails)
        return trail, int(trees.step[chosen])

    def path(self) -> pl.DataFrame:
        trail, _ = self.winner()
        return pl.DataFrame(
            {
                "ccp_alpha": trail.breakpoints,
                "risk": trail.risk,
                "leaves": trail.leaves,
                "depth": trail.depth,
                "train_score": trail.train[self._strength],
                "cv_score": trail.mean[self._strength],
                "cv_se": trail.se[self._strength],
            }
        )

    def candidates(self) -> list[Candidate]:
        """Each combination at its best alpha, best first."""
        trees = Contenders.join([unit.bests for unit in self._units])
        by_size = trees.by_size
        order = by_size[np.argsort(-trees.mean[self._strength, by_size], kind="stable")]
        _, first = np.unique(trees.combination[order], return_index=True)
        return [self._describe(trees, i, self._strength) for i in order[np.sort(first)]]

    def unconstrained(self) -> Unconstrained:
        whole = _measures(self._depths.whole, 0, 0)
        return Unconstrained(**whole, gap=whole["train_score"] - whole["cv_score"])

    def pre_pruned(self) -> Candidate:
        """The grid's best without pruning. If the grid never stops early, depth limits join it."""
        trees = [unit.unpruned for unit in self._units]
        if not any(map(stops_early, self._combinations.values())):
            trees.append(self._depths.trees)
        return self._pick(Contenders.join(trees), "best")

    def post_pruned(self) -> Candidate:
        return self._pick(Contenders.join([unit.pruned for unit in self._units]), "best")

    def depth_curve(self) -> DepthCurve:
        trees, used = self._depths.trees, self._depths.features_used
        return DepthCurve(
            best_depth=trees.step[pick(trees, 0, "best")],
            one_se_depth=trees.step[pick(trees, 0, "one_se")],
            items=[
                DepthPoint(**_measures(trees, i, 0), max_depth=limit, features_used=used[i])
                for i, limit in enumerate(trees.step)
            ],
        )

    def nested_cv(self, selected: Candidate) -> NestedCV:
        """Repeat the whole selection without each outer fold, and score its pick on that fold."""
        folds = []
        for shortlists in zip(*(unit.outer for unit in self._units if unit.outer), strict=True):
            trees = _pool(list(shortlists))
            strength = pick_strength(trees, self._spec)
            tree = self._describe(trees, pick(trees, strength, self._spec.selection.rule), strength)
            # What an outer contest's entry was scored on is its fold, not its training rows.
            folds.append(OuterFold(**dict(tree), score=tree.train_score))
        scores = np.array([fold.score for fold in folds]).reshape(self._spec.cv.repeats, -1)
        tuned = [name for name, values in self._grid if name != "ccp_alpha" and len(values) > 1]
        stability = Stability(
            min_leaves=min(fold.leaves for fold in folds),
            max_leaves=max(fold.leaves for fold in folds),
            agreement={
                name: sum(fold.params[name] == selected.params[name] for fold in folds) / len(folds)
                for name in tuned
            },
        )
        se = float(standard_error(scores))
        return NestedCV(score=scores.mean(), se=se, folds=folds, stability=stability)

    def _pick(self, trees: Contenders, rule: Rule) -> Candidate:
        return self._describe(trees, pick(trees, self._strength, rule), self._strength)

    def _describe(self, trees: Contenders, i: int, strength: int) -> Candidate:
        number, (lower, upper) = trees.combination[i], trees.alphas[:, i].tolist()
        params = self._combinations[number] | {"ccp_alpha": short_alpha(lower, upper)}
        if number == UNCONSTRAINED and upper == 0:  # A point of the depth curve.
            params["max_depth"] = int(trees.step[i])
        shrinkage = strengths_of(self._spec)[strength]
        return Candidate(**_measures(trees, i, strength), params=params, shrinkage=shrinkage)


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


def _pool(shortlists: list[Contenders]) -> Contenders:
    trees = Contenders.join(shortlists)
    if not len(trees):
        raise InvalidInput(
            "No listed ccp_alpha gives a tree within selection.max_leaves and selection.max_depth. "
            'Set grid.ccp_alpha to "path", or loosen those limits.'
        )
    return trees


def _measures(trees: Contenders, i: int, strength: int) -> dict[str, Any]:
    return {
        "leaves": trees.leaves[i],
        "depth": trees.depth[i],
        "train_score": trees.entry_score[strength, i],
        "cv_score": trees.mean[strength, i],
        "cv_se": trees.se[strength, i],
    }
