"""A typed table, and what is remembered of how each of its columns was read."""

import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from prunery.replies.datasets import ColumnType as ColumnType

DTYPES: dict[ColumnType, pl.DataType] = {
    "number": pl.Float64(),
    "category": pl.String(),
    "boolean": pl.Boolean(),
    "datetime": pl.Datetime("us"),
    "time": pl.Time(),
    "duration": pl.Duration("us"),
}
"""How each type is held. A missing cell is null, never NaN; numbers are finite; dates are UTC."""


class Column(BaseModel):
    """A column's type and written form. Models carry it, so prediction reads as training did."""

    model_config = ConfigDict(frozen=True)

    name: str
    type: ColumnType
    missing: tuple[str, ...] = ()
    """Spellings that mean a missing value here, besides a blank and the usual ones."""
    decimal: Literal[".", ","] = "."
    """A number's decimal mark. The other mark may group thousands."""
    unit: str | None = None
    """A sign or unit beside the numbers, such as `$`, `%` or `kg`. It is dropped, never applied."""
    date_format: str | None = None
    """How dates were written, in strftime codes, unless as ISO 8601."""
    keep_case: bool = False
    """Whether labels that differ only by letter case are different labels."""
    repeated: bool = Field(False, exclude_if=operator.not_)
    """Whether the file gave another column the same name."""
    file_width: int | None = Field(None, exclude_if=operator.not_)
    """The number of columns of a file that had no header."""

    @property
    def position(self) -> int:
        """From 1, for a column that is named by it; otherwise 0."""
        return int(match[1]) if (match := re.fullmatch("column_([0-9]{1,5})", self.name)) else 0


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    columns: dict[str, Column]
    """By name, in the frame's order."""
    notes: list[str] = field(default_factory=list)

    def cells(self, name: str) -> pl.Series:
        """A column without its name, which polars might take for a pattern, as it does `^a$`."""
        return self.frame[name].alias("")

    def part(self, names: Iterable[str], rows: NDArray[np.bool_] | pl.Series) -> "Table":
        """Some columns, in the rows that are flagged."""
        columns = {name: self.columns[name] for name in names}
        return Table(pl.DataFrame([self.frame[name] for name in columns]).filter(rows), columns)
