"""Choosing the threshold that meets a `cutoff`, and estimating what it will give on new rows.

A tree's own rows flatter it, so recall and precision are read from out-of-fold predictions. Each
outer fold makes that choice again from its inner folds, and its own rows then judge it.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from prunery.arrays import Floats
from prunery.control import Control
from prunery.engine.tree import LEAF
from prunery.evaluation.evidence.figures import Figures, rates_of
from prunery.metrics.record import ratio, sum_by
from prunery.model.frozen import FrozenModel
from prunery.model.rules import label_text
from prunery.results.cutoff import OperatingPoint
from prunery.results.tuning import Candidate, NestedCV, OuterFold
from prunery.spec.cutoff import Cutoff
from prunery.text import quoted
from prunery.tuning.held_out import HeldOut, held_out, pooled
from prunery.tuning.planning.loops import CVLoop
from prunery.tuning.problem import Problem
from prunery.tuning.selection.summary import short_alpha

_FEWEST_FLAGGED = 10
"""The precision of fewer rows is mostly luck."""
_ROUNDING = 1e-12
_RATES = {"min_recall": "recall", "min_precision": "precision", "max_flagged": "selection_rate"}
_WORDS = {"selection_rate": "share flagged"}


class Cut(NamedTuple):
    threshold: float
    shortfall: str | None = None
    """If the aim cannot be met, why."""


class _Ranking(NamedTuple):
    """Distinct probabilities, highest first, with what flagging down to each would take in."""

    probability: Floats
    weight: Floats
    positives: Floats
    rows: Floats

    @classmethod
    def of(cls, probability: Floats, weight: Floats, positive: Floats) -> "_Ranking":
        distinct, rank = np.unique(-probability, return_inverse=True)
        parts = weight, weight * positive, np.ones(len(weight))
        return cls(-distinct, *(sum_by(rank, part).cumsum() for part in parts))

    def threshold(self, flagged: int) -> float:
        """A short decimal that flags so many of the probabilities."""
        if flagged == 0:
            return 1.0
        if flagged == len(self.probability):
            return 0.0 if self.probability[-1] > 0 else -1.0
        upper, lower = self.probability[flagged - 1 : flagged + 1].tolist()
        return (
            min(short_alpha(max(lower, 0.0), upper), np.nextafter(upper, 0)) if upper > 0 else -1.0
        )


def choose_cut(
    problem: Problem, loop: CVLoop, pick: Candidate | OuterFold, control: Control
) -> tuple[Cut, HeldOut]:
    """The cut for the tree that a loop picked, from its training rows alone; and that tree."""
    cutoff, positive = problem.plan.spec.cutoff, problem.training.task.positive
    assert cutoff is not None
    assert positive is not None
    tree = held_out(problem, loop.refit, pick, control)
    # The real rows' weights: a guided tree's own are those of made-up rows too.
    weight = problem.training.routed(
        tree.fitted.tree, problem.loops.rows(loop.refit.train)
    ).node_weight
    leaves = (tree.fitted.tree.left == LEAF) & (weight > 0)
    served = tree.predicted.values[leaves, positive]
    own = _Ranking.of(served, weight[leaves], served)
    if cutoff.threshold is not None:
        cut = Cut(cutoff.threshold)
    elif cutoff.max_flagged is not None:
        cut = _within_capacity(own, cutoff.max_flagged)
    else:
        folds = control.map(lambda split: held_out(problem, split, pick, control), loop.splits)
        ranking = _ranking(folds, positive)
        if cutoff.min_recall is not None:
            cut = _for_recall(ranking, own, cutoff.min_recall)
        else:
            cut = _for_precision(ranking, own, cutoff.aim[1])
    return cut, tree.cut_at(cut.threshold)


def _ranking(folds: Iterable[HeldOut], positive: int) -> _Ranking:
    parts = [
        (
            f.predicted.values[f.routed.leaves, positive],
            f.routed.weight,
            f.routed.target == positive,
        )
        for f in folds
    ]
    return _Ranking.of(*map(np.concatenate, zip(*parts, strict=True)))


def _within_capacity(own: _Ranking, most: float) -> Cut:
    """How many rows a leaf takes does not depend on their labels, so the tree's own rows tell."""
    shares = own.weight / own.weight[-1]
    if flagged := np.count_nonzero(shares <= most + _ROUNDING):
        return Cut(own.threshold(int(flagged)))
    return Cut(1.0, f"its likeliest rows are {shares[0]:.1%} of all, so it flags none")


