"""The trees of an ensemble, each grown on some of the rows and some of the columns."""

from dataclasses import dataclass, field

import numpy as np

from prunery.arrays import Floats, Ints
from prunery.builders.training import Training
from prunery.engine.tree import Tree, route


@dataclass(frozen=True)
class Members:
    trees: list[Tree] = field(default_factory=list)
    values: list[Floats] = field(default_factory=list)
    """For each tree, (nodes, outputs)."""

    def add(self, tree: Tree, values: Floats) -> None:
        self.trees.append(tree)
        self.values.append(values)

    def total(self, cells: Floats) -> Floats:
        """(rows, outputs): the sum of the trees' values for (columns, rows) `cells`."""
        rows = np.arange(cells.shape[1], dtype=np.int32)
        total = np.zeros((len(rows), self.values[0].shape[1]))
        for tree, values in zip(self.trees, self.values, strict=True):
            total += values.take(route(tree, cells, rows), axis=0)
        return total


def draw_rows(sample: Training, share: float, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """About this share of the rows, and the rest. The first is never empty."""
    draws = rng.random(len(sample.target))
    drawn = draws <= max(share, draws.min())
    return np.flatnonzero(drawn).astype(np.int32), np.flatnonzero(~drawn).astype(np.int32)


def outcomes(sample: Training) -> Floats:
    """(rows, outputs): the target, or for each class whether the row is in it."""
    target, classes = sample.target[:, None], len(sample.task.classes)
    return (target == np.arange(classes)).astype(np.float64) if classes else target
