"""The report's charts, as `<svg>` elements."""

from collections.abc import Sequence
from datetime import date
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from prunery.arrays import Floats
from prunery.evaluation.drift import MODERATE, SHIFTED
from prunery.metrics import Metric
from prunery.report import ticks
from prunery.report.path import PathView
from prunery.report.plotting import CHOSEN, CV, INK, MUTED, TRAIN, chart, dot
from prunery.report.regions import Regions
from prunery.results.monitoring import DayDrift
from prunery.results.testing import Residuals
from prunery.results.tuning import Candidate, DepthCurve, Measured, TuningResult

_OVERFIT, _UNDERFIT = "#fbeee6", "#f0edf9"
_GROWTHS: dict[str, dict[str, Any]] = {
    "greedy": {"color": CV, "marker": "o"},
    "lookahead": {"color": "#7a4fb0", "marker": "^"},
    "guided": {"color": "#c2600f", "marker": "s"},
}
_PATH_STEPS = 300


@chart
def pruning_chart(axes: Axes, path: PathView, selected: Candidate, metric: Metric) -> None:
    """Scores against alpha. A tree holds from its own breakpoint to the next tree's."""
    edges = _alpha_edges(path)
    middles = np.sqrt(edges[:-1]) * np.sqrt(edges[1:])
    steps = path.spread(_PATH_STEPS)
    axes.set(xscale="log", xlim=edges[[0, -1]])
    trees = [path[step] for step in [*steps, steps[-1]]]
    _scores(axes, edges[[*steps, -1]], trees, metric, step="post")
    _best(axes, middles[path.best], metric.sign * path[path.best].cv_score)
    dot(axes, middles[path.chosen], metric.sign * selected.cv_score)
    axes.axvline(middles[path.chosen], color=CHOSEN, linewidth=0.8)

    first, last = path.near_best
    axes.axvspan(edges[0], edges[first], color=_OVERFIT, linewidth=0, zorder=0)
    axes.axvspan(edges[last + 1], edges[-1], color=_UNDERFIT, linewidth=0, zorder=0)
    axes.xaxis.set_major_locator(LogLocator(numticks=6, subs=_log_steps(edges[-1] / edges[0])))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda alpha, _: ticks.labels([alpha])[0]))

    places = np.log(middles / edges[0]) / np.log(edges[-1] / edges[0])
    taken: list[float] = []
    for step in [path.chosen, path.last, *path.spread(40)]:
        if all(abs(places[step] - other) > 0.11 for other in taken):
            taken.append(places[step])
            chosen = step == path.chosen
            axes.text(
                places[step],
                1.045,
                f"{selected.leaves if chosen else path.leaves[step]:,}",
                transform=axes.transAxes,
                ha="center",
                color=CHOSEN if chosen else MUTED,
                weight="bold" if chosen else "normal",
            )
    axes.text(-0.035, 1.045, "leaves", transform=axes.transAxes, ha="right")
    ticks.number_up(axes, percent=metric.percent)


@chart
def depth_chart(axes: Axes, curve: DepthCurve, metric: Metric) -> None:
    depths = [point.max_depth for point in curve.items]
    _scores(axes, depths, curve.items, metric, step=None)
    scores = {point.max_depth: metric.sign * point.cv_score for point in curve.items}
    _best(axes, curve.best_depth, scores[curve.best_depth])
    dot(axes, curve.one_se_depth, scores[curve.one_se_depth], CV)
    axes.set_xlim(depths[0] - 0.5, depths[-1] + 0.5)
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ticks.number_up(axes, percent=metric.percent)


@chart
def growth_chart(axes: Axes, result: TuningResult, metric: Metric) -> None:
    """Each growth's best scores against size, under the ensemble's."""
    curves = {
        name: np.array([(tree.leaves, metric.sign * tree.cv_score) for tree in trees]).T
        for name, trees in result.by_size.items()
    }
    for name, (leaves, scores) in curves.items():
        axes.plot(leaves, scores, **_GROWTHS[name], linewidth=1.6, markersize=3.5)
    if result.ceiling is not None:
        score, se = metric.sign * result.ceiling.score, result.ceiling.se
        axes.axhspan(score - se, score + se, color=INK, alpha=0.07, linewidth=0)
        axes.axhline(score, color=INK, linewidth=1.3, dashes=(3, 1.5))
    dot(axes, result.selected.leaves, metric.sign * result.selected.cv_score)
    most = max(2, *(leaves[-1] for leaves, _ in curves.values()))
    axes.set(xscale="log", xlim=(most**-0.04, most**1.04))
    axes.xaxis.set_major_locator(LogLocator(numticks=6, subs=_log_steps(most)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda leaves, _: f"{leaves:,.0f}"))
    axes.grid(axis="y")
    ticks.number_up(axes, percent=metric.percent)


