"""The colours of classes and of nodes."""

import colorsys
from functools import cache

import numpy as np

from prunery.arrays import Floats
from prunery.model.frozen import FrozenModel

Colour = tuple[float, float, float]

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
_PALETTE = [0x0072B2, 0xE69F00, 0x009E73, 0xCC79A7, 0x56B4E9, 0xD55E00, 0xB8A900, 0x6B6B6B]
_GOLDEN_TURN = 0.381966
_LOW, _MIDDLE, _HIGH = (0.0, 0.45, 0.70), (0.72, 0.73, 0.75), (0.84, 0.37, 0.0)
_WHITE = (1.0, 1.0, 1.0)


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
        gaps = values / 2 - values[0] / 2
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
