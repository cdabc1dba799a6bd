"""Sorting integers quickly on any processor."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prunery.arrays import Longs


def ascending(values: NDArray[Any]) -> NDArray[Any]:
    """By polars, since NumPy's sort takes over three times as long on AMD's Zen 4."""
    return pl.Series(values).sort(multithreaded=False).to_numpy()


def stable_order(keys: Longs) -> Longs:
    """A stable argsort: sort the keys with positions for their last bits, then mend near ties."""
    position_bits = (1 << len(keys).bit_length()) - 1
    order: Longs = ascending(keys & ~position_bits | np.arange(len(keys))) & position_bits
    ordered = keys[order]
    if (ordered[1:] < ordered[:-1]).any():
        return order[ordered.argsort(kind="stable")]
    return order
