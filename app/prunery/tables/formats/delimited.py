"""The body of a CSV file or one of its relatives, a block at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prunery.errors import InvalidInput
from prunery.limits import Limits
from prunery.tables.cells import Cells, Wanted, check_shape
from prunery.tables.formats.plain import PlainNumbers
from prunery.tables.formats.records import Block, blocks, fields
from prunery.tables.layout.dialect import Layout, find_layout
from prunery.tables.layout.margins import MOST_REMARKS, drop_footer, drop_repeated_headers
from prunery.tables.options import ReadOptions
from prunery.text import counted, listed

BLOCK_SIZE = 2**22
"""Characters read at a time, for up to `_WIDE` columns."""

_WIDE = 2000


def read_delimited(
    text: IO[str], options: ReadOptions, limits: Limits, wanted: Wanted, notes: list[str]
) -> Cells:
    layout = find_layout(text, options, limits, wanted.names, notes)
    body = _Body(layout, options, keeps_blank_rows=bool(wanted.names))
    plain = PlainNumbers(layout, options, wanted.as_text)
    columns = {name: pl.Series(dtype=pl.String) for name in layout.names}
    for frame in body.frames(text, limits):
        _extend(columns, plain.convert(frame))
    if late := plain.failed_late:
        columns |= {name: pl.Series(dtype=pl.String) for name in late}
        for frame in _Body(layout, options, body.keeps_blank_rows).frames(text, limits):
            _extend(columns, [frame[name] for name in late])
    cells = Cells(
        columns,
        np.concatenate(body.lines),
        delimiter=layout.delimiter,
        written=layout.written,
        gaps=plain.gaps,
    )
    body.finish(cells, notes)
    drop_repeated_headers(cells, notes)
    if len(columns) == 1 and not options.delimiter:
        notes.append("Found one column. If there are more, set `delimiter`.")
    return cells


def _extend(columns: dict[str, pl.Series], parts: Sequence[pl.Series]) -> None:
    for part in parts:
        column = columns[part.name]
        columns[part.name] = column.append(part) if len(column) else part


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
        odd = filled & ((block.widths < self.layout.fewest_fields) | (block.widths > width))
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
        remedy = (
            "The file may be cut short. Mend the line, or set `ragged_rows` to `skip` or `pad`"
            if count < width
            else "Put quotes around any cell that holds the delimiter, or set `ragged_rows=skip`"
        )
        return InvalidInput(
            f"Line {line:,} has {counted(count, 'field')}, but the table has "
            f"{counted(width, 'column')}. {remedy}. If most lines are like it, set `delimiter` "
            "or `header_row`."
        )
