"""Scores as people read them."""

from typing import Literal, NamedTuple

from prunery.spec import Scoring


class Metric(NamedTuple):
    """How a score is shown. A loss is shown as people know it: positive, and lower is better."""

    label: str
    sign: Literal[1, -1] = 1
    percent: bool = False

    @property
    def direction(self) -> str:
        return f"{'higher' if self.sign > 0 else 'lower'} is better"

    def score(self, value: float) -> str:
        return self.amount(self.sign * value)

    def amount(self, value: float) -> str:
        return f"{value:z.1%}" if self.percent else number(value)

    def interval(self, ends: tuple[float, float]) -> str:
        return " to ".join(map(self.score, ends[:: self.sign]))


METRICS: dict[Scoring, Metric] = {
    "accuracy": Metric("accuracy", percent=True),
    "balanced_accuracy": Metric("balanced accuracy", percent=True),
    "f1": Metric("F1"),
    "f1_macro": Metric("macro F1"),
    "f1_weighted": Metric("weighted F1"),
    "precision": Metric("precision", percent=True),
    "recall": Metric("recall", percent=True),
    "matthews_corrcoef": Metric("Matthews correlation"),
    "neg_cost": Metric("cost per row", -1),
    "roc_auc": Metric("ROC AUC"),
    "roc_auc_ovr": Metric("one-vs-rest ROC AUC"),
    "average_precision": Metric("average precision"),
    "neg_log_loss": Metric("log loss", -1),
    "neg_brier_score": Metric("Brier score", -1),
    "r2": Metric("R²"),
    "neg_mean_squared_error": Metric("mean squared error", -1),
    "neg_root_mean_squared_error": Metric("RMSE", -1),
    "neg_mean_absolute_error": Metric("mean absolute error", -1),
}


def number(value: float) -> str:
    """Three significant digits, or every whole one."""
    if 100 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:z#.3g}".removesuffix(".") if value else "0"
