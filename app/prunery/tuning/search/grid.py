"""A grid as growth settings, each with the combinations that one pass of a builder can serve."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from prunery.builders import builder_for
from prunery.builders.grower import kind_of_top
from prunery.spec import Grid, ResolvedSpec, TreeParams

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
    ceiling: bool = False
    """In one setting, if the spec asks: score the ensemble too."""

    @property
    def grown(self) -> dict[int, TreeParams]:
        extra = {} if self.unconstrained is None else {UNCONSTRAINED: self.unconstrained}
        return self.combinations | extra


def size_of(grid: Grid) -> int:
    return math.prod(len(values) for _, values in grid if isinstance(values, list))


def settings_of(spec: ResolvedSpec) -> list[Setting]:
    """The grid's settings, and a last one with no combinations if none grows unconstrained."""
    settings: dict[str, Setting] = {}
    for number, params in enumerate(_combinations(spec)):
        settings.setdefault(_growth(params), Setting({})).combinations[number] = params
    first = next(iter(settings.values())).combinations[0]
    free = TreeParams(**first.model_dump(include={"criterion", "class_weight", "pruning_risk"}))
    settings.setdefault(_growth(free), Setting({})).unconstrained = free
    # Guided growth has the ensembles already.
    settings.get(_growth(TreeParams(growth="guided")), settings[_growth(free)]).ceiling = bool(
        spec.ceiling
    )
    return list(settings.values())


def _combinations(spec: ResolvedSpec) -> Iterator[TreeParams]:
    for values in product(*(getattr(spec.grid, name) for name in _TUNED)):
        params = TreeParams(**dict(zip(_TUNED, values, strict=True)))
        yield from builder_for(params).variants(params, spec.selection)


def sharing_tops(settings: list[Setting], number: int) -> list[int]:
    """The settings that are quicker after this one, since they can resume from its trees."""
    kinds = [kind_of_top(next(iter(setting.grown.values()))) for setting in settings]
    return [other for other, kind in enumerate(kinds) if kind == kinds[number]]


def stops_early(params: TreeParams) -> bool:
    return any(getattr(params, name) != getattr(_NO_LIMITS, name) for name in _STOPS)


def _growth(params: TreeParams) -> str:
    return params.key(without=builder_for(params).SHARED)