def _for_recall(ranking: _Ranking, own: _Ranking, least: float) -> Cut:
    enough = ranking.positives >= (least - _ROUNDING) * ranking.positives[-1]
    threshold = ranking.threshold(int(enough.argmax()) + 1)
    if threshold >= own.probability[0]:
        threshold = own.threshold(1)
    if threshold < own.probability[-1]:
        return Cut(threshold, "it reaches that recall only by flagging every row")
    return Cut(threshold)


def _for_precision(ranking: _Ranking, own: _Ranking, least: float) -> Cut:
    precision = ratio(ranking.positives, ranking.weight)
    precision[ranking.rows < min(_FEWEST_FLAGGED, ranking.rows[-1])] = 0
    best = precision.max()
    threshold = ranking.threshold(np.flatnonzero(precision >= min(least, best) - _ROUNDING)[-1] + 1)
    if threshold >= own.probability[0]:
        return Cut(own.threshold(1), "no leaf is sure enough, so it flags only the surest")
    if best < least - _ROUNDING:
        return Cut(threshold, "no threshold gives that precision, so it takes the most precise")
    return Cut(threshold)


def operating_point(
    problem: Problem,
    model: FrozenModel,
    cut: Cut,
    selected: Candidate,
    nested: NestedCV | None,
    control: Control,
) -> OperatingPoint:
    """What the cut gives out of fold. Each outer fold is given the threshold that it chose."""
    if nested is None:
        splits = problem.loops.final.splits
        folds = [held_out(problem, s, selected, control).cut_at(cut.threshold) for s in splits]
    else:
        folds = []
        for loop, pick in zip(problem.loops.inner, nested.folds, strict=True):
            (pick.threshold, _), tree = choose_cut(problem, loop, pick, control)
            folds.append(tree)
    rates = rates_of(pooled(problem, model, folds))
    names = [
        n for n in ("recall", "specificity", "precision", "selection_rate") if n in rates.metrics
    ]
    assert problem.plan.spec.cutoff is not None
    aim, wanted = problem.plan.spec.cutoff.aim
    shortfall = cut.shortfall or _missed(problem.plan.spec.cutoff, rates)
    label = quoted(label_text(problem.training.task.classes[problem.training.task.positive or 0]))
    source = "Nested CV gives" if nested else "The folds that chose it give"
    message = (
        f"Rows are flagged where the probability of {label} is above {cut.threshold:g}. "
        f"{source} {', '.join(_worded(name, rates) for name in names)}."
    )
    if shortfall:
        message = f"This tree cannot meet a {aim} of {wanted:g}: {shortfall}. {message}"
    return OperatingPoint(
        threshold=cut.threshold,
        met=shortfall is None,
        message=message,
        intervals={name: rates.intervals[name] for name in names if name in rates.intervals},
        **{name: rates.metrics[name] for name in names},
    )


def _missed(cutoff: Cutoff, rates: Figures) -> str | None:
    """Says so if the whole interval of the rate is on the wrong side of the aim."""
    aim, wanted = cutoff.aim
    low, high = rates.intervals.get(_RATES.get(aim, ""), (0, 1))
    missed = low > wanted if aim == "max_flagged" else high < wanted
    return "held-out rows clearly miss it" if missed else None


def _worded(name: str, rates: Figures) -> str:
    ends = rates.intervals.get(name)
    interval = f" ({ends[0]:.1%} to {ends[1]:.1%})" if ends else ""
    return f"{_WORDS.get(name, name)} {rates.metrics[name]:.1%}{interval}"
