"""How missing values are spelt.

Among numbers, dates and booleans, any of the usual words can only mean a gap. Among labels, some
of them are real categories, so only those that never are count.
"""

import re
from collections.abc import Collection

import polars as pl

PADDING = " \t\n\r\x0b\x0c\0\xa0\u2007\u2009\u202f\u3000\u200b\ufeff"
"""What is stripped from around names and cells."""
FILLER = f"{PADDING},;|"
"""What a cell may hold and still be blank, as when a file was saved with two delimiters."""

_SPREADSHEET_ERRORS = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"]

NEVER_LABELS = frozenset(
    ["?", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", *_SPREADSHEET_ERRORS]
)
"""Missing in a column of any type."""

USUAL = frozenset(
    [word.lower() for word in NEVER_LABELS]
    + ["", "na", "n.a.", "nat", "none", "nil", "missing", "unknown", "(null)", "(blank)"]
    + ["#na", "<null>", "0000-00-00", "0000-00-00 00:00:00"]
    + [".", "..", "-", "--", "–", "—"]
)
"""Missing, in any letter case, in a column that is not of categories."""

INFINITE = frozenset(sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞"))

_WORDS_IN_CAPITALS = frozenset(["YES", "TRUE", "FALSE", "MALE", "LOW", "HIGH", "GOOD", "PASS"])


def is_gap(cell: str) -> bool:
    return cell.strip(PADDING).lower() in USUAL


def label_gaps(labels: Collection[str]) -> set[str]:
    """Which of a column's labels mean a missing value. `NA` does, but among codes such as `EU`."""
    gaps = {label for label in labels if label in NEVER_LABELS}
    others = set(labels) - gaps - {"NA", ""}
    codes = {label for label in others if re.fullmatch("[A-Z]{2,5}", label)}
    among_codes = 2 * len(codes) > len(others) and not codes & _WORDS_IN_CAPITALS
    return gaps if among_codes or "NA" not in labels else gaps | {"NA"}


def without(cells: pl.Series, spellings: Collection[str]) -> pl.Series:
    """`cells` with null for those spellings. In a column of numbers, -999 stands for -999.0 too."""
    if spellings and cells.dtype == pl.String:
        return cells.set(cells.str.strip_chars(PADDING).is_in(list(spellings)), None)
    if spellings and cells.dtype.is_numeric():
        numbers = pl.Series(list(spellings)).cast(pl.Float64, strict=False).drop_nulls()
        return cells.set(cells.cast(pl.Float64).is_in(numbers.to_list()), None)
    return cells
