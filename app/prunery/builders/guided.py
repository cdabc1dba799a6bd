"""Trees grown on what an ensemble predicts for real and made-up rows (Breiman and Shang, 1996).

There are as many such rows as a tree can use, and no noise in their targets, so its error goes on
falling with its size. Its values come from the ensemble too. A small one also looks ahead.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from types import ModuleType

import numpy as np

from prunery.arrays import Flags
from prunery.builders import greedy, lookahead
from prunery.builders.ensemble import most_rows
from prunery.builders.ensemble.made_up import guiding_rows
from prunery.builders.fitted import FittedTree, count_of
from prunery.builders.training import Training
from prunery.builders.training_set import TrainingSet
from prunery.engine.tree import LEAF
from prunery.engine.values import MEAN
from prunery.spec import TreeParams
from prunery.spec.run import Selection

SHARED: tuple[str, ...] = tuple(name for name in TreeParams.model_fields if name != "growth")

MOST_LEAVES = 8_192
_MIN_LEAF = 4
"""In the guide's rows."""
_FEW_ROWS = 12_000
_MOST_CELLS = 6_000_000


def variants(params: TreeParams, selection: Selection) -> list[TreeParams]:
    small = lookahead.is_small(params) or lookahead.suits(selection)
    return lookahead.variants(params, selection) if small else [params]


def trees(source: TrainingSet, combinations: Sequence[TreeParams]) -> list[FittedTree]:
    passes: dict[ModuleType, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for at, params in enumerate(combinations):
        builder = lookahead if lookahead.is_small(params) else greedy
        passes[builder][params.key(without=builder.SHARED)].append(at)
    gappy = np.array([np.isnan(each[source.rows]).any() for each in source.training.columns.values])
    grown = {}
    for builder, groups in passes.items():
        rows = guide_rows(source, small=builder is lookahead)
        guide = TrainingSet(rows, rows.all_rows, source.control)
        for group in groups.values():
            scaled = [_scaled(combinations[at], source, guide) for at in group]
            for at, fitted in zip(group, builder.trees(guide, scaled), strict=True):
                grown[at] = _trimmed(fitted, source, combinations[at], gappy)
    return [grown[at] for at in range(len(combinations))]


def guide_rows(source: TrainingSet, small: bool) -> Training:
    real, training = len(source.rows), source.training
    if small:  # It needs few rows, and has no leaves to spare for those far from the real ones.
        return guiding_rows(source.ensemble, min(30 * real, _FEW_ROWS), spread=0.5)
    count = _made_up(real, len(training.features), len(training.task.classes))
    # Class boundaries lie between the real rows, while numbers must be right among them.
    return guiding_rows(source.ensemble, count, spread=1.0 if training.task.classes else 0.5)


def _made_up(real: int, columns: int, classes: int) -> int:
    affordable = max(_MOST_CELLS // (columns + classes), _FEW_ROWS)
    return min(100 * real, 100_000 + 2 * real, 300_000, affordable)


def working_bytes(real: int, columns: int, classes: int) -> int:
    """Roughly what one ensemble, its guiding rows and their tree need."""
    rows = min(real, most_rows(columns, classes)) + _made_up(real, columns, classes)
    return rows * min(max(classes, 1), 6) * (32 * columns + 8 * classes + 150)


def _scaled(params: TreeParams, source: TrainingSet, guide: TrainingSet) -> TreeParams:
    """Parameters for growth on the guide's rows, which are many times the real ones."""
    least = count_of(params.min_samples_leaf, len(source.rows))
    scaled = len(guide.rows) * least // len(source.rows) if least > 1 else 0
    return params.replace(min_samples_leaf=max(scaled, _MIN_LEAF), min_samples_split=2)


def _trimmed(
    fitted: FittedTree, source: TrainingSet, params: TreeParams, gappy: Flags
) -> FittedTree:
    """The tree with counts of real rows, within the limits, and pruned to a size fit to serve."""
    tree, left = fitted.tree, fitted.tree.left
    real = source.training.counts(tree, source.rows)
    min_leaf = count_of(params.min_samples_leaf, len(source.rows))
    allowed = (np.minimum(real[left], real[left + 1]) >= min_leaf) | (min_leaf == 1)
    # As in any tree, a gap in a column that had none follows the larger side.
    gaps_left = np.where(gappy[tree.feature], tree.missing_left, real[left] > real[left + 1])
    fitted = replace(
        fitted,
        tree=tree._replace(left=np.where(allowed, left, LEAF), missing_left=gaps_left),
        growth=fitted.growth._replace(rows=real),
        guiding_rows=int(fitted.growth.rows[0]),
    )
    splits = fitted.splits(params)
    if np.count_nonzero(splits) >= MOST_LEAVES:
        fitted = fitted.cut(splits)[0]
        schedule, _ = fitted.path(fitted.tree.left != LEAF, params.pruning_risk)
        splits = schedule.leaf_from > np.argmax(schedule.leaves() <= MOST_LEAVES)
    fitted = fitted.cut(splits)[0]
    return fitted if source.training.exposure_column is None else _balanced(fitted, source)


def _balanced(fitted: FittedTree, source: TrainingSet) -> FittedTree:
    """The tree with rates that give the real rows' total count, wherever it is cut.

    A branch's rate is its leaves' mean by real exposure, and one factor then scales them all.
    """
    real, tally = source.training.routed(fitted.tree, source.rows), fitted.tally.copy()
    served = fitted.task.tally(real.left, real.leaves, tally[real.leaves, MEAN], real.weight)
    rates = np.where(real.node_weight > 0, served[:, MEAN], tally[:, MEAN])
    tally[:, MEAN] = rates * real.tally[0, MEAN] / (rates[0] or 1)
    return replace(fitted, tally=tally)
