"""What boosting minimises. Its trees add up to totals, which a loss turns into predictions."""

from typing import Protocol

import numpy as np

from prunery.arrays import Floats
from prunery.builders.training import Training

_LEAST_CURVATURE = 1e-4


class Loss(Protocol):
    start: Floats
    """The totals of the best constant."""
    least_curvature: float
    """In a leaf. A few rare events side by side are no evidence."""

    def predict(self, totals: Floats) -> Floats: ...

    def derivatives(self, truth: Floats, totals: Floats) -> tuple[Floats, Floats]:
        """The negative gradient and the curvature, each shaped like `totals`."""


class SquaredError:
    least_curvature = 0.0

    def __init__(self, truth: Floats, mean: Floats) -> None:
        self.start, self._bounds = mean, (truth.min(), truth.max())

    def predict(self, totals: Floats) -> Floats:
        return totals.clip(*self._bounds)

    def derivatives(self, truth: Floats, totals: Floats) -> tuple[Floats, Floats]:
        return truth - self.predict(totals), np.ones_like(totals)


class Poisson:
    """Totals are logarithms. Dividing by the dispersion puts any amounts in units of one event."""

    def __init__(self, truth: Floats, mean: Floats, weight: Floats) -> None:
        self.start, self._most = np.log(mean), np.log(truth.max())
        self._dispersion = np.mean(np.square(weight * (truth - mean))) / mean
        events = (truth.size * mean / self._dispersion).item()
        self.least_curvature = min(max(events / 100, 1.0), 10.0)

    def predict(self, totals: Floats) -> Floats:
        return np.asarray(np.exp(np.minimum(totals, self._most)))

    def derivatives(self, truth: Floats, totals: Floats) -> tuple[Floats, Floats]:
        predicted = self.predict(totals)
        return (truth - predicted) / self._dispersion, predicted / self._dispersion


class LogLoss:
    """Totals are log odds: of each class, or of the second of two."""

    least_curvature = 0.0

    def __init__(self, shares: Floats) -> None:
        logs = np.log(shares + 1e-6)
        self.start = np.diff(logs) if len(logs) == 2 else logs

    def predict(self, totals: Floats) -> Floats:
        if totals.shape[1] == 1:
            return np.asarray((1 + np.tanh(totals / 2) * [-1, 1]) / 2)
        odds = np.exp(totals - totals.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def derivatives(self, truth: Floats, totals: Floats) -> tuple[Floats, Floats]:
        outputs = slice(-totals.shape[1], None)
        shares = self.predict(totals)[:, outputs]
        return truth[:, outputs] - shares, np.maximum(shares * (1 - shares), _LEAST_CURVATURE)


def loss_for(sample: Training, truth: Floats, weight: Floats) -> Loss:
    """Poisson's suits rates, and other amounts that are mostly near 0. Weights average 1."""
    mean = (weight * truth).mean(axis=0)
    if sample.task.classes:
        return LogLoss(mean)
    skewed = truth.std() > (0 if sample.exposure_column else mean[0])
    return (
        Poisson(truth, mean, weight) if skewed and truth.min() >= 0 else SquaredError(truth, mean)
    )
