"""A run's result in plain words, for the report, the pages and the command line."""

from typing import NamedTuple

from prunery.metrics import METRICS, Metric
from prunery.model.rules import show
from prunery.results.testing import HoldoutResult, RunResult
from prunery.results.tuning import DiagnosisCode
from prunery.spec import Grid, ResolvedSpec, Rule, TreeParams

RULES: dict[Rule, str] = {
    "best": "the grid's best CV score",
    "half_se": "the smallest tree within ½ SE of the best",
    "one_se": "the smallest tree within 1 SE of the best",
}

ZONES = {"overfit": "overfit", "near_best": "within 1 SE of the best", "underfit": "underfit"}

FINDINGS: dict[DiagnosisCode, str] = {
    "healthy_peak": "A sound fit",
    "alpha_at_minimum": "Hardly pruned",
    "no_signal": "No signal found",
    "weak_signal": "Signal, but no clear gain",
    "overfit": "Overfit",
    "shallow_with_gap": "Small, but with a gap",
    "underfit": "Underfit",
    "horizon": "Stopped too early",
    "too_deep_to_read": "Too deep to read",
    "grid_edge": "At the grid's edge",
    "possible_leak": "Possible leak",
    "dominant_feature": "One column dominates",
    "row_order_drift": "Drift down the file",
    "cutoff_not_met": "Cut-off not met",
    "rare_class": "Rare class",
    "repeated_subjects": "Repeated subjects",
    "copied_rows": "Copied rows",
    "time_order": "Rows in time order",
    "ceiling": "Against an ensemble",
}
_SPLIT_IN_DOUBT = {"repeated_subjects", "copied_rows", "time_order", "row_order_drift"}


class Figure(NamedTuple):
    """One headline figure of a run."""

    title: str
    value: str
    detail: str
    doubtful: bool = False


def count(amount: int, one: str, many: str = "") -> str:
    return f"{amount:,} {one if amount == 1 else many or one + 's'}"


def leaves(amount: int) -> str:
    return count(amount, "leaf", "leaves")


def parameters(params: TreeParams) -> str:
    """Those that differ from scikit-learn's defaults."""
    usual = dict(Grid())
    return ", ".join(f"{name} = {value}" for name, value in params if usual[name] != [value])


def headline(result: RunResult, spec: ResolvedSpec) -> str:
    metric, target = METRICS[result.scoring], show(spec.target)
    if result.selected.leaves == 1:
        return f"No split earned its place: the tree gives one answer for {target} on every row."
    expected = result.nested_cv.score if result.nested_cv else result.selected.cv_score
    kind = "guided tree" if result.selected.params.growth == "guided" else "tree"
    return (
        f"A {kind} of {leaves(result.selected.leaves)} predicts {target}. "
        f"{_lead(result, spec)} {metric.label} of about {metric.score(expected)}, "
        f"against {metric.score(result.baseline_score)} with no model.{_cut(result)}"
    )


def _cut(result: RunResult) -> str:
    if (cut := result.cutoff) is None or cut.recall is None or cut.specificity is None:
        return ""
    if not cut.met:
        return " It cannot meet the cut-off that was asked for."
    return (
        f" Cut at {cut.threshold:g}, it flags {cut.selection_rate:.0%} of rows, with recall of "
        f"{cut.recall:.1%} and specificity of {cut.specificity:.1%}."
    )


def _lead(result: RunResult, spec: ResolvedSpec) -> str:
    """A promise only as wide as the split supports."""
    if result.nested_cv is None:
        return "It was picked with CV"
    if any(finding.code in _SPLIT_IN_DOUBT for finding in result.diagnosis):
        return "On this split, which may flatter it, it has"
    if spec.cv.time is not None:
        return "On later rows, expect"
    if spec.cv.group_column is not None:
        return f"For new values of {show(spec.cv.group_column)}, expect"
    return "On new rows, expect"


def figures(result: RunResult) -> list[Figure]:
    metric, tree = METRICS[result.scoring], result.selected
    used = count(len(result.feature_importances), "column")
    return [
        Figure("Tree", leaves(tree.leaves), f"depth {tree.depth}, using {used}"),
        _estimate(result, metric),
        _test(result.test, metric),
        Figure("Baseline", metric.score(result.baseline_score), "the best constant prediction"),
    ]


def _estimate(result: RunResult, metric: Metric) -> Figure:
    if nested := result.nested_cv:
        detail = f"± {metric.amount(nested.se)} (SE) over {len(nested.folds)} outer folds"
        return Figure("Nested CV", metric.score(nested.score), detail)
    detail = f"± {metric.amount(result.selected.cv_se)} (SE); not nested, so optimistic"
    return Figure("CV", metric.score(result.selected.cv_score), detail, doubtful=True)


def _test(test: HoldoutResult, metric: Metric) -> Figure:
    if test.score is None:
        return {
            "sealed": Figure("Test", "Sealed", "not opened yet"),
            "spent": Figure("Test", "Spent", "another model has used these rows", doubtful=True),
            "none": Figure("Test", "None", "no rows were held out"),
            "evaluated": Figure(
                "Test", "Undefined", "these rows cannot give this score", doubtful=True
            ),
        }[test.status]
    interval = f"95% interval {metric.interval(test.interval)}; " if test.interval else ""
    look = "first look" if test.look == 1 else f"look {test.look}"
    detail = f"{interval}{look}, {'pristine' if test.pristine else 'not pristine'}"
    return Figure("Test", metric.score(test.score), detail, doubtful=not test.pristine)
