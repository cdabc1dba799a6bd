"""Made-up rows: like the real ones but between them, where new rows will fall.

Each starts as a real row. It takes about half of its cells from a neighbour, which is a row that
one of the forest's trees puts close by, and a few from anywhere. Then its numbers and dates slide
a little way along their columns' ranks. So every cell is a value that the column really has.
"""

import numpy as np

from prunery.arrays import Floats, Longs
from prunery.builders.ensemble import Ensemble
from prunery.builders.training import Training
from prunery.engine.growth.columns import CATEGORY
from prunery.engine.tree import route

_NEIGHBOURHOODS = 16
_REACH = 12
"""How many places a neighbour may be from its row, with rows in the order of their leaves."""
_FROM_NEIGHBOUR = 0.5
_FROM_ANYWHERE = 0.04
_SLIDE = 0.12
"""The most that a row's slides can have as their SD, as a share of the ranks."""
_LEAST_WEIGHT = 0.1
"""Of more than two classes, less likely ones are drawn at this weight, to keep copies few."""


def guiding_rows(ensemble: Ensemble, count: int, spread: float) -> Training:
    """The ensemble's own rows and `count` made-up ones, with its predictions as their targets.

    `spread` scales how far those stray. A probability becomes a weight: a row is there once
    for each class that it may be in.
    """
    sample, rng = ensemble.sample, np.random.default_rng([ensemble.sample.seed, 1])
    real = len(sample.target)
    origin = np.concatenate([np.arange(real), np.resize(rng.permutation(real), count)])
    values = np.hstack([sample.columns.values, _make_up(ensemble, origin[real:], spread, rng)])
    predicted, weight = ensemble.predict(values), sample.weight[origin]
    if not sample.task.classes:
        return sample.of_rows(values, predicted[:, 0], weight)
    least = _LEAST_WEIGHT if len(sample.task.classes) > 2 else 1e-9
    # Evenly spaced draws over the unlikely classes, so that a row loses none of their weight.
    unlikely = predicted < least
    draws = np.floor(np.cumsum(predicted * unlikely, axis=1) / least + rng.random((len(weight), 1)))
    row, label = np.nonzero(~unlikely | (np.diff(draws, prepend=0) > 0))
    weight = weight[row] * np.maximum(predicted[row, label], least)
    return sample.of_rows(values.take(row, axis=1), label.astype(np.float64), weight)


def _make_up(ensemble: Ensemble, origin: Longs, spread: float, rng: np.random.Generator) -> Floats:
    columns, count = ensemble.sample.columns, len(origin)
    neighbour, slide = _neighbours(ensemble, origin, rng), spread * _SLIDE * rng.random(count)
    made_up, shuffled = (
        np.empty((len(columns.kind), count)),
        rng.permutation(columns.values.shape[1]),
    )
    for values, kind, out in zip(columns.values, columns.kind, made_up, strict=True):
        ensemble.control.check()
        draws = rng.random(count)
        source = np.where(draws < spread * _FROM_NEIGHBOUR, neighbour, origin)
        strays = np.flatnonzero(draws > 1 - spread * _FROM_ANYWHERE)
        source[strays] = rng.integers(len(values), size=len(strays))
        if kind != CATEGORY and (present := int((~np.isnan(values)).sum())):
            order = shuffled[values[shuffled].argsort(kind="stable")]  # Gaps come last, and stay.
            rank = order.argsort()[source]
            moved = np.rint(rank + present * slide * rng.standard_normal(count)).astype(np.int64)
            source = order[np.where(rank < present, _reflect(moved, present), rank)]
        out[:] = values[source]
    return made_up


def _neighbours(ensemble: Ensemble, origin: Longs, rng: np.random.Generator) -> Longs:
    sample, trees = ensemble.sample, ensemble.forest.trees[:_NEIGHBOURHOODS]
    # A branch's nodes are numbered together, so close leaves have close numbers.
    leaves = np.array([route(tree, sample.columns.values, sample.all_rows) for tree in trees])
    order = (leaves + rng.random(leaves.shape)).argsort(axis=1)
    tree = rng.integers(len(trees), size=len(origin))
    place = order.argsort(axis=1)[tree, origin] + rng.integers(-_REACH, _REACH + 1, len(origin))
    return np.asarray(order[tree, _reflect(place, order.shape[1])])


def _reflect(places: Longs, size: int) -> Longs:
    """Places beyond either end bounce back, so that the ends are not crowded."""
    return np.asarray(np.abs(size - 1 - np.abs(size - 1 - np.abs(places))).clip(0, size - 1))
