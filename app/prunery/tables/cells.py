"""A file's cells under their column names, before any column has a type."""

import datetime as dt
import json
from collections import Counter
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
from prunery.tables.values.missing import PADDING
from prunery.tables.values.times import clock, microseconds
from prunery.text import quoted

LONG_ID = 1e15
"""Whole numbers from here on are identifiers: not all of them survive as float64."""
_DTYPES = {bool: DTYPES["boolean"], dt.time: DTYPES["time"], dt.timedelta: DTYPES["duration"]}


@dataclass
class Cells:
    columns: dict[str, pl.Series]
    """Each is text, or has the type that the file gave it."""
    places: NDArray[np.int64]
    """For each row, where a person finds it in the file."""
    place_format: str = "line {:,}"
    written: Sequence[str] = ()
    """The columns' names as the file has them."""
    delimiter: str | None = None
    gaps: dict[str, set[str]] = field(default_factory=dict)
    """For text columns that were read straight into numbers: the spellings of missing values."""
    absent: dict[str, int] = field(default_factory=dict)
    """For keys that some JSON record lacks: the first such row."""
    nominal: set[str] = field(default_factory=set)
    """Columns that the file declares to hold labels."""
    has_margins: bool = False
    """Whether the format can have titles and notes around its table, as text and sheets can."""

    def __post_init__(self) -> None:
        # polars would take a series' name, such as ^a.*$, for a pattern.
        self.columns = {name: cells.alias("") for name, cells in self.columns.items()}
        pairs = list(zip(self.columns, map(tidy, self.written), strict=False))
        counts = Counter(written for _, written in pairs)
        self.unnamed = [name for name, written in pairs if not written]
        self.repeated = {name for name, written in pairs if written and counts[written] > 1}
        self.is_headerless = len(self.unnamed) == len(self.columns)

    @property
    def height(self) -> int:
        return len(self.places)

    def row(self, row: int) -> list[str]:
        """Stripped, with "" for a blank."""
        values = (column[row] for column in self.columns.values())
        return ["" if value is None else str(value).strip(PADDING) for value in values]

    def follows_blank(self, row: int) -> bool:
        """Whether a row stands apart from the one above, as the table's first rows do not."""
        return bool(
            row > 1 and self.places[row] - self.places[row - 1] > self.places[1] - self.places[0]
        )

    def as_sent(self, name: str) -> pl.Series:
        return with_clocks(self.columns[name])

    def place(self, row: int) -> str:
        return self.place_format.format(self.places[row])

    def cite(self, name: str, text: pl.Series, row: int) -> str:
        return f"In column {quoted(name)}, {quoted(text[row])} at {self.place(row)}"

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


def check_bytes(size: int, limits: Limits) -> None:
    if size > limits.max_body_bytes:
        raise TooLarge(
            f"Unpacked, the file is larger than the limit of {limits.max_body_bytes:,} bytes. "
            "Send less of it, or raise PRUNERY_MAX_BODY_BYTES."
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
        if len(kinds) == 1 and kinds <= _DTYPES.keys():
            return pl.Series(values, dtype=_DTYPES[kinds.pop()])
        if kinds <= {dt.date, dt.datetime}:  # A workbook holds a time of midnight as a date.
            times = [dt.datetime.combine(v, dt.time()) if type(v) is dt.date else v for v in values]
            return pl.Series(times, dtype=DTYPES["datetime"])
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
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def as_text(cells: pl.Series) -> pl.Series:
    """Any column as a CSV file would hold it."""
    if cells.dtype == pl.Float64:
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Datetime:
        text = cells.dt.to_string("%Y-%m-%d %H:%M:%S%.f")
        return text.str.strip_suffix(" 00:00:00")
    return with_clocks(cells).cast(pl.String)


def with_clocks(cells: pl.Series) -> pl.Series:
    """Times and durations as text, since JSON and CSV have no type for them. Others stay."""
    if cells.dtype not in (pl.Time, pl.Duration):
        return cells
    spans = microseconds(cells)
    texts = {span: clock(span) for span in spans.drop_nulls().unique()}
    return spans.replace_strict(texts, default=None, return_dtype=pl.String)
