"""Seeded frozen models of any shape, and rows that probe each of their splits."""

import math
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from prunery.model.frozen import Feature, FrozenModel, Nodes
from prunery.tables.table import DTYPES, Column

EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)
DAY = 86_400_000_000
HOSTILE = [
    "<script>alert(1)</script>",
    "=SUM(A1:A2)",
    "a\nb",
    "back\\slash\\",
    "it's",
    'say """hi"""',
    "x'); DROP TABLE t; --",
    "{0} %s `tick` &amp; */ 東京",
]


def feature(name, kind="number", levels=None, had_missing=False):
    return Feature(column=Column(name=name, type=kind), levels=levels, had_missing=had_missing)


FEATURES = [
    feature("amount", had_missing=True),
    feature("tiny"),
    feature("serial"),
    feature("colour", "category", [f"level {i:02}" for i in range(30)], had_missing=True),
    feature("zone", levels=[-3.5, 0.0, 0.1, 7.0, 1e20]),
    feature("member", "boolean"),
    feature("joined", "datetime", had_missing=True),
]
TIME_FEATURES = [feature("opens", "time"), feature("wait", "duration", had_missing=True)]
HOSTILE_FEATURES = [
    feature(name, "category", HOSTILE) if i % 2 else feature(name) for i, name in enumerate(HOSTILE)
]


def frozen(features, splits, classes=("no", "yes"), seed=0, target="outcome"):
    """A model from {node: (feature position, threshold or levels, missing goes left)}.

    The k-th split's children are nodes 2k + 1 and 2k + 2. Leaves get seeded values.
    """
    size = 2 * len(splits) + 1
    left = {node: 2 * k + 1 for k, node in enumerate(splits)}
    index, tests, missing_left = zip(
        *(splits.get(node, (None, None, False)) for node in range(size)), strict=True
    )
    rng = np.random.default_rng(seed)
    rows = rng.integers(1, 50, size)
    for node in reversed(left):
        rows[node] = rows[left[node]] + rows[left[node] + 1]
    values = rng.dirichlet([1] * len(classes), size) if classes else rng.normal(0, 9, (size, 1))
    return FrozenModel(
        task="classification" if classes else "regression",
        target=Column(name=target, type="category" if classes else "number"),
        classes=classes,
        features=features,
        scoring="accuracy" if classes else "r2",
        nodes=Nodes(
            feature=index,
            left=[left.get(node) for node in range(size)],
            threshold=[None if isinstance(test, list) else test for test in tests],
            levels=[test if isinstance(test, list) else None for test in tests],
            missing_left=missing_left,
            rows=rows.tolist(),
            value=values.tolist(),
            label=values.argmax(axis=1).tolist() if classes else None,
        ),
    )


def random_model(seed, leaves=40, features=FEATURES, **options):
    rng = np.random.default_rng(seed)
    splits, ends = {}, [0]
    while len(ends) < leaves:
        node, index = ends.pop(rng.integers(len(ends))), int(rng.integers(len(features)))
        if rng.random() < 0.1:
            splits[node] = (index, None, False)
        else:
            splits[node] = (index, _random_test(rng, features[index]), bool(rng.integers(2)))
        ends += [2 * len(splits) - 1, 2 * len(splits)]
    return frozen(features, splits, seed=seed, **options)


def chain(depth, **options):
    """A tree in which every split's right child splits again."""
    splits = {2 * k: (0, k + 0.1, False) for k in range(depth)}
    return frozen([feature("amount")], splits, **options)


def _random_test(rng, feature):
    if feature.levels is not None:
        count = rng.integers(1, len(feature.levels))
        return sorted(rng.choice(len(feature.levels), count, replace=False).tolist())
    if feature.column.type == "boolean":
        return 0.5
    if feature.column.type == "datetime":
        return float(rng.integers(-9000, 20000) * DAY + rng.choice([0, 0, 1, DAY // 2, 999_700]))
    if feature.column.type in ("time", "duration"):
        hours = rng.integers(1, 24) if feature.column.type == "time" else rng.integers(-50, 200)
        return float(hours * DAY // 24 + rng.choice([0, 1, 90_000_000, 999_700]))
    if feature.name == "tiny":
        return rng.normal() * 10.0 ** rng.choice([-8, -300])
    if feature.name == "serial":
        return float(2**53 + 2 * rng.integers(-20, 20))
    return round(rng.normal(0, 10), int(rng.choice([0, 2, 20])))


def probing_rows(model, count=300, seed=0):
    """Rows of Python values: each threshold and its neighbours, unseen levels, and None."""
    rng = np.random.default_rng(seed)
    pools = {}
    for index, column in enumerate(model.features):
        splits = zip(model.nodes.feature, model.nodes.threshold, strict=True)
        pools[column.name] = _pool(column, [t for i, t in splits if i == index and t is not None])
    return [
        {
            name: None if rng.random() < 0.15 else pool[rng.integers(len(pool))]
            for name, pool in pools.items()
        }
        for _ in range(count)
    ]


def _pool(feature, thresholds):
    if feature.levels is not None:
        return [*feature.levels, *(["new"] if feature.column.type == "category" else [99.0, -0.0])]
    if feature.column.type == "boolean":
        return [True, False]
    if feature.column.type == "datetime":
        return [EPOCH + (int(t) + d) * MICROSECOND for t in [0, *thresholds] for d in (-1, 0, 1)]
    if feature.column.type in ("time", "duration"):
        spans = [(int(t) + d) * MICROSECOND for t in [1, *thresholds] for d in (-1, 0, 1)]
        return [(EPOCH + s).time() for s in spans] if feature.column.type == "time" else spans
    if feature.name == "serial":
        return [int(t) + d for t in [2**53, *thresholds] for d in (-1, 0, 1)]
    return [math.nextafter(t, to) for t in [1.0, *thresholds] for to in (-math.inf, t, math.inf)]


def typed_frame(model, rows):
    return pl.DataFrame(
        pl.Series(f.name, [row[f.name] for row in rows], DTYPES[f.column.type], strict=False)
        for f in model.features
    )
