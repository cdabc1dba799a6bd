"""The short words and the colours that the drawings share."""

import colorsys
from functools import cache
from math import inf

import numpy as np

from prunery.arrays import Floats
from prunery.model.frozen import FrozenModel
from prunery.model.rules import Rules, prediction, show

Colour = tuple[float, float, float]

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
_PALETTE = [0x0072B2, 0xE69F00, 0x009E73, 0xCC79A7, 0x56B4E9, 0xD55E00, 0xB8A900, 0x6B6B6B]
_GOLDEN_TURN = 0.381966
_LOW, _MIDDLE, _HIGH = (0.0, 0.45, 0.70), (0.72, 0.73, 0.75), (0.84, 0.37, 0.0)
_WHITE = (1.0, 1.0, 1.0)


def branch_caption(rules: Rules, node: int, room: int) -> str:
    """What leads to a node from its parent, without the column's name, in about `room` characters.

    A caption speaks of the values seen in training. Only the rule covers every possible value.
    """
    branch = rules.branch(node)
    feature = branch.feature
    merged = rules.conditions(node)[feature.name]
    if merged.passes_no_value:
        return "missing"
    if branch.passes_any_value:
        return "not missing"
    if feature.levels is not None:
        passing = merged.among or set(range(len(feature.levels))) - merged.barred
        text = _listing([show(feature.levels[i]) for i in sorted(passing)], room) or "any other"
        if branch.barred and text.endswith(" more") and len(branch.barred) < len(passing):
            text = "not " + _listing([show(level) for level in branch.levels], room - 4)
    elif feature.column.type == "boolean":
        text = show(branch.at_most == inf)
    elif branch.at_most < inf:
        text = f"≤ {branch.bound(branch.at_most)}"
    else:
        text = f"> {branch.bound(branch.above)}"
    return f"{text} or missing" if merged.missing and feature.had_missing else text


def _listing(items: list[str], room: int) -> str:
    if len(whole := ", ".join(items)) <= room:
        return whole
    room -= len(f" +{len(items)} more")
    text, shown = shorten(items[0], room), 1
    while shown < len(items) and len(longer := f"{text}, {items[shown]}") <= room:
        text, shown = longer, shown + 1
    return text if shown == len(items) else f"{text} +{len(items) - shown} more"


def shorten(text: str, room: int) -> str:
    """Text cut in the middle, since long names often differ only at one end."""
    if len(text) <= room:
        return text
    tail = room // 3
    return f"{text[: room - tail - 1]}…{text[-tail:]}"


def outcome(model: FrozenModel, node: int) -> str:
    """A node's label, or its number with enough digits to tell the model's leaves apart."""
    value = prediction(model, node)
    if model.classes is not None or not isinstance(value, float):
        return show(value)
    spread = abs(value - model.nodes.value[0][0]) or abs(value) or 1.0
    first_digit = int(f"{min(spread, abs(value) or spread):e}".partition("e")[2])
    if abs(value) >= 1e15 or first_digit < -6:
        return f"{value:.4g}"
    return f"{value:,.{max(0, 2 - first_digit)}f}"


def percent(share: float) -> str:
    """A share in whole percent, which never rounds to none or all."""
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


@cache
def class_colour(index: int) -> str:
    """The colour of the class at a position in the model's classes."""
    return _hex(np.array(_class_colour(index)))[0]


def node_colours(model: FrozenModel, strength: float = 1.0) -> list[str]:
    """Each node's colour: its label's, paler the less sure it is; or blue to red by value."""
    values = np.array(model.nodes.value)
    if (labels := model.nodes.label) is not None:
        chance = 1 / values.shape[1]
        ends = np.array([_class_colour(index) for index in range(values.shape[1])])[labels]
        shares = ((values[range(len(labels)), labels] - chance) / (1 - chance)).clip(0.35)[:, None]
    else:
        gaps = values - values[0]
        ends, reach = np.where(gaps > 0, _HIGH, _LOW), np.where(gaps > 0, gaps.max(), gaps.min())
        shares = np.sqrt(gaps / np.where(reach, reach, 1))
    return _hex(_mix(_WHITE, _mix(_MIDDLE, ends, shares), strength))


def _class_colour(index: int) -> Colour:
    if index >= len(_PALETTE):
        return colorsys.hls_to_rgb(index * _GOLDEN_TURN % 1, 0.36 + 0.1 * (index % 3), 0.6)
    red, green, blue = _PALETTE[index].to_bytes(3)
    return red / 255, green / 255, blue / 255


def _mix(start: Colour, ends: Floats, shares: Floats | float) -> Floats:
    return np.add(start, np.subtract(ends, start) * shares)


def _hex(colours: Floats) -> list[str]:
    return [
        f"#{digits}" for digits in np.rint(255 * colours).astype("u1").tobytes().hex(" ", 3).split()
    ]
