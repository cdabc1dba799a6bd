"""What one unit hands to the run's last step: little enough to store, and all that could matter."""

from dataclasses import dataclass

from prunery.arrays import Floats, Ints, Longs
from prunery.tuning.fitting import Fitted
from prunery.tuning.selection.rules import Contenders

UNCONSTRAINED = -1
"""The number of the combination with no limits, which need not be in the grid."""
CUTBACK_LEAVES = 200
"""A report previews the path's trees up to this size. Larger ones look the same at the top."""


@dataclass(frozen=True)
class Trail:
    """A combination's pruning path on all the training rows. Arrays are by step, from step 1."""

    breakpoints: Floats
    risk: Floats
    leaves: Longs
    depth: Longs
    train: Floats
    mean: Floats
    se: Floats
    """Each (strengths, steps)."""
    top: Fitted
    """Enough of the tree for any step that could be picked, so that it need not be grown again."""
    leaf_from: Ints


@dataclass(frozen=True)
class DepthScores:
    """The unconstrained tree cut at each depth, shallowest first; `step` is the limit."""

    trees: Contenders
    features_used: Longs
    whole: Contenders
    """The same tree, not cut at all."""


@dataclass(frozen=True)
class Findings:
    final: Contenders
    outer: list[Contenders]
    """Shortlists for the final selection and for each outer fold's."""
    trails: dict[int, Trail]
    """By combination on the final shortlist."""
    bests: Contenders
    """Each combination at its best alphas."""
    unpruned: Contenders
    pruned: Contenders
    """Shortlists of the trees that only stop early, and of those that are only pruned."""
    depths: DepthScores | None
