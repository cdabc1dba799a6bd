"""What the search of one setting hands on: little enough to store, and all that could matter."""

from dataclasses import dataclass

import numpy as np

from prunery.arrays import Floats, Ints, Longs
from prunery.builders.fitted import FittedTree
from prunery.tuning.selection.rules import Candidates

PREVIEWED_LEAVES = 200
"""A report previews the path's trees up to this size. Larger ones look the same at the top."""


def size_bands(leaves: Longs) -> Longs:
    """Two bands for each doubling of the leaves, each of which ends at a round size."""
    return np.asarray(np.ceil(2 * np.log2(leaves)), np.int64)


@dataclass(frozen=True)
class ScoredPath:
    """A combination's pruning path on all the training rows. Arrays are by step, from step 1."""

    breakpoints: Floats
    risk: Floats
    leaves: Longs
    depth: Longs
    train: Floats
    mean: Floats
    se: Floats
    """Each (strengths, steps)."""
    top: FittedTree
    """Enough of the tree for any step that could be picked, so that it need not be grown again."""
    leaf_from: Ints


@dataclass(frozen=True)
class DepthScores:
    """The unconstrained tree cut at each depth, shallowest first."""

    trees: Candidates
    plain: Candidates
    """The same trees, with no shrinkage but what the spec fixes."""
    features_used: Longs
    whole: Candidates
    """The plain tree, not cut at all."""


@dataclass(frozen=True)
class SearchResult:
    final: Candidates
    inner: list[Candidates]
    """Shortlists of the final loop, and of each outer fold's inner loop."""
    paths: dict[int, ScoredPath]
    """By combination on the final shortlist."""
    bests: Candidates
    """Each combination at its best alphas."""
    unpruned: Candidates
    pruned: Candidates
    """Shortlists of the trees that only stop early, and of those that are only pruned."""
    depths: DepthScores | None
    by_size: Candidates | None = None
    """Where builders are compared: the best trees in each band of sizes, whatever the budget."""
    ceiling: Floats | None = None
    """(repeats, folds): the ensemble's scores in the final loop."""
