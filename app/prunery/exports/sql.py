"""The tree as one SQL expression.

It is a flat CASE with a WHEN for each leaf, since nested ones overflow SQLite's parser.
"""

from fractions import Fraction
from math import inf, ulp
from typing import Literal

from prunery.errors import InvalidInput
from prunery.exports.columns import INPUTS, answer_type
from prunery.model.frozen import FrozenModel
from prunery.model.rules import Condition, Rules, leaves, literal, prediction
from prunery.spec import Label
from prunery.tables.table import ColumnType

Dialect = Literal["sqlite", "postgres"]

_TIME_LITERALS = {"datetime": "TIMESTAMP", "time": "TIME", "duration": "INTERVAL"}


def sql_expression(model: FrozenModel, dialect: Dialect) -> str:
    """An expression over the required columns that gives the prediction. NULL is missing."""
    rules = Rules(model)
    whens = []
    for leaf in leaves(model):
        tests = [_test(condition, dialect) for condition in rules.conditions(leaf).values()]
        verdict = _literal(prediction(model, leaf), dialect)
        whens.append("  WHEN " + "\n   AND ".join(tests or ["TRUE"]) + f"\n  THEN {verdict}\n")
    expression = f"CASE\n{''.join(whens)}END"
    if "\0" in expression:
        raise InvalidInput(
            "A name or level of this model holds a NUL character, which SQL text cannot. "
            "Use another export format."
        )
    double = "REAL" if dialect == "sqlite" else "double precision"
    return f"CAST({expression} AS {double})" if answer_type(model) == "double" else expression


def _test(condition: Condition, dialect: Dialect) -> str:
    # SQLite takes a double-quoted name that matches no column for a string, without a word.
    quote = "`" if dialect == "sqlite" else '"'
    name = quote + condition.feature.name.replace(quote, 2 * quote) + quote
    if condition.passes_no_value:
        return f"{name} IS NULL" if condition.missing else "FALSE"
    if condition.passes_any_value:
        return "TRUE" if condition.missing else f"{name} IS NOT NULL"
    kind = condition.feature.column.type
    value = _value(kind, name, dialect)
    if condition.levels:
        listed = ", ".join(_literal(level, dialect) for level in condition.levels)
        test = f"{value} {'IN' if condition.among else 'NOT IN'} ({listed})"
    elif kind == "boolean":
        test = value if condition.at_most == inf else f"NOT {value}"
    else:
        test = " AND ".join(
            f"{value} {operator} {_bound(condition, threshold, dialect)}"
            for operator, threshold in ((">", condition.above), ("<=", condition.at_most))
            if abs(threshold) < inf
        )
    return f"({test} OR {name} IS NULL)" if condition.missing else test


def _value(kind: ColumnType, expression: str, dialect: Dialect) -> str:
    cast = INPUTS[kind].sqlite if dialect == "sqlite" else INPUTS[kind].postgres
    return cast.format(expression)


def _bound(condition: Condition, threshold: float, dialect: Dialect) -> str:
    if (kind := _TIME_LITERALS.get(condition.feature.column.type)) is None:
        return _literal(threshold, dialect)
    time = condition.bound(threshold)
    return f"{int(threshold)} /* {time} */" if dialect == "sqlite" else f"{kind} '{time}'"


def _literal(value: Label, dialect: Dialect) -> str:
    if isinstance(value, str):
        text = "'" + value.replace("'", "''") + "'"
        # An E string means the same whatever `standard_conforming_strings` is set to.
        escaped = dialect == "postgres" and "\\" in text
        return "E" + text.replace("\\", "\\\\") if escaped else text
    if isinstance(value, float):
        return _sqlite_float(value) if dialect == "sqlite" else repr(value)
    return literal(value).upper()


def _sqlite_float(value: float) -> str:
    """Digits that SQLite reads as exactly `value`, though its parser can be a little off.

    The shortest digits are safe unless they lie almost halfway to a neighbouring float. Its error
    is larger among the tiniest numbers, so those are scaled by a power of two, which is exact.
    """
    if 0 < abs(value) < 1e-280:
        return f"({_sqlite_float(value * 2.0**200)} / {_sqlite_float(2.0**200)})"
    error = abs(Fraction(repr(value)) - Fraction(value)) / Fraction(ulp(value * (1 - 2**-53)))
    return repr(value) if error < 0.48 else f"{value:.17e}"
