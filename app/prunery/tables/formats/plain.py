"""Turning columns of plain numbers into floats as a file is read, so their text is never held.

This is only a short cut. A column with any cell that is not beyond doubt stays text, and has its
type inferred from all its cells.
"""

from collections import defaultdict
from collections.abc import Collection

import polars as pl

from prunery.tables.cells import LONG_ID
from prunery.tables.layout.dialect import Layout
from prunery.tables.reading import Reading
from prunery.tables.values.labels import name_key
from prunery.tables.values.missing import PADDING, is_gap
from prunery.tables.values.numbers import is_number, proven_mark

_ROWS_SAMPLED = 4


class PlainNumbers:
    def __init__(self, layout: Layout, reading: Reading, as_text: Collection[str]) -> None:
        options, text_keys = reading.options, set(map(name_key, reading.as_text))
        sample = [row.cells for row in layout.sample[:_ROWS_SAMPLED]]
        self.names = [
            name
            for i, name in enumerate(layout.names)
            if not (name in as_text or (text_keys and name_key(name) in text_keys))
            and all(is_number(c[i]) or is_gap(c[i]) for c in sample if i < len(c))
        ]
        """The columns that have been plain so far."""
        self.failed_late: set[str] = set()
        """Columns that stopped being plain once text had been discarded, and must be read again."""
        self.gaps: dict[str, dict[str, int]] = defaultdict(dict)
        """As `Cells.gaps`."""
        self._rows_before = 0
        self._padded = layout.padded
        # Where commas may mark decimals, 1.234 may be 1234.
        commas = (cell for row in layout.sample for cell in row.cells if "," in cell)
        self._points_in_doubt = options.decimal == "," or (
            options.decimal is None and (layout.delimiter == ";" or proven_mark(commas) == ",")
        )

    def convert(self, frame: pl.DataFrame) -> list[pl.Series]:
        """The next block's columns, as floats or as text."""
        columns, height = frame.to_dict(), frame.height
        failed = set()
        if self.names:
            values, odd_cells = self._parse([columns[name] for name in self.names])
            for index, cell in odd_cells.iter_rows():
                name, row = self.names[index // height], self._rows_before + index % height
                if is_gap(cell):
                    self.gaps[name].setdefault(cell.strip(PADDING), row)
                else:
                    failed.add(name)
            for i, name in enumerate(self.names):
                if name not in failed:
                    columns[name] = values.slice(i * height, height)
        self.names = [name for name in self.names if name not in failed]
        if self._rows_before:
            self.failed_late |= failed
        self._rows_before += height
        return list(columns.values())

    def _parse(self, columns: list[pl.Series]) -> tuple[pl.Series, pl.DataFrame]:
        """All columns end to end as floats; and where each column first has each other text."""
        cell, value = pl.col("cell"), pl.col("value")
        plain = (value.abs() < LONG_ID) & ~(cell.str.starts_with("0") & (value >= 1))
        if self._points_in_doubt:
            plain &= ~cell.str.contains(".", literal=True)
        parsed = (
            pl.LazyFrame({"cell": pl.concat(columns, rechunk=False)})
            .select(cell.str.strip_chars(" ") if self._padded else cell)
            .with_columns(value=cell.cast(pl.Float64, strict=False))
            .with_columns(pl.when(plain).then(value))
            .collect()
        )
        odd = parsed.with_row_index().filter(value.is_null()).select("index", cell.fill_null(""))
        first = pl.struct(cell, pl.col("index") // len(columns[0])).is_first_distinct()
        return parsed["value"], odd.filter(first)
