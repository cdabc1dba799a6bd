"""A model's splits as the engine's arrays."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from prunery.engine.tree import LEAF, LOW_LEVELS, Tree


def flat_tree(
    feature: Sequence[int | None],
    left: Sequence[int | None],
    threshold: Sequence[float | None],
    levels: Sequence[Sequence[int] | None],
    missing_left: Sequence[bool],
) -> Tree:
    """The arguments are as in `Nodes`."""
    sizes = np.array([len(each or ()) for each in levels], np.int32)
    stops = np.cumsum(sizes, dtype=np.int32)
    thresholds = np.array([np.inf if t is None else t for t in threshold])
    thresholds[[each is not None for each in levels]] = np.nan
    low = [sum(1 << code for code in each or () if code < LOW_LEVELS) for each in levels]
    return Tree(
        feature=np.array([LEAF if i is None else i for i in feature], np.int32),
        left=np.array([LEAF if child is None else child for child in left], np.int32),
        threshold=thresholds,
        missing_left=np.array(missing_left),
        low_levels=np.array(low, np.int64),
        levels_start=stops - sizes,
        levels_stop=stops,
        levels=np.fromiter(chain.from_iterable(filter(None, levels)), np.int32),
    )
