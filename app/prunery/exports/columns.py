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
_REST = "substr({0}, instr({0}, ':') + 1)"
_HOURS = "abs(CAST({0} AS INTEGER))"
_CLOCK = (
    f"round(((CASE WHEN {{0}} LIKE '%m' THEN {_HOURS} % 12 + 12 * ({{0}} LIKE '%pm')"
    f" ELSE {_HOURS} END * 60 + CAST({_REST} AS INTEGER)) * 60"
    f" + CAST(substr({_REST}, 4) AS REAL)) * CASE WHEN {{0}} LIKE '-%' THEN -1e6 ELSE 1e6 END)"
)

INPUTS: dict[ColumnType, Input] = {
    # Numbers are cast, or integers above 2^53 would be compared more finely than the model does.
    # A `real` 0.8 goes by way of text, or it would widen to 0.800000012.
    "number": Input(
        "double",
        sqlite="CAST({0} AS REAL)",
        postgres="CASE WHEN pg_typeof({0}) = CAST('real' AS regtype)"
        " THEN CAST(CAST({0} AS text) AS double precision) ELSE CAST({0} AS double precision) END",
    ),
    "category": Input("string", "CAST({0} AS TEXT)", "CAST({0} AS text)"),
    "boolean": Input("boolean", "(lower({0}) IN ('1', '1.0', 'true'))", "CAST({0} AS boolean)"),
    "datetime": Input(
        "double",  # PMML's own times stop at seconds.
        sqlite=f"round((julianday({{0}}) - 2440587.5) * 86400 - {_FRACTION}) * 1e6"
        f" + round({_FRACTION} * 1e6)",
        postgres="CASE WHEN pg_typeof({0}) = CAST('timestamptz' AS regtype)"
        " THEN CAST({0} AS timestamptz) AT TIME ZONE 'UTC' ELSE CAST({0} AS timestamp) END",
    ),
    "time": Input("double", _CLOCK, "CAST({0} AS time)"),
    "duration": Input("double", _CLOCK, "CAST({0} AS interval)"),
}


def answer_type(model: FrozenModel) -> Literal["double", "string", "boolean", "integer"]:
    """The type of a model's predictions."""
    kinds = {type(label) for label in model.classes or [0.0]}
    if str in kinds:
        return "string"
    return "double" if float in kinds else "boolean" if bool in kinds else "integer"
