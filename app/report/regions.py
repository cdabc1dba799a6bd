"""What the tree predicts over the plane of its two most important number columns."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from matplotlib.colors import to_rgba_array

from app.engine.jit import Floats
from app.exports.captions import class_colour, node_colours
from app.model.encoding import positions
from app.model.frozen import FrozenModel

_POINTS = 600
_CELLS = 480, 320


@dataclass(frozen=True)
class Regions:
    extent: tuple[float, float, float, float]
    """Left, right, bottom and top."""
    image: Floats
    """RGBA, by row from the bottom and then by column."""
    points: Floats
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
    across, up = map(_span, points[complete].T)
    centres = {
        name: np.linspace(*span, 2 * cells + 1)[1::2]
        for name, span, cells in zip(names, (across, up), _CELLS, strict=True)
    }
    colours = to_rgba_array(node_colours(model))
    shown = np.random.default_rng(0).choice(complete, min(_POINTS, complete.size), replace=False)
    return Regions(
        extent=(*across, *up),
        image=average(model, centres, colours).clip(0, 1),
        points=points[shown],
        point_colours=_true_colours(model, rows[model.target.name].gather(shown), colours),
    )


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
                pending.append((child, share * nodes.rows[child] / nodes.rows[node], box))
    return corners.cumsum(0).cumsum(1)[:-1, :-1]


def _span(values: Floats) -> tuple[float, float]:
    """The range of all but the outliers, with a margin."""
    low, high = np.quantile(values, [0.01, 0.99]).tolist()
    if low == high:
        low, high = float(values.min()), float(values.max())
    margin = (high - low or abs(high) or 1) / 25
    return low - margin, high + margin


def _true_colours(model: FrozenModel, truth: pl.Series, colours: Floats) -> Floats:
    """Each row's class colour, or the colour that a node with its value would have."""
    if model.classes is not None:
        return to_rgba_array([class_colour(i) for i in positions(truth, model.classes)])
    values, nodes = np.unique([value for (value,) in model.nodes.value], return_index=True)
    numbers = truth.cast(pl.Float64).to_numpy()
    return np.column_stack([np.interp(numbers, values, channel) for channel in colours[nodes].T])
