"""JSON as a table: an array of records, JSON Lines, or either inside an object.

The standard decoder is used, because msgspec refuses the NaN that Python writes for a gap, and
keeps the last of two equal keys without a word.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from prunery.errors import InvalidInput, TooLarge
from prunery.limits import Limits
from prunery.tables.cells import Cells, check_shape, series_of
from prunery.tables.layout.header import cells_under
from prunery.tables.reading import Reading
from prunery.text import quoted

Record = dict[str, Any]

# Comments and code fences are not JSON, but to refuse them as such beats reading them as CSV.
_START = re.compile(rb'(?:\s*+(?://|```)[^\n]*+)*+\s*+(?:\{\s*["\'}]|\[\s*[\[{\]"\d-])')
_TOKEN = re.compile(r"[^ \t\n]|\Z")
_ENVELOPES = ("rows", "data", "records", "items", "results")
_MLFLOW = ("dataframe_split", "dataframe_records", "instances", "inputs")
_LITTLE = 2**20
_SHAPE = 'Send an array of objects such as [{"x": 1}], or one object on each line.'


def is_json(text: bytes) -> bool:
    return bool(_START.match(text, 0, 4096))


def read_json(text: bytes, reading: Reading) -> Cells:
    if len(text) > _LITTLE:
        reading.confine()
    content, limits = text.decode(), reading.limits
    check_shape(content.count("}\n{"), 0, limits)  # JSON Lines can be counted before it is parsed
    try:
        columns, absent, height = _columns(_records(content, limits), limits)
    except json.JSONDecodeError as error:
        raise InvalidInput(
            f"The JSON is not valid at line {error.lineno:,}, column {error.colno:,}: "
            f"{error.msg.removesuffix(' at')}. Mend it there, or send it again if it is cut short."
        ) from None
    except RecursionError:
        raise _too_deep(limits) from None
    except ValueError:
        raise InvalidInput("A number in the JSON has thousands of digits. Quote it.") from None
    written = series_of(list(columns)).to_list()
    typed = [series_of(columns.pop(key).padded(height)) for key in written]
    cells = cells_under(written, typed, reading, "record {:,}")
    names = dict(zip(written, cells.columns, strict=True))
    cells.places = np.arange(1, height + 1)
    cells.absent = {names[key]: row for key, row in absent.items()}
    return cells


class _Values(list[Any]):
    """A key's values from its first record on. Those before are padded only if all goes well."""

    start = 0

    def padded(self, height: int) -> list[Any]:
        return [None] * self.start + self + [None] * (height - self.start - len(self))


def _object(pairs: list[tuple[str, Any]]) -> Record:
    record = dict(pairs)
    if len(record) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InvalidInput(f"A JSON object has the key {quoted(key)} twice. Rename one.")
    return record


_decode = json.JSONDecoder(object_pairs_hook=_object).raw_decode


def _records(content: str, limits: Limits) -> Iterable[Any]:
    values = _values(content)
    head = list(islice(values, 2))
    is_lone_object = len(head) == 1 and _next_token(content, 0)[0] == "{"
    return _unwrapped(head[0], limits) if is_lone_object else chain(head, values)


def _values(content: str) -> Iterator[Any]:
    """An array's items or a series of values, one at a time, since they take far more room."""
    token, at = _next_token(content, 0)
    end = "]" if token == "[" else ""
    token, at = _next_token(content, at + len(end))
    while token != end:
        value, at = _decode(content, at)
        yield value
        token, at = _next_token(content, at)
        if end and token not in (",", end):
            raise json.JSONDecodeError("Expecting ',' or ']'", content, at)
        if end and token == ",":
            token, at = _next_token(content, at + 1)
    if (extra := _next_token(content, at + 1))[0]:
        raise json.JSONDecodeError("Extra data", content, extra[1])


def _next_token(content: str, at: int) -> tuple[str, int]:
    return next((match[0], match.start()) for match in _TOKEN.finditer(content, at))


