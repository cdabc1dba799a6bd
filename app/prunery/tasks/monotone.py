"""Monotone constraints, as the engine takes them."""

from collections.abc import Mapping, Sequence

import numpy as np

from prunery.arrays import Longs
from prunery.engine.growth.node import FREE


def by_feature(monotone: Mapping[str, int], features: Sequence[str], sign: int = 1) -> Longs:
    directions = np.array([sign * monotone.get(name, 0) for name in features], np.int64)
    return directions if directions.any() else FREE
