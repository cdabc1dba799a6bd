"""What a diagnosis is made from, and the judgements that several checks share."""

import math
import statistics
from dataclasses import dataclass
from functools import cached_property

from scipy.special import stdtrit

from prunery.arrays import Ints
from prunery.builders.training import Training
from prunery.evaluation.diagnosis.probes import drift
from prunery.results.tuning import Candidate, Finding, Measured, TuningResult
from prunery.spec import ResolvedSpec


@dataclass(frozen=True)
class Case:
    spec: ResolvedSpec
    training: Training
    result: TuningResult
    candidates: list[Candidate]
    folds: list[tuple[Ints, Ints]]
    """The rows that each fold's trees were grown on, and those that they were scored on."""
    doubts: list[Finding]
    """From planning: dependence between rows that the split does not allow for."""

    @property
    def estimate(self) -> float:
        nested = self.result.nested_cv
        return nested.score if nested else self.result.selected.cv_score

    @property
    def skill(self) -> float:
        """How much of the way from the baseline to a perfect score the estimate has come."""
        metric, baseline = self.spec.metric, self.result.baseline_score
        if baseline >= metric.perfect:
            return 0.0
        remaining = (metric.perfect - self.estimate) / (metric.perfect - baseline)
        return 1 - (remaining**2 if metric.in_target_units else remaining)

    @cached_property
    def beats_baseline(self) -> bool:
        """By a t-test of the gain, fold by fold: how the folds differ is shared, and cancels."""
        result, folds, error = self.result, self.spec.cv.folds, self.result.selected.cv_se
        if result.nested_cv:
            gains = [fold.score - (fold.baseline_score or 0) for fold in result.nested_cv.folds]
            error = statistics.stdev(gains) / math.sqrt(folds)  # Exact, so it cannot overflow.
        clear = self.estimate - result.baseline_score > min(stdtrit(folds - 1, 0.975), 3) * error
        return result.selected.leaves > 1 and clear and self.skill > 0.01

    @cached_property
    def drift(self) -> float:
        """As `probes.drift`, unless the split already follows the rows' order or their groups."""
        return 0.0 if self.spec.cv.time or self.spec.cv.group else drift(self.training)

    @property
    def split_is_fair(self) -> bool:
        return not (self.doubts or self.drift)

    def against(self, score: float, other: float) -> str:
        metric = self.spec.metric
        return f"{metric.label} of {metric.score(score)} against {metric.score(other)}"


def clearly_better(a: Measured, b: Measured) -> bool:
    return a.cv_score - b.cv_score > math.hypot(a.cv_se, b.cv_se) + 0.005 * abs(b.cv_score)
