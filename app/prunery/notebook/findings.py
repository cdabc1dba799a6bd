"""What a client's run and a fitted estimator both show. Libraries are imported on first use."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from prunery.metrics import METRICS
from prunery.results.testing import RunResult
from prunery.results.tuning import Candidate, DepthCurve
from prunery.results.validation import Validation

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from prunery.notebook.evidence import Evidence

_SCORES = {0: "training", 1: "CV ± 1 SE", 2: "best"}


class Findings(ABC):
    @abstractmethod
    def _result(self) -> RunResult: ...

    @abstractmethod
    def _candidates(self) -> list[Candidate]: ...

    @abstractmethod
    def _depth_curve(self) -> DepthCurve: ...

    @abstractmethod
    def _validation(self, slices: Sequence[str] | None) -> Validation: ...

    @abstractmethod
    def out_of_fold(self) -> "pl.DataFrame":
        """Each training `row` as predicted by the tree that was tuned without its `fold`."""

    @abstractmethod
    def path(self) -> "pl.DataFrame":
        """The selected setting's pruning path, largest tree first."""

    def candidates(self) -> "pl.DataFrame":
        """Each combination of the grid at its best alpha, best first."""
        from prunery.notebook.tables import frame_of

        return frame_of(self._candidates())

    def depth_curve(self) -> "pl.DataFrame":
        """Training and CV scores against `max_depth` alone."""
        from prunery.notebook.tables import frame_of

        return frame_of(self._depth_curve().items)

    def evidence(self, slices: Sequence[str] | None = None) -> "Evidence":
        """What the out-of-fold predictions show, by the spec's `slices` unless given others."""
        from prunery.notebook.evidence import Evidence

        found = self._validation([slices] if isinstance(slices, str) else slices)
        return Evidence(found, found.confusion_matrix)

    def plot_path(self, ax: "Axes | None" = None) -> "Figure":
        """Scores along the pruning path. Shaded trees fall more than one SE short of the best."""
        from prunery.notebook.figures import figure
        from prunery.report.charts import pruning_chart
        from prunery.report.path import PathView

        selected, metric = self._result().selected, METRICS[self._result().scoring]
        data = PathView(self.path(), selected), selected, metric
        x, key = "alpha, the price of a leaf", _SCORES | {3: "chosen"}
        return figure(pruning_chart, *data, ax=ax, x=x, y=metric.label, key=key)

    def plot_depth(self, ax: "Axes | None" = None) -> "Figure":
        """Scores against the depth limit, with no pruning."""
        from prunery.notebook.figures import figure
        from prunery.report.charts import depth_chart

        metric, key = METRICS[self._result().scoring], _SCORES | {3: "shallowest within 1 SE"}
        data = self._depth_curve(), metric
        return figure(depth_chart, *data, ax=ax, x="max_depth", y=metric.label, key=key)
