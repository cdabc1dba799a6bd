"""Small tables and trees for the engine's and the tuner's tests."""

import numpy as np
import polars as pl

from prunery.control import Control
from prunery.engine.growth import node
from prunery.engine.growth.columns import CATEGORY, NUMBER, sort_columns
from prunery.engine.growth.grow import grow_tree
from prunery.engine.tree import LEAF, route
from prunery.limits import Limits
from prunery.spec import RunSpec
from prunery.tables.table import DTYPES, Column, Table
from prunery.tuning.planning.plan import plan_run
from prunery.tuning.run import run_plan


class Grown:
    """A tree grown straight from (rows, columns) values."""

    def __init__(self, x, y, criterion=node.GINI, weight=None, categorical=(), seed=0, **limits):
        self.values = np.ascontiguousarray(np.array(x, float).reshape(len(y), -1).T)
        self.y = np.array(y, float)
        self.weight = np.ones(len(y)) if weight is None else np.array(weight, float)
        self.rows = np.arange(len(y), dtype=np.int32)
        kinds = np.array(
            [CATEGORY if i in categorical else NUMBER for i in range(len(self.values))]
        )
        classes = 0 if criterion >= node.SQUARED_ERROR else int(self.y.max()) + 1
        limits = node.GrowthLimits(2**31, 2, 1, 0.0, len(kinds))._replace(**limits)
        self.tree, self.growth, self.leaves = grow_tree(
            sort_columns(self.values, kinds),
            self.rows,
            self.y,
            self.weight,
            classes,
            criterion,
            limits,
            seed,
            np.zeros(1, bool),
        )
        self.splits = self.tree.feature != LEAF

    def rows_by_node(self):
        """Which rows reach each node, found by routing them."""
        reach = np.zeros((len(self.splits), len(self.y)), bool)
        reach[route(self.tree, self.values, self.rows), self.rows] = True
        for parent in np.flatnonzero(self.splits)[::-1]:
            reach[parent] = reach[self.tree.left[parent]] | reach[self.tree.left[parent] + 1]
        return reach


def partition(leaves):
    """The grouping of rows that `leaves` makes, whatever the leaves are called."""
    return {frozenset(np.flatnonzero(leaves == leaf)) for leaf in set(leaves)}


def messy_values(rng, rows):
    """Continuous, few-valued, mostly zero and gappy numbers, then two categorical columns."""
    x = np.column_stack(
        [
            rng.normal(size=rows),
            rng.integers(0, 4, rows),
            rng.normal(size=rows).round(1) * (rng.random(rows) < 0.4),
            np.where(rng.random(rows) < 0.3, np.nan, rng.integers(0, 9, rows)),
            rng.integers(0, 5, rows),
            np.where(rng.random(rows) < 0.2, np.nan, rng.integers(0, 4, rows)),
        ]
    )
    return x, (4, 5)


def table_of(**columns):
    frame = pl.DataFrame(columns).with_columns(
        pl.selectors.numeric().cast(pl.Float64).fill_nan(None)
    )
    types = {dtype: name for name, dtype in DTYPES.items()}
    return Table(frame, {c.name: Column(name=c.name, type=types[c.dtype]) for c in frame})


def messy_table(seed, rows, classes):
    """A noisy table with every kind of column, and row weights `w`. No classes: regression."""
    rng = np.random.default_rng(seed)
    x, _ = messy_values(rng, rows)
    signal = x[:, 0] + (x[:, 4] % 2) + np.isnan(x[:, 3]) + rng.normal(size=rows) * 0.7
    edges = np.quantile(signal, np.linspace(0, 1, classes + 1)[1:-1] ** 0.8)
    return table_of(
        **{f"x{i}": x[:, i] for i in range(4)},
        **{f"x{i}": [None if np.isnan(v) else f"level {v:.0f}" for v in x[:, i]] for i in (4, 5)},
        w=rng.uniform(0.2, 3, rows),
        y=np.array(list("abcdef"))[np.digitize(signal, edges)] if classes else np.exp(signal / 2),
    )


def planned(table, limits=None, **fields):
    spec = RunSpec.model_validate({"dataset_id": "ds", "target": "y"} | fields)
    return plan_run(spec, table, limits or Limits())


def tuned(table, threads=2, **fields):
    return run_plan(planned(table, **fields), table, Control(threads))
