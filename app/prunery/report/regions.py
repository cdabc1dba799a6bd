"""What the tree predicts over the plane of its two most important number columns."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from matplotlib.colors import to_rgba_array

from prunery.arrays import Floats
from prunery.exports.drawing.colours import class_colour, node_colours
from prunery.model.encoding import positions
from prunery.model.frozen import FrozenModel

_POINTS = 600
_CELLS = 300, 200
_CLASSES = 30
_FEW_VALUES = 40
_TINT = 0.45
_RESOLUTION = 1e-12
"""The narrowest span, relative to its place, that Matplotlib can still draw."""


@dataclass(frozen=True)
class Regions:
    extent: tuple[float, float, float, float]
    """Left, right, bottom and top."""
    powers: list[int]
    """Across and up, the power of ten that is the unit of `extent` and `points`."""
    points: Floats
    image: Floats
    """RGB, by row from the bottom and then by column."""
    point_colours: Floats


def plane(model: FrozenModel) -> list[str]:
    """The two most important number columns; none if there are fewer or the tree uses neither."""
    importance = model.feature_importances
    numbers = [f.name for f in model.features if f.column.type == "number" and f.levels is None]
    names = sorted(numbers, key=lambda name: -importance.get(name, -1))[:2]
    return names if len(names) == 2 and names[0] in importance else []


def regions(model: FrozenModel, rows: pl.DataFrame) -> Regions | None:
    """The regions, spanning the bulk of `rows`: training rows with the plane and the target."""
    if not (names := plane(model)):
        return None
    points = np.column_stack([rows[name].to_numpy() for name in names])
    complete = np.flatnonzero(~np.isnan(points).any(axis=1))
    if not complete.size:
        return None
    powers = [_power(column) for column in points[complete].T]
    points[complete] /= [10.0**power for power in powers]
    across, up = map(_span, points[complete].T)
    with np.errstate(over="ignore"):  # The margin may lie beyond the largest number.
        centres = {
            name: np.linspace(*span, 2 * cells + 1)[1::2] * 10.0**power
            for name, span, cells, power in zip(names, (across, up), _CELLS, powers, strict=True)
        }
    rng = np.random.default_rng(0)
    shown = rng.choice(complete, min(_POINTS, complete.size), replace=False)
    spread = [_gap(column) for column in points[complete].T]
    dots = points[shown] + rng.uniform(-0.3, 0.3, (shown.size, 2)) * spread
    truth = rows[model.target.name].gather(shown)
    paint = _by_value if model.classes is None else _by_class
    return Regions((*across, *up), powers, dots, *paint(model, centres, truth))


def _by_class(
    model: FrozenModel, centres: dict[str, Floats], truth: pl.Series
) -> tuple[Floats, Floats]:
    """The colour of the label that most rows get, paler the fewer do; and each row's colour."""
    classes, labels = model.classes or [], np.array(model.nodes.label)
    colours = to_rgba_array([class_colour(i) for i in range(len(classes))])[:, :3]
    leaf_rows = np.where([left is None for left in model.nodes.left], model.nodes.rows, 0)
    commonest = np.argsort(-np.bincount(labels, leaf_rows), stable=True)[:_CLASSES]
    votes = average(model, centres, (labels[:, None] == commonest).astype(float))
    strength = _TINT * votes.max(axis=2, keepdims=True).clip(0, 1)
    winners = commonest[votes.round(6).argmax(axis=2)]
    return 1 - strength * (1 - colours[winners]), colours[positions(truth, classes)]


def _by_value(
    model: FrozenModel, centres: dict[str, Floats], truth: pl.Series
) -> tuple[Floats, Floats]:
    """The colours that nodes would have with the mean prediction, and with each row's value."""
    values = np.array(model.nodes.value)
    scale, nodes = np.unique(values, return_index=True)
    channels = to_rgba_array(node_colours(model))[nodes, :3].T

    def colour(numbers: Floats) -> Floats:
        return np.stack([np.interp(numbers, scale, channel) for channel in channels], axis=-1)

    means = average(model, centres, values)[..., 0]
    return 1 - _TINT * (1 - colour(means)), colour(truth.to_numpy())


def average(model: FrozenModel, centres: dict[str, Floats], values: Floats) -> Floats:
    """The mean of the leaves' `values` at each point of a grid, as (up, across, value).

    `centres` has the ascending coordinates across, then up. At a split on any other column a
    point goes both ways, in the shares that training rows did.
    """
    nodes = model.nodes
    width, height = map(len, centres.values())
    # A leaf covers a rectangle: mark its corners, and let two running sums fill it in.
    corners = np.zeros((height + 1, width + 1, values.shape[1]))
    pending = [(0, 1.0, {name: (0, len(line)) for name, line in centres.items()})]
    while pending:
        node, share, box = pending.pop()
        feature, left = nodes.feature[node], nodes.left[node]
        if feature is None or left is None:
            (x0, x1), (y0, y1) = box.values()
            for y, x, sign in ((y0, x0, 1), (y0, x1, -1), (y1, x0, -1), (y1, x1, 1)):
                corners[y, x] += sign * share * values[node]
        elif (name := model.features[feature].name) in box:
            start, stop = box[name]
            threshold = np.inf if (given := nodes.threshold[node]) is None else given
            cut = start + int(centres[name][start:stop].searchsorted(threshold, "right"))
            for child, span in ((left, (start, cut)), (left + 1, (cut, stop))):
                if span[0] < span[1]:
                    pending.append((child, share, box | {name: span}))
        else:
            for child in (left, left + 1):
                part = nodes.rows[child] / nodes.rows[node] if nodes.rows[node] else 0.5
                pending.append((child, share * part, box))
    return corners.cumsum(0).cumsum(1)[:-1, :-1]


def _power(values: Floats) -> int:
    """0, unless the values are too large or too small to subtract and to plot as they are."""
    power = int(f"{np.abs(values).max():e}".partition("e")[2])
    return max(power, -300) if abs(power) > 100 else 0


def _span(values: Floats) -> tuple[float, float]:
    """The range of all but the outliers, with a margin."""
    low, high = np.quantile(values, [0.01, 0.99]).tolist()
    if low == high:
        low, high = float(values.min()), float(values.max())
    margin = max((high - low or abs(high) or 1) / 25, _gap(values) / 2, abs(high) * _RESOLUTION)
    return low - margin, high + margin


def _gap(values: Floats) -> float:
    """The least step between the values of a column that has few, or else 0."""
    steps = np.diff(np.unique(values))
    return float(steps.min()) if 0 < steps.size < _FEW_VALUES else 0.0
