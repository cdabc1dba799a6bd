"""The numbers along a chart's axes."""

from collections.abc import Sequence
from math import floor, log10

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

_SUFFIXES = ((12, "T"), (9, "B"), (6, "M"))
_MOST_TICKS = 6
_CHARACTERS_ACROSS = 60
_CHARACTER = 0.0175
"""The width of one, as a share of the chart's."""


def labels(values: Sequence[float], *, percent: bool = False) -> list[str]:
    """Round, evenly spaced numbers, in the fewest digits that keep them apart."""
    if percent:
        return [f"{text}%" for text in labels([100 * value for value in values])]
    if not (largest := max(map(abs, values), default=0)):
        return ["0"] * len(values)
    step = abs(values[1] - values[0]) if len(values) > 1 else largest
    # A step is 1, 2 or 5 times a power of ten, but for the error of floating point.
    first, last = floor(log10(largest) + 1e-9), floor(log10(step or largest) + 0.1)
    if not -5 < first < 15:
        texts = [f"{value:.{max(0, first - last)}e}".partition("e") for value in values]
        return [
            f"{digits.rstrip('0').rstrip('.')}e{int(power)}" if abs(value) > step / 2 else "0"
            for value, (digits, _, power) in zip(values, texts, strict=True)
        ]
    power, suffix = next(((p, s) for p, s in _SUFFIXES if last + 3 >= p <= first), (0, ""))
    return [
        f"{value / 10**power:z,.{max(0, power - last)}f}{suffix}" if abs(value) > step / 2 else "0"
        for value in values
    ]


def number_across(axes: Axes, *, percent: bool = False) -> None:
    """Number the x axis, with as many ticks as have room. Call it once all is drawn."""
    for most in range(_MOST_TICKS, 0, -1):
        texts = _number(axes.xaxis, axes.get_xlim(), most, percent)
        if sum(len(text) + 3 for text in texts) <= _CHARACTERS_ACROSS:
            break


def number_up(axes: Axes, *, percent: bool = False) -> None:
    """Number the y axis, and make room beside it. Call it once all is drawn."""
    texts = _number(axes.yaxis, axes.get_ylim(), _MOST_TICKS, percent)
    box = axes.get_position()
    left = max(box.x0, _CHARACTER * max(map(len, texts), default=0))
    axes.set_position((left, box.y0, box.x1 - left, box.height))


def _number(axis: Axis, ends: tuple[float, float], most: int, percent: bool) -> list[str]:
    places = MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(*ends)
    texts = labels([float(place) for place in places], percent=percent)
    shown = {p: text for p, text in zip(places, texts, strict=True) if ends[0] <= p <= ends[1]}
    axis.set_ticks(list(shown), list(shown.values()))
    return list(shown.values())
