"""Reading cells as a model's columns were read in training.

A cell may be written in another form than in training only if that leaves no doubt; anything else
is refused.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from prunery.errors import InvalidInput, SetOption
from prunery.tables.cells import Cells, as_text, frame_of, series_of
from prunery.tables.layout.header import RENAME_DUPLICATES
from prunery.tables.options import ReadOptions
from prunery.tables.table import DTYPES, Column, Table
from prunery.tables.values.dates import (
    best_readings,
    only_reading,
    order_of,
    parse_dates,
    rival_formats,
)
from prunery.tables.values.labels import (
    BOOLEAN_WORDS,
    match_levels,
    name_key,
    parse_booleans,
    respelt,
    tidy,
)
from prunery.tables.values.missing import NEVER_LABELS, without
from prunery.tables.values.numbers import OTHER_MARK, SET_DECIMAL, finite, parse_numbers
from prunery.tables.values.strays import TYPE_NOUNS, unread
from prunery.tables.values.times import as_times, parse_spans
from prunery.text import named, nearest, quoted

Levels = Mapping[str, Sequence[str]]

_AS_TRAINED = ReadOptions()


def convert_values(values: list[Any], column: Column, levels: Sequence[str] | None) -> pl.Series:
    """Parsed JSON values as the column's type. A label is respelt as the level that it means."""
    if not {list, dict}.isdisjoint(map(type, values)):
        row = next(i for i, value in enumerate(values) if isinstance(value, list | dict))
        raise InvalidInput(
            f"Column {quoted(column.name)} has an array or object at rows[{row}]. "
            "Send a single value, or null."
        )
    cells = Cells({column.name: series_of(values)}, np.arange(len(values)), "rows[{}]")
    return _convert(cells, [column], {column.name: levels or ()}, _AS_TRAINED)[0]


def conform(table: Table, columns: Sequence[Column], levels: Levels) -> pl.DataFrame:
    """A stored table's columns as a model's, though they may have been typed differently."""
    ours, theirs = (
        {c.file_width for c in each} - {None} for each in (columns, table.columns.values())
    )
    if len(ours | theirs) > 1:
        raise InvalidInput(
            f"The dataset has no header and {theirs.pop()} columns, but the model's training file "
            f"had {ours.pop()}, so their columns do not line up."
        )
    stored = {}
    for name, match in match_names([column.name for column in columns], table.columns).items():
        stored[name] = table.cells(match)
        # This table may have taken for a gap what the model knows as a label, such as NA.
        lost = set(table.columns[match].missing).intersection(levels.get(name) or ())
        if len(lost) == 1:
            stored[name] = as_text(stored[name]).fill_null(lost.pop())
    cells = Cells(stored, np.arange(table.frame.height), "row {:,} (counting from 0)")
    return frame_of(_convert(cells, columns, levels, _AS_TRAINED), cells.height)


def convert_cells(
    cells: Cells, columns: Sequence[Column], levels: Levels, options: ReadOptions
) -> pl.DataFrame:
    """Just `columns` of a file's cells, typed."""
    matches = match_columns([column.name for column in columns], cells, columns, options)
    for name, match in matches.items():
        if match in cells.absent:
            raise InvalidInput(
                f"The key {quoted(name)} is absent from {cells.place(cells.absent[match])}, and "
                "the model needs it. For a missing value, send null."
            )
    given = options.given_missing(cells.columns)
    chosen = {name: without(cells.columns[m], given.get(m, [])) for name, m in matches.items()}
    typed = _convert(Cells(chosen, cells.places, cells.place_format), columns, levels, options)
    return frame_of(typed, cells.height)


def match_columns(
    names: Sequence[str], cells: Cells, columns: Sequence[Column], options: ReadOptions
) -> dict[str, str]:
    """As `match_names`, but a name that the file repeats must have been repeated in training."""
    matches = match_names(names, cells.columns)
    trained = {column.name for column in columns if column.repeated}
    for name, match in matches.items():
        if match in cells.repeated and name not in trained and not options.rename_duplicates:
            cause = f"Several columns of the file could be {quoted(name)}. Rename the others."
            raise InvalidInput(cause, RENAME_DUPLICATES)
    return matches


def match_names(names: Sequence[str], among: Collection[str]) -> dict[str, str]:
    """Each name's column: the one so named, or the only one that differs by case and spacing."""
    matches = {name: name for name in names if name in among}
    if len(matches) < len(names):
        spare: dict[str, list[str]] = {}
        for other in among:
            if other not in matches:
                spare.setdefault(name_key(other), []).append(other)
        for name in names:
            if name not in matches and len(fits := spare.pop(name_key(name), [])) == 1:
                matches[name] = fits[0]
    if lacking := [name for name in names if name not in matches]:
        unused = [name for name in among if name not in matches.values()]
        raise InvalidInput(
            f"The file has no column {named(lacking)}. Add it, or correct its name. "
            + nearest(lacking[0], unused, among)
        )
    return {name: matches[name] for name in names}


