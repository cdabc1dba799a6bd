"""Predicting a number. `Classification` describes the methods."""

from typing import Any, ClassVar, Self

import msgspec
import numpy as np
import polars as pl

from prunery.arrays import Floats, Ints, Longs
from prunery.engine.growth.node import FREE
from prunery.engine.tree import Tree
from prunery.engine.values import MEAN, SQUARES, WEIGHT, constrain, tally_moments
from prunery.errors import InvalidInput
from prunery.metrics import METRICS
from prunery.metrics.record import Metric, Prediction
from prunery.model.frozen import FrozenModel
from prunery.spec import Label, RunSpec
from prunery.spec.params import ClassWeight, Criterion
from prunery.tasks.monotone import by_feature


class Regression(msgspec.Struct, frozen=True, tag=True):
    criteria: ClassVar[tuple[Criterion, ...]] = ("squared_error", "poisson")
    default_grid: ClassVar[dict[str, Any]] = {"criterion": ["squared_error"]}
    outcome: ClassVar[str] = "value"
    classes: ClassVar[list[Label]] = []
    positive: ClassVar[None] = None
    costs: ClassVar[None] = None
    threshold: ClassVar[None] = None

    monotone: Longs = FREE
    of_rates: bool = False
    """Whether there is an exposure, so that predicted counts must add up to the observed ones."""

    @classmethod
    def of(cls, spec: RunSpec, target: pl.Series, max_classes: int | None = None) -> Self:
        if spec.costs is not None or (spec.grid and any(spec.grid.class_weight)):
            raise InvalidInput(
                "costs and grid.class_weight are for classification, not regression."
            )
        for field in ("positive_class", "cutoff"):
            if getattr(spec, field) is not None:
                raise InvalidInput(f"{field} is only for a target with two classes.")
        if spec.scoring and not METRICS[spec.scoring].allows(lowest := target.to_numpy().min()):
            raise InvalidInput(
                f"scoring {spec.scoring} is undefined for {spec.target!r}, which goes down to "
                f"{lowest:g}. Gamma deviance needs values above 0, and the others none below 0."
            )
        return cls(by_feature(spec.monotone, spec.features or ()), spec.exposure is not None)

    @classmethod
    def of_model(cls, model: FrozenModel, target: pl.Series) -> Self:
        names = [feature.name for feature in model.features]
        return cls(by_feature(model.monotone, names), model.exposure is not None)

    @property
    def directions(self) -> list[int]:
        return list(map(int, self.monotone))

    def defaults(self, spec: RunSpec, target: pl.Series, notes: list[str]) -> dict[str, Any]:
        usual = "neg_mean_poisson_deviance" if self.of_rates else "neg_root_mean_squared_error"
        return {"scoring": spec.scoring or usual}

    def encode(self, target: pl.Series) -> Floats:
        return target.to_numpy().astype(np.float64)

    def weighted(self, class_weight: ClassWeight, target: Floats, weight: Floats) -> Self:
        return self

    def growth_weights(self, target: Floats, weight: Floats) -> Floats:
        return weight

    def tally(self, left: Ints, leaves: Ints, target: Floats, weight: Floats) -> Floats:
        return tally_moments(left, leaves, target, weight)

    def observed(self, left: Ints, leaves: Ints, target: Floats, weight: Floats) -> dict[str, Any]:
        tally = self.tally(left, leaves, target, weight)
        return {
            "mean": [mean if any_ else None for any_, mean in tally[:, [WEIGHT, MEAN]].tolist()]
        }

    def node_weights(self, tally: Floats) -> Floats:
        return np.ascontiguousarray(tally[:, WEIGHT])

    def growth_weight(self, tally: Floats) -> float:
        return float(tally[0, WEIGHT])

    def values(self, tally: Floats, node_weights: Floats) -> Floats:
        return tally[:, [MEAN]].copy()

    def constrained(self, tree: Tree, values: Floats, node_weights: Floats) -> Floats:
        if not len(self.monotone):
            return values
        return constrain(tree, self.monotone, values[:, 0], node_weights, self.of_rates)[:, None]

    def cut_at(self, threshold: float | None) -> Self:
        return self

    def labels(self, values: Floats) -> Ints:
        return np.empty(0, np.int32)

    def errors(self, tally: Floats) -> Floats:
        return tally[:, SQUARES] / self.growth_weight(tally)

    def for_one_leaf(self, metric: Metric) -> Self:
        return self

    def constant(self, metric: Metric, target: Floats, weight: Floats) -> Prediction:
        if metric.best_constant == "median":
            value = np.quantile(target, [[0.5]], weights=weight, method="inverted_cdf")
        else:
            value = np.array([[np.average(target, weights=weight)]])
        return Prediction(value, self.labels(value))

    def tree_size(self, rows: int) -> tuple[float, float]:
        return rows, rows / 2

    def model_fields(self) -> dict[str, Any]:
        return {"task": "regression"}
