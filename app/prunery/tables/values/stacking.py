"""One call to polars for many columns: in a wide table, the calls would cost more than the work."""

from collections.abc import Callable, Iterator, Sequence

import polars as pl

_CELLS_AT_ONCE = 2**20


def stacked(
    convert: Callable[[pl.Series], pl.Series], columns: Sequence[pl.Series]
) -> Iterator[pl.Series]:
    """`convert`, which works cell by cell, applied to each of some columns of one length."""
    height = len(columns[0]) if columns else 0
    step = max(1, _CELLS_AT_ONCE // max(1, height))
    for start in range(0, len(columns), step):
        batch = columns[start : start + step]
        converted = convert(pl.concat(batch, rechunk=False))
        for i in range(len(batch)):
            yield converted.slice(i * height, height)
