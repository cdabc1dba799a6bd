"""Each column's exact Shapley share of a prediction."""

from typing import NamedTuple

import numpy as np
import polars as pl

from prunery.arrays import Floats, Ints
from prunery.engine.shapley import plan_tour, shapley
from prunery.engine.tree import LEAF
from prunery.model.encoding import encode
from prunery.model.predictor import Predictor


class Contributions(NamedTuple):
    """A row's base value and shares add up to its predicted number, or to the probability of the
    positive class. With no positive class, it is that of the row's predicted class."""

    base_values: Floats
    """By row: the mean of that prediction over the training rows."""
    shares: pl.DataFrame
    """A column for each of the model's required ones. Any other has no share."""


class Explainer:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor, model, tree = predictor, predictor.model, predictor.tree
        self._tour = plan_tour(tree, np.array(model.nodes.rows, np.float64))
        self._means: Floats = (self._tour.reach * (tree.feature == LEAF)) @ predictor.values
        self._explained: Ints = predictor.labels
        self.base_value: float | None = None
        """That of every row, unless it depends on the predicted class."""
        if model.classes is None or model.positive_class is not None:
            output = model.classes.index(model.positive_class) if model.classes else 0  # type: ignore[arg-type]
            self._explained = np.full(len(tree.feature), output, np.int32)
            self.base_value = float(self._means[output])

    def contributions(self, frame: pl.DataFrame) -> Contributions:
        """For a typed frame that has the required columns."""
        return self.of_encoded(encode(frame, self._predictor.required))

    def base_values(self, leaves: Ints) -> Floats:
        return self._means[self._explained[leaves]]

    def of_encoded(self, values: Floats) -> Contributions:
        """For an encoded (required features, rows) matrix."""
        predictor, values = self._predictor, np.ascontiguousarray(values)
        leaves = predictor.route(values)
        shares = shapley(
            predictor.tree, self._tour, predictor.values, values, self._explained[leaves]
        )
        columns = {feature.name: shares[i] for i, feature in enumerate(predictor.required)}
        return Contributions(self.base_values(leaves), pl.DataFrame(columns))
