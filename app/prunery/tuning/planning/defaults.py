"""Filling in what a spec leaves unsaid: from an earlier run, a preset, or the data."""

from typing import Any

from prunery.builders import lookahead
from prunery.errors import InvalidInput
from prunery.metrics import METRICS
from prunery.model.rules import label_text
from prunery.spec import Grid, ResolvedSpec, RunSpec
from prunery.spec.cutoff import Cutoff
from prunery.spec.params import Criterion, GrowthName
from prunery.spec.run import CrossValidation, Preset, Selection
from prunery.tasks import TASKS

_PRESET_SELECTION: dict[Preset | None, dict[str, Any]] = {
    "rules": {"max_depth": 5},
    "importance": {"max_depth": 8},
    "baseline": {"max_depth": 10},
    "accuracy": {"rule": "best"},
}

_OF_THE_TASK = ("positive_class", "scoring", "costs", "cutoff", "exposure", "grid")
_DEPENDENTS = {
    "target": ("task", *_OF_THE_TASK, "monotone", "features"),
    "task": _OF_THE_TASK,
    "scoring": ("costs",),
    "costs": ("scoring", "cutoff", "grid"),
    "exposure": ("task", "positive_class", "scoring", "grid", "selection"),
    "preset": ("grid", "selection", "ceiling"),
}
"""When a field changes, what an earlier run resolved these others to no longer holds."""


def inherit(spec: RunSpec, earlier: ResolvedSpec) -> RunSpec:
    """`spec`, with the fields that it does not give taken from an earlier run's resolved spec."""
    given, fields = spec.model_dump(exclude_unset=True), earlier.model_dump()
    stale = {"name", "exclude"}
    for name in given.keys() & _DEPENDENTS.keys():
        if given[name] != fields[name]:
            stale.update(_DEPENDENTS[name])
    if spec.cutoff is not None and earlier.cutoff is None:
        stale.update(["costs"] + ["scoring"] * (earlier.metric.reads == "labels"))
    if earlier.grid == _default_grid(earlier):
        stale.add("grid")  # It follows the scoring and the size budget, which may have changed.
    if given.get("features") is None and ("features" in stale or "features" in given):
        stale.remove("exclude")  # The features are chosen afresh.
    fields = {name: value for name, value in fields.items() if name not in stale}
    if str(spec.positive_class).lower() not in ("none", str(earlier.positive_class).lower()):
        for name in ("monotone", "cutoff"):
            if fields.get(name) and name not in given:
                raise InvalidInput(
                    f"The earlier run's {name} is about the class {earlier.positive_class!r}. "
                    f"To change positive_class, give {name} again."
                )
    fields["cv"] |= _displaced(spec, earlier.cv)
    for name in given.keys() & fields.keys() & {"selection", "cv", "test"}:
        given[name] = fields[name] | given[name]
    if "features" in fields:
        roles = (given.get("weight"), given.get("exposure"), given.get("cv", {}).get("group"))
        fields["features"] = [name for name in fields["features"] if name not in roles] or None
    return RunSpec.model_validate(fields | given)


def _displaced(spec: RunSpec, earlier: CrossValidation) -> dict[str, None]:
    """An earlier run's group and time, which it may have chosen, if `spec` rules them out."""
    in_use = (spec.target, spec.weight, spec.exposure, *(spec.features or ()))
    displaced = {
        "group": spec.cv.time is not None or earlier.group in filter(None, in_use),
        "time": earlier.time_column is not None
        and (spec.cv.group is not None or spec.cv.repeats > 1),
    }
    return {name: None for name, gone in displaced.items() if gone}


