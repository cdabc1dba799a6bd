"""Finding the date column that the rows follow."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from prunery.tables.table import Table
from prunery.tuning.planning.names import words_of

_BIRTH = re.compile(r"birth|\b(dob|born|b ?day|b ?date)\b|geburt|naissance|nacimiento|nascimento")
_SAMPLE = 1_000
_FEWEST_DATES = 4
_FEWEST_ROWS = 20
_IN_ORDER = 0.95


class Chronology(NamedTuple):
    column: str
    agreement: float
    """The rank correlation of the dates with themselves sorted, up or down."""

    @property
    def throughout(self) -> bool:
        """Rather than stretch by stretch, as when monthly files are joined in any order."""
        return self.agreement >= _IN_ORDER


def find_chronology(table: Table, barred: set[str]) -> Chronology | None:
    found = [
        Chronology(name, agreement)
        for name, column in table.columns.items()
        if column.type == "datetime" and name not in barred and not _BIRTH.search(words_of(name))
        if (agreement := order_of(table.cells(name))) is not None
    ]
    return max(found, key=lambda each: round(each.agreement, 3), default=None)


def order_of(times: pl.Series) -> float | None:
    """How closely time follows position, either way, or None if the rows are not in its order."""
    if len(times) < _FEWEST_ROWS or times.null_count() > len(times) / 10:
        return None
    sample = times.gather_every(max(1, len(times) // _SAMPLE)).drop_nulls()
    if sample.n_unique() < _FEWEST_DATES:
        return None
    ranks = sample.rank().to_numpy() / len(sample)
    rising = np.sort(ranks)
    agreement = float(np.corrcoef([ranks, rising, rising[::-1]])[0, 1:].max())
    steps = np.abs(np.diff(ranks))  # A third on average, between rows in no order.
    return agreement if agreement >= _IN_ORDER or steps[steps > 0].mean() <= 0.1 else None
