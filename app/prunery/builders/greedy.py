"""CART: at each node, the split that lowers the impurity most."""

from collections.abc import Sequence

from prunery.arrays import Ints
from prunery.builders.fitted import FittedTree, stops_of
from prunery.builders.grower import Grower
from prunery.builders.training import Training
from prunery.builders.training_set import TrainingSet
from prunery.control import Control
from prunery.spec import TreeParams
from prunery.spec.run import Selection

SHARED: tuple[str, ...] = (
    "max_depth",
    "min_samples_split",
    "max_leaf_nodes",
    "min_impurity_decrease",
    "pruning_risk",
)


def variants(params: TreeParams, selection: Selection) -> list[TreeParams]:
    return [params]


def trees(source: TrainingSet, combinations: Sequence[TreeParams]) -> list[FittedTree]:
    """One tree holds them all, since its top is what tighter limits would have grown."""
    rows = source.rows
    grower = Grower(source.training, rows, combinations[0], source.control)
    stops = [stops_of(each, len(rows), grower.total_weight) for each in combinations]
    deepest, fewest = max(s.max_depth for s in stops), min(s.min_split for s in stops)
    fitted, _ = grower.grow(rows, deepest, fewest, alpha_floor=source.alpha_floor, tops=source.tops)
    return [fitted] * len(combinations)


def grow(
    training: Training, rows: Ints, combinations: Sequence[TreeParams], control: Control
) -> FittedTree:
    return trees(TrainingSet(training, rows, control), combinations)[0]
