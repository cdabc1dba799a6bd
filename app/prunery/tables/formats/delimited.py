"""The body of a CSV file or one of its relatives, a block at a time."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import IO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prunery.errors import InvalidInput, SetOption
from prunery.limits import Limits
from prunery.tables.cells import Cells, check_shape
from prunery.tables.formats.plain import PlainNumbers
from prunery.tables.formats.records import Block, blocks, fields
from prunery.tables.layout.dialect import Layout, find_layout
from prunery.tables.layout.margins import MOST_REMARKS, drop_footer, drop_repeated_headers
from prunery.tables.options import ReadOptions
from prunery.tables.reading import Reading
from prunery.text import counted, listed

BLOCK_SIZE = 2**22
"""Characters read at a time, for up to `_WIDE` columns."""

_WIDE = 2000


def read_delimited(text: IO[str], reading: Reading) -> Cells:
    layout = find_layout(text, reading)
    cells = _read_body(text, layout, reading, as_text=())
    drop_repeated_headers(cells, reading.notes)
    if len(cells.columns) == 1 and not reading.options.delimiter:
        reading.notes.append("Found one column. If there are more, set `delimiter`.")
    return cells


def _read_body(text: IO[str], layout: Layout, reading: Reading, as_text: Collection[str]) -> Cells:
    body = _Body(layout, reading.options, keeps_blank_rows=bool(reading.expected))
    plain = PlainNumbers(layout, reading, as_text)
    parts = [plain.convert(frame) for frame in body.frames(text, reading.limits)]
    if plain.failed_late:
        parts.clear()
        return _read_body(text, layout, reading, plain.failed_late)
    parts = parts or [[pl.Series(dtype=pl.String) for _ in layout.names]]
    columns = {name: pl.concat([part[i] for part in parts]) for i, name in enumerate(layout.names)}
    lines = np.concatenate(body.lines)
    cells = Cells(columns, lines, "line {:,}", layout.written, layout.delimiter, plain.gaps)
    body.finish(cells, reading.notes)
    return cells


@dataclass
class _Body:
    """One pass over the rows, which keeps count of those that are left out or damaged."""

    layout: Layout
    options: ReadOptions
    keeps_blank_rows: bool
    """At prediction a row of empty cells gets an answer too, so that answers line up with rows."""
    lines: list[NDArray[np.int64]] = field(default_factory=lambda: [np.empty(0, np.int64)])
    last_filled_line: int = 0
    blank_rows: int = 0
    comments: int = 0
    ragged: list[tuple[int, int]] = field(default_factory=list)
    """Line and number of fields."""

    def frames(self, text: IO[str], limits: Limits) -> Iterator[pl.DataFrame]:
        names, delimiter = self.layout.names, self.layout.delimiter
        # A first row of our own fixes the width, and no data is taken for a compressed stream.
        first_row = delimiter.encode().join([b'""'] * len(names)) + b"\n"
        size = max(BLOCK_SIZE, BLOCK_SIZE * len(names) // _WIDE)
        height = 0
        for block in blocks(text, delimiter, size, self.layout.first_line, self.layout.aligned):
            keep = self._rows_to_keep(block)
            self.lines.append(block.lines[keep])
            height += len(self.lines[-1])
            check_shape(height - MOST_REMARKS - 1, len(names), limits)
            if keep.any():
                frame = pl.read_csv(
                    first_row + block.only(keep),
                    has_header=False,
                    separator=delimiter,
                    infer_schema=False,
                    truncate_ragged_lines=True,
                )
                frame.columns = names
                yield frame.slice(1)

    def finish(self, cells: Cells, notes: list[str]) -> None:
        """Drop what lies below the table; a short row that is then left is damage."""
        spare = int((cells.places > self.last_filled_line).sum())
        if spare > 1 or len(cells.columns) == 1:
            cells.drop_last(max(0, min(spare, cells.height - 1)))
        drop_footer(cells, notes)
        if self.blank_rows:
            notes.append(f"Skipped {counted(self.blank_rows, 'blank line')}.")
        if self.comments:
            notes.append(f"Skipped {counted(self.comments, 'comment line')} among the rows.")
        if self.options.ragged_rows == "refuse":
            if self.ragged and self.ragged[0][0] <= cells.places[-1]:
                raise self._refusal(*self.ragged[0])
        elif self.ragged:
            done = "Skipped" if self.options.ragged_rows == "skip" else "Padded"
            lines = listed((f"{line:,}" for line, _ in self.ragged[:10]), len(self.ragged))
            notes.append(f"{done} {counted(len(self.ragged), 'ragged row')}, on line {lines}.")

    def _rows_to_keep(self, block: Block) -> NDArray[np.bool_]:
        width, rule = len(self.layout.names), self.options.ragged_rows
        filled = ~block.blank
        if width == 1:  # "" is how a lone missing value is written
            filled |= np.frombuffer(block.data, np.uint8)[block.starts[:-1]] == ord('"')
        keep: NDArray[np.bool_] = filled | (self.keeps_blank_rows & (block.widths == width))
        self.blank_rows += int((~keep).sum())
        self.last_filled_line = int(block.lines[filled].max(initial=self.last_filled_line))
        # A row may stop after the last named column.
        fewest = max((i for i, name in enumerate(self.layout.written, 1) if name), default=width)
        odd = filled & ((block.widths < fewest) | (block.widths > width))
        for i in np.flatnonzero(odd).tolist():
            record, line, count = block.record(i), int(block.lines[i]), int(block.widths[i])
            if record.startswith("```") or (record.startswith("# ") and count < width):
                self.comments += 1
                keep[i] = False
            elif count < width or "".join(fields(record, self.layout.delimiter)[width:]).strip():
                self.ragged.append((line, count))
                keep[i] = rule != "skip"
                if rule == "pad" and count > width:
                    raise self._refusal(line, count)
                if rule == "refuse" and (count > width or len(self.ragged) > MOST_REMARKS + 1):
                    raise self._refusal(*self.ragged[0])
        return keep

    def _refusal(self, line: int, count: int) -> InvalidInput:
        width = len(self.layout.names)
        cause = f"Line {line:,} has {counted(count, 'field')}, but the table has {width:,}."
        remedies = [
            SetOption("ragged_rows", "skip", "leave such lines out"),
            SetOption("delimiter", None, "split the lines elsewhere, if most are like it"),
            SetOption("header_row", None, "take the names from another line"),
        ]
        if count > width:
            return InvalidInput(f"{cause} Quote any cell that holds the delimiter.", *remedies)
        pad = SetOption("ragged_rows", "pad", "fill short lines with missing values")
        return InvalidInput(f"{cause} The file may be cut short.", pad, *remedies)
