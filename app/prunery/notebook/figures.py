"""The report's charts as Matplotlib figures, with the titles and keys that its page gives them."""

import io
from collections.abc import Callable, Mapping
from inspect import unwrap
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure


class Chart(Figure):
    """A notebook shows it whether or not pyplot is in use."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()


def figure(
    chart: Callable[..., str],
    *data: Any,
    ax: Axes | None,
    x: str,
    y: str,
    key: Mapping[int, str] | None = None,
) -> Figure:
    """`key` names lines by the order in which the chart draws them."""
    axes = ax or Chart(figsize=(6.4, 4), layout="constrained").add_subplot()
    before = len(axes.lines)
    unwrap(chart)(axes, *data)
    axes.set(xlabel=x, ylabel=y)
    if key:
        axes.legend([axes.lines[before + i] for i in key], key.values(), frameon=False)
    found = axes.get_figure(root=True)
    assert found is not None
    return found
