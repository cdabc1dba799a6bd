"""Reading values that can mean only one thing, without the cost of the table reader.

Anything else raises `NotPlain`, and is for `prunery.tables` to read or to refuse.
"""

import re
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache, partial
from itertools import chain, starmap
from math import inf, nan
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np
import polars as pl
from msgspec.structs import astuple

from prunery.arrays import Floats
from prunery.model.frozen import Feature
from prunery.model.rules import EPOCH
from prunery.tables.table import DTYPES

_JSON_TYPES = dict.fromkeys(DTYPES, str) | {"number": float, "boolean": bool}
_CLOCK = re.compile(r"(\d{1,4}):([0-5]\d):([0-5]\d)", re.ASCII)
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d{1,6})?Z?)?", re.ASCII)
_MICROSECOND = timedelta(microseconds=1)
_UNFIT_FOR_A_KEY = re.compile(r'["\\\x00-\x1f]')
_KEYS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_KEYS_BY_ROW = msgspec.json.Decoder(dict[str, list[dict[str, msgspec.Raw]]])
_AFTER_KEY = re.compile(rb':(?<=["\s]:)')
_SHORT_BODY = 2048


class NotPlain(Exception):
    """The input needs the table reader."""


class PlainReader:
    """Encodes plain values of the required columns as `prunery.model.encoding.encode` would."""

    def __init__(self, required: Sequence[Feature]) -> None:
        self._required = required
        self._encoders = {i: e for i, f in enumerate(required) if (e := _encoder(f)) is not None}
        self._all_numbers = not self._encoders and all(f.column.type == "number" for f in required)
        self._pack = struct.Struct(f"{len(required)}d").pack
        self._decoder = lru_cache(8)(partial(_rows_decoder, required))

    def rows(self, body: bytes) -> Floats:
        """The (required, rows) matrix of `{"rows": [...]}`. Other keys of a row are skipped."""
        try:
            rows = self._decoded(body)
            shape = len(rows), len(self._required)
            if not self._encoders and shape[1]:
                with suppress(struct.error):  # Twice as quick, unless there are nulls.
                    packed = bytearray().join(starmap(self._pack, self._cells(rows)))
                    return np.ascontiguousarray(np.frombuffer(packed).reshape(shape).T)
            cells = list(chain.from_iterable(self._cells(rows)))
            for i, encode in self._encoders.items():
                cells[i :: shape[1]] = map(encode, cells[i :: shape[1]])
        except (ValueError, KeyError, RecursionError) as error:
            raise NotPlain from error
        return np.ascontiguousarray(np.fromiter(cells, np.float64, len(cells)).reshape(shape).T)

    def _cells(self, rows: list[Any]) -> Iterator[tuple[Any, ...]]:
        return map(itemgetter(slice(len(self._required))), map(astuple, rows))

    def _decoded(self, body: bytes) -> list[Any]:
        """msgspec takes the last of two equal keys, so those in the body are counted against it.

        Rows that all have the first one's keys are counted for nothing. Others are decoded twice.
        """
        written = _most_keys(body) - 1
        if len(body) > _SHORT_BODY:
            with suppress(ValueError):
                first = _KEYS.decode(body[body.find(b"{", 1) : body.find(b"}") + 1])
                rows = list(self._decoder(tuple(first)).decode(body).rows)
                if written == len(rows) * len(first):
                    return rows
        rows = list(self._decoder(None).decode(body).rows)
        if written > len(rows) * len(self._required) and written > sum(
            map(len, _KEYS_BY_ROW.decode(body)["rows"])
        ):
            raise NotPlain
        return rows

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


def _most_keys(body: bytes) -> int:
    """The colons that follow a quote or a space."""
    if len(body) <= _SHORT_BODY:
        return len(_AFTER_KEY.findall(body))
    codes = np.frombuffer(body, np.uint8)
    return int(np.count_nonzero((codes[1:] == ord(":")) & (codes[:-1] <= ord('"'))))


def _rows_decoder(
    required: Sequence[Feature], all_keys: tuple[str, ...] | None
) -> msgspec.json.Decoder[Any]:
    """For rows that have the required keys and any others, or else just `all_keys`."""
    types: dict[str, Any] = {f.name: _JSON_TYPES[f.column.type] | None for f in required}
    types |= {key: msgspec.Raw for key in all_keys or () if key not in types}
    if any(map(_UNFIT_FOR_A_KEY.search, types)):
        raise ValueError("msgspec cannot name a field so.")
    keys = {f"column{i}": key for i, key in enumerate(types)}
    columns = list(zip(keys, types.values(), strict=True))
    is_closed = all_keys is not None
    row = msgspec.defstruct("Row", columns, rename=keys, gc=False, forbid_unknown_fields=is_closed)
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
    if column.type in ("time", "duration"):
        return partial(_span, 24 if column.type == "time" else inf)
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


def _span(most_hours: float, text: str | None) -> float:
    if text is None:
        return nan
    if not (match := _CLOCK.fullmatch(text)) or int(match[1]) >= most_hours:
        raise NotPlain
    return ((int(match[1]) * 60 + int(match[2])) * 60 + int(match[3])) * 1e6
