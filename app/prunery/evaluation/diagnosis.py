"""Reading a result as an experienced modeller would, and saying what to do next."""

import math
from collections.abc import Iterator

import numpy as np

from prunery.builders.training import Training
from prunery.evaluation.screening import drift, predicts_alone, stands_alone
from prunery.metrics import METRICS
from prunery.results.tuning import Candidate, Finding, Measured, TuningResult
from prunery.spec import Grid, ResolvedSpec
from prunery.spec.run import CrossValidation

_WIDE_GAP = 0.08
_SHALLOW = 3
_READABLE = 6
_DRIFT = 0.05

_ABOUT_THE_FIT = {
    "no_signal",
    "horizon",
    "underfit",
    "overfit",
    "shallow_with_gap",
    "alpha_at_minimum",
    "possible_leak",
    "grid_edge",
}
_LOOSEST = {"min_samples_leaf": 1, "min_samples_split": 2, "max_depth": 1, "max_leaf_nodes": 2}
"""Values beyond which there is nothing to try. For other parameters it is 0."""


def diagnose(
    spec: ResolvedSpec, training: Training, result: TuningResult, candidates: list[Candidate]
) -> list[Finding]:
    """The findings that apply, most pressing first."""
    grid = spec.grid
    findings = [
        *_one_column(result, training),
        *_data(training, spec.cv),
        *_fit(result, grid),
        *_edges(result, grid, candidates),
        *_readability(result),
    ]
    if _ABOUT_THE_FIT.isdisjoint(finding.code for finding in findings):
        message = (
            "The tree beats the baseline, and scores about as well on held-out folds as on its "
            "own rows. Its size suits the data: further gains must come from better features."
        )
        findings.append(Finding(code="healthy_peak", message=message))
    return findings


def _skill(result: TuningResult, score: float) -> float:
    """How much of the way from the baseline to a perfect score `score` has come."""
    metric = METRICS[result.scoring]
    if result.baseline_score >= metric.perfect:
        return 0.0
    remaining = (metric.perfect - score) / (metric.perfect - result.baseline_score)
    return 1 - (remaining**2 if metric.in_target_units else remaining)


def _has_signal(result: TuningResult) -> bool:
    """The chosen tree clears the baseline, and not just by the luck of being chosen."""
    nested, selected, baseline = result.nested_cv, result.selected, result.baseline_score
    clear = selected.cv_score - baseline > 2 * selected.cv_se
    honestly = nested is None or nested.score - baseline > nested.se
    return selected.leaves > 1 and clear and honestly and _skill(result, selected.cv_score) > 0.02


def _clearly_better(a: Measured, b: Measured) -> bool:
    return a.cv_score - b.cv_score > math.hypot(a.cv_se, b.cv_se) + 0.005 * abs(b.cv_score)


def _one_column(result: TuningResult, training: Training) -> Iterator[Finding]:
    if not _has_signal(result):
        return
    name, share = next(iter(result.feature_importances.items()))
    nearly_perfect = _skill(result, result.selected.cv_score) >= 0.95
    # Importance cannot show a leak: it goes to the last split of an XOR, and tied columns share it.
    suspects = list(result.feature_importances)[:3] if nearly_perfect else []
    if leak := next((each for each in suspects if predicts_alone(training, each)), None):
        yield Finding(
            code="possible_leak",
            message=f"{leak!r} alone predicts the target almost perfectly. If it would not be "
            "known when the prediction is made, put it in exclude and run again.",
        )
    elif share >= 0.4 and len(training.features) >= 4 and stands_alone(training, name):
        yield Finding(
            code="dominant_feature",
            message=f"{name!r} gives {share:.0%} of the tree's gain, far more than any other "
            "column. Check that it is known when the prediction is made; if not, put it "
            "in exclude.",
        )


def _data(training: Training, cv: CrossValidation) -> Iterator[Finding]:
    if cv.time is None and cv.group is None and (share := drift(training)) >= _DRIFT:
        yield Finding(
            code="row_order_drift",
            message=f"The target drifts down the file (position explains {share:.0%} of it), so a "
            "random split may flatter the model. If the rows are in time order, set cv.time "
            'to "$row".',
        )
    classes = training.task.classes
    sizes = np.bincount(training.target.astype(np.intp)) if classes else np.empty(0)
    rare = np.flatnonzero(
        (sizes < cv.folds) | ((sizes < 20) & (sizes < 0.02 * sizes.max(initial=0)))
    )
    if len(rare):
        named = ", ".join(f"{classes[k]!r} ({sizes[k]})" for k in rare[:10])
        more = f" and {len(rare) - 10} more" if len(rare) > 10 else ""
        yield Finding(
            code="rare_class",
            message=f"Too few training rows to learn or to score reliably: {named}{more}. Collect "
            "more of them, or merge them into another class.",
        )


