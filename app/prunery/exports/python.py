"""The tree as a Python module that needs only the standard library.

The tree is data and one loop, since Python refuses `if` statements nested 100 deep.
"""

from prunery.model.frozen import FrozenModel
from prunery.model.rules import prediction, sides, walk

_MODULE = '''\
"""A decision tree exported from Prunery. Call `predict(row)` with a dict of column values.

Each function also takes a pandas or polars DataFrame, and then gives a list with one answer a row.

Give numbers as numbers, categories as text, booleans as True or False, and dates as dates,
datetimes or ISO 8601 text (UTC unless they say otherwise). Give times of day and durations as
times, timedeltas or text such as 09:30:00. None, NaN, NaT and pandas' NA are missing values.
"""

import re
from datetime import datetime, timedelta, timezone

TARGET = {target!r}
CLASSES = {classes!r}

# The columns that a row must have, with their types.
COLUMNS = {{
{columns}}}

# node: (column, test, whether a missing value goes left, left child, right child)
# A value goes left if it is in the test's set, or at most its number, or if the test is None.
SPLITS = {{
{splits}}}

# node: (prediction, the probability of each of CLASSES)
LEAVES = {{
{leaves}}}


def predict(row):
    """The row's label, or its number."""
    return _answer(row, lambda node: LEAVES[node][0])


def predict_proba(row):
    """The probability of each class."""
    return _answer(row, lambda node: dict(zip(CLASSES, LEAVES[node][1])))


def leaf(row):
    """The leaf that the row reaches."""
    return _answer(row, lambda node: node)


def _answer(rows, of_leaf):
    if not hasattr(type(rows), "columns"):
        return of_leaf(_route({{name: _read(name, rows[name]) for name in COLUMNS}}))
    columns = {{name: [_read(name, value) for value in rows[name].to_numpy()] for name in COLUMNS}}
    return [
        of_leaf(_route({{name: values[i] for name, values in columns.items()}}))
        for i in range(len(rows))
    ]


def _route(values):
    node = 0
    while node in SPLITS:
        column, test, goes_left, left, right = SPLITS[node]
        value = values[column]
        if value is not None:
            goes_left = value in test if isinstance(test, set) else test is None or value <= test
        node = left if goes_left else right
    return node


def _read(name, value):
    if isinstance(value, str):
        value = value.strip() or None
    if value is None or type(value).__name__ == "NAType" or value != value:
        return None
    try:
        value = _READERS[COLUMNS[name]](value)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{{name!r}} is a {{COLUMNS[name]}} column: {{error}}") from None
    return value if value == value else None


def _number(value):
    # A 32-bit 0.8 means 0.8, not the 0.800000012 that widening it would give.
    return float(str(value) if type(value).__name__ == "float32" else value)


def _category(value):
    if not isinstance(value, str):
        raise TypeError(f"give {{value!r}} as text")
    return value


def _boolean(value):
    return ["false", "true"].index(value.lower()) if isinstance(value, str) else float(value)


def _datetime(value):
    time = datetime.fromisoformat(str(value).replace("Z", "+00:00"))
    since = time.replace(tzinfo=time.tzinfo or timezone.utc) - _EPOCH
    return float(since // timedelta(microseconds=1))


def _span(value):
    if type(value).__name__ == "timedelta64":
        value = value.astype("m8[us]").item()
    if not (match := re.fullmatch(_CLOCK, str(value).lower())):
        raise ValueError(f"write {{value!r}} like 09:30:00")
    days, sign, hours, minutes, seconds, half = match.groups("")
    hours = int(hours) % 12 + 12 * (half == "p") if half else int(hours)
    size = (hours * 60 + int(minutes)) * 60e6 + round(float(seconds or 0) * 1e6)
    return int(days or 0) * 86400e6 + (-size if sign == "-" else size)


_READERS = {{"number": _number, "category": _category, "boolean": _boolean, "datetime": _datetime}}
_READERS.update(time=_span, duration=_span)
_CLOCK = r"(?:(-?[0-9]+) days?,? )?([-+]?)([0-9]+):([0-5][0-9])(?::([0-9.]+))? ?(?:([ap])m)?"
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
'''


def python_module(model: FrozenModel) -> str:
    """Source code in which users' text appears only inside string literals."""
    splits, leaves = [], []
    for node, _ in walk(model):
        if (left := model.nodes.left[node]) is None:
            shares = model.nodes.value[node] if model.classes else []
            leaves.append(f"    {node}: {(prediction(model, node), shares)!r},\n")
            continue
        side, _ = sides(model, node)
        if side.among is not None:
            test = f"{{{', '.join(map(repr, side.levels))}}}" if side.among else "set()"
        else:
            test = "None" if side.passes_any_value else repr(side.at_most)
        split = f"{side.feature.name!r}, {test}, {side.missing}, {left}, {left + 1}"
        splits.append(f"    {node}: ({split}),\n")
    return _MODULE.format(
        target=model.target.name,
        classes=model.classes or [],
        columns="".join(f"    {f.name!r}: {f.column.type!r},\n" for f in model.required),
        splits="".join(splits),
        leaves="".join(leaves),
    )
