"""The tree as a Python module that needs only the standard library.

The tree is data and one loop, since Python refuses `if` statements nested 100 deep.
"""

from prunery.model.frozen import FrozenModel
from prunery.model.rules import prediction, sides, walk

_MODULE = '''\
"""A decision tree exported from Prunery. Call `predict(row)` with a dict of column values.

Give numbers as numbers, categories as text, booleans as True or False, and times as dates,
datetimes or ISO 8601 text (UTC unless they say otherwise). None and NaN are missing values.
"""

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


def predict(row: dict):
    """The row's label, or its number."""
    return LEAVES[leaf(row)][0]


def predict_proba(row: dict) -> dict:
    """The probability of each class."""
    return dict(zip(CLASSES, LEAVES[leaf(row)][1]))


def leaf(row: dict) -> int:
    """The leaf that the row reaches."""
    values = {{name: _read(name, row[name]) for name in COLUMNS}}
    node = 0
    while node in SPLITS:
        column, test, goes_left, left, right = SPLITS[node]
        value = values[column]
        if value is not None:
            goes_left = value in test if isinstance(test, set) else test is None or value <= test
        node = left if goes_left else right
    return node


def _read(name, value):
    kind = COLUMNS[name]
    if isinstance(value, str):
        value = value.strip() or None
    if value is None or value != value:
        return None
    if kind == "datetime":
        time = datetime.fromisoformat(str(value).replace("Z", "+00:00"))
        since = time.replace(tzinfo=time.tzinfo or timezone.utc) - _EPOCH
        return float(since // timedelta(microseconds=1))
    if kind == "category":
        if not isinstance(value, str):
            raise TypeError(f"{{name!r}} is a category: give {{value!r}} as text")
        return value
    if kind == "boolean" and isinstance(value, str):
        return ["false", "true"].index(value.lower())
    number = float(value)
    return number if number == number else None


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
