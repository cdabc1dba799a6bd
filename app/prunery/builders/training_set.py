"""The rows that a tree may learn from, and their ensemble."""

from prunery.arrays import Ints
from prunery.builders.ensemble import Ensemble, fit_ensemble
from prunery.builders.training import Training
from prunery.control import Control


class TrainingSet:
    def __init__(self, training: Training, rows: Ints, control: Control) -> None:
        """`rows` ascend."""
        self.training, self.rows, self.control = training, rows, control
        self._ensemble: Ensemble | None = None

    @property
    def ensemble(self) -> Ensemble:
        """Fitted once, if anything asks for it."""
        if self._ensemble is None:  # Before Python 3.12, `cached_property` makes threads queue.
            self._ensemble = fit_ensemble(self.training, self.rows, self.control)
        return self._ensemble
