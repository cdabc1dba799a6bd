"""The validation section's charts. Each draws the out-of-fold evidence, and then any test's."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from prunery.report import ticks
from prunery.report.plotting import CHOSEN, CV, TRAIN, chart, dot
from prunery.report.validation import ValidationView
from prunery.results.evidence import Evidence


@chart
def roc(axes: Axes, view: ValidationView) -> None:
    _chance(axes, [0, 1], [0, 1])
    for evidence, colour in _drawn(view):
        if curve := evidence.roc:
            axes.plot(curve.false_positive_rate, curve.true_positive_rate, color=colour)
            dot(axes, evidence.metrics["false_positive_rate"], evidence.metrics["recall"], colour)
    _of_shares(axes)


@chart
def precision_recall(axes: Axes, view: ValidationView) -> None:
    _chance(axes, [0, 1], [view.folds.metrics["observed"]] * 2)
    for evidence, colour in _drawn(view):
        if curve := evidence.precision_recall:
            axes.plot(curve.recall, curve.precision, color=colour, drawstyle="steps-pre")
            if recall := evidence.metrics["recall"]:
                dot(axes, recall, evidence.metrics["precision"], colour)
    _of_shares(axes)


@chart
def gains(axes: Axes, view: ValidationView) -> None:
    _chance(axes, [0, 1], [0, 1])
    for evidence, colour in _drawn(view):
        points = [(band.cumulative_share, band.cumulative_gain) for band in evidence.gains]
        axes.plot(*np.transpose([(0.0, 0.0), *points]), "o-", markersize=3.5, color=colour)
    _of_shares(axes)


@chart
def calibration(axes: Axes, view: ValidationView) -> None:
    for evidence, colour in _drawn(view):
        bands = evidence.calibration
        predicted, observed = np.transpose([(band.predicted, band.observed) for band in bands])
        ends = np.transpose([band.interval or [band.observed] * 2 for band in bands])
        axes.vlines(predicted, *ends, color=colour, alpha=0.35)
        axes.plot(predicted, observed, "o", markersize=4.5, color=colour)
    _chance(axes, *[(0, 1) if view.of_classes else axes.get_xlim()] * 2)
    axes.grid()
    ticks.number_up(axes, percent=view.of_classes)
    ticks.number_across(axes, percent=view.of_classes)


def _drawn(view: ValidationView) -> Iterator[tuple[Evidence, str]]:
    return zip(view.sources.values(), (CV, CHOSEN), strict=False)


def _chance(axes: Axes, x: ArrayLike, y: ArrayLike) -> None:
    axes.plot(x, y, color=TRAIN, linewidth=1, dashes=(3, 1.5), zorder=1)


def _of_shares(axes: Axes) -> None:
    axes.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.03))
    axes.grid()
    ticks.number_up(axes, percent=True)
    ticks.number_across(axes, percent=True)
