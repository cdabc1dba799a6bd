"""The evidence of a run's outer folds, or of a test, as DataFrames and figures."""

from typing import TYPE_CHECKING, Any

import polars as pl
from pydantic import BaseModel

from prunery.errors import Conflict
from prunery.model.rules import label_text
from prunery.notebook.tables import frame_of, from_rows
from prunery.results import evidence
from prunery.results.testing import ConfusionMatrix
from prunery.results.validation import Validation

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Evidence:
    """A table that does not apply to the task is empty. `low` and `high` bound a 95% interval."""

    def __init__(self, raw: evidence.Evidence, matrix: ConfusionMatrix | None) -> None:
        self.raw, self._matrix = raw, matrix

    def __repr__(self) -> str:
        return f"Evidence from {self.raw.rows:,} predictions\n{self.metrics}"

    def _repr_html_(self) -> str:
        with pl.Config(tbl_rows=-1):
            return self.metrics._repr_html_()

    @property
    def metrics(self) -> pl.DataFrame:
        return from_rows(_metric_rows(self.raw))

    @property
    def confusion_matrix(self) -> pl.DataFrame:
        """A row for each `truth`, and a column for each predicted label."""
        if self._matrix is None:
            return pl.DataFrame()
        labels = self._matrix.labels
        names = [
            "others" if label is None else f"predicted_{label_text(label)}" for label in labels
        ]
        pairs = zip(labels, self._matrix.counts, strict=True)
        return from_rows([{"truth": t, **dict(zip(names, row, strict=True))} for t, row in pairs])

    @property
    def roc(self) -> pl.DataFrame:
        return _curve(self.raw.roc)

    @property
    def precision_recall(self) -> pl.DataFrame:
        return _curve(self.raw.precision_recall)

    @property
    def gains(self) -> pl.DataFrame:
        return frame_of(self.raw.gains)

    @property
    def calibration(self) -> pl.DataFrame:
        return frame_of(self.raw.calibration)

    @property
    def leaves(self) -> pl.DataFrame:
        return frame_of(self.raw.leaves)

    @property
    def slices(self) -> pl.DataFrame:
        """A row for each metric, in each `group` of each sliced `column`."""
        return from_rows(
            [
                {"column": slicing.column, "group": group.value, "rows": group.rows, **row}
                for slicing in self.raw.slices
                for group in slicing.groups
                for row in _metric_rows(group)
            ]
        )

    @property
    def stability(self) -> pl.DataFrame:
        """The model's top splits, and how far the outer folds' trees agree with each."""
        splits = self.raw.stability.splits if isinstance(self.raw, Validation) else []
        return pl.DataFrame([split.model_dump() for split in splits], infer_schema_length=None)

    def plot_roc(self, ax: "Axes | None" = None) -> "Figure":
        """The dot is where the model's own labels fall."""
        return self._plot("roc", ax, x="false positive rate", y="recall")

    def plot_precision_recall(self, ax: "Axes | None" = None) -> "Figure":
        return self._plot("precision_recall", ax, x="recall", y="precision")

    def plot_gains(self, ax: "Axes | None" = None) -> "Figure":
        x = "share of rows, highest predictions first"
        return self._plot("gains", ax, x=x, y="share of all outcomes")

    def plot_calibration(self, ax: "Axes | None" = None) -> "Figure":
        return self._plot("calibration", ax, x="predicted", y="observed")

    def _plot(self, name: str, ax: "Axes | None", x: str, y: str) -> "Figure":
        from prunery.notebook.figures import figure
        from prunery.report import validation_charts
        from prunery.report.validation import ValidationView

        if not getattr(self.raw, name):
            raise Conflict(f"This evidence has no {name}, which does not apply to its target.")
        # The charts draw a test's evidence as they do the folds', and read nothing that it lacks.
        fields: dict[str, Any] = dict(self.raw) | {"confusion_matrix": self._matrix}
        view = ValidationView(Validation.model_construct(**fields), None)
        return figure(getattr(validation_charts, name), view, ax=ax, x=x, y=y)


def _metric_rows(scored: evidence.Evidence | evidence.Slice) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for name, value in scored.metrics.items():
        low, high = scored.intervals.get(name, (None, None))
        rows.append({"metric": name, "value": value, "low": low, "high": high})
    return rows


def _curve(curve: BaseModel | None) -> pl.DataFrame:
    return pl.DataFrame(dict(curve or {}))
