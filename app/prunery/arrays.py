"""The types of array that the package passes around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Indexes = NDArray[np.uint32]
"""Unsigned, so that kernels need not check whether they count from the end."""
Longs = NDArray[np.int64]
Flags = NDArray[np.bool_]
