"""The rows that a tree may learn from, and their ensemble."""

from prunery.arrays import Ints
from prunery.builders.ensemble import Ensemble, fit_ensemble
from prunery.builders.grower import Tops
from prunery.builders.training import Training
from prunery.control import Control


class TrainingSet:
    def __init__(
        self,
        training: Training,
        rows: Ints,
        control: Control,
        tops: Tops | None = None,
        alpha_floor: float = 0.0,
    ) -> None:
        """`rows` ascend. A builder may use the last two to save work, as `Grower.grow` does."""
        self.training, self.rows, self.control = training, rows, control
        self.tops, self.alpha_floor = tops, alpha_floor
        self._ensemble: Ensemble | None = None

    @property
    def ensemble(self) -> Ensemble:
        """Fitted once, if anything asks for it."""
        if self._ensemble is None:  # Before Python 3.12, `cached_property` makes threads queue.
            self._ensemble = fit_ensemble(self.training, self.rows, self.control)
        return self._ensemble
