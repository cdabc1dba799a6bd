"""Telling times of day from durations."""

import re
from collections.abc import Mapping

from prunery.tables.inference.state import Inference
from prunery.tables.table import DTYPES, Column
from prunery.tables.values.times import DAY, MINUTES_FIRST, as_times, is_time_of_day, parse_spans


def type_times(state: Inference, samples: Mapping[str, list[str]]) -> None:
    """Type the columns that have `samples`, but for those that turn out to hold labels."""
    for name, sample in samples.items():
        text, kind = state.cells.columns[name], state.given_types.get(name)
        # Among results such as 1:02:10, 59:30 is under an hour.
        minutes_first = any(re.fullmatch(r"(2[5-9]|[3-5]\d):\d\d", cell) for cell in sample) and (
            text.str.contains(r"^\s*0?\d:\d\d:\d\d").any()
        )
        date_format = MINUTES_FIRST if minutes_first else None
        spans = parse_spans(text, date_format)
        fits_a_day = spans.is_between(0, DAY - 1).all() and 2 * sum(
            map(is_time_of_day, sample)
        ) > len(sample)
        kind = kind or ("time" if fits_a_day and not minutes_first else "duration")
        values = as_times(spans) if kind == "time" else spans.cast(DTYPES["duration"])
        column = Column(name=name, type=kind, date_format=date_format)
        if state.judge(column, text, values) and minutes_first:
            state.remark(name, "read 59:30 and the like as minutes and seconds")
