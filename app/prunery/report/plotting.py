"""The frame and the colours that all charts share.

Axis titles and legends belong to the page. There they wrap on a narrow screen, and no name from
a user's table passes through Matplotlib's text parser or needs a glyph in its fonts.
"""

import io
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

P = ParamSpec("P")

INK, MUTED, _LINE = "#1c2430", "#566170", "#e4e7eb"
CV, TRAIN, CHOSEN = "#1f5fa8", "#8a93a0", "#0b7a55"
_STYLE: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#c3c9d1",
    "axes.formatter.useoffset": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9.5,
    "grid.color": _LINE,
    "svg.fonttype": "none",
    "svg.hashsalt": "prunery",
    "text.color": MUTED,
    "xtick.color": "#c3c9d1",
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "ytick.left": False,
}
_style_lock = threading.Lock()


def chart(plot: Callable[Concatenate[Axes, P], None]) -> Callable[P, str]:
    """Gives `plot` fresh axes, and returns what it draws on them."""

    @wraps(plot)
    def render(*args: P.args, **kwargs: P.kwargs) -> str:
        text = io.StringIO()
        with _style_lock, style.context(["default", _STYLE]):  # Matplotlib's settings are global.
            figure = Figure(figsize=(5.2, 3.2))
            plot(figure.add_axes((0.125, 0.085, 0.84, 0.825)), *args, **kwargs)
            nothing = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            figure.savefig(text, format="svg", metadata=nothing)
        svg = text.getvalue()
        return svg[svg.index("<svg") :]

    return render


def dot(axes: Axes, x: float, y: float, colour: str = CHOSEN) -> None:
    axes.plot(x, y, "o", markersize=7.5, color=colour, markeredgecolor="white")
