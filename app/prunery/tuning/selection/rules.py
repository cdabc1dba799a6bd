"""Choosing one tree and one shrinkage strength from cross-validated candidates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from prunery.arrays import Flags, Floats, Longs
from prunery.metrics import METRICS, Metric
from prunery.spec import ResolvedSpec, Rule

_STRENGTHS = {"regression": (0.0, 10.0, 50.0, 200.0), "classification": (1.0, 10.0, 50.0, 200.0)}
"""Any strength above 0 keeps a probability from being exactly 0 or 1."""
_FOR_RARE_EVENTS = (1000.0, 4000.0)
_BANDS: dict[Rule, float] = {"best": 0.0, "half_se": 0.5, "one_se": 1.0}
_SAME_SCORE = 1e-11


def strengths_of(spec: ResolvedSpec) -> tuple[float, ...]:
    if spec.shrinkage != "auto":
        return (spec.shrinkage,)
    return _STRENGTHS[spec.task] + (_FOR_RARE_EVENTS if spec.exposure else ())


def needs_log_loss(spec: ResolvedSpec) -> bool:
    """Labels say little about probabilities, so under label scorings log loss picks shrinkage."""
    return spec.metric.reads == "labels" and spec.shrinkage == "auto"


def metrics_of(spec: ResolvedSpec) -> list[Metric]:
    return [spec.metric, *[METRICS["neg_log_loss"]] * needs_log_loss(spec)]


@dataclass(frozen=True)
class Candidates:
    """Candidate trees of one CV loop. The last axis of every array runs over them."""

    combination: Longs
    step: Longs
    alphas: Floats
    """(2, trees): the interval of alpha that gives the tree, or twice the one that was listed."""
    leaves: Longs
    depth: Longs
    cv: Floats
    """(repeats, folds, series, trees). The series are the score at each shrinkage strength and
    then, where it is needed, the negative log loss at each."""
    refit_score: Floats
    """(series, trees), on the loop's `refit.scored` rows. Selection never reads it."""
    baseline: Floats
    """(repeats, folds, trees): the best constant's score, which is the same for every tree."""

    def __len__(self) -> int:
        return len(self.step)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            *(np.concatenate(arrays, -1) for arrays in zip(*map(_arrays, parts), strict=True))
        )

    def take(self, which: Longs | Flags | list[int]) -> "Candidates":
        return Candidates(*(array[..., which] for array in _arrays(self)))

    @cached_property
    def mean(self) -> Floats:
        """(series, trees)"""
        return np.asarray(self.cv.mean(axis=(0, 1)))

    @cached_property
    def se(self) -> Floats:
        """(series, trees)"""
        return standard_error(self.cv)

    @cached_property
    def by_size(self) -> Longs:
        """Fewest leaves first, then least depth, then the grid's order."""
        return np.argsort(self.leaves << 32 | self.depth, kind="stable")


def _arrays(trees: Candidates) -> list[Any]:
    return [getattr(trees, field.name) for field in fields(trees)]


def standard_error(scores: Floats) -> Floats:
    """Of (repeats, folds, ...) scores: that of the folds' mean, averaged over the repeats."""
    # Scaling by a power of two rounds nothing, and keeps the squares of vast scores finite.
    deviations = scores - scores.mean(axis=1, keepdims=True)
    scale = math.ldexp(1.0, math.frexp(deviations.max(initial=0))[1])
    deviations /= scale
    squares = np.square(deviations, out=deviations).sum(axis=1)
    spread = np.sqrt(squares / (scores.shape[1] - 1)).mean(axis=0) * scale
    return np.asarray(spread / np.sqrt(scores.shape[1]))


def shortlist(trees: Candidates, spec: ResolvedSpec, budget: bool = False) -> Candidates:
    """The eligible trees that, at some strength, beat all smaller ones. No rule picks another."""
    order, limits, n_strengths = trees.by_size, spec.selection, len(strengths_of(spec))
    if budget:
        few_leaves = trees.leaves[order] <= (limits.max_leaves or np.inf)
        order = order[few_leaves & (trees.depth[order] <= (limits.max_depth or np.inf))]
    if spec.scoring == "recall" and (splits := trees.leaves[order] > 1).any():
        order = order[splits]  # Flagging every row is perfect, and of no use.
    record = np.maximum.accumulate(trees.mean[:n_strengths].take(order, axis=1), axis=1)
    keep = np.ones(len(order), np.bool_)
    keep[1:] = (record[:, 1:] > record[:, :-1]).any(axis=0)
    return trees.take(order[keep])


def pick(trees: Candidates, strength: int, rule: Rule) -> int:
    """The smallest tree within the rule's band; of those of one size, the one that scores best."""
    order, mean = trees.by_size, trees.mean[strength]
    first = order[np.argmax(mean[order] >= _floor(trees, strength, rule))]
    alike = (trees.leaves == trees.leaves[first]) & (trees.depth == trees.depth[first])
    return int(first_best(np.where(alike, mean, -np.inf)))


def pick_strength(trees: Candidates, spec: ResolvedSpec) -> int:
    """Which shrinkage strength the final choice is made at.

    Shrinkage favours large trees. In regression, a rule that asks for a small tree therefore
    passes over any strength at which it would pick a larger one than with no shrinkage.
    """
    n_strengths, rule = len(strengths_of(spec)), spec.selection.rule
    if needs_log_loss(spec):
        mean = trees.mean[:, pick(trees, 0, rule)]
        in_band = mean[:n_strengths] >= _floor(trees, 0, rule)
        return int(first_best(np.where(in_band, mean[n_strengths:], -np.inf)))
    if spec.metric.reads == "probabilities" or rule == "best":
        return int(first_best(trees.mean.max(axis=1)))
    picks = [pick(trees, strength, rule) for strength in range(n_strengths)]
    no_larger = trees.leaves[picks] <= trees.leaves[picks[0]]
    return int(first_best(np.where(no_larger, trees.mean[:, picks].diagonal(), -np.inf)))


def _floor(trees: Candidates, strength: int, rule: Rule) -> float:
    """The lowest mean score inside the rule's band."""
    mean = trees.mean[strength]
    best = trees.by_size[first_best(mean[trees.by_size])]
    scores = trees.cv[:, :, strength, best]
    se = standard_error(scores)
    if rule == "half_se":  # Much of that is how the folds' targets differ, which all trees share.
        se = np.minimum(se, standard_error(scores - trees.baseline[..., best]))
    return float(mean[best] - _BANDS[rule] * se - _SAME_SCORE * abs(mean[best]))


def first_best(scores: Floats) -> Any:
    """Along the last axis, the first position whose score is the highest but for rounding."""
    best = scores.max(axis=-1, keepdims=True)
    return np.argmax(scores >= best - _SAME_SCORE * abs(best), axis=-1)
