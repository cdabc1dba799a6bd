"""How the exports that run take a column of each type.

The Python export must stand alone, so it has a reader for each type in its own source.
"""

from typing import Literal, NamedTuple

from prunery.model.frozen import FrozenModel
from prunery.tables.table import ColumnType


class Input(NamedTuple):
    scalar: Literal["double", "string", "boolean"]
    """What ONNX and PMML are given. A double is the number that the tree compares."""
    sqlite: str
    postgres: str
    """SQL that brings the column `{0}` to the type that the tree compares."""


# SQLite's own time functions stop at milliseconds, so the fraction of a second is read as text.
_FRACTION = "CAST('0' || substr({0}, 20) AS REAL)"

INPUTS: dict[ColumnType, Input] = {
    # Numbers are cast, or integers above 2^53 would be compared more finely than the model does.
    "number": Input("double", "CAST({0} AS REAL)", "CAST({0} AS double precision)"),
    "category": Input("string", "CAST({0} AS TEXT)", "CAST({0} AS text)"),
    "boolean": Input("boolean", "(lower({0}) IN ('1', '1.0', 'true'))", "CAST({0} AS boolean)"),
    "datetime": Input(
        "double",  # PMML's own times stop at seconds.
        sqlite=f"round((julianday({{0}}) - 2440587.5) * 86400 - {_FRACTION}) * 1e6"
        f" + round({_FRACTION} * 1e6)",
        postgres="CASE WHEN pg_typeof({0}) = CAST('timestamptz' AS regtype)"
        " THEN CAST({0} AS timestamptz) AT TIME ZONE 'UTC' ELSE CAST({0} AS timestamp) END",
    ),
}


def answer_type(model: FrozenModel) -> Literal["double", "string", "boolean", "integer"]:
    """The type of a model's predictions."""
    kinds = {type(label) for label in model.classes or [0.0]}
    if str in kinds:
        return "string"
    return "double" if float in kinds else "boolean" if bool in kinds else "integer"
