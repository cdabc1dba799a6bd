"""Times of day and durations as people write them. Both are counted in microseconds."""

import re

import polars as pl

from prunery.tables.values.missing import PADDING

MINUTES_FIRST = "%M:%S"
"""The `date_format` of a column in which 59:30 is minutes and seconds."""
DAY = 86_400 * 10**6

# These mean the same to Python, which tries them on samples, and to polars.
_AMOUNT = r"[0-9]{1,6}(?:\.[0-9]+)?"
_CLOCK = (
    r"(?:(?P<days>-?[0-9]{1,6}) days?,? )?(?P<sign>[-+])?(?P<first>[0-9]{1,7})"
    r"(?::(?P<second>[0-5][0-9])(?::(?P<third>[0-5][0-9]))?(?P<fraction>\.[0-9]+)?)?"
    r"(?:Z|\s?(?P<half>[aApP])\.?[mM]\.?)?"
)
_WORDS = (
    rf"(?P<sign>-)?(?:(?P<d>{_AMOUNT}) ?d(?:ays?)?,? ?)?(?:(?P<h>{_AMOUNT}) ?h(?:ou)?r?s?,? ?)?"
    rf"(?:(?P<m>{_AMOUNT}) ?m(?:in(?:ute)?s?)?,? ?)?(?:(?P<s>{_AMOUNT}) ?s(?:ec(?:ond)?s?)?)?"
)
_ISO = (
    rf"(?P<sign>-)?P(?:(?P<d>{_AMOUNT})D)?"
    rf"(?:T(?:(?P<h>{_AMOUNT})H)?(?:(?P<m>{_AMOUNT})M)?(?:(?P<s>[0-9]{{1,9}}(?:\.[0-9]+)?)S)?)?"
)
_SPAN = re.compile(rf"(?=.*(:|[mM]\.?$)){_CLOCK}"), re.compile(_WORDS), re.compile(_ISO)
_TIME_OF_DAY = re.compile(r"\d\d?(:\d\d(:\d\d(\.\d+)?)?)?(Z|\s?[ap]\.?m\.?)?", re.IGNORECASE)


def is_span(cell: str) -> bool:
    """Whether a stripped cell is a time or a duration. A lone 3d or P1D is more likely a code."""
    if not 3 < len(cell) + cell.lower().endswith(("m", "h")) < 60 or not re.search(r"\d", cell):
        return False
    return any(pattern.fullmatch(cell) for pattern in _SPAN)


def is_time_of_day(cell: str) -> bool:
    return bool(_TIME_OF_DAY.fullmatch(cell))


def parse_spans(text: pl.Series, date_format: str | None = None) -> pl.Series:
    """Cells as microseconds, with null for every cell that is neither a time nor a duration."""
    text = text.alias("cell").str.strip_chars(PADDING)
    seconds = _by_clock(text, date_format == MINUTES_FIRST)
    for pattern in _WORDS, _ISO:
        if seconds.null_count() > text.null_count():
            seconds = seconds.fill_null(_by_units(text, pattern))
    return (seconds * 10**6).round().cast(pl.Int64).alias("")


def as_times(spans: pl.Series) -> pl.Series:
    """Microseconds as times of day, with null for those that no day has."""
    return (spans.set(~spans.is_between(0, DAY - 1).fill_null(False), None) * 1000).cast(pl.Time)


def microseconds(cells: pl.Series) -> pl.Series:
    """A column of dates, times or durations as whole numbers. Any other stays as it is."""
    return cells.to_physical() // 1000 if cells.dtype == pl.Time else cells.to_physical()


def clock(span: float) -> str:
    """Microseconds as 09:30:00, or as 29:02:00 past a day."""
    seconds, fraction = divmod(abs(round(span)), 10**6)
    text = f"{'-' * (span < 0)}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{text}.{fraction:06}".rstrip("0") if fraction else text


def _number(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Float64).fill_null(0)


def _signed(seconds: pl.Expr) -> pl.Expr:
    return pl.when(pl.col("sign") == "-").then(-seconds).otherwise(seconds)


def _by_clock(text: pl.Series, minutes_first: bool) -> pl.Series:
    first, half = _number("first"), pl.col("half").str.to_lowercase()
    hours = (
        pl.when(half.is_null()).then(first).when(first <= 12).then(first % 12 + 12 * (half == "p"))
    )
    minutes = hours * 60 + _number("second")
    is_short = pl.col("third").is_null() & (pl.col("fraction").is_not_null() | minutes_first)
    seconds = pl.when(is_short).then(minutes).otherwise(minutes * 60 + _number("third"))
    total = _number("days") * 86_400 + _signed(seconds + _number("fraction"))
    parts = text.str.extract_groups(f"^{_CLOCK}$").struct.unnest()
    return parts.select(
        pl.when(pl.coalesce("second", "half").is_not_null()).then(total)
    ).to_series()


def _by_units(text: pl.Series, pattern: str) -> pl.Series:
    total = ((_number("d") * 24 + _number("h")) * 60 + _number("m")) * 60 + _number("s")
    parts = text.str.extract_groups(f"^{pattern}$").struct.unnest()
    return parts.select(
        pl.when(pl.coalesce(*"dhms").is_not_null()).then(_signed(total))
    ).to_series()
