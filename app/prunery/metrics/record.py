"""Everything that is known about one scoring."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prunery.arrays import Floats, Ints
from prunery.text import number

if TYPE_CHECKING:
    from prunery.engine.pruning.path import Schedule
    from prunery.metrics.routed import RoutedRows

Terms = NDArray[Any]


class Prediction(NamedTuple):
    """By node. Regression has no labels."""

    values: Floats
    labels: Ints


def mean_over_leaves(terms: Terms, rows: RoutedRows, schedule: Schedule) -> Floats:
    return rows.sum_over_leaves(schedule, terms) / rows.total


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A higher score is always better, so a loss is negated, and its name starts with `neg_`."""

    name: str
    label: str
    reads: Literal["labels", "probabilities", "numbers"]

    terms: Callable[[Prediction, RoutedRows], Terms]
    """In the search: one set of node predictions, reduced to a little for each node."""
    curves: Callable[[Terms, RoutedRows, Schedule], Floats] = mean_over_leaves
    """Several series of terms as (series, steps) scores, for every subtree of a schedule."""
    measure: Callable[[Any], float | None]
    """On held-out `cases`, by scikit-learn. None where they leave it undefined."""
    slopes: Callable[[Any, float], Floats]
    """Given that score, its derivative in each case's weight, from which its interval comes."""

    worst: float = 0.0
    percent: bool = False
    in_target_units: bool = False
    best_constant: Literal["mean", "median", "positive"] = "mean"
    """What a tree of one leaf predicts. The mean of classes is their shares, and its label."""
    chance: Callable[[int], float] | None = None
    """If a fold of one class would reward guessing it: the score there, by number of classes."""
    power: float | None = None
    """Of a Tweedie deviance."""
    multiclass_form: str | None = None
    """If it needs two classes, what to use with more."""
    per_class: bool = False
    """Whether measuring it takes a call for each class."""
    class_weights: tuple[Literal["balanced"] | None, ...] = (None,)
    """What the default grid tries under it."""

    def scores(self, terms: Terms, rows: RoutedRows, schedule: Schedule) -> Floats:
        if self.chance and np.count_nonzero(rows.tally[0]) < 2:
            return np.full((len(terms), schedule.steps), self.chance(len(rows.task.classes)))
        return self.curves(terms, rows, schedule)

    def allows(self, lowest: float) -> bool:
        """Whether it is defined for a target with this lowest value."""
        return self.power is None or lowest > 0 or (lowest == 0 and self.power < 2)

    @property
    def task(self) -> str:
        return "regression" if self.reads == "numbers" else "classification"

    @property
    def sign(self) -> Literal[1, -1]:
        """A loss is shown as people know it: positive, and lower is better."""
        return -1 if self.name.startswith("neg_") else 1

    @property
    def perfect(self) -> float:
        return float(self.sign > 0)

    @property
    def direction(self) -> str:
        return f"{'higher' if self.sign > 0 else 'lower'} is better"

    def score(self, value: float) -> str:
        return self.amount(self.sign * value)

    def amount(self, value: float) -> str:
        return f"{value:z.1%}" if self.percent else number(value)

    def interval(self, ends: tuple[float, float]) -> str:
        return " to ".join(map(self.score, ends[:: self.sign]))


def slopes_of_mean(values: Callable[[Any], Floats]) -> Callable[[Any, float], Floats]:
    """`Metric.slopes` for a score that is the weighted mean of the cases' `values`."""
    return lambda cases, score: np.asarray((values(cases) - score) / cases.weight.sum())


def ratio(top: Any, bottom: Any) -> Floats:
    """0 where it is undefined."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))


def row_dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("nk,nk->n", a, b))


def sum_by(codes: NDArray[Any], values: Floats, size: int = 0) -> Floats:
    return np.asarray(np.bincount(codes, values, size), np.float64)
