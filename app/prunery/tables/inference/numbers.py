"""Choosing one decimal mark and one unit for each column of numbers written as text."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import partial

import polars as pl

from prunery.errors import InvalidInput
from prunery.tables.cells import LONG_ID
from prunery.tables.inference.state import Inference
from prunery.tables.table import Column
from prunery.tables.values.numbers import (
    CURRENCY,
    OTHER_MARK,
    SET_DECIMAL,
    Mark,
    finite,
    parse_numbers,
    proven_mark,
    unit_of,
)
from prunery.tables.values.stacking import stacked
from prunery.tables.values.strays import unread

_CODE = r"^\s*(0+[1-9][0-9]*(\.[0-9]+)?|[0-9]{16,})\s*$"
_KEPT_AS_TEXT = (
    "kept as text, for leading zeros or more than 15 digits",
    "To read numbers, set `types=COLUMN:number`.",
)


def type_numbers(state: Inference, samples: Mapping[str, list[str]]) -> None:
    """Type the columns that have `samples`, but for those that turn out to hold labels."""
    cells = state.cells.columns
    texts = {name: sample for name, sample in samples.items() if cells[name].dtype == pl.String}
    proofs = {name: proven_mark(sample) for name, sample in texts.items()}
    shown = {mark for mark in proofs.values() if mark}
    file_mark = state.options.decimal or (shown.pop() if len(shown) == 1 else None)
    forms: dict[tuple[Mark, str | None], list[str]] = defaultdict(list)
    for name, sample in texts.items():
        mark = state.options.decimal or proofs[name] or file_mark or "."
        forms[mark, unit_of(sample)].append(name)
    for (mark, unit), names in forms.items():
        columns = [cells[name] for name in names]
        parsed = stacked(partial(parse_numbers, decimal=mark, unit=unit), columns)
        codes = stacked(lambda text: text.str.contains(_CODE), columns)
        for name, values, is_code in zip(names, parsed, codes, strict=True):
            if name not in state.given_types and is_code.any() and _are_codes(cells[name], values):
                state.remark(name, *_KEPT_AS_TEXT)
            else:
                column = Column(name=name, type="number", decimal=mark, unit=unit)
                _type_text(state, column, values, is_sure=bool(proofs[name] or file_mark))
    for name in samples:
        if name not in texts:
            _type_numeric(state, Column(name=name, type="number", decimal=file_mark or "."))


def _are_codes(text: pl.Series, values: pl.Series) -> bool:
    """Whether 008.45 is a code, and no measure padded to one width, as 05.3 is among many."""
    if (values % 1 == 0).all():
        return True
    if not text.str.contains(r"^\s*0+[1-9]").any() or text.str.contains(r"^\s*-\d|\d,").any():
        return False
    decimals = text.filter(values.is_not_null()).str.extract(r"\.(\d*)").str.len_bytes()
    return decimals.n_unique() > 1 or values.n_unique() <= 20


def _type_numeric(state: Inference, column: Column) -> None:
    name, cells = column.name, state.cells.columns[column.name]
    numbers = cells.cast(pl.Float64)
    may_be_ids = cells.dtype.is_integer() and name not in state.given_types
    if may_be_ids and (numbers.abs() >= LONG_ID).any():
        state.remark(name, *_KEPT_AS_TEXT)
        return
    values = finite(numbers)
    gaps = set(state.cells.gaps.get(name, ()))
    if values.null_count() > numbers.null_count() and numbers.is_infinite().any():
        gaps.add("inf")
    state.accept(column, values, gaps)


def _type_text(state: Inference, column: Column, values: pl.Series, is_sure: bool) -> None:
    name, text = column.name, state.cells.columns[column.name]
    if not state.options.decimal and (not is_sure or unread(text, values).strays):
        column, values = _better_mark(state, column, values, is_sure)
    if column.unit and not re.fullmatch(CURRENCY, column.unit):
        # Beside 12%, a bare 0.12 could mean either.
        has_unit = text.str.normalize("NFKC").str.contains(column.unit, literal=True)
        values = values.set(~has_unit & (values != 0), None)
    if not state.judge(column, text, values):
        return
    if column.decimal == ",":
        state.remark(name, "read with decimal commas", "If that is wrong, set `decimal=.`.")
    elif not is_sure and text.str.contains(",", literal=True).any():
        state.remark(name, "commas separate thousands", "If that is wrong, set `decimal=,`.")
    if column.unit:
        state.remark(name, f"dropped the {column.unit} and kept the numbers as written")


def _better_mark(
    state: Inference, column: Column, values: pl.Series, is_sure: bool
) -> tuple[Column, pl.Series]:
    """The reading that leaves fewer cells unread. If two fit, the file's kind must settle it."""
    text = state.cells.columns[column.name]
    points_in_doubt = is_sure or state.cells.delimiter == ";"
    if not text.str.contains_any([",", "."] if points_in_doubt else [","]).any():
        return column, values
    mark = OTHER_MARK[column.decimal]
    other = parse_numbers(text, mark, column.unit)
    if other.null_count() < values.null_count():
        return column.model_copy(update={"decimal": mark}), other
    differing = (values != other).arg_true()
    is_tied = other.null_count() == values.null_count() and len(differing)
    if is_tied and not is_sure and not _shows_decimal_points(state):
        row = differing[0]
        raise InvalidInput(
            f"{state.cells.cite(column.name, text, row)} could be {values[row]:.15g} or "
            f"{other[row]:.15g}, and no other cell shows which.",
            *SET_DECIMAL.values(),
        )
    return column, values


def _shows_decimal_points(state: Inference) -> bool:
    """Whether commas separate the fields, or plain columns of the same text have fractions."""
    cells = state.cells
    plain = (c for c in cells.columns.values() if cells.delimiter and c.dtype == pl.Float64)
    return cells.delimiter == "," or any((numbers % 1 != 0).any() for numbers in plain)
