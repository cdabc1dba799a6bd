"""An ensemble of our own trees: a guide for growth, and a ceiling to hold a single tree against.

It blends boosting with a random forest. Each adapts itself to the noise in its rows, so there is
nothing to tune and no row is held back. It is never stored or served.
"""

from dataclasses import dataclass

import numpy as np

from prunery.arrays import Floats, Ints
from prunery.builders.ensemble.boosting import Boosting, fit_boosting
from prunery.builders.ensemble.forest import fit_forest
from prunery.builders.ensemble.members import Members
from prunery.builders.training import Training
from prunery.control import Control

_MOST_ROWS = 100_000
_MOST_CELLS = 10_000_000
_MOST_BOOSTED_CLASSES = 20
"""With more, each class would get too few of boosting's trees, and the forest does better alone."""
_BLOCK = 8_192
"""Rows are predicted this many at a time, so that they stay in cache from tree to tree."""


@dataclass(frozen=True)
class Ensemble:
    sample: Training
    """The rows that it learnt from."""
    boosting: Boosting | None
    forest: Members
    control: Control

    def predict(self, values: Floats) -> Floats:
        """(rows, outputs) probabilities or numbers, for (columns, rows) `values`."""
        blocks, forest_share = [], 0.35 if self.sample.task.classes else 0.2
        for start in range(0, values.shape[1], _BLOCK):
            self.control.check()
            block = np.ascontiguousarray(values[:, start : start + _BLOCK])
            predicted = self.forest.total(block)
            if self.boosting is not None:
                predicted += (1 - forest_share) * (self.boosting.predict(block) - predicted)
            blocks.append(predicted)
        return np.concatenate(blocks)


def most_rows(columns: int, classes: int) -> int:
    return min(_MOST_ROWS, _MOST_CELLS // (columns + classes))


def fit_ensemble(training: Training, rows: Ints, control: Control) -> Ensemble:
    """An ensemble of `rows` and no others, or of a sample if they are very many."""
    rng, classes = np.random.default_rng(training.seed), len(training.task.classes)
    if len(rows) > (most := most_rows(len(training.features), classes)):
        rows = np.sort(rng.choice(rows, most, replace=False))
    values = training.columns.values.take(rows, axis=1)
    sample = training.of_rows(values, training.target[rows], training.weight[rows])
    boosting = fit_boosting(sample, rng, control) if classes <= _MOST_BOOSTED_CLASSES else None
    return Ensemble(sample, boosting, fit_forest(sample, rng, control), control)