def _convert(
    cells: Cells, columns: Sequence[Column], levels: Levels, options: ReadOptions
) -> list[pl.Series]:
    typed = _numbers(cells, [column for column in columns if column.type == "number"], options)
    for column in columns:
        values = cells.columns[column.name]
        if column.type == "category":
            typed[column.name] = _labels(as_text(values), column, levels.get(column.name) or ())
        elif column.type != "number":
            is_typed = values.dtype == DTYPES[column.type]
            typed[column.name] = values if is_typed else _from_text(cells, column, options)
    return [typed[column.name].alias(column.name) for column in columns]


def _labels(text: pl.Series, column: Column, levels: Sequence[str]) -> pl.Series:
    known = set(levels)
    labels = {cell: tidy(cell) for cell in text.drop_nulls().unique() if cell not in known}
    if not labels:
        return text
    unknown = set(labels.values()) - known
    gaps = unknown & {"", "NA", *NEVER_LABELS, *column.missing}
    final = {**match_levels(unknown, levels, column.keep_case), **dict.fromkeys(gaps)}
    return respelt(text, {cell: final.get(label, label) for cell, label in labels.items()})


def _from_text(cells: Cells, column: Column, options: ReadOptions) -> pl.Series:
    """Booleans, dates, times or durations."""
    text = without(as_text(cells.columns[column.name]), column.missing)
    if column.type == "boolean":
        return _checked(cells, column, text, parse_booleans(text, BOOLEAN_WORDS))
    if column.type != "datetime":
        spans = parse_spans(text, column.date_format)
        typed = as_times(spans) if column.type == "time" else spans.cast(DTYPES["duration"])
        return _checked(cells, column, text, typed)
    date_format = options.date_format or column.date_format
    values = parse_dates(text, date_format)
    if not order_of(date_format) and (rivals := rival_formats(unread(text, values).strays[:40])):
        _, values = only_reading(best_readings(text, rivals), column.name, text, cells)
    return _checked(cells, column, text, values)


def _numbers(cells: Cells, columns: Sequence[Column], options: ReadOptions) -> dict[str, pl.Series]:
    typed, texts = {}, {}
    for column in columns:
        sent = without(cells.columns[column.name], column.missing)
        if sent.dtype == pl.Duration:
            sent = sent.dt.total_seconds(fractional=True)
        if sent.dtype.is_numeric():
            values = typed[column.name] = finite(numbers := sent.cast(pl.Float64))
            if values.null_count() > sent.null_count():
                _checked(cells, column, as_text(numbers), values)
        else:
            text = texts[column] = as_text(sent)
            typed[column.name] = parse_numbers(text, options.decimal or column.decimal, column.unit)
            if column.unit == "s":
                typed[column.name] = typed[column.name].fill_null(parse_spans(text) / 1e6)
    if not options.decimal and any(unread(text, typed[c.name]).strays for c, text in texts.items()):
        _try_other_mark(cells, texts, typed)
    for column, text in texts.items():
        values = _checked(cells, column, text, typed[column.name])
        typed[column.name] = without(values, column.missing)
    return typed


def _try_other_mark(
    cells: Cells, texts: Mapping[Column, pl.Series], typed: dict[str, pl.Series]
) -> None:
    """Read 12,5 where training had 12.5, or the reverse, unless that puts 1.234 in doubt.

    It does not if the cells that show the other mark outnumber such cells, and none shows the old.
    """
    others = {c: parse_numbers(text, OTHER_MARK[c.decimal], c.unit) for c, text in texts.items()}
    pairs = [(typed[column.name], other) for column, other in others.items()]
    only_other = sum((old.is_null() & other.is_not_null()).sum() for old, other in pairs)
    if not only_other:
        return
    only_old = any((old.is_not_null() & other.is_null()).any() for old, other in pairs)
    one_mark = not only_old and len({column.decimal for column in texts}) == 1
    if one_mark and only_other > sum((old != other).sum() for old, other in pairs):
        typed |= {column.name: other for column, other in others.items()}
        return
    for column, other in others.items():
        for row in (typed[column.name] != other).arg_true().head(1):
            raise InvalidInput(
                f"{cells.cite(column.name, texts[column], row)} has two readings, since other "
                "cells have another decimal mark than in training.",
                *SET_DECIMAL.values(),
            )
        typed[column.name] = typed[column.name].fill_null(other)


def _checked(cells: Cells, column: Column, text: pl.Series, values: pl.Series) -> pl.Series:
    for row in unread(text, values).rows.head(1):
        noun, remedies = TYPE_NOUNS[column.type], []
        if column.type == "datetime":
            noun += f" like {' or like '.join(filter(None, [column.date_format, '2024-01-31']))}"
            remedies.append(SetOption("date_format", None, "read dates in another form"))
        elif column.type in ("time", "duration"):
            noun += " like 09:30:00"
        raise InvalidInput(
            f"{cells.cite(column.name, text, row)} cannot be read. Send {noun}; null or an empty "
            "cell is a missing value.",
            *remedies,
        )
    return values
