"""Are the default trees better? Error, size and log loss beside scikit-learn's and rpart's.

Every side gets the same features, training rows, folds and test rows, and is tuned for accuracy or
RMSE. Error is misclassification, or MSE over the target's variance.
"""

import argparse
import copy
from typing import Any

import numpy as np
import polars as pl
from sklearn import datasets
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit

from benchmarks import peers
from benchmarks.tables import FILE_HELP, Sample, from_file, led, waveform
from prunery.control import Control
from prunery.limits import Limits
from prunery.model.encoding import positions
from prunery.model.frozen import FrozenModel
from prunery.model.predictor import Predictor
from prunery.spec import RunSpec
from prunery.tuning.planning.plan import Plan, plan_run
from prunery.tuning.run import run_plan

SIDES = ("Prunery", "scikit-learn", "rpart best", "rpart 1-SE")


def plan_for(sample: Sample, **fields: Any) -> Plan:
    cv = {"nested": False, "group": None, "time": None}
    spec = RunSpec(dataset_id="-", target=sample.target, cv=cv, **fields)
    plan = plan_run(spec, sample.table, Limits())
    if plan.spec.scoring == "balanced_accuracy":
        return plan_for(sample, scoring="accuracy", **fields)
    return plan


def measure(y: np.ndarray, predicted: np.ndarray, leaves: int, p: np.ndarray | None) -> list[float]:
    if p is None:
        return [np.mean((predicted - y) ** 2) / y.var(), leaves, np.nan]
    return [np.mean(predicted != y), leaves, log_loss(y, p, labels=range(p.shape[1]))]


def ours(model: FrozenModel, test: pl.DataFrame) -> list[float]:
    predictor, y = Predictor(model), test[model.target.name]
    leaves, size = predictor.leaves(test), model.nodes.left.count(None)
    if model.classes is None:
        return measure(y.to_numpy(), predictor.values[leaves, 0], size, None)
    truth = positions(y, model.classes)
    return measure(truth, predictor.labels[leaves], size, predictor.values[leaves])


def textbook(sample: Sample, plan: Plan) -> list[float]:
    task, train, test = plan.spec.task, plan.train_rows, plan.test_rows
    x, y = peers.arrays(sample.frame, plan.spec.features, sample.target)
    y = y if task == "regression" else np.unique(y, return_inverse=True)[1]
    alphas = peers.textbook_alphas(task, x[train], y[train])
    errors = np.zeros(len(alphas))
    for fitted, scored in PredefinedSplit(plan.folds[0]).split():
        fitted = np.intersect1d(fitted, train)
        tree = peers.estimator(task).fit(x[fitted], y[fitted])
        for i, alpha in enumerate(alphas):
            # What fit() does last: the result is a refit's, in far less time.
            tree = copy.copy(tree).set_params(ccp_alpha=alpha)
            tree._prune_tree()
            misses = tree.predict(x[scored]) - y[scored]
            errors[i] += (
                np.sqrt(np.mean(misses**2)) if task == "regression" else np.mean(misses != 0)
            )
    tree = (
        peers.estimator(task).set_params(ccp_alpha=alphas[errors.argmin()]).fit(x[train], y[train])
    )
    p = None if task == "regression" else tree.predict_proba(x[test])
    return measure(y[test], tree.predict(x[test]), tree.get_n_leaves(), p)


def theirs(sample: Sample, plan: Plan) -> list[list[float]]:
    spec = plan.spec
    by_rpart = peers.rpart(
        "quality", sample.frame, spec.features, spec.target, spec.task, plan.folds[0]
    )
    return [textbook(sample, plan), *by_rpart]


def compare(sample: Sample, splits: int) -> np.ndarray:
    """(sides, 3): error, leaves and log loss, each the mean over the splits."""
    figures = []
    for seed in range(splits):
        plan = plan_for(sample, test={"seed": seed})
        model = run_plan(plan, sample.table, Control(2)).model
        figures.append([ours(model, sample.frame[plan.test_rows]), *theirs(sample, plan)])
    return np.mean(figures, axis=0)


def summary(figures: np.ndarray) -> str:
    """Of (tables, sides, 3) figures."""
    lines = []
    for side, name in enumerate(SIDES):
        error, loss = figures[:, side, 0].mean(), np.nanmean(figures[:, side, 2])
        size = np.exp(np.log(figures[:, side, 1] / figures[:, 1, 1]).mean())
        lines.append(f"{name}: error {error:.4f}, relative leaves {size:.2f}, log loss {loss:.3f}")
    return "\n".join(lines)


def breiman(seeds: int, **fields: Any) -> None:
    for generate, rows, published in ((waveform, 300, 0.72), (led, 200, 0.70)):
        errors = []
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            sample = generate(rows, rng)
            plan = plan_for(sample, test={"fraction": 0}, **fields)
            model = run_plan(plan, sample.table, Control(2)).model
            errors.append(ours(model, generate(5_000, rng).frame)[0])
        accuracy = 1 - np.mean(errors)
        print(f"{sample.name}, {rows} rows: accuracy {accuracy:.1%} (published: {published:.0%})")


def bundled() -> list[Sample]:
    samples = []
    for name in ("breast_cancer", "wine", "digits", "diabetes"):
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        target = (
            pl.Series(y, dtype=pl.Float64) if name == "diabetes" else pl.Series(y).cast(pl.String)
        )
        samples.append(Sample(name, pl.DataFrame(x, orient="row").with_columns(y=target)))
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=from_file, help=FILE_HELP)
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument(
        "--rows", type=int, default=50_000, help="sample larger tables down to this"
    )
    options = parser.parse_args()
    print(f"| table: error (leaves) | {' | '.join(SIDES)} |\n|{'---|' * 5}")
    figures = []
    for sample in options.files or bundled():
        if sample.frame.height > options.rows:
            sample = Sample(sample.name, sample.frame.sample(options.rows, seed=0), sample.target)
        figures.append(compare(sample, options.splits))
        cells = " | ".join(f"{error:.4f} ({leaves:.0f})" for error, leaves, _ in figures[-1])
        print(f"| {sample.name} | {cells} |", flush=True)
    print(summary(np.array(figures)))
    breiman(seeds=40)


if __name__ == "__main__":
    main()
