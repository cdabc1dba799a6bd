"""Dates and times as people write them. Times with an offset become UTC."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import reduce

import polars as pl

from prunery.errors import InvalidInput, SetOption
from prunery.tables.cells import Cells
from prunery.tables.values.missing import PADDING
from prunery.text import quoted

ISO = "%Y-%m-%d"

Readings = dict[str | None, pl.Series]
"""A column's values under each of some formats."""

_LONGEST = 100
_MOST_FORMATS = 50
_PURPOSES = {part[0]: f"read the {part} first" for part in ("day", "month", "year")}
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?P<gap>T|,? +)\d\d?:\d\d(?P<seconds>:\d\d(?P<fraction>\.\d+)?)?(?P<half> ?[ap]m)?"
    r"(?P<zone> ?(?:Z|UTC|GMT))?(?P<offset> ?[-+]\d\d(?::?\d\d)?)?)?"
)
_WEEKDAY = r"(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*(?P<comma>,?) )?"
_DATES = {
    r"\d{4}(?P<a>[-/.])\d\d?(?P=a)\d\d?": ["%Y{a}%m{a}%d"],
    r"\d\d?\.\d\d?\.(?P<year>\d{4})": ["%d.%m.{Y}", "%m.%d.{Y}"],
    r"\d\d\.\d\d\.(?P<year>\d\d)": ["%d.%m.{Y}", "%m.%d.{Y}"],
    r"\d\d-\d\d-\d\d": ["%d-%m-%y", "%m-%d-%y", "%y-%m-%d"],
    rf"\d\d?(?P<a>[-/])\d\d?(?P=a){_YEAR}": ["%d{a}%m{a}{Y}", "%m{a}%d{a}{Y}"],
    rf"\d\d?(?P<a>\.? |[-/]?){MONTH}(?P<b>[.,]? |[-/]?){_YEAR}": ["%d{a}%B{b}{Y}"],
    rf"{MONTH}(?P<a>\.? |[-/])\d\d?(?P<b>,? |[-/]){_YEAR}": ["%B{a}%d{b}{Y}"],
}
_ORNAMENTS = r"(?i)(\d)(?:st|nd|rd|th)\b|\b(sep)t\b"
"""Ordinal endings and the t of Sept, which have no strftime code."""
_PATTERNS = {
    re.compile(_WEEKDAY + date + _TIME, re.IGNORECASE | re.ASCII): templates
    for date, templates in _DATES.items()
}


def formats_of(cell: str) -> list[str]:
    """The strftime formats that a stripped cell has the shape of: one for each order of parts."""
    if len(cell) > _LONGEST:
        return []
    cell = re.sub(_ORNAMENTS, r"\1\2", cell)
    for pattern, templates in _PATTERNS.items():
        if match := pattern.fullmatch(cell):
            parts = match.groupdict("")
            year = "%Y" if len(parts.get("year", "")) == 4 else "%y"
            weekday = f"%A{parts['comma']} " if parts["weekday"] else ""
            return [weekday + date.format(Y=year, **parts) + _time(parts) for date in templates]
    return []


def _time(parts: dict[str, str]) -> str:
    codes = {"seconds": ":%S", "fraction": "%.f", "half": " %p", "zone": parts["zone"]}
    rest = "".join(code for part, code in {**codes, "offset": "%#z"}.items() if parts[part])
    return parts["gap"] and parts["gap"] + ("%I:%M" if parts["half"] else "%H:%M") + rest


def order_of(date_format: str | None) -> str:
    """The order of a format's parts, such as `dmy`; empty if no other order looks the same."""
    order = "".join(re.findall("%([dmyY])", date_format or ""))
    return order.lower() if len(order) == 3 and order[0] != "Y" else ""


def rival_formats(cells: Iterable[str]) -> list[str]:
    """One format for each order that some of the cells could be in, or else their one format."""
    rivals: dict[str, str] = {}
    for cell in cells:
        for date_format in formats_of(cell):
            rivals.setdefault(order_of(date_format), date_format)
    return [date_format for order, date_format in rivals.items() if order or len(rivals) == 1]


def best_readings(text: pl.Series, formats: Sequence[str]) -> Readings:
    """The column under those of `formats` that read the most cells."""
    readings = {each: parse_dates(text, each) for each in formats or (None,)}
    fewest = min(values.null_count() for values in readings.values())
    return {each: values for each, values in readings.items() if values.null_count() == fewest}


def only_reading(
    readings: Readings, name: str, text: pl.Series, cells: Cells
) -> tuple[str | None, pl.Series]:
    """The format and the values, unless two readings disagree."""
    (first, values), *others = readings.items()
    for _, other in others:
        for row in values.ne_missing(other).arg_true().head(1):
            raise InvalidInput(
                f"{cells.cite(name, text, row)} has two readings, and the other dates do not show "
                "whether the day or the month comes first.",
                *(SetOption("date_format", f, _PURPOSES[order_of(f)[0]]) for f in readings),
            )
    return (None if others else first), values


def parse_dates(text: pl.Series, date_format: str | None) -> pl.Series:
    """Cells as datetimes, with null for every cell that is not one.

    Besides `date_format`, any usual form is read that has no other reading, or has its parts in
    the same order: one column often holds times with and without seconds, say.
    """
    values = _parse_exactly(text, date_format or ISO)
    orders = {"", order_of(date_format)}
    tried: set[str] = set()
    while values.null_count() > text.null_count() and len(tried) <= _MOST_FORMATS:
        rows = (values.is_null() & text.is_not_null()).arg_true()
        left = text.gather(rows).str.strip_chars(PADDING)
        distinct = left.unique(maintain_order=True)
        sample = distinct.gather_every(len(distinct) // 20 + 1)
        shapes = sorted({f for cell in sample for f in formats_of(cell) if order_of(f) in orders})
        formats = [f for f in dict.fromkeys([date_format or ISO, *shapes]) if f not in tried]
        if not formats:
            break
        tried.update(formats)
        readings = (_parse_exactly(left, each) for each in formats)
        values.scatter(rows, reduce(pl.Series.fill_null, readings))
    return values


def _parse_exactly(text: pl.Series, date_format: str) -> pl.Series:
    if "%b" in date_format.lower():
        text = text.str.replace_all(_ORNAMENTS, "${1}${2}")
    try:
        values = text.str.to_datetime(date_format, time_unit="us", strict=False, cache=False)
    except pl.exceptions.PolarsError:
        raise InvalidInput(
            f"`date_format` {quoted(date_format)} is incomplete. Give hours with minutes, and %I "
            "with %p."
        ) from None
    values = values.dt.replace_time_zone(None)
    # %Y also takes the 24 of 01/03/24, as a year in antiquity.
    odd = (values < datetime(1000, 1, 1)) | (values > datetime.max)
    if odd.any():
        meant = text.str.contains(r"^\s*0\d{3}-|[/.]0\d{3}\b") & (
            values.dt.year().is_between(1, 999)
        )
        values = values.set((odd & ~meant).fill_null(False), None)
    return values
