"""Turning columns of plain numbers into floats as a file is read, so their text is never held.

This is only a short cut. A column with any cell that is not beyond doubt stays text, and has its
type inferred from all its cells.
"""

from collections import defaultdict
from collections.abc import Collection

import polars as pl

from prunery.tables.cells import LONG_ID
from prunery.tables.layout.dialect import Layout
from prunery.tables.options import ReadOptions
from prunery.tables.values.labels import name_key
from prunery.tables.values.missing import PADDING, is_gap
from prunery.tables.values.numbers import proven_mark

_ROWS_SAMPLED = 4


class PlainNumbers:
    def __init__(self, layout: Layout, options: ReadOptions, as_text: Collection[str]) -> None:
        text_keys = set(map(name_key, as_text))
        sample = [row.cells for row in layout.sample[:_ROWS_SAMPLED]]
        self.names = [
            name
            for i, name in enumerate(layout.names)
            if not (text_keys and name_key(name) in text_keys)
            and all(_looks_plain(cells[i]) for cells in sample if i < len(cells))
        ]
        """The columns that have been plain so far."""
        self.failed_late: list[str] = []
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
        """The next block's columns, as floats or as text, but for those that failed late."""
        columns = {column.name: column for column in frame}
        failed = set()
        if self.names:
            values, odd_cells = self._parse([columns[name] for name in self.names])
            for index, cell in odd_cells:
                position, row = divmod(index, frame.height)
                if is_gap(cell):
                    self._note_gap(self.names[position], cell.strip(PADDING), row)
                else:
                    failed.add(self.names[position])
            for position, name in enumerate(self.names):
                if name not in failed:
                    if columns[name].has_nulls() and "" not in self.gaps[name]:
                        self._note_gap(name, "", columns[name].alias("").is_null().arg_true()[0])
                    columns[name] = values.slice(position * frame.height, frame.height).alias(name)
        self.names = [name for name in self.names if name not in failed]
        for name in failed:
            self.gaps.pop(name, None)
        if self._rows_before:
            self.failed_late += failed
        self._rows_before += frame.height
        for name in self.failed_late:
            del columns[name]
        return list(columns.values())

    def _note_gap(self, name: str, spelling: str, row: int) -> None:
        self.gaps[name].setdefault(spelling, self._rows_before + row)

    def _parse(self, columns: list[pl.Series]) -> tuple[pl.Series, list[tuple[int, str]]]:
        """All columns end to end as floats; and where each column first has each other text."""
        cell, value = pl.col("cell"), pl.col("value")
        plain = (value.abs() < LONG_ID) & ~(cell.str.starts_with("0") & (value >= 1))
        if self._points_in_doubt:
            plain &= ~cell.str.contains(".", literal=True)
        parsed = (
            pl.concat(columns, rechunk=False)
            .to_frame("cell")
            .lazy()
            .select(cell.str.strip_chars(" ") if self._padded else cell)
            .with_columns(value=cell.cast(pl.Float64, strict=False))
            .with_columns(pl.when(plain).then(value))
            .collect()
        )
        values = parsed["value"]
        if values.null_count() == parsed["cell"].null_count():
            return values, []
        odd_cells = (
            parsed.lazy()
            .with_row_index()
            .filter(value.is_null() & cell.is_not_null())
            .group_by(cell, column=pl.col("index") // len(columns[0]))
            .agg(pl.col("index").min())
            .select("index", cell)
            .sort("index")
            .collect()
        )
        return values, list(odd_cells.iter_rows())


def _looks_plain(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return is_gap(cell)
    return True
