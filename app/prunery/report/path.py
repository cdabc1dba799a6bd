"""A pruning path of any length, reduced to the steps worth showing."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import polars as pl

from prunery.editing.steps import alpha_of
from prunery.results.tuning import Candidate, PathStep

Zone = Literal["overfit", "near_best", "underfit"]


class PathView:
    """The selected setting's path. Steps are numbered from the largest tree to the root."""

    def __init__(self, path: pl.DataFrame, selected: Candidate) -> None:
        self._path = path
        self.alphas = path["ccp_alpha"].to_numpy()
        self.leaves = path["leaves"].to_numpy()
        self.last = path.height - 1
        self.chosen = int(np.abs(self.leaves - selected.leaves).argmin())

        scores = path["cv_score"].to_numpy()
        # The run's best candidate may belong to another grid combination; this is the path's own.
        self.best = self.last - int(scores[::-1].argmax())
        near = np.flatnonzero(scores >= scores[self.best] - path["cv_se"][self.best])
        self.near_best = int(near[0]), int(near[-1])
        """The first and last steps within one standard error of the best."""

    def __getitem__(self, step: int) -> PathStep:
        return PathStep(**self._path.row(step, named=True))

    def alpha(self, step: int) -> float:
        return alpha_of(self._path, step)

    def zone(self, step: int) -> Zone:
        first, last = self.near_best
        return "overfit" if step < first else "underfit" if step > last else "near_best"

    def spread(self, amount: int, max_leaves: int | None = None) -> list[int]:
        """About `amount` steps, evenly spaced in the logarithm of size, with every landmark."""
        first = 0 if max_leaves is None else int((self.leaves > max_leaves).sum())
        steps: Iterable[int] = range(first, self.last + 1)
        if self.last - first >= amount:
            sizes = np.geomspace(1, self.leaves[first], amount).round()
            steps = np.searchsorted(-self.leaves, -sizes).clip(max=self.last).tolist()
        landmarks = {step for step in (self.best, *self.near_best) if step >= first}
        return sorted({*steps, *landmarks, self.chosen})
