"""Numbers as people write them: 1,234.5 or 1.234,5 or $12 or (40) or 7 %."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Literal

import polars as pl

from prunery.errors import SetOption
from prunery.tables.values.missing import PADDING

Mark = Literal[".", ","]

OTHER_MARK: dict[Mark, Mark] = {".": ",", ",": "."}
SET_DECIMAL = {
    ".": SetOption("decimal", ".", "read decimal points"),
    ",": SetOption("decimal", ",", "read decimal commas"),
}

CURRENCY = (
    r"(?:US|HK|NZ|[ACRS])?\$|[€£¥₹₩₽₺₪฿₫₴₱₦]|kr|zł|Kč"
    "|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|HKD|SGD"
)
UNIT = (
    rf"{CURRENCY}|%|°[CF]?|[mk]?g|[mck]?m[²³23]?|m?[lL]|ms|s|min|h|k?Hz|k?Wh?|[MG]B|lbs?|oz|ft|mph"
    "|km/h"
)

# The patterns here mean the same to Python, which tries them on samples, and to polars.
_SIGN = "[-+−–]"
_GROUPING = " '’"
_NO_AMOUNT = f"^(?:(?:{CURRENCY}) *-|- *(?:{CURRENCY}))$"
"""How a spreadsheet's accounting format shows zero."""


@cache
def _pattern(decimal: Mark, unit: str) -> str:
    point, group = re.escape(decimal), f"[{OTHER_MARK[decimal]}{_GROUPING}]"
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if decimal == "." else ""
    whole = f"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+{lakhs}"
    plain = f"(?:[0-9]+(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?"
    digits = f"(?:(?:{whole})(?:{point}[0-9]*)?|{plain})"
    before, after = f"(?:(?:{unit}) *)?", f"(?: *(?:{unit}))?"
    bare = f"{before}{digits}{after}"
    signed = f"{_SIGN}?{bare}|{before}{_SIGN}{digits}|{before}{digits}-{after}"
    return rf"^(?:{signed}|\({bare}\)|{before}\({digits}\){after})$|{_NO_AMOUNT}"


def _tidy(cell: str) -> str:
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell)


def marks_that_read(cell: str) -> list[Mark]:
    """The decimal marks under which a stripped cell is a number."""
    cell = _tidy(cell)
    if len(cell) > 400:
        return []
    return [mark for mark in OTHER_MARK if re.match(_pattern(mark, UNIT), cell)]


def is_number(cell: str) -> bool:
    return bool(marks_that_read(cell))


def proven_mark(cells: Iterable[str]) -> Mark | None:
    """The decimal mark that most of the cells show, of those that only one mark can read."""
    readings = (marks_that_read(cell) for cell in cells if "." in cell or "," in cell)
    votes = Counter(marks[0] for marks in readings if len(marks) == 1)
    return votes.most_common(1)[0][0] if votes else None


def unit_of(cells: Sequence[str]) -> str | None:
    """The unit that most of the cells have, or the currency that any have."""
    beside = (re.sub(r"[-+−–(). ,'’]|[eE][-+]?[0-9]|(?<!m)[0-9]", "", _tidy(c)) for c in cells)
    units = Counter(unit for unit in beside if unit and re.fullmatch(UNIT, unit))
    for unit, count in units.most_common(1):
        if 2 * count >= len(cells) or re.fullmatch(CURRENCY, unit):
            return unit
    return None


def parse_numbers(text: pl.Series, decimal: Mark, unit: str | None) -> pl.Series:
    """Finite numbers, with null for every cell that is not one in this form."""
    if decimal == ".":
        values = text.cast(pl.Float64, strict=False)
        if values.null_count() == text.null_count():
            return finite(values)
    units = re.escape(unit) if unit else CURRENCY
    cell = pl.col("cell")
    digits = cell.str.replace_all(f"{units}|[{OTHER_MARK[decimal]}{_GROUPING}()]", "")
    size = digits.str.strip_chars("-+−–").str.replace(",", ".", literal=True)
    value = size.cast(pl.Float64, strict=False)  # of the cells that fit, null only for _NO_AMOUNT
    negative = cell.str.contains(r"^[^0-9]*[-−–(]|[0-9.,]-")
    return finite(
        text.to_frame("cell")
        .lazy()
        .select(cell.str.strip_chars(PADDING).str.normalize("NFKC"))
        .select(
            pl.when(cell.str.contains(_pattern(decimal, units))).then(
                pl.when(negative).then(-value).otherwise(value).fill_null(0)
            )
        )
        .collect()
        .to_series()
    )


def finite(values: pl.Series) -> pl.Series:
    """`values` with null for NaN and infinity."""
    if math.isfinite(values.sum()):
        return values
    return values.set(~values.is_finite().fill_null(True), None)