@chart
def regions_chart(axes: Axes, regions: Regions) -> None:
    axes.imshow(
        regions.image,
        extent=regions.extent,
        origin="lower",
        aspect="auto",
        interpolation="none",
    )
    axes.autoscale(False)
    x, y = regions.points.T
    axes.scatter(x, y, s=11, c=regions.point_colours, edgecolors="white", linewidths=0.35)
    _number_axes(axes)


@chart
def residual_histogram(axes: Axes, residuals: Residuals) -> None:
    axes.stairs(residuals.counts, residuals.edges, fill=True, color=CV, alpha=0.7)
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.grid(axis="y")
    _number_axes(axes)


@chart
def residual_bands(axes: Axes, residuals: Residuals) -> None:
    predicted, mean, sd = np.array([(b.predicted, b.mean, b.sd) for b in residuals.bands]).T
    axes.axhline(0, color=INK, linewidth=0.8)
    axes.errorbar(predicted, mean, sd, fmt="o", markersize=5, color=CV, ecolor="#a9c2df")
    axes.grid(axis="y")
    _number_axes(axes)


@chart
def drift_chart(axes: Axes, days: Sequence[DayDrift]) -> None:
    """The axis is linear up to the first limit, and then logarithmic."""
    x, psi = [day.day.toordinal() for day in days], [day.psi or 0 for day in days]
    top = 1.5 * max(*psi, 2 * SHIFTED)
    axes.axhspan(MODERATE, SHIFTED, color=_OVERFIT, alpha=0.5, linewidth=0)
    axes.axhspan(SHIFTED, top, color=_OVERFIT, linewidth=0)
    axes.plot(x, psi, "o-", color=CV, linewidth=1.7, markersize=4, clip_on=False)
    axes.set_yscale("symlog", linthresh=MODERATE, linscale=0.5)
    marks = [mark for mark in (0, MODERATE, SHIFTED, 1, 3, 10) if mark < top]
    axes.set_yticks(marks, [f"{mark:g}" for mark in marks])
    axes.set(ylim=(0, top), xlim=(min(x[0], x[-1] - 6) - 0.5, x[-1] + 0.5))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.xaxis.set_major_formatter(lambda day, _: f"{date.fromordinal(int(day)):%d %b}")
    axes.grid(axis="y")


def _scores(
    axes: Axes,
    x: ArrayLike,
    trees: Sequence[Measured],
    metric: Metric,
    step: Literal["post"] | None,
) -> None:
    train, cv, se = np.array([(t.train_score, t.cv_score, t.cv_se) for t in trees]).T
    train, cv = metric.sign * train, metric.sign * cv
    line = "steps-post" if step else "default"
    axes.fill_between(x, cv - se, cv + se, step=step, color=CV, alpha=0.16, linewidth=0)
    axes.plot(x, train, drawstyle=line, color=TRAIN, linewidth=1.3, dashes=(3, 1.5))
    axes.plot(x, cv, drawstyle=line, color=CV, linewidth=1.7)
    axes.grid(axis="y")
    axes.margins(y=0.07)


def _number_axes(axes: Axes) -> None:
    ticks.number_up(axes)
    ticks.number_across(axes)


def _best(axes: Axes, x: float, y: float) -> None:
    axes.plot(x, y, "o", markersize=11, color="none", markeredgecolor=INK, markeredgewidth=1.3)


def _alpha_edges(path: PathView) -> Floats:
    """Where each step starts and the last ends, on a log axis that cannot show 0 or infinity."""
    cuts = path.alphas[path.alphas > 0]
    if not cuts.size:
        return np.geomspace(0.001, 0.1, path.last + 2)
    # A few cuts that cost next to nothing would otherwise take most of the axis.
    low = max(cuts[0], path.alphas[np.argmax(path.leaves < 0.95 * path.leaves[0])])
    room = max(2, (cuts[-1] / low) ** 0.08)
    return np.concatenate([[low / room], path.alphas[1:].clip(low), [cuts[-1] * room]])


def _log_steps(ratio: float) -> tuple[float, ...]:
    return (1,) if ratio > 200 else (1, 2, 5)
