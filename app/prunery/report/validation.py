"""The validation section's tables: out-of-fold figures, beside the test's once it is open."""

from dataclasses import dataclass
from typing import NamedTuple

from prunery.metrics import METRICS
from prunery.report.trees import LeafRule
from prunery.results.evidence import Evidence, Interval, LeafOutcomes
from prunery.results.validation import Validation
from prunery.text import number

_LEAVES = 30
_SHARES = {
    "specificity": "specificity",
    "negative_predictive_value": "negative predictive value",
    "selection_rate": "share flagged",
    "error_rate": "error rate",
    "false_positive_rate": "false positive rate",
    "false_negative_rate": "false negative rate",
}
_OTHERS = {
    "ks": "KS",
    "gini": "Gini",
    "observed": "observed mean",
    "predicted": "predicted mean",
    "mean_residual": "mean residual",
}
_LABELS = {name: metric.label for name, metric in METRICS.items()} | _SHARES | _OTHERS
_BY_SLICE = (
    "observed",
    "predicted",
    "mean_residual",
    "selection_rate",
    "error_rate",
    "false_positive_rate",
    "false_negative_rate",
)


class Leaf(NamedTuple):
    rule: LeafRule
    trained: LeafOutcomes
    tested: LeafOutcomes | None


@dataclass(frozen=True)
class ValidationView:
    folds: Validation
    test: Evidence | None

    @property
    def sources(self) -> dict[str, Evidence]:
        return {"Out of fold": self.folds} | ({"Test": self.test} if self.test else {})

    @property
    def of_classes(self) -> bool:
        return self.folds.confusion_matrix is not None

    @property
    def names(self) -> list[str]:
        """The figures, with the scoring first."""
        names = dict.fromkeys([self.folds.scoring, *_LABELS])
        return [name for name in names if name in self.folds.metrics]

    @property
    def sliced_names(self) -> list[str]:
        return [name for name in (self.folds.scoring, *_BY_SLICE) if name in self.folds.metrics]

    def leaves(self, rules: list[LeafRule]) -> list[Leaf]:
        """The largest, by falling prediction."""
        largest = {rule.leaf: rule for rule in rules[:_LEAVES]}
        tested = {each.leaf: each for each in self.test.leaves} if self.test else {}
        shown = [each for each in self.folds.leaves if each.leaf in largest]
        return [Leaf(largest[each.leaf], each, tested.get(each.leaf)) for each in shown]

    def label(self, name: str) -> str:
        return _LABELS[name]

    def amount(self, name: str, value: float) -> str:
        if name in METRICS:
            return METRICS[name].amount(value)
        is_share = name in _SHARES or (self.of_classes and name in ("observed", "predicted"))
        return f"{value:z.1%}" if is_share else number(value)

    def figure(self, name: str, value: float) -> str:
        return METRICS[name].score(value) if name in METRICS else self.amount(name, value)

    def interval(self, name: str, ends: Interval) -> str:
        if name in METRICS:
            return METRICS[name].interval(ends)
        return " to ".join(self.amount(name, end) for end in ends)
