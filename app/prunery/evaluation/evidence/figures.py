"""Named figures of some scored rows, each with its interval."""

from dataclasses import dataclass, field

import numpy as np

from prunery.arrays import Flags, Floats
from prunery.evaluation.intervals import group_means
from prunery.evaluation.scored import Scored
from prunery.metrics import METRICS
from prunery.results.evidence import Interval


@dataclass
class Figures:
    metrics: dict[str, float] = field(default_factory=dict)
    intervals: dict[str, Interval] = field(default_factory=dict)

    def add(self, name: str, value: float, interval: Interval | None) -> None:
        if np.isfinite(value):
            self.metrics[name] = float(value)
            if interval is not None:
                self.intervals[name] = interval

    def add_mean(
        self, name: str, scored: Scored, values: Floats | Flags, among: Flags | None = None
    ) -> None:
        """The mean of some rows' values, if there are any such rows."""
        rows = slice(None) if among is None else among
        if len(units := scored.units[rows]):
            about = scored.weight[rows], units, bool(scored.labels)
            means, intervals = group_means(np.zeros_like(units), values[rows], *about)
            self.add(name, means[0], intervals[0])


def figures_of(scored: Scored) -> Figures:
    """Every scoring that suits the rows, and their rates."""
    figures = rates_of(scored)
    for name, score in scored.scores.items():
        figures.add(name, score, scored.interval(METRICS[name], score))
    return figures


def rates_of(scored: Scored) -> Figures:
    """The figures that are plain means over some of the rows."""
    figures, wrong = Figures(), scored.truth != scored.predicted
    if scored.labels:
        figures.add_mean("error_rate", scored, wrong)
    else:
        figures.add_mean("mean_residual", scored, scored.truth - scored.predicted)
    if scored.positive is not None or not scored.labels:
        figures.add_mean("observed", scored, scored.outcome)
        figures.add_mean("predicted", scored, scored.expected[scored.leaf])
    if scored.positive is not None:
        positive, flagged = scored.truth == scored.positive, scored.predicted == scored.positive
        figures.add_mean("selection_rate", scored, flagged)
        figures.add_mean("recall", scored, flagged, among=positive)
        figures.add_mean("specificity", scored, ~flagged, among=~positive)
        figures.add_mean("precision", scored, positive, among=flagged)
        figures.add_mean("negative_predictive_value", scored, ~positive, among=~flagged)
        figures.add_mean("false_positive_rate", scored, flagged, among=~positive)
        figures.add_mean("false_negative_rate", scored, ~flagged, among=positive)
    return figures
