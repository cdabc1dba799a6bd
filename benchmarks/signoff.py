"""Constraints, cut-offs and exposure beside scikit-learn's and rpart's, and what they cost.

Every side gets the same features, training rows, folds and test rows.
"""

import argparse
import copy
import subprocess
import timeit
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from scipy.stats import spearmanr
from sklearn.metrics import mean_poisson_deviance, roc_auc_score, roc_curve

from benchmarks import peers
from benchmarks.tables import FILE_HELP, Sample, from_file, generated
from prunery.control import Control
from prunery.evaluation.holdout import answers_for, evaluate
from prunery.limits import Limits
from prunery.model.frozen import FrozenModel
from prunery.model.predictor import Predictor
from prunery.spec import RunSpec
from prunery.tuning.planning.plan import Plan, plan_run
from prunery.tuning.run import run_plan

Loss = Callable[[np.ndarray, np.ndarray], float]


def plan_for(sample: Sample, seed: int = 0, nested: bool = False, **fields: Any) -> Plan:
    cv = {"nested": nested, "group": None, "time": None}
    spec = RunSpec(dataset_id="-", target=sample.target, cv=cv, test={"seed": seed}, **fields)
    return plan_run(spec, sample.table, Limits())


def outcomes(sample: Sample, plan: Plan) -> np.ndarray:
    y, positive = sample.frame[sample.target], plan.spec.positive_class
    return (y if positive is None else y == positive).to_numpy().astype(float)


def ours(sample: Sample, plan: Plan) -> tuple[np.ndarray, FrozenModel]:
    """The test rows' numbers or probabilities."""
    model = run_plan(plan, sample.table, Control(2)).model
    predictor = Predictor(model)
    output = model.classes.index(model.positive_class) if model.classes else 0
    return predictor.values[predictor.leaves(sample.frame[plan.test_rows]), output], model


def textbook(sample: Sample, plan: Plan, loss: Loss) -> tuple[np.ndarray, np.ndarray, int]:
    """The best of 3 leaf sizes by 12 alphas: its test and out-of-fold predictions, and leaves."""
    spec, train, y = plan.spec, plan.train_rows, outcomes(sample, plan)
    x, folds = peers.arrays(sample.frame, spec.features, sample.target)[0], plan.folds[0]
    ordered = [name for name in spec.features if sample.frame[name].dtype != pl.String]
    directions = [spec.monotone.get(name, 0) for name in ordered]
    constraints = directions + [0] * (x.shape[1] - len(ordered)) if spec.monotone else None

    def predict(tree: peers.Estimator, rows: np.ndarray) -> np.ndarray:
        return (
            tree.predict_proba(x[rows])[:, 1]
            if spec.positive_class is not None
            else tree.predict(x[rows])
        )

    tried = []
    for size in (5, 20, 50):
        tree = peers.estimator(spec.task).set_params(
            min_samples_leaf=size, monotonic_cst=constraints
        )
        path = tree.cost_complexity_pruning_path(x[train], y[train]).ccp_alphas.clip(0)
        alphas = np.unique(path[-np.geomspace(1, len(path), 12).astype(int)])
        predicted = np.zeros((len(alphas), len(y)))
        for fold in range(spec.cv.folds):
            rest = train[folds[train] != fold]
            grown = copy.copy(tree).fit(x[rest], y[rest])
            for out, alpha in zip(predicted, alphas, strict=True):
                grown = peers.pruned(grown, alpha)
                out[folds == fold] = predict(grown, folds == fold)
        for alpha, each in zip(alphas, predicted[:, train], strict=True):
            tried.append((loss(y[train], each), copy.copy(tree).set_params(ccp_alpha=alpha), each))
    _, tree, out_of_fold = min(tried, key=lambda each: each[0])
    tree.fit(x[train], y[train])
    return predict(tree, plan.test_rows), out_of_fold, tree.get_n_leaves()


def strongest(sample: Sample, plan: Plan) -> dict[str, int]:
    """The three number columns that rank the training targets best, each with its direction."""
    train, y = sample.frame[plan.train_rows], outcomes(sample, plan)[plan.train_rows]
    numbers = [n for n in plan.spec.features if train[n].dtype == pl.Float64 and train[n].std()]
    ranks = {name: spearmanr(train[name], y, nan_policy="omit").statistic for name in numbers}
    return {n: int(np.sign(ranks[n])) for n in sorted(ranks, key=lambda n: -abs(ranks[n]))[:3]}


def monotone(samples: list[Sample], splits: int) -> None:
    def error(y: np.ndarray, predicted: np.ndarray) -> float:
        return np.mean((y - predicted) ** 2) / y.var()

    print("| squared error over variance (leaves) | Prunery | scikit-learn |\n|---|---|---|")
    ratios = []
    for sample in samples:
        # scikit-learn takes no missing values under constraints.
        sample, figures = replace(sample, frame=sample.frame.drop_nulls()), []
        for seed in range(splits):
            free = plan_for(sample, seed)
            scoring = None if free.spec.task == "regression" else "neg_brier_score"
            plan = plan_for(sample, seed, monotone=strongest(sample, free), scoring=scoring)
            (own, model), (other, _, leaves) = ours(sample, plan), textbook(sample, plan, error)
            y = outcomes(sample, plan)[plan.test_rows]
            figures.append([error(y, own), model.nodes.left.count(None), error(y, other), leaves])
        mean = np.mean(figures, axis=0)
        ratios.append(mean[0] / mean[2])
        print("| {} | {:.4f} ({:.0f}) | {:.4f} ({:.0f}) |".format(sample.name, *mean), flush=True)
    print(f"Geometric mean of the ratio: {np.exp(np.log(ratios).mean()):.3f}")


