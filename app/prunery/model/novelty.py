"""Values that training saw nothing like: new levels, new gaps, and numbers far out of range."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import Literal, NamedTuple

import numpy as np

from prunery.arrays import Flags, Floats
from prunery.model.frozen import Feature
from prunery.model.rules import Condition
from prunery.replies.predictions import Code, InputWarning
from prunery.text import counted, quoted

Kind = Literal["unseen", "missing", "out_of_range"]

_FIRST_ROWS = 10


class Oddity(NamedTuple):
    """The rows that have one kind of value in one column."""

    kind: Kind
    feature: Feature
    rows: Flags

    def warning(self) -> InputWarning | None:
        """None for gaps in a column that had some in training."""
        code: Code
        if self.kind == "unseen":
            code, fault = "unseen_category", "a value that training never saw"
        elif self.kind == "out_of_range":
            code, fault = "out_of_range", _beyond(self.feature)
        elif self.feature.had_missing:
            return None
        else:
            code, fault = "unexpected_missing", "no value, though every training row had one"
        rows, name = np.flatnonzero(self.rows), self.feature.name
        message = f"In {counted(len(rows), 'row')}, {quoted(name)} has {fault}."
        first = rows[:_FIRST_ROWS].tolist()
        return InputWarning(
            code=code, column=name, rows=len(rows), first_rows=first, message=message
        )


class Screen:
    def __init__(self, features: Sequence[Feature]) -> None:
        self._features = features
        bounds = np.array([_usual(feature) for feature in features]).reshape(-1, 2)
        self._low, self._high = bounds[:, :1].copy(), bounds[:, 1:].copy()

    def oddities(self, values: Floats) -> list[Oddity]:
        """Of an encoded (features, rows) matrix."""
        usual = values >= self._low
        usual &= values <= self._high
        if np.count_nonzero(usual) == values.size:
            return []
        return list(self._sorted_out(values, usual))

    def _sorted_out(self, values: Floats, usual: Flags) -> Iterator[Oddity]:
        for i in np.flatnonzero(~usual.all(axis=1)).tolist():
            feature, missing = self._features[i], np.isnan(values[i])
            if (strange := ~(usual[i] | missing)).any():
                yield Oddity(
                    "out_of_range" if feature.levels is None else "unseen", feature, strange
                )
            if missing.any():
                yield Oddity("missing", feature, missing)


def _usual(feature: Feature) -> tuple[float, float]:
    """The least and the greatest encoded value that pass without remark."""
    if feature.levels is not None:
        return 0, inf
    if feature.range is None:
        return -inf, inf
    low, high = feature.range
    if feature.column.type == "datetime":
        return low, high
    if feature.column.type == "time":
        return -inf, inf
    margin = high - low or abs(high)
    # Amounts that stay well clear of zero would otherwise hide a unit that is too large.
    clear_of_zero = max(10, high / 100) < low
    return max(low - margin, low / 10 if clear_of_zero else -inf), high + margin


def _beyond(feature: Feature) -> str:
    low, high = map(Condition(feature, missing=False).bound, feature.range or ())
    what = "a date" if feature.column.type == "datetime" else "a value far"
    return f"{what} outside training's range of {low} to {high}"
