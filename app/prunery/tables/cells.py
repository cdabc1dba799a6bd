"""A file's cells under their column names, before any column has a type."""

import datetime as dt
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prunery.errors import InvalidInput, TooLarge
from prunery.limits import Limits
from prunery.tables.table import DTYPES
from prunery.tables.values.labels import tidy
from prunery.text import quoted

LONG_ID = 1e15
"""Whole numbers from here on are identifiers: not all of them survive as float64."""


@dataclass
class Cells:
    columns: dict[str, pl.Series]
    """Each is text, or has the integer, float, boolean or datetime type that the file gave it."""
    places: NDArray[np.int64]
    """For each row, where a person finds it in the file."""
    place_format: str = "line {:,}"
    written: Sequence[str] = ()
    """The columns' names as the file has them."""
    delimiter: str | None = None
    gaps: dict[str, dict[str, int]] = field(default_factory=dict)
    """For text columns that were read straight into numbers: each spelling of a missing value,
    with the first row that has it."""
    absent: dict[str, int] = field(default_factory=dict)
    """For keys that some JSON record lacks: the first such row."""

    def __post_init__(self) -> None:
        # polars would take a series' name, such as ^a.*$, for a pattern.
        self.columns = {name: cells.alias("") for name, cells in self.columns.items()}
        pairs = zip(self.columns, self.written, strict=False)
        self.unnamed = [name for name, written in pairs if not tidy(written)]

    @property
    def height(self) -> int:
        return len(self.places)

    def place(self, row: int) -> str:
        return self.place_format.format(self.places[row])

    def cite(self, name: str, text: pl.Series, row: int) -> str:
        return f"In column {quoted(name)}, {quoted(text[row])} at {self.place(row)}"

    def gaps_in(self, name: str) -> set[str]:
        """How a column that is not text wrote its missing values, with "" for a blank."""
        if name in self.gaps:
            return {gap for gap, row in self.gaps[name].items() if row < self.height}
        return {""} if self.columns[name].has_nulls() else set()

    def drop(self, rows: pl.Series) -> None:
        keep = np.ones(self.height, np.bool_)
        keep[rows.to_numpy()] = False
        self.places = self.places[keep]
        self.columns = {name: cells.filter(pl.Series(keep)) for name, cells in self.columns.items()}

    def drop_last(self, rows: int) -> None:
        self.places = self.places[: self.height - rows]
        self.columns = {name: cells.head(self.height) for name, cells in self.columns.items()}


def check_shape(rows: int, columns: int, limits: Limits) -> None:
    for what, count, limit in (
        ("columns", columns, limits.max_columns),
        ("rows", rows, limits.max_rows),
        ("cells", rows * columns, limits.max_cells),
    ):
        if count > limit:
            raise TooLarge(
                f"The table has more than the limit of {limit:,} {what}. "
                f"Send fewer, or raise PRUNERY_MAX_{what.upper()}."
            )


def frame_of(columns: Sequence[pl.Series], height: int) -> pl.DataFrame:
    """A tree of one leaf needs no column, but its rows still have to be counted."""
    return pl.DataFrame(columns) if columns else pl.DataFrame(height=height)


def series_of(values: Sequence[Any]) -> pl.Series:
    """Values from JSON or a workbook: in their own type if they share one, or else as text."""
    kinds = set(map(type, values)) - {type(None)}
    try:
        if kinds <= {str}:
            return pl.Series(values, dtype=pl.String)
        if kinds == {bool}:
            return pl.Series(values, dtype=pl.Boolean)
        if kinds == {dt.datetime}:
            return pl.Series(values, dtype=DTYPES["datetime"])
        if kinds <= {int, float}:
            dtype = pl.Int64 if kinds == {int} else pl.Float64
            numbers = pl.Series(values, dtype=dtype, strict=False)
            if numbers.null_count() == values.count(None):
                return numbers
    except OverflowError:
        pass
    except UnicodeError:
        raise InvalidInput("A text holds half of a surrogate pair. Send valid Unicode.") from None
    return series_of([None if value is None else spelt(value) for value in values])


def spelt(value: Any) -> str:
    """A value as a CSV file would hold it."""
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        # Among decimal commas 1.234 would be taken for 1234, but 1.2340 cannot be.
        return f"{text}0" if text[-4:-3] == "." and text[-3:].isdigit() else text
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False)
    return str(value)


def as_text(cells: pl.Series) -> pl.Series:
    """Any column as a CSV file would hold it."""
    if cells.dtype == pl.Float64:
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Datetime:
        text = cells.dt.to_string("%Y-%m-%d %H:%M:%S%.f")
        return text.str.strip_suffix(" 00:00:00")
    return cells.cast(pl.String)
