"""A grid as growth settings, each with the combinations that one grown tree can stand for."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

from prunery.engine.growth import node
from prunery.engine.pruning.truncate import Stops
from prunery.spec import Criterion, Grid

Params = dict[str, Any]

GROWTH = (
    "min_samples_leaf",  # First, so that the longest units start first and workers end together.
    "criterion",
    "min_weight_fraction_leaf",
    "max_features",
    "class_weight",
)
"""The parameters that change which splits are chosen. The rest only cut the grown tree back."""

NO_STOPS: Params = {
    "max_depth": None,
    "min_samples_split": 2,
    "max_leaf_nodes": None,
    "min_impurity_decrease": 0.0,
}
_FREE_GROWTH: Params = {
    "min_samples_leaf": 1,
    "min_weight_fraction_leaf": 0.0,
    "max_features": None,
}
_UNLIMITED = 2**31

CRITERIA = {
    "gini": node.GINI,
    "entropy": node.ENTROPY,
    "log_loss": node.ENTROPY,
    "squared_error": node.SQUARED_ERROR,
    "poisson": node.POISSON,
}


@dataclass(frozen=True)
class Setting:
    """One way to grow trees: a unit of work."""

    growth: Params
    combinations: dict[int, Params]
    """The grid's combinations with this growth, by their number in the whole grid."""
    unconstrained: Params | None = None
    """In one setting of a run: the combination with no limits, which diagnosis needs."""


def usual_criteria(classifies: bool) -> list[Criterion]:
    return ["gini" if classifies else "squared_error"]


def size_of(grid: Grid) -> int:
    return math.prod(len(values) for _, values in grid if isinstance(values, list))


def combinations_of(grid: Grid) -> list[Params]:
    """Every combination but for alpha. Those with the same growth are adjacent."""
    return _product(grid, *GROWTH, *NO_STOPS, "pruning_risk")


def settings_of(grid: Grid) -> list[Setting]:
    """The grid's settings, and a last one with no combinations if none grows unconstrained."""
    growths, numbered = _product(grid, *GROWTH), list(enumerate(combinations_of(grid)))
    each = len(numbered) // len(growths)
    free = next((g for g in growths if _has(g, _FREE_GROWTH)), growths[0] | _FREE_GROWTH)
    unconstrained = free | NO_STOPS | {"pruning_risk": grid.pruning_risk[0]}
    settings = [
        Setting(
            growth,
            dict(numbered[i * each : (i + 1) * each]),
            unconstrained if growth is free else None,
        )
        for i, growth in enumerate(growths)
    ]
    if not any(setting.unconstrained for setting in settings):
        settings.append(Setting(free, {}, unconstrained))
    return settings


def stops_early(params: Params) -> bool:
    return not _has(params, NO_STOPS)


def limits_of(combinations: list[Params], rows: int, weight: float, columns: int) -> node.Limits:
    """The tightest limits under which one tree still holds all of a setting's `combinations`."""
    growth, stops = combinations[0], [stops_of(params, rows, weight) for params in combinations]
    return node.Limits(
        max_depth=max(each.max_depth for each in stops),
        min_split=min(each.min_split for each in stops),
        min_leaf=_rows(growth["min_samples_leaf"], rows),
        min_leaf_weight=growth["min_weight_fraction_leaf"] * weight * (1 - 1e-12),
        max_features=_columns(growth["max_features"], columns),
    )


def stops_of(params: Params, rows: int, weight: float) -> Stops:
    return Stops(
        max_depth=params["max_depth"] or _UNLIMITED,
        min_split=_rows(params["min_samples_split"], rows),
        min_gain=params["min_impurity_decrease"] * weight * (1 - 1e-12),
        max_leaves=params["max_leaf_nodes"] or _UNLIMITED,
    )


def _product(grid: Grid, *names: str) -> list[Params]:
    choices = product(*(getattr(grid, name) for name in names))
    return [dict(zip(names, values, strict=True)) for values in choices]


def _has(params: Params, values: Params) -> bool:
    """Types count: a `min_samples_split` of 1.0 is a share and of 2 a count."""
    return all(repr(params[name]) == repr(value) for name, value in values.items())


def _rows(count_or_share: float, rows: int) -> int:
    return count_or_share if isinstance(count_or_share, int) else math.ceil(count_or_share * rows)


def _columns(max_features: float | str | None, columns: int) -> int:
    if isinstance(max_features, str):
        return max(1, int(math.sqrt(columns) if max_features == "sqrt" else math.log2(columns)))
    if isinstance(max_features, float):
        return max(1, int(max_features * columns))
    return max_features or columns
