"""The body of a CSV file or one of its relatives, a block at a time."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from prunery.arrays import Flags, Longs
from prunery.errors import InvalidInput, SetOption
from prunery.tables.cells import Cells, check_shape
from prunery.tables.formats.plain import PlainNumbers
from prunery.tables.formats.records import NO_QUOTING, Block, blocks, fields
from prunery.tables.layout.dialect import Layout, find_layout
from prunery.tables.layout.header import is_value
from prunery.tables.layout.margins import MOST_REMARKS, drop_other_rows
from prunery.tables.prefetch import prefetched
from prunery.tables.reading import Reading
from prunery.tables.values.missing import FILLER, PADDING, is_gap
from prunery.text import counted, listed

BLOCK_SIZE = 2**23
"""Bytes read at a time, for up to `_WIDE` columns."""

_WIDE = 4000
_ROWS_CHECKED = 200


def read_delimited(text: bytes, reading: Reading) -> Cells:
    cells = _read_body(find_layout(text, reading), reading, as_text=())
    if len(cells.columns) == 1 and not reading.options.delimiter:
        reading.notes.append("Found one column. If there are more, set `delimiter`.")
    return cells


def _read_body(layout: Layout, reading: Reading, as_text: Collection[str]) -> Cells:
    body, plain = _Body(layout, reading), PlainNumbers(layout, reading, as_text)
    scanned = prefetched(body.blocks()) if len(layout.text) > BLOCK_SIZE else body.blocks()
    parts = [plain.read(block, keep) for block, keep in scanned]
    if plain.failed_late:
        parts.clear()
        return _read_body(layout, reading, plain.failed_late)
    parts = parts or [[pl.Series(dtype=pl.String) for _ in layout.names]]
    columns = {name: pl.concat([part[i] for part in parts]) for i, name in enumerate(layout.names)}
    for name, column in columns.items():
        if layout.masks and column.dtype == pl.String:
            columns[name] = column.str.replace_many(layout.masks)
    lines = np.concatenate(body.lines)
    cells = Cells(columns, lines, "line {:,}", layout.written, layout.delimiter, plain.gaps)
    body.finish(cells)
    return cells


@dataclass
class _Body:
    """One pass over the rows, which keeps count of those that are left out or damaged."""

    layout: Layout
    reading: Reading
    lines: list[Longs] = field(default_factory=lambda: [np.empty(0, np.int64)])
    last_line: int = 0
    last_filled_line: int = 0
    blank_rows: int = 0
    has_blank_cells: bool = False
    """Whether one of those could have been meant as a row of missing values."""
    comments: int = 0
    first_long_cell: int = 0
    ragged: dict[int, int] = field(default_factory=dict)
    """The number of fields, by line."""
    damaged: list[int] = field(default_factory=list)
    """The ragged lines that are neither to be skipped nor padded, unless they are remarks."""

    def blocks(self) -> Iterator[tuple[Block, Flags]]:
        """Each block that has rows, and which of its records they are."""
        layout, width, height = self.layout, len(self.layout.names), 0
        size = max(BLOCK_SIZE, BLOCK_SIZE * width // _WIDE)
        for block in blocks(layout.text, layout.delimiter, size, layout.first_line):
            keep = self._rows_to_keep(block)
            self.lines.append(block.lines[keep])
            height += len(self.lines[-1])
            check_shape(height - MOST_REMARKS - 1, width, self.reading.limits)
            if keep.any():
                yield block, keep

    def finish(self, cells: Cells) -> None:
        """Drop what is not data; a ragged row that is then left is padded, or is damage."""
        reading, rule = self.reading, self.reading.options.ragged_rows
        spare = int((cells.places > self.last_filled_line).sum())
        cells.drop_last(max(0, min(spare, cells.height - 1)))
        cut = set() if self.layout.text.endswith(b"\n") else {self.last_line}
        drop_other_rows(cells, reading, self.ragged.keys() - cut)
        if self.blank_rows:
            note = reading.note_rows if self.has_blank_cells else reading.notes.append
            note(f"Skipped {counted(self.blank_rows, 'blank line')}.")
        if line := self.first_long_cell:
            reading.notes.append(
                f"Some quoted cells span several lines, the first from line {line:,}."
            )
        if self.comments:
            reading.note_rows(f"Skipped {counted(self.comments, 'comment line')} among the rows.")
        lines = np.fromiter(self.ragged, np.int64)
        if rule != "skip":
            lines = lines[np.isin(lines, cells.places)] if self.ragged else lines
            # Rows that are all short may as well lack their first cell as their last.
            doubtful = lines if len(lines) == cells.height else cut
            for line in lines[np.isin(lines, [*self.damaged, *(() if rule else doubtful)])][:1]:
                raise self._refusal(int(line))
        if len(lines):
            done = "Skipped" if rule == "skip" else "Padded"
            where = listed((f"{line:,}" for line in lines[:10]), len(lines))
            reading.note_rows(f"{done} {counted(len(lines), 'ragged row')}, on line {where}.")

    def _rows_to_keep(self, block: Block) -> Flags:
        layout, rule = self.layout, self.reading.options.ragged_rows
        width, filled = len(layout.names), ~block.blank
        if width == 1:  # "" is how a lone missing value is written
            filled |= np.frombuffer(block.data, np.uint8)[block.starts[:-1]] == ord('"')
        # So is an empty line, in the one column that a model needs.
        keep: Flags = filled | (width == 1 and bool(self.reading.expected))
        self.blank_rows += int((~keep).sum())
        self.has_blank_cells |= bool((block.widths[~keep] == width).any())
        self.last_line = int(block.lines[-1])
        self.last_filled_line = int(block.lines[filled].max(initial=self.last_filled_line))
        if not self.reading.options.quoting:
            self._check_quotes(block)
        # A row may stop after the last named column.
        fewest = max((i for i, name in enumerate(layout.written, 1) if name), default=width)
        odd = filled & ((block.widths < fewest) | (block.widths > width))
        for i in np.flatnonzero(odd).tolist():
            record, line, count = block.record(i), int(block.lines[i]), int(block.widths[i])
            if record.startswith("```") or (record.startswith("# ") and count < width):
                self.comments += 1
                keep[i] = False
            elif count < width or "".join(fields(record, layout.delimiter)[width:]).strip(FILLER):
                self.ragged[line] = count
                keep[i] = rule != "skip"
                is_damaged = count > width or rule == "refuse" or not (rule or self._fits(record))
                if keep[i] and is_damaged:
                    self.damaged.append(line)
                if len(self.damaged) > MOST_REMARKS:
                    raise self._refusal(self.damaged[0])
        return keep

    def _fits(self, record: str) -> bool:
        """Whether a short row's cells are like those above them, so that it lacks only its end."""
        cells, width = fields(record, self.layout.delimiter), len(self.layout.names)
        if len(cells) == 1 < width - 1:
            return False
        if len(self.ragged) > _ROWS_CHECKED:
            return True
        full = [row.cells for row in self.layout.sample if len(row.cells) >= width][:8]
        for i, cell in list(enumerate(cells))[-4:]:
            kinds = {is_value(row[i]) for row in full if not is_gap(row[i])}
            if kinds and not is_gap(cell) and is_value(cell.strip(PADDING)) not in kinds:
                return False
        return True

    def _check_quotes(self, block: Block) -> None:
        """Refuse a cell of several lines if most of them read as rows: its quotes may be text."""
        delimiter, width = self.layout.delimiter, len(self.layout.names)
        for i in np.flatnonzero(np.diff(block.lines, append=block.end_line) > 1).tolist():
            self.first_long_cell = self.first_long_cell or int(block.lines[i])
            first, *others = (line.split(delimiter) for line in block.record(i).split("\n"))
            if width == 1 or not (rows := [row for row in others if len(row) == width]):
                continue
            if any(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in first):
                continue  # Whatever wrote this row quotes its cells.
            values = [at for at, cell in enumerate(first[:width]) if is_value(cell.strip(PADDING))]
            if values:
                rows = [row for row in rows if any(is_value(row[at].strip()) for at in values)]
            is_telling = values or delimiter == "\t" or width * len(rows) > 3
            if is_telling and len(first) == width and 2 * len(rows) > len(others):
                raise InvalidInput(
                    f"A quote opens on line {block.lines[i]:,} and closes on a later line, but "
                    "the lines between read as rows.",
                    NO_QUOTING,
                    SetOption("quoting", "double", "read those lines as one cell"),
                )

    def _refusal(self, line: int) -> InvalidInput:
        count, width = self.ragged[line], len(self.layout.names)
        cause = f"Line {line:,} has {counted(count, 'field')}, but the table has {width:,}."
        remedies = [
            SetOption("ragged_rows", "skip", "leave such lines out"),
            SetOption("delimiter", None, "split the lines elsewhere, if most are like it"),
            SetOption("header_row", None, "take the names from another line"),
        ]
        if line > self.layout.first_line:
            remedies.append(SetOption("last_row", str(line - 1), "stop above it"))
        if count > width:
            return InvalidInput(f"{cause} Quote any cell that holds the delimiter.", *remedies)
        pad = SetOption("ragged_rows", "pad", "fill short lines with missing values")
        return InvalidInput(f"{cause} The file may be cut short.", pad, *remedies)