def _fit(result: TuningResult, grid: Grid) -> Iterator[Finding]:
    selected, best, pruned = result.selected, result.alternatives["best"], result.post_pruned
    scale = -result.baseline_score if METRICS[result.scoring].sign < 0 else 1.0
    gap = (selected.train_score - selected.cv_score) / (scale or 1.0)
    held_back = _clearly_better(pruned, best)
    greedy = (
        max(grid.min_impurity_decrease) > 0 or (best.params.max_leaf_nodes or 0) >= pruned.leaves
    )
    metric, shown = METRICS[result.scoring].label, METRICS[result.scoring].score
    scores = f"{metric} of {shown(pruned.cv_score)} against {shown(best.cv_score)}"
    if held_back and greedy:
        yield Finding(
            code="horizon",
            message=f"Growing fully and then pruning gives {scores} for stopping early: some "
            "splits pay off only further down. Drop min_impurity_decrease and max_leaf_nodes "
            "from the grid.",
        )
    elif held_back and gap <= _WIDE_GAP:
        yield Finding(
            code="underfit",
            message=f"A limit holds the tree back: without it, {pruned.leaves} leaves give "
            f"{scores}. Loosen the limits, unless a small tree matters more.",
        )
    elif not _has_signal(result):
        message = "The tree is not clearly better than a constant prediction. "
        yield Finding(code="no_signal", message=message + METRICS[result.scoring].no_signal_advice)

    gaps = (
        f"{metric} is {shown(selected.train_score)} on its own rows but "
        f"{shown(selected.cv_score)} on held-out folds"
    )
    if gap > _WIDE_GAP and selected.depth > _SHALLOW:
        yield Finding(
            code="overfit",
            message=f"The tree's {gaps}. Trust the held-out figure. For a steadier tree, use "
            "the one_se rule, larger leaves or more rows.",
        )
    elif gap > _WIDE_GAP and selected.leaves > 1:
        yield Finding(
            code="shallow_with_gap",
            message=f"The tree is shallow, yet its {gaps}, so size is not the problem. Look for "
            "too few rows, too many noisy columns, or folds that differ from one another.",
        )

    whole = result.unconstrained
    nearly_whole = best.leaves >= max(20, 0.6 * whole.leaves) and not _clearly_better(best, whole)
    if nearly_whole and grid.ccp_alpha != [0] and _has_signal(result):
        copies = "No training row is a duplicate."
        if result.duplicate_rows:
            copies = (
                f"{result.duplicate_rows} training rows are duplicates. Copies on both sides of a "
                "fold reward memory, so remove them or set cv.group."
            )
        yield Finding(
            code="alpha_at_minimum",
            message=f"The data barely wanted pruning, which is rare. {copies} Check that the "
            "labels were not computed from the features.",
        )


def _edges(result: TuningResult, grid: Grid, candidates: list[Candidate]) -> Iterator[Finding]:
    best = result.alternatives["best"]
    for name, values in grid:
        value = getattr(best.params, name)
        if not isinstance(value, int | float) or values == "path" or len(values) < 2:
            continue
        numbers = [
            math.inf if each is None else each for each in values if not isinstance(each, str)
        ]
        at_edge = value in (min(numbers), max(numbers)) and value != _LOOSEST.get(name, 0)
        rival = next((each for each in candidates if getattr(each.params, name) != value), None)
        if at_edge and best.leaves > 1 and (rival is None or _clearly_better(best, rival)):
            yield Finding(
                code="grid_edge",
                message=f"The best {name}, {value}, is at the edge of the values tried, and the "
                "score was still rising. Extend the grid past it.",
            )


def _readability(result: TuningResult) -> Iterator[Finding]:
    depth, balanced = result.selected.depth, math.log2(result.rows.train)
    if depth > _READABLE:
        yield Finding(
            code="too_deep_to_read",
            message=f"At depth {depth} the rules are too long for people to follow (even splits "
            f"would reach single rows at depth {balanced:.0f}). If people must read it, "
            "use the rules preset.",
        )
