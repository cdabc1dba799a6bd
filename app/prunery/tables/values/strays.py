"""Cells that do not fit their column's type: gaps, a few slips, or a sign of another type."""

from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from prunery.tables.cells import Cells
from prunery.tables.values.missing import PADDING, is_gap
from prunery.text import listed, quoted

TYPE_NOUNS = {
    "number": "a number",
    "datetime": "a date",
    "boolean": "true or false",
    "time": "a time of day",
    "duration": "a duration",
}


@dataclass(frozen=True)
class Unread:
    """The cells of a text column that gave no value."""

    gaps: set[str]
    """The spellings of a missing value among them."""
    strays: list[str]
    """The other spellings, stripped."""
    rows: pl.Series
    """Where the strays are."""

    def examples(self, text: pl.Series, cells: Cells) -> str:
        first = self.rows.head(3)
        return listed(
            (f"{quoted(text[row])} at {cells.place(row)}" for row in first), len(self.rows)
        )


def unread(text: pl.Series, values: pl.Series, also_missing: Collection[str] = ()) -> Unread:
    gaps = {""} if text.has_nulls() else set()
    strays = []
    if values.null_count() > text.null_count():
        for cell in text.filter(values.is_null()).drop_nulls().unique(maintain_order=True):
            stripped = cell.strip(PADDING)
            if is_gap(cell) or stripped in also_missing or stripped.lower() in also_missing:
                gaps.add(stripped)
            else:
                strays.append(cell)
    rows = (
        (text.is_in(strays) & values.is_null()).arg_true() if strays else pl.Series(dtype=pl.UInt32)
    )
    return Unread(gaps, [cell.strip(PADDING) for cell in strays], rows)
