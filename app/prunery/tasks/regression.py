"""Predicting a number. `Classification` describes the methods."""

from typing import Any, ClassVar, Self

import msgspec
import numpy as np
import polars as pl

from prunery.arrays import Floats, Ints
from prunery.engine.values import MEAN, SQUARES, WEIGHT, tally_moments
from prunery.errors import InvalidInput
from prunery.metrics.record import Metric, Prediction
from prunery.model.frozen import FrozenModel
from prunery.spec import Label, RunSpec
from prunery.spec.params import ClassWeight, Criterion


class Regression(msgspec.Struct, frozen=True, tag=True):
    criteria: ClassVar[tuple[Criterion, ...]] = ("squared_error", "poisson")
    default_grid: ClassVar[dict[str, Any]] = {"criterion": ["squared_error"]}
    outcome: ClassVar[str] = "value"
    classes: ClassVar[list[Label]] = []
    positive: ClassVar[None] = None
    costs: ClassVar[None] = None

    @classmethod
    def of(cls, spec: RunSpec, target: pl.Series, max_classes: int | None = None) -> Self:
        if spec.costs is not None or (spec.grid and any(spec.grid.class_weight)):
            raise InvalidInput(
                "costs and grid.class_weight are for classification, not regression."
            )
        if spec.positive_class is not None:
            raise InvalidInput("positive_class is only for a target with two classes.")
        return cls()

    @classmethod
    def of_model(cls, model: FrozenModel, target: pl.Series) -> Self:
        return cls()

    def defaults(self, spec: RunSpec, target: pl.Series, notes: list[str]) -> dict[str, Any]:
        return {"scoring": spec.scoring or "neg_root_mean_squared_error"}

    def encode(self, target: pl.Series) -> Floats:
        return target.to_numpy().astype(np.float64)

    def weighted(self, class_weight: ClassWeight, target: Floats, weight: Floats) -> Self:
        return self

    def growth_weights(self, target: Floats, weight: Floats) -> Floats:
        return weight

    def tally(self, left: Ints, leaves: Ints, target: Floats, weight: Floats) -> Floats:
        return tally_moments(left, leaves, target, weight)

    def observed(self, left: Ints, leaves: Ints, target: Floats, weight: Floats) -> dict[str, Any]:
        return {"mean": self.tally(left, leaves, target, weight)[:, MEAN].tolist()}

    def node_weights(self, tally: Floats) -> Floats:
        return np.ascontiguousarray(tally[:, WEIGHT])

    def growth_weight(self, tally: Floats) -> float:
        return float(tally[0, WEIGHT])

    def values(self, tally: Floats, node_weights: Floats) -> Floats:
        return tally[:, [MEAN]].copy()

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
