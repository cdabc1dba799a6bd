"""A grid as growth settings, each with the combinations that one grown tree can stand for."""

import math
from dataclasses import dataclass
from itertools import product

from prunery.builders import builder_for
from prunery.spec import Grid, TreeParams

UNCONSTRAINED = -1
"""The number of the combination with no limits, which need not be in the grid."""

_TUNED = [name for name in TreeParams.model_fields if name != "ccp_alpha"]
"""Leaf size comes first, so that the longest searches start first and workers end together."""
_STOPS = {"max_depth", "min_samples_split", "max_leaf_nodes", "min_impurity_decrease"}
_NO_LIMITS = TreeParams()


@dataclass
class Setting:
    """One way to grow trees: a unit of work."""

    combinations: dict[int, TreeParams]
    """The grid's combinations with this growth, by their number in the whole grid."""
    unconstrained: TreeParams | None = None
    """In one setting of a run: the combination with no limits, which diagnosis needs."""

    @property
    def grown(self) -> dict[int, TreeParams]:
        extra = {} if self.unconstrained is None else {UNCONSTRAINED: self.unconstrained}
        return self.combinations | extra


def size_of(grid: Grid) -> int:
    return math.prod(len(values) for _, values in grid if isinstance(values, list))


def settings_of(grid: Grid) -> list[Setting]:
    """The grid's settings, and a last one with no combinations if none grows unconstrained."""
    settings: dict[str, Setting] = {}
    for number, values in enumerate(product(*(getattr(grid, name) for name in _TUNED))):
        params = TreeParams(**dict(zip(_TUNED, values, strict=True)))
        settings.setdefault(_growth(params), Setting({})).combinations[number] = params
    first = next(iter(settings.values())).combinations[0]
    free = TreeParams(**first.model_dump(include={"criterion", "class_weight", "pruning_risk"}))
    settings.setdefault(_growth(free), Setting({})).unconstrained = free
    return list(settings.values())


def stops_early(params: TreeParams) -> bool:
    return any(getattr(params, name) != getattr(_NO_LIMITS, name) for name in _STOPS)


def _growth(params: TreeParams) -> str:
    """As JSON, since a `max_features` of 1 is a count and one of 1.0 a share."""
    return params.model_dump_json(exclude=set(builder_for(params).CUTS_BACK))
