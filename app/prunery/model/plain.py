"""Reading values that can mean only one thing, without the cost of the table reader.

Anything else raises `NotPlain`, and is for `prunery.tables` to read or to refuse.
"""

import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import chain
from math import nan
from typing import Any

import msgspec
import numpy as np
import polars as pl
from msgspec.structs import astuple

from prunery.arrays import Floats
from prunery.model.frozen import Feature
from prunery.model.rules import EPOCH

_JSON_TYPES = {"number": float, "category": str, "boolean": bool, "datetime": str}
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d{1,6})?Z?)?", re.ASCII)
_MICROSECOND = timedelta(microseconds=1)
_UNFIT_FOR_A_KEY = re.compile(r'["\\\x00-\x1f]')


class NotPlain(Exception):
    """The input needs the table reader."""


class PlainReader:
    """Encodes plain values of the required columns as `prunery.model.encoding.encode` would."""

    def __init__(self, required: Sequence[Feature]) -> None:
        self._required = required
        self._encoders = {i: e for i, f in enumerate(required) if (e := _encoder(f)) is not None}
        self._all_numbers = not self._encoders and all(f.column.type == "number" for f in required)
        self._decoder = _rows_decoder(required)

    def rows(self, body: bytes) -> Floats:
        """The (required, rows) matrix of `{"rows": [...]}`. Other keys of a row are skipped."""
        if self._decoder is None:
            raise NotPlain
        try:
            rows = self._decoder.decode(body).rows
            shape = len(rows), len(self._required)
            cells = list(chain.from_iterable(map(astuple, rows)))
            for i, encode in self._encoders.items():
                cells[i :: shape[1]] = map(encode, cells[i :: shape[1]])
        except (ValueError, KeyError, RecursionError) as error:
            raise NotPlain from error
        return np.ascontiguousarray(np.fromiter(cells, np.float64, len(cells)).reshape(shape).T)

    def matrix(self, numbers: Floats) -> Floats:
        """A (required, rows) matrix of numbers, in which NaN is a missing value."""
        if self._all_numbers and not np.isinf(numbers).any():
            return np.ascontiguousarray(numbers)
        return np.array([self.column(i, cells) for i, cells in enumerate(numbers)])

    def column(self, index: int, cells: Floats | list[Any]) -> Floats:
        """One required column, from an array of numbers or from JSON values."""
        kind, encode = _JSON_TYPES[self._required[index].column.type], self._encoders.get(index)
        if isinstance(cells, list) or kind is not float or encode:
            try:
                listed = cells if isinstance(cells, list) else cells.tolist()
                typed = msgspec.convert(listed, list[kind | None])  # type: ignore[valid-type]
                cells = np.fromiter(map(encode, typed) if encode else typed, np.float64)
            except (ValueError, KeyError) as error:
                raise NotPlain from error
        if np.isinf(cells).any():
            raise NotPlain
        return cells


def _rows_decoder(required: Sequence[Feature]) -> msgspec.json.Decoder[Any] | None:
    keys = {f"column{i}": feature.name for i, feature in enumerate(required)}
    if any(map(_UNFIT_FOR_A_KEY.search, keys.values())):
        return None
    types = [_JSON_TYPES[feature.column.type] | None for feature in required]
    row = msgspec.defstruct("Row", list(zip(keys, types, strict=True)), rename=keys, gc=False)
    fields = [("rows", list[row])]  # type: ignore[valid-type]
    return msgspec.json.Decoder(msgspec.defstruct("Rows", fields, forbid_unknown_fields=True))


def _encoder(feature: Feature) -> Callable[[Any], float | None] | None:
    """What turns a value of the right JSON type into the tree's number, unless it is that."""
    column = feature.column
    if feature.levels is not None:
        codes: dict[Any, float] = {level: code for code, level in enumerate(feature.levels)}
        return (codes | {None: nan}).__getitem__
    if column.type == "number" and column.missing:
        gaps = pl.Series(column.missing).cast(pl.Float64, strict=False).drop_nulls()
        return partial(_unless_among, set(gaps))
    if column.missing or "%Y-%d" in (column.date_format or ""):
        return {None: nan}.__getitem__
    return _microseconds if column.type == "datetime" else None


def _unless_among(gaps: set[float], number: float | None) -> float | None:
    if number in gaps:
        raise NotPlain
    return number


def _microseconds(text: str | None) -> float:
    if text is None:
        return nan
    if not _ISO_TIME.fullmatch(text):
        raise NotPlain
    return (datetime.fromisoformat(text.removesuffix("Z")) - EPOCH) // _MICROSECOND
