"""The types of array that the package passes around, and the range of their numbers."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Indexes = NDArray[np.uint32]
"""Unsigned, so that kernels need not check whether they count from the end."""
Longs = NDArray[np.int64]
Flags = NDArray[np.bool_]

LARGEST = 1e100
"""Of a target or a weight. Squares and weighted sums of larger numbers could overflow."""


def near_one(weights: Floats) -> Floats:
    """Only ratios of weights matter. A power of two brings them near 1 and rounds nothing."""
    return np.ldexp(weights, -int(np.log2(weights.mean())))
