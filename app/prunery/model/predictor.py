"""A frozen model, laid out as arrays for prediction."""

from itertools import chain

import numpy as np
import polars as pl

from prunery.arrays import Floats, Ints
from prunery.engine.tree import LEAF, LOW_LEVELS, Tree, route
from prunery.model.encoding import encode
from prunery.model.frozen import FrozenModel


class Predictor:
    """Finds each row's leaf; `values[leaf]` and `labels[leaf]` are then its prediction."""

    def __init__(self, model: FrozenModel) -> None:
        self.model = model
        self.required = model.required
        self.values: Floats = np.array(model.nodes.value)
        self.labels: Ints = np.array(model.nodes.label or [], np.int32)
        self.tree = _as_arrays(model)

    def leaves(self, frame: pl.DataFrame) -> Ints:
        """The leaf of each row of a typed frame that has the required columns."""
        return self.route(encode(frame, self.required))

    def route(self, values: Floats) -> Ints:
        """The leaf of each row of an encoded, C-ordered (required features, rows) matrix."""
        return route(self.tree, values, np.arange(values.shape[1], dtype=np.int32))


def _as_arrays(model: FrozenModel) -> Tree:
    nodes = model.nodes
    used = sorted({i for i in nodes.feature if i is not None})
    column = {None: LEAF} | {feature: i for i, feature in enumerate(used)}
    sizes = np.array([len(levels or ()) for levels in nodes.levels], np.int32)
    stops = np.cumsum(sizes, dtype=np.int32)
    threshold = np.array([np.inf if t is None else t for t in nodes.threshold])
    threshold[[levels is not None for levels in nodes.levels]] = np.nan
    low = [sum(1 << code for code in each or () if code < LOW_LEVELS) for each in nodes.levels]
    return Tree(
        feature=np.array([column[i] for i in nodes.feature], np.int32),
        left=np.array([LEAF if left is None else left for left in nodes.left], np.int32),
        threshold=threshold,
        missing_left=np.array(nodes.missing_left),
        low_levels=np.array(low, np.int64),
        levels_start=stops - sizes,
        levels_stop=stops,
        levels=np.fromiter(chain.from_iterable(filter(None, nodes.levels)), np.int32),
    )
