"""Ranks runs by nested CV, only against runs that were scored alike on the same folds."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from prunery.replies.runs import RunView
from prunery.results.testing import RunResult
from prunery.results.tuning import NestedCV

_TERMS: dict[str, Any] = {
    **dict.fromkeys(("target", "task", "scoring", "positive_class", "costs", "weight"), True),
    **dict.fromkeys(("dataset_id", "seed"), True),
    "cv": {"folds", "repeats", "group", "time"},
    "test": {"fraction", "seed", "dataset_id"},
}
"""The fields of a spec that say what a score means, then those that deal the folds."""


class Ranked(NamedTuple):
    run: RunView
    result: RunResult
    nested: NestedCV


def rankings(runs: Iterable[RunView]) -> tuple[list[list[Ranked]], list[RunView]]:
    """Groups of comparable runs, each with its winner first, and the runs that have no estimate.

    Of equal scores, the smaller tree wins.
    """
    groups: dict[str, list[Ranked]] = {}
    unranked = []
    for run in runs:
        if run.result and run.result.nested_cv:
            group = groups.setdefault(run.spec.model_dump_json(include=_TERMS), [])
            group.append(Ranked(run, run.result, run.result.nested_cv))
        else:
            unranked.append(run)
    for group in groups.values():
        group.sort(key=lambda each: (-each.nested.score, each.result.selected.leaves))
    return list(groups.values()), unranked
