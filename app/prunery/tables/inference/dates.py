"""Choosing one order of day and month for each column of dates written as text."""

import re
from collections.abc import Mapping

from prunery.tables.inference.state import Inference
from prunery.tables.table import Column
from prunery.tables.values.dates import (
    ISO,
    MONTH,
    best_readings,
    only_reading,
    order_of,
    parse_dates,
    rival_formats,
)
from prunery.tables.values.strays import unread

_MONTHS = {r"\d{4}-\d\d": "%Y-%m", r"\d\d/\d{4}": "%m/%Y", rf"{MONTH} \d{{4}}": "%B %Y"}
_YEAR_AND_TIME = re.compile(r"(?=.{,40}$)(?=.*(19|20)\d\d)(?=.*\d(:|T\d\d)\d\d)")


def type_dates(state: Inference, samples: Mapping[str, list[str]]) -> None:
    """Type the columns that have `samples`, but for those that turn out to hold labels."""
    given = state.options.date_format
    readings = {
        name: best_readings(state.cells.columns[name], [given] if given else rival_formats(sample))
        for name, sample in samples.items()
    }
    shown = {order_of(*best) for best in readings.values() if len(best) == 1} - {""}
    for name, best in readings.items():
        text = state.cells.columns[name]
        date_format, values = next(iter(best.items()))
        if len(best) > 1 and 2 * values.null_count() <= len(text) + text.null_count():
            # Another column may show the order. Failing that, dates with dots put the day first.
            usual = shown if len(shown) == 1 else {"dmy"} if "%d." in str(date_format) else set()
            fitting = {each: v for each, v in best.items() if order_of(each) in usual}
            date_format, values = only_reading(fitting or best, name, text, state.cells)
        if date_format and date_format.startswith(ISO) and not given:
            date_format = None
        column = Column(name=name, type="datetime", date_format=date_format)
        if state.judge(column, text, values) and date_format and not given:
            century = ", with years from 1970 to 2069" if "%y" in date_format else ""
            advice = "If that is wrong, set `date_format`."
            state.remark(name, f"read dates as {date_format}{century}", advice)


def type_months(state: Inference, samples: Mapping[str, list[str]]) -> None:
    """Of the columns that look like labels, type those that are months in every cell.

    One cell that is not leaves them labels, since 2011-12 may be a season.
    """
    for name, sample in samples.items():
        if not sample or name in state.given_types:
            continue
        fitting = (f for shape, f in _MONTHS.items() if re.fullmatch(shape, sample[0], re.I))
        if date_format := next(fitting, None):
            text = state.cells.columns[name]
            values = parse_dates(text, date_format)
            if not (left := unread(text, values)).strays:
                column = Column(name=name, type="datetime", date_format=date_format)
                state.accept(column, values, left.gaps)
                advice = "To keep labels, set `types=COLUMN:category`."
                state.remark(name, "read months as their first day", advice)
        elif all(map(_YEAR_AND_TIME.match, sample)):
            advice = "If they are times, set `date_format`."
            state.remark(name, "read as categories, since no usual form of date fits", advice)
