"""What do guided growth and look-ahead gain? Beside the default run, a forest and optimal trees.

Every side gets the same features, training rows and test rows, and is tuned for accuracy or RMSE.
Error is misclassification, or MSE over the target's variance.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pycontree import ConTree
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from benchmarks import peers
from benchmarks.quality import breiman, bundled, measure, ours, plan_for
from benchmarks.tables import FILE_HELP, Sample, from_file
from prunery.control import Control
from prunery.tuning.planning.plan import Plan
from prunery.tuning.run import run_plan

Side = Callable[[Sample, Plan], list[float]]
"""Given the default run's plan, the error and the leaves."""


def tuned(sample: Sample, default: Plan, threads: int, **fields: Any) -> list[float]:
    plan = plan_for(sample, test=default.spec.test, ceiling=False, **fields)
    model = run_plan(plan, sample.table, Control(threads)).model
    return ours(model, sample.frame[plan.test_rows])[:2]


def wide_greedy(sample: Sample, default: Plan, threads: int) -> list[float]:
    sizes = {"min_samples_leaf": [1, 2, 5, 10, 20, 50], "min_samples_split": [2, 20]}
    grid = default.spec.grid.model_dump() | sizes
    return tuned(sample, default, threads, grid=grid, selection={"rule": "best"})


def fitted(sample: Sample, plan: Plan, model: Any) -> list[float]:
    x, y = peers.arrays(sample.frame, plan.spec.features, sample.target)
    train, test = plan.train_rows, plan.test_rows
    if plan.spec.task == "regression":
        return measure(y[test], model.fit(x[train], y[train]).predict(x[test]), np.nan, None)[:2]
    y = np.unique(y, return_inverse=True)[1]
    if isinstance(model, ConTree):  # It takes no gaps, so they become a value below all others.
        x = np.where(np.isnan(x), np.nanmin(x, axis=0) - 1, x)
    return [np.mean(model.fit(x[train], y[train]).predict(x[test]) != y[test]), np.nan]


def forest(sample: Sample, plan: Plan, threads: int) -> list[float]:
    kind = RandomForestRegressor if plan.spec.task == "regression" else RandomForestClassifier
    return fitted(sample, plan, kind(300, random_state=0, n_jobs=threads))


def optimal(sample: Sample, plan: Plan, seconds: int) -> list[float]:
    with warnings.catch_warnings(action="ignore"):  # At its time limit it gives the best so far.
        return fitted(sample, plan, ConTree(max_depth=3, time_limit=seconds))


def sides_of(options: argparse.Namespace) -> dict[str, Side]:
    run = partial(tuned, threads=options.threads)
    if options.small:
        return {
            "accuracy, 8": partial(run, preset="accuracy", selection={"max_leaves": 8}),
            "ConTree": partial(optimal, seconds=options.seconds),
            "accuracy, 16": partial(run, preset="accuracy", selection={"max_leaves": 16}),
            "greedy, 16": partial(run, selection={"max_leaves": 16, "rule": "best"}),
        }
    return {
        "accuracy": partial(run, preset="accuracy"),
        "default": run,
        "wide greedy grid": partial(wide_greedy, threads=options.threads),
        "forest": partial(forest, threads=options.threads),
    }


def ratios(errors: np.ndarray, names: list[str], pairs: list[tuple[int, int]]) -> str:
    """Geometric means over the tables, of (tables, sides) errors."""
    logs = np.log(errors).mean(axis=0)
    return "; ".join(f"{names[a]} / {names[b]} {np.exp(logs[a] - logs[b]):.3f}" for a, b in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=from_file, help=FILE_HELP)
    parser.add_argument("--small", action="store_true", help="compare classifiers of few leaves")
    parser.add_argument("--splits", type=int, default=2)
    parser.add_argument("--rows", type=int, default=4_000, help="the most rows to train on")
    parser.add_argument("--seconds", type=int, default=5, help="ConTree's time limit")
    parser.add_argument("--seeds", type=int, default=10, help="for waveform and LED")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    sides, errors = sides_of(options), {"classification": [], "regression": []}
    print(f"| table: error (leaves) | {' | '.join(sides)} |\n|{'---|' * 5}")
    for sample in options.files or bundled():
        # Rows beyond those that train make the test steadier.
        if sample.frame.height > 3 * options.rows:
            frame = sample.frame.sample(3 * options.rows, seed=0)
            sample = Sample(sample.name, frame, sample.target)
        share = max(0.3, 1 - options.rows / sample.frame.height)
        plans = [
            plan_for(sample, test={"seed": s, "fraction": share}) for s in range(options.splits)
        ]
        if options.small and plans[0].spec.task == "regression":
            continue
        figures = np.mean([[side(sample, plan) for side in sides.values()] for plan in plans], 0)
        errors[plans[0].spec.task].append(figures[:, 0])
        cells = (f"{error:.4f}" + f" ({size:,.0f})" * int(size > 0) for error, size in figures)
        print(f"| {sample.name} | {' | '.join(cells)} |", flush=True)
    pairs = [(0, 1), (2, 3)] if options.small else [(0, 1), (0, 2), (0, 3)]
    for task, found in errors.items():
        if found:
            print(f"{task}, {len(found)} tables: {ratios(np.array(found), list(sides), pairs)}")
    if options.seeds and not options.small:
        breiman(options.seeds, preset="accuracy")


if __name__ == "__main__":
    main()