def _unwrapped(whole: Record, limits: Limits) -> Iterable[Any]:
    """The records of a lone object: an envelope, columns or rows by key, or itself one record."""
    for key in whole.keys() & _MLFLOW:
        if whole.keys() <= {key, "params"} and isinstance(whole[key], dict):
            return _unwrapped(whole[key], limits)
        if whole.keys() <= {key, "params"} and key.startswith("dataframe"):
            whole = {"rows": whole[key]}
            break
    values = list(whole.values())
    match whole:
        case {"data": [list(), *_]} if whole.keys() <= {"data", "index"}:
            raise InvalidInput(f'The JSON has "data" but no "columns" to name it. {_SHAPE}')
    if isinstance(whole.get("columns"), list) and isinstance(whole.get("data"), list):
        names = list(map(str, whole["columns"]))
        if not all(isinstance(row, list) and len(row) == len(names) for row in whole["data"]):
            raise InvalidInput(f'Each item of "data" must list one value for each column. {_SHAPE}')
        return (_object(list(zip(names, row, strict=True))) for row in whole["data"])
    tables = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    tables = [whole[key] for key in _ENVELOPES if isinstance(whole.get(key), list)] or tables
    if len(tables) == 1 and all(isinstance(item, dict) for item in tables[0][:1]):
        return iter(tables[0])
    if values and all(isinstance(v, dict) and v.keys() == values[0].keys() for v in values):
        # Objects within an object: whichever level has numbers for keys counts the rows.
        if not all(map(str.isdigit, values[0])):
            if all(map(str.isdigit, whole)):
                return values
            raise InvalidInput(f"The JSON object's keys could name rows or columns. {_SHAPE}")
        values = [[v[row] for row in values[0]] for v in values]
    if not values or not all(isinstance(v, list) for v in values):
        return [whole]
    if len(set(map(len, values))) > 1:
        raise InvalidInput(f"The JSON object's arrays differ in length. {_SHAPE}")
    check_shape(len(values[0]), len(values), limits)
    return (dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True))


def _columns(
    records: Iterable[Any], limits: Limits
) -> tuple[dict[str, _Values], dict[str, int], int]:
    """The values by key, the first row that lacks each key, and the number of rows."""
    columns: dict[str, _Values] = {}
    absent: dict[str, int] = {}
    height = 0
    for record in records:
        if not isinstance(record, dict):
            raise InvalidInput(f"Record {height + 1:,} is not a JSON object. {_SHAPE}")
        if not {dict, list}.isdisjoint(map(type, record.values())):
            record = _object(list(_flattened(record, "", limits.max_json_depth - 1, limits)))
        for key, value in record.items():
            if (values := columns.get(key)) is None:
                check_shape(height + 1, len(columns) + 1, limits)
                values = columns[key] = _Values()
                values.start = height
            elif lacking := height - values.start - len(values):
                absent.setdefault(key, height - lacking)
                values += [None] * lacking
            values.append(value)
        height += 1
        if height % 1024 == 0:
            check_shape(height, len(columns), limits)
    check_shape(height, len(columns), limits)
    for key, values in columns.items():
        if values.start or len(values) < height:
            absent[key] = 0 if values.start else absent.get(key, len(values))
    return columns, absent, height


def _flattened(
    record: Record, prefix: str, depth_left: int, limits: Limits
) -> Iterator[tuple[str, Any]]:
    """Nested objects give columns such as `address.city`. An array stays one value."""
    for key, value in record.items():
        if isinstance(value, dict) and depth_left > 0:
            yield from _flattened(value, f"{prefix}{key}.", depth_left - 1, limits)
        elif _depth(value) > depth_left:
            raise _too_deep(limits)
        else:
            yield prefix + key, value


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _too_deep(limits: Limits) -> TooLarge:
    return TooLarge(
        f"The JSON is nested deeper than the limit of {limits.max_json_depth} levels. "
        "Flatten it, or raise PRUNERY_MAX_JSON_DEPTH."
    )