def with_defaults(spec: RunSpec, notes: list[str]) -> ResolvedSpec:
    """Resolve the selection, folds and grid of a spec whose other fields are settled."""
    given = spec.selection.model_dump(exclude_unset=True)
    # Counts are so noisy that a band of their standard error would drop real differences in rate.
    usual = ({"rule": "best"} if spec.exposure else {}) | _PRESET_SELECTION.get(spec.preset, {})
    selection = spec.selection.model_copy(update=usual | given)
    cv = spec.cv
    if cv.nested and cv.inner_folds is None and (cv.folds == 2 or cv.time is not None):
        cv = cv.model_copy(update={"inner_folds": cv.folds})
    spec = spec.model_copy(update={"selection": selection, "cv": cv})
    grid = spec.grid or _default_grid(spec)
    if grid.model_fields_set == {"growth"} and grid.growth != ["greedy"]:
        grid = _grid_for(spec, grid.growth)
    filled = {"criterion": grid.criterion or [_usual_criterion(spec)]}
    grid = grid.model_copy(update=filled | _budget_limits(grid, selection, notes))
    ceiling = spec.preset == "accuracy" if spec.ceiling is None else spec.ceiling
    return ResolvedSpec(**dict(spec) | {"grid": grid, "ceiling": ceiling})


def _budget_limits(grid: Grid, selection: Selection, notes: list[str]) -> dict[str, Any]:
    """Listed alphas may leave no tree within the size budget, so growth must be able to stop."""
    limits = {}
    leaves = selection.max_leaves if selection.max_leaves != 1 else None
    for name, most in (("max_depth", selection.max_depth), ("max_leaf_nodes", leaves)):
        values = getattr(grid, name)
        if most and grid.ccp_alpha != "path" and all(v is None or v > most for v in values):
            limits[name] = [*values, most]
            notes.append(f"Added {most} to grid.{name}, so that a tree fits the size budget.")
    return limits


def _usual_criterion(spec: RunSpec) -> Criterion:
    of_counts = spec.exposure is not None or METRICS[str(spec.scoring)].power is not None
    return "poisson" if of_counts else TASKS[spec.task].criteria[0]


def _default_grid(spec: RunSpec) -> Grid:
    task = TASKS[spec.task]
    grid = Grid(
        **task.default_grid,
        min_samples_leaf=[1, 10, 50],
        max_depth=[spec.selection.max_depth],
        class_weight=list(METRICS[str(spec.scoring)].class_weights),
    )
    if _usual_criterion(spec) == "poisson":
        grid.criterion = ["poisson"]
    if spec.exposure is not None:
        grid.min_samples_leaf = [0.001, 0.005, 0.02]
    if spec.preset == "baseline":
        grid.criterion, grid.min_samples_leaf = [_usual_criterion(spec)], [5]
    elif spec.preset == "accuracy":
        small = lookahead.suits(spec.selection)
        return _grid_for(spec, ["greedy", "lookahead", "guided"] if small else ["greedy", "guided"])
    if spec.cutoff is not None and spec.cutoff.threshold is None:
        return grid.model_copy(update=_for_an_aim(spec, spec.cutoff))
    return grid


def _for_an_aim(spec: RunSpec, cutoff: Cutoff) -> dict[str, Any]:
    """Pruning leaves too few probabilities to cut near an aim, so shrinkage does its work."""
    sizes = [0.01] if spec.preset == "baseline" else [0.005, 0.01, 0.02, 0.05]
    values = {"min_samples_leaf": sizes, "pruning_risk": ["impurity"], "ccp_alpha": [0.0]}
    if cutoff.min_recall is None or spec.positive_class is None:
        return values
    # Weighing the positives draws the splits to the least likely rows, which is where the cut is.
    weight = round(0.5 / min(max(1 - cutoff.min_recall, 0.01), 0.5), 1)
    weights = {label_text(spec.positive_class): weight}
    return values | {"criterion": ["entropy"], "class_weight": [weights]}


def _grid_for(spec: RunSpec, growth: list[GrowthName]) -> Grid:
    """The default grid, with one criterion and leaf size: more would only win more by luck."""
    grid = _default_grid(spec.model_copy(update={"preset": "baseline"}))
    sizes = [1] if grid.ccp_alpha == "path" else [1, *grid.min_samples_leaf]
    return grid.model_copy(update={"growth": growth, "min_samples_leaf": sizes})
