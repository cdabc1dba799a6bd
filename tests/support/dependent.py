"""Columns of tables whose rows are not independent, and of one whose rows are."""

import numpy as np


def independent(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3, rows))
    y = np.where(x[0] + x[1] + rng.normal(size=rows) > 0, "high", "low")
    return {"a": x[0], "b": x[1], "c": x[2], "y": y}


def taken(columns, rows):
    return {name: np.asarray(column)[rows] for name, column in columns.items()}


def subjects(name="k", count=100, visits=4):
    """Each subject's `a`, `b` and `y` are constant, and its `c` is not."""
    who = np.repeat(np.arange(count), visits)
    return taken(independent(count), who) | {"c": independent(len(who), 1)["c"], name: who}


def copied():
    rng = np.random.default_rng(0)
    return taken(independent(300), rng.permutation([*range(300), *rng.choice(300, 100)]))


def days(numbers):
    return (np.datetime64("2024-01-01") + np.asarray(numbers)).astype("datetime64[us]")


def dated(name="day", per_day=4):
    return independent() | {name: days(np.arange(400) // per_day)}


KINDS = {"subjects": subjects, "copied": copied, "dated": dated}
