"""Rows that sum up other rows: subtotals among them, and totals or means below them."""

import math
import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from prunery.arrays import Flags, Floats
from prunery.tables.cells import Cells, as_text
from prunery.tables.reading import Reading
from prunery.tables.values.missing import is_gap
from prunery.tables.values.numbers import OTHER_MARK, is_number, parse_numbers, proven_mark, unit_of
from prunery.text import counted, listed

_TOTAL = (
    r"(grand |overall |sub-? ?)?(totals?|totale|totaal|sum|summe|gesamt|(gesamt)?ergebnis|итого?"
    "|合计|小计|合計|小計|汇总|集計)"
)
_MEAN = r"average|avg|mean"
_SUMMARY = re.compile(rf"(?P<total>{_TOTAL}):?|(?P<mean>{_MEAN}):?|{_TOTAL} .+|all", re.IGNORECASE)
_SUBTOTAL = rf"(?i)(^|\s)({_TOTAL}|{_MEAN})(:|\s|$)"
_MOST_SUMMARIES = 3
_MOST_OUTER_GROUPS = 2000
_COLUMNS_SUMMED = 20


def drop_totals(cells: Cells, reading: Reading) -> None:
    if (rows := _subtotals(cells)) is not None:
        places = listed(map(cells.place, rows[:5]), len(rows))
        reading.note_rows(f"Skipped {counted(len(rows), 'row')} of totals, on {places}.")
        cells.drop(rows)
    for row in _summary_candidates(cells):
        if _sums_up(cells, row):
            places = listed(map(cells.place, range(row, cells.height)))
            reading.note_rows(f"Skipped the totals on {places}.")
            cells.drop_last(cells.height - row)
            break


def _subtotals(cells: Cells) -> pl.Series | None:
    """The rows called "North Total" or the like, if most sum up the group above them.

    The last group has one too, so the rest of a table is searched only if its end shows one.
    """
    texts = [column for column in cells.columns.values() if column.dtype == pl.String]
    labelled = [c for c in texts[:_COLUMNS_SUMMED] if c.tail(4).str.contains(_SUBTOTAL).any()]
    if not labelled:
        return None
    flags = np.any([c.str.contains(_SUBTOTAL).fill_null(False).to_numpy() for c in labelled], 0)
    rows = np.flatnonzero(flags)
    if np.count_nonzero(np.diff(rows, prepend=-1) > 1) < 2:
        return None
    row = cells.row(int(rows[0]))
    summed = [c for c, cell in zip(cells.columns.values(), row, strict=True) if is_number(cell)]
    fits = [_sum_their_groups(_numbers(column), flags) for column in summed[:_COLUMNS_SUMMED]]
    best = max(fits, key=np.count_nonzero, default=np.zeros(len(rows), np.bool_))
    return pl.Series(rows[best]) if best.mean() > 0.7 else None


def _numbers(column: pl.Series) -> Floats:
    if column.dtype == pl.String:
        sample = column.drop_nulls().head(40).str.strip_chars().to_list()
        column = parse_numbers(column, proven_mark(sample) or ".", unit_of(sample))
    return column.cast(pl.Float64).to_numpy()


def _sum_their_groups(values: Floats, flags: Flags) -> Flags:
    """For each flagged row, whether it is the sum or mean of the others since an earlier one."""
    counts = np.append(0, np.cumsum(~flags & ~np.isnan(values))[flags])
    sums = np.append(0, np.cumsum(np.where(flags, 0, np.nan_to_num(values)))[flags])
    stated = values[flags]

    def match(total: Floats, count: Floats, value: Floats) -> Flags:
        is_mean = np.isclose(total / np.maximum(count, 1), value, rtol=5e-3)
        return np.asarray((count > 0) & (np.isclose(total, value, rtol=1e-4) | is_mean))

    fits = match(np.diff(sums), np.diff(counts), stated)
    if not (fits & (stated != 0) & (np.diff(counts) > 1)).any():
        return np.zeros_like(fits)
    for i in np.flatnonzero(~fits)[-_MOST_OUTER_GROUPS:]:
        fits[i] = match(
            sums[i + 1] - sums[: i + 1], counts[i + 1] - counts[: i + 1], stated[i]
        ).any()
    return fits


def _summary_candidates(cells: Cells) -> range:
    """The last row, and those just above it while all are called Total, Average or the like."""
    first = cells.height - 1
    while first > max(2, cells.height - _MOST_SUMMARIES) and all(
        any(map(_SUMMARY.fullmatch, cells.row(row))) for row in (first, first - 1)
    ):
        first -= 1
    return range(max(2, first), cells.height)


def _sums_up(cells: Cells, row: int) -> bool:
    """Whether a row, with such a label or none, sums up those above; or is a Total with gaps."""
    texts = dict(zip(cells.columns, cells.row(row), strict=True))
    filled = {name: cell for name, cell in texts.items() if not is_gap(cell)}
    labels = {name: match for name, cell in filled.items() if (match := _SUMMARY.fullmatch(cell))}
    if not labels and not all(map(is_number, filled.values())):
        return False
    numbers = [name for name, cell in filled.items() if is_number(cell)]
    columns = [cells.columns[name].head(row + 1) for name in numbers[:_COLUMNS_SUMMED]]
    only_numbers = len(numbers) + len(labels) == len(filled)
    if not labels:
        # 0, 1, 2 and 3 add up by chance, so a row with little else to show needs more above it.
        apart, has_blank = cells.follows_blank(row), "" in texts.values()
        if not numbers or len(numbers) + has_blank + apart < 2 or row + apart < 3:
            return False
        least = 2 if apart or (has_blank and len(numbers) > 1) else 3
        return all(_adds_up(column, least=least) for column in columns)
    name, label = next(iter(labels.items()))
    if not numbers or (cells.columns[name].head(row) == cells.columns[name][row]).any():
        return False
    if label["mean"]:
        return only_numbers and all(_adds_up(column, mean=True) for column in columns)
    if label["total"]:
        return (only_numbers and len(filled) < len(texts)) or any(map(_adds_up, columns))
    return only_numbers and all(map(_adds_up, columns))


def _adds_up(column: pl.Series, mean: bool = False, least: int = 2) -> bool:
    """Whether the last cell is the sum, or the rounded mean, of `least` others or more."""
    readings: Iterable[pl.Series] = [column]
    if not column.dtype.is_numeric():
        text = as_text(column)
        readings = (parse_numbers(text, mark, unit_of([text[-1]])) for mark in OTHER_MARK)
    for values in readings:
        above, last = values.head(-1).cast(pl.Float64), values[-1]
        if last and (above != 0).sum() >= least:
            expected = above.sum() / (above.count() if mean else 1)
            if math.isclose(expected, last, rel_tol=5e-3 if mean else 1e-4):
                return True
    return False