def cutoff(samples: list[Sample], splits: int) -> None:
    print(
        "| recall / specificity | 0.9 | scikit-learn | 0.95 | scikit-learn |\n" + "|---" * 5 + "|"
    )
    means = {}
    for sample in samples:
        figures = []
        for seed in range(splits):
            plans = [plan_for(sample, seed, cutoff={"min_recall": each}) for each in (0.9, 0.95)]
            y = outcomes(sample, plans[0]) == 1
            other, out_of_fold, _ = textbook(sample, plans[0], lambda *s: -roc_auc_score(*s))
            _, recalls, cuts = roc_curve(
                y[plans[0].train_rows], out_of_fold, drop_intermediate=False
            )
            y = y[plans[0].test_rows]
            for plan in plans:
                own, model = ours(sample, plan)
                cut = cuts[np.argmax(recalls >= plan.spec.cutoff.min_recall)]
                for flagged in (own > model.decision.threshold, other >= cut):
                    figures.append([flagged[y].mean(), 1 - flagged[~y].mean()])
        means[sample.name] = np.reshape(figures, (splits, 4, 2)).mean(axis=0)
    for name, row in (means | {"mean": np.mean(list(means.values()), axis=0)}).items():
        print(f"| {name} | {' | '.join(f'{a:.3f} / {b:.3f}' for a, b in row)} |")


def book(seed: int, smooth: bool, rows: int = 60_000) -> tuple[Sample, np.ndarray]:
    """Motor policies, and their true rates of 0.05 to 0.2 claims a year."""
    rng = np.random.default_rng(seed)
    age, power, density = rng.integers(18, 81, rows), rng.integers(1, 11, rows), rng.random(rows)
    region, years = rng.choice(list("ABCDEF"), rows), rng.uniform(0.05, 1, rows)
    young = np.exp((18 - age) / 15) if smooth else age < 30
    strong = (power - 1) / 9 if smooth else power > 6
    rate = 0.05 * 2.0**young * 1.5**strong * (4 / 3) ** np.isin(region, ["A", "B"])
    numbers = {"age": age, "power": power, "density": density, "exposure": years}
    frame = pl.DataFrame(numbers | {"y": rng.poisson(rate * years)}).cast(pl.Float64)
    return Sample(
        "smooth rates" if smooth else "stepped rates", frame.with_columns(region=region)
    ), rate


def by_rpart(sample: Sample, plan: Plan) -> np.ndarray:
    with TemporaryDirectory() as folder:
        sample.frame.with_columns(fold=plan.folds[0]).write_csv(path := Path(folder, "book.csv"))
        command = ["Rscript", Path(__file__).with_name("rpart_poisson.R"), path]
        return np.array(subprocess.check_output(command).split(), float)


def exposure(_: list[Sample], splits: int) -> None:
    print(
        "| correlation with the truth / deviance | Prunery | rpart | true rates |\n"
        + "|---" * 4
        + "|"
    )
    for smooth in (False, True):
        figures = []
        for seed in range(splits):
            sample, rate = book(seed, smooth)
            plan = plan_for(sample, exposure="exposure")
            test, true = sample.frame[plan.test_rows], rate[plan.test_rows]
            observed, years = test["y"] / test["exposure"], test["exposure"]
            for each in (ours(sample, plan)[0], by_rpart(sample, plan), true):
                deviance = mean_poisson_deviance(observed, each, sample_weight=years)
                figures.append([np.corrcoef(each, true)[0, 1], deviance])
        row = np.reshape(figures, (splits, 3, 2)).mean(axis=0)
        print(f"| {sample.name} | {' | '.join(f'{a:.3f} / {b:.5f}' for a, b in row)} |", flush=True)


def cost(samples: list[Sample], splits: int) -> None:
    print("| time over a default run's | test and its evidence | monotone |\n|---|---|---|")
    for sample in samples:
        free, table = plan_for(sample, nested=True), sample.table
        held = plan_for(sample, nested=True, monotone=strongest(sample, free))
        model, sealed = run_plan(free, table, Control(2)).model, free.folds[0] < 0
        jobs = (
            partial(run_plan, free, table, Control(2)),
            partial(evaluate, model, table, answers_for(model, table), sealed),
            partial(run_plan, held, table, Control(2)),
        )
        run, test, constrained = (min(timeit.repeat(job, number=1, repeat=splits)) for job in jobs)
        print(f"| {sample.name} | {test / run:.3f} | {constrained / run:.2f} |", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (monotone, cutoff, exposure, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("files", nargs="*", type=from_file, help=FILE_HELP)
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--rows", type=int, default=5_000, help="sample larger tables down to this")
    options = parser.parse_intermixed_args()
    samples = [
        replace(each, frame=each.frame.sample(min(options.rows, each.frame.height), seed=0))
        for each in options.files or [generated(options.rows, 10, "continuous", 2)]
    ]
    parts[options.part](samples, options.splits)


if __name__ == "__main__":
    main()
