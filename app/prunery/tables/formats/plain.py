"""Turning columns of plain numbers into floats as a file is read, so their text is never held.

This is only a short cut. A column with any cell that is not beyond doubt stays text, and has its
type inferred from all its cells.
"""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import polars as pl

from prunery.arrays import Flags
from prunery.tables.cells import LONG_ID
from prunery.tables.formats.records import Block
from prunery.tables.layout.dialect import Layout
from prunery.tables.reading import Reading
from prunery.tables.values.labels import name_key
from prunery.tables.values.missing import PADDING, is_gap
from prunery.tables.values.numbers import is_number, proven_mark

_ROWS_SAMPLED = 4
_LONG_BLOCK = 1000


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
        self.gaps: dict[str, set[str]] = defaultdict(set)
        """As `Cells.gaps`."""
        self._has_begun = False
        self._layout = layout
        # Where commas may mark decimals, 1.234 may be 1234.
        commas = (cell for row in layout.sample for cell in row.cells if "," in cell)
        self._points_in_doubt = options.decimal == "," or (
            options.decimal is None and (layout.delimiter == ";" or proven_mark(commas) == ",")
        )

    def read(self, block: Block, keep: Flags) -> list[pl.Series]:
        """The next block's columns, as floats or as text."""
        columns = self._split(block, keep)
        height = int(keep.sum())
        failed = set()
        if texts := [name for name in self.names if columns[name].dtype == pl.String]:
            values, odd_cells = self._parse([columns[name] for name in texts])
            for index, cell in odd_cells.iter_rows():
                name = texts[index // height]
                if is_gap(cell):
                    self.gaps[name].add(cell.strip(PADDING))
                else:
                    failed.add(name)
            for i, name in enumerate(texts):
                if name not in failed:
                    columns[name] = values.slice(i * height, height)
        self.names = [name for name in self.names if name not in failed]
        if self._has_begun:
            self.failed_late |= failed
        self._has_begun = True
        return list(columns.values())

    def _split(self, block: Block, keep: Flags) -> dict[str, pl.Series]:
        """Straight to floats where that hides nothing, a sixth quicker than a later cast."""
        names, delimiter = self._layout.names, self._layout.delimiter
        # A first row of our own fixes the width, and no data is taken for a compressed stream.
        data = delimiter.encode().join([b'""'] * len(names)) + b"\n" + block.only(keep)

        def split(floats: Collection[str]) -> pl.DataFrame:
            schema = {str(i): pl.Float64 if n in floats else pl.String for i, n in enumerate(names)}
            options: dict[str, Any] = {"separator": delimiter, "truncate_ragged_lines": True}
            return pl.read_csv(data, has_header=False, schema=schema, **options).slice(1)

        frame = None
        floats = set(self.names) - self.gaps.keys()
        if floats and len(keep) >= _LONG_BLOCK and not self._points_in_doubt:
            floats -= {names[i] for i in block.zero_led(delimiter) if i < len(names)}
            with suppress(pl.exceptions.ComputeError):
                frame = split(floats)
                extremes = frame.select(pl.col(pl.Float64).abs().nan_max().fill_null(0))
                frame = frame if (extremes.to_numpy() < LONG_ID).all() else None
        return dict(zip(names, split(()) if frame is None else frame, strict=True))

    def _parse(self, columns: list[pl.Series]) -> tuple[pl.Series, pl.DataFrame]:
        """All columns end to end as floats; and where each column first has each other text."""
        cell, value = pl.col("cell"), pl.col("value")
        plain = (value.abs() < LONG_ID) & ~(cell.str.starts_with("0") & (value >= 1))
        if self._points_in_doubt:
            plain &= ~cell.str.contains(".", literal=True)
        parsed = (
            pl.LazyFrame({"cell": pl.concat(columns, rechunk=False)})
            .select(cell.str.strip_chars(" ") if self._layout.padded else cell)
            .with_columns(value=cell.cast(pl.Float64, strict=False))
            .with_columns(pl.when(plain).then(value))
            .collect()
        )
        odd = parsed.with_row_index().filter(value.is_null() & cell.is_not_null()).drop("value")
        first = pl.struct(cell, pl.col("index") // len(columns[0])).is_first_distinct()
        return parsed["value"], odd.filter(first)
