"""What the single tree gives up against an ensemble, and where to look for a better score."""

from collections.abc import Iterator

from prunery.builders import lookahead
from prunery.evaluation.diagnosis.case import Case
from prunery.results.ceiling import Ceiling, NextStep
from prunery.results.tuning import Candidate, Finding
from prunery.spec import ResolvedSpec

_SLIGHT = 0.02
"""A gap below this share of the tree's distance from a perfect score is not worth closing."""


def next_step(
    spec: ResolvedSpec,
    ceiling: float,
    gap: float,
    gap_se: float,
    selected: Candidate,
    best: Candidate,
) -> NextStep:
    """`best` is the run's best tree, whatever the selection rule and the size budget."""
    if gap <= max(gap_se, _SLIGHT * (spec.metric.perfect - ceiling + gap)):
        return "better_features"
    if _closes_half(ceiling, selected, best) or not _guided_freely(spec):
        return "larger_tree"
    return "another_model"


def verdict(case: Case) -> Iterator[Finding]:
    if case.result.ceiling is not None:
        yield Finding(code="ceiling", message=_message(case, case.result.ceiling))


def _message(case: Case, ceiling: Ceiling) -> str:
    metric, best = case.spec.metric, case.candidates[0]
    message = f"On the same folds, an ensemble's {metric.label} is {metric.score(ceiling.score)}"
    if ceiling.next_step == "better_features":
        message += (
            f", against the tree's {metric.score(ceiling.score - ceiling.gap)}. The single tree "
            "gives up little or nothing, so the next step is better features or more rows."
        )
        return message
    message += (
        f", so the single tree gives up {metric.amount(ceiling.gap)} ± "
        f"{metric.amount(ceiling.gap_se)}. "
    )
    if ceiling.next_step == "another_model":
        message += (
            "No larger tree closes most of that. If it matters more than having one tree, the "
            "next step is another kind of model, such as gradient boosting."
        )
    elif _closes_half(ceiling.score, case.result.selected, best):
        message += (
            f"The next step is a larger tree: one of {best.leaves:,} leaves has "
            f"{metric.score(best.cv_score)}. Use the best rule, with no size budget."
        )
    else:
        message += (
            "The next step is to try a larger, guided tree: use the accuracy preset, with no "
            "limit on size."
        )
    return message


def _closes_half(ceiling: float, selected: Candidate, best: Candidate) -> bool:
    closed, open_ = best.cv_score - selected.cv_score, ceiling - best.cv_score
    return best.leaves > selected.leaves and closed > max(open_, 0)


def _guided_freely(spec: ResolvedSpec) -> bool:
    grid = spec.grid
    unlimited = None in grid.max_depth and None in grid.max_leaf_nodes
    return "guided" in grid.growth and unlimited and not lookahead.suits(spec.selection)
