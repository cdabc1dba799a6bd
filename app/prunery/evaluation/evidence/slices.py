"""The evidence by the values of a column, and how far the groups differ."""

import numpy as np
import polars as pl

from prunery.arrays import Longs
from prunery.evaluation.evidence.bands import equal_bands
from prunery.evaluation.evidence.figures import rates_of
from prunery.evaluation.scored import Scored, codes_of
from prunery.model.rules import label_text
from prunery.results.evidence import Slice, Slicing
from prunery.spec import Label

_MOST_VALUES = 30
_RANGES = 5
"""A number or date column with more values than that is cut into this many ranges."""


def slicing(scored: Scored, cells: pl.Series) -> Slicing:
    groups = [_slice(scored.take(rows), value) for value, rows in _groups(cells.alias(""))]
    by_metric: dict[str, list[float]] = {}
    for group in groups:
        for name, value in group.metrics.items():
            by_metric.setdefault(name, []).append(value)
    rates = by_metric.get("selection_rate", [0])
    return Slicing(
        column=cells.name,
        groups=groups,
        differences={name: np.ptp(each) for name, each in by_metric.items() if len(each) > 1},
        selection_ratio=min(rates) / max(rates) if max(rates) else None,
    )


def _slice(scored: Scored, value: Label | None) -> Slice:
    figures, metric = rates_of(scored), scored.scoring
    if (score := metric.measure(scored.cases)) is not None:
        figures.add(metric.name, score, scored.interval(metric, score))
    rows = len(scored.truth)
    return Slice(value=value, rows=rows, metrics=figures.metrics, intervals=figures.intervals)


def _groups(cells: pl.Series) -> list[tuple[Label | None, Longs]]:
    """Each group's name and rows, by ascending value, with the missing last."""
    missing = cells.is_null().to_numpy()
    groups: list[tuple[Label | None, Longs]] = []
    if len(filled := np.flatnonzero(~missing)):
        codes = codes_of(cells.drop_nulls())
        sizes = np.bincount(codes)
        if len(sizes) > _MOST_VALUES and cells.dtype != pl.String:
            codes = equal_bands(codes.astype(float), np.ones(len(codes)), _RANGES)
            sizes = np.bincount(codes)
        shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_VALUES])
        for code in shown[sizes[shown] > 0]:
            rows = filled[codes == code]
            groups.append((_name(cells[rows]), rows))
        if others := len(sizes) - len(shown):
            groups.append((f"({others:,} more)", filled[~np.isin(codes, shown)]))
    if missing.any():
        groups.append((None, np.flatnonzero(missing)))
    return groups


def _name(cells: pl.Series) -> Label:
    lowest, highest = (_label(end) for end in (cells.min(), cells.max()))
    if lowest == highest:
        return lowest
    return f"{label_text(lowest)} to {label_text(highest)}"


def _label(value: object) -> Label:
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        return int(value)
    return value if isinstance(value, bool | float | str) else str(value).removesuffix(" 00:00:00")
