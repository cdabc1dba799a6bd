"""What a column would be if its file were read with other options, or by an earlier release."""

from collections.abc import Callable, Iterator
from datetime import timedelta

import polars as pl

from prunery.tables.table import DTYPES
from prunery.tables.values.times import as_times, clock, is_span, microseconds, parse_spans

_GAPS = ("NA", "None")


def readings(cells: pl.Series) -> Iterator[pl.Series]:
    """The column itself, and then others. Their number depends on its type alone."""
    yield cells
    if cells.dtype == pl.Float64:
        yield from (cells / 100, (cells * 1e6).round())  # a percentage; seconds as a duration
        yield (cells * 100).round_sig_figs(15)
    elif cells.dtype == pl.String:
        yield from _of_labels(cells)
    elif cells.dtype in (pl.Time, pl.Duration):
        spans = microseconds(cells)
        yield from (spans / 1e6, spans.cast(DTYPES["duration"]), as_times(spans))
        distinct = spans.drop_nulls().unique().to_list()
        for spell in _SPELLINGS:
            texts = dict(zip(distinct, map(spell, distinct), strict=True))
            yield spans.replace_strict(texts, default=None, return_dtype=pl.String)


def _of_labels(text: pl.Series) -> Iterator[pl.Series]:
    yield from map(text.fill_null, _GAPS)
    yield text.set(text.is_in(_GAPS).fill_null(False), None)
    yield text.cast(pl.Float64, strict=False)
    has_spans = any(map(is_span, text.drop_nulls().head(20)))
    spans = parse_spans(text) if has_spans else None
    yield from (text, text) if spans is None else (as_times(spans), spans.cast(DTYPES["duration"]))


def _spelling(form: str) -> Callable[[int], str]:
    def spell(span: int) -> str:
        minutes, s = divmod(span // 10**6, 60)
        h, m = divmod(minutes, 60)
        half = "pm" if h >= 12 else "am"
        return form.format(d=h // 24, h=h, H=h % 24, I=h % 12 or 12, m=m, s=s, p=half, M=minutes)

    return spell


_CLOCKS = ("{h}:{m:02}", "{h:02}:{m:02}", "{I}:{m:02} {p}", "{I:02}:{m:02} {p}", "{I}:{m:02}{p}")
_SPELLINGS: list[Callable[[int], str]] = [
    clock,
    lambda span: str(timedelta(microseconds=span)),
    *map(_spelling, _CLOCKS),
    *(_spelling(form.replace("{m:02}", "{m:02}:{s:02}")) for form in _CLOCKS),
    *map(_spelling, ("{d} days {H:02}:{m:02}:{s:02}", "{h}h {m}m", "{M} minutes", "{d} days")),
]
