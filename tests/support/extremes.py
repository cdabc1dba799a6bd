"""Small tables and specs whose numbers reach for the ends of floating point."""

import numpy as np
import polars as pl

from prunery.metrics import METRICS

SCALES = [1e-300, 1e-160, 1e-99, 1e-20, 1, 1e20, 1e80, 1e99, 1e300]


def extreme_case(seed, rows=150):
    """A frame with the target `y`, and the rest of a spec."""
    rng = np.random.default_rng(seed)

    def one_of(options):
        return options[rng.integers(len(options))]

    metric, x = one_of(list(METRICS.values())), rng.normal(size=rows)
    y = np.exp(x + rng.normal(size=rows))
    if metric.task == "classification":
        y = np.where(y > one_of([1, 8]), "b", "a")
    else:
        outlier = np.where(np.arange(rows) == 7, one_of(SCALES), y)
        y = one_of([y * one_of(SCALES), y + one_of(SCALES), outlier, (y > 9) * one_of(SCALES)])
    steep = one_of([0.9, 0.5, 0.22, 0.01]) ** np.arange(rows)[::-1]
    few = np.where(rng.permutation(rows) < one_of([1, 3, 75]), one_of(SCALES), one_of(SCALES))
    feature = one_of([x, x * one_of(SCALES), x / np.abs(x).max() * 1.7e308])
    frame = pl.DataFrame({"x": feature, "z": x.round(), "w": one_of([steep, few, few]), "y": y})
    spec = {
        "scoring": metric.name,
        "task": metric.task,
        "features": ["x", "z"],
        "weight": one_of(["w", "w", None]),
        "cv": one_of([{"folds": 3}, {"folds": 3, "time": "$row"}]),
        "shrinkage": one_of(["auto", "auto", 0, 1e100]),
        "grid": one_of([{}, {}, {"criterion": ["poisson" if y.dtype == float else "entropy"]}]),
    }
    if metric.name == "neg_cost":
        spec["costs"] = {"a": {"b": one_of(SCALES)}, "b": {"a": one_of(SCALES)}}
    elif metric.task == "classification":
        spec["grid"]["class_weight"] = [one_of([None, "balanced", {"a": 1e9, "b": 1e-9}])]
    return frame, spec
