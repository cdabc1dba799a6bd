"""Ranks runs by nested CV, only against runs that were scored alike on the same folds."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from prunery.model.rules import displayed
from prunery.replies.runs import RunView
from prunery.results.testing import RunResult
from prunery.results.tuning import NestedCV
from prunery.spec import ResolvedSpec
from prunery.text import listed

_TERMS: dict[str, Any] = {
    **dict.fromkeys(("target", "task", "scoring", "positive_class", "costs"), True),
    **dict.fromkeys(("weight", "exposure", "dataset_id", "seed"), True),
    "cv": {"folds", "repeats", "group", "time"},
    "test": {"fraction", "seed", "dataset_id"},
}
"""The fields of a spec that say what a score means, then those that deal the folds."""

_NO_DIFFERENCE = {"name", "from_run", "features", "exclude", "grid"}
"""Fields that change nothing, or that are compared in a way of their own."""


class Ranked(NamedTuple):
    run: RunView
    result: RunResult
    nested: NestedCV
    leaks: bool
    differences: list[str]
    """What sets its spec apart from the others in its group."""


def rankings(runs: Iterable[RunView]) -> tuple[list[list[Ranked]], list[RunView]]:
    """Groups of comparable runs, each with its winner first, and the runs that have no estimate.

    Of equal scores, the smaller tree wins. A run with a possible leak comes after all others.
    """
    groups: dict[str, list[Ranked]] = {}
    unranked = []
    for run in runs:
        if run.result and run.result.nested_cv:
            leaks = any(finding.code == "possible_leak" for finding in run.result.diagnosis)
            group = groups.setdefault(run.spec.model_dump_json(include=_TERMS), [])
            group.append(Ranked(run, run.result, run.result.nested_cv, leaks, []))
        else:
            unranked.append(run)
    for group in groups.values():
        group.sort(key=lambda each: (each.leaks, -each.nested.score, each.result.selected.leaves))
        for each, found in zip(group, differences([e.run.spec for e in group]), strict=True):
            each.differences.extend(found)
    return list(groups.values()), unranked


def differences(specs: list[ResolvedSpec]) -> Iterator[list[str]]:
    """For each spec, its values of the fields on which they do not all agree.

    Since a grid mostly follows from the other fields, it is compared only where those are equal.
    """
    fields = [_flat(spec.model_dump(mode="json", exclude=_NO_DIFFERENCE)) for spec in specs]
    grids = [_flat({"grid": spec.grid.model_dump(mode="json")}) for spec in specs]
    offered = dict.fromkeys(name for spec in specs for name in spec.features)
    for spec, own, grid in zip(specs, fields, grids, strict=True):
        found = _apart(own, fields)
        found += _apart(grid, [g for g, other in zip(grids, fields, strict=True) if other == own])
        if lacking := offered.keys() - set(spec.features):
            found.append(f"without {listed(displayed(n) for n in offered if n in lacking)}")
        yield found


def _flat(fields: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        parts = value.items() if isinstance(value, dict) else [("", value)]
        flat |= {f"{name}.{part}" if part else name: each for part, each in parts}
    return flat


def _apart(own: dict[str, Any], everyone: list[dict[str, Any]]) -> list[str]:
    return [
        f"{name} = {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in own.items()
        if value not in (None, []) and any(other.get(name) != value for other in everyone)
    ]
