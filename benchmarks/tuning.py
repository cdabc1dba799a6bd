"""How fast is tuning? Side by side with rpart and scikit-learn, on the same rows and folds.

Prunery is timed over HTTP with warm kernels. Peers are timed on data that they have already loaded,
and get both cores. Needs Linux, and R with rpart.
"""

import argparse
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut

from benchmarks import peers
from benchmarks.service import PRUNERY, Service, running_service
from benchmarks.tables import FILE_HELP, Sample, from_file, generated
from benchmarks.timing import Timed, median_seconds, seconds_of, time_run
from prunery.metrics import METRICS

SHAPES = (
    (500, 10, "continuous", 2),
    (5_000, 20, "continuous", 2),
    (20_000, 20, "continuous", 0),
    (20_000, 20, "few-valued", 10),
    (50_000, 20, "categorical", 2),
    (50_000, 20, "half-missing", 2),
    (100_000, 20, "continuous", 2),
)
PRE_PRUNING = {
    "max_depth": [4, 6, 8, 12, None],
    "min_samples_leaf": [1, 5, 20, 50],
    "min_samples_split": [2, 10, 40],
    "max_leaf_nodes": [15, 31, 63, None],
}

Rows = Iterator[tuple[object, ...]]


def against_rpart(service: Service, files: list[Sample]) -> Rows:
    """Nested path tuning, against rpart"""
    yield "table", "Prunery", "rpart", "ratio", "peak memory"
    ratios = []
    for sample in (*files, *(generated(*shape) for shape in SHAPES)):
        ours = time_run(service, sample, grid={})
        features, task = ours.run["spec"]["features"], ours.run["spec"]["task"]
        arguments = "speed", sample.frame, features, sample.target, task, ours.folds
        theirs = median_seconds(lambda arguments=arguments: peers.rpart(*arguments)[0][0])
        ratios += [theirs / ours.seconds] * (sample.frame.height >= 20_000)
        yield sample.name, *_versus(ours.seconds, theirs), f"{ours.peak_mb:.0f} MB"
        if files and sample is files[-1] and ratios:
            mean = f"{statistics.geometric_mean(ratios):.1f}×"
            yield "geometric mean of those with 20,000 rows or more", "", "", mean, ""


def against_grid_search(service: Service, files: list[Sample]) -> Rows:
    """Nested tuning, against nested GridSearchCV with n_jobs=2"""
    yield "table", "search", "Prunery", "GridSearchCV", "ratio"
    plain = generated(5_000, 15, "continuous", 2)
    small = [sample for sample in files if sample.frame.height <= 10_000]
    for sample in (*small, plain):
        ours = time_run(service, sample, grid={})
        yield sample.name, "path", *_versus(ours.seconds, _grid_search(sample, ours))
    for sample in small[:1] or [plain]:
        ours = time_run(service, sample, grid=PRE_PRUNING | {"ccp_alpha": [0]}, scoring="f1")
        theirs = _grid_search(sample, ours, PRE_PRUNING)
        yield sample.name, "240 combinations, f1", *_versus(ours.seconds, theirs)


def _grid_search(sample: Sample, ours: Timed, grid: dict[str, Any] | None = None) -> float:
    spec, folds = ours.run["spec"], ours.folds
    x, y = peers.arrays(sample.frame, spec["features"], sample.target)
    start = time.perf_counter()
    for outer in range(-1, folds.max() + 1):  # -1 holds out the test rows: the final selection.
        rows = (folds >= 0) & (folds != outer)
        tried = grid or {"ccp_alpha": peers.textbook_alphas(spec["task"], x[rows], y[rows])}
        estimator = peers.estimator(spec["task"])
        search = GridSearchCV(
            estimator, tried, scoring=spec["scoring"], cv=LeaveOneGroupOut(), n_jobs=2
        )
        search.fit(x[rows], y[rows], groups=folds[rows]).score(x[folds == outer], y[folds == outer])
    return time.perf_counter() - start


def by_size(service: Service, _: list[Sample]) -> Rows:
    """Whole nested runs, against one scikit-learn fit on their training rows"""
    yield "table", "grid", "Prunery", "one fit", "run ÷ fit", "peak memory"
    for classes, rows, grid in (
        *((2, 10**power, None) for power in (3, 4, 5, 6)),
        (0, 10**6, None),
    ):
        sample = generated(rows, 20, "continuous", classes)
        ours = time_run(service, sample, grid=grid)
        spec, train = ours.run["spec"], ours.folds >= 0
        x, y = peers.arrays(sample.frame.filter(train), spec["features"], sample.target)
        fit = seconds_of(lambda x=x, y=y, spec=spec: peers.estimator(spec["task"]).fit(x, y))
        times = _time(ours.seconds), _time(fit), f"{ours.seconds / fit:.2f}"
        yield sample.name, "default" if grid is None else "path", *times, f"{ours.peak_mb:.0f} MB"


def accuracy(service: Service, _: list[Sample]) -> Rows:
    """The nested `accuracy` preset, against nested GridSearchCV over every fifth alpha"""
    yield "table", "most leaves", "Prunery", "GridSearchCV", "ratio", "peak memory"
    sample, theirs = generated(5_000, 20, "continuous", 2), None
    for leaves in (None, 16):
        ours = time_run(service, sample, preset="accuracy", selection={"max_leaves": leaves})
        theirs = theirs or _grid_search(sample, ours)
        yield sample.name, leaves or "", *_versus(ours.seconds, theirs), f"{ours.peak_mb:.0f} MB"


def accuracy_by_size(service: Service, _: list[Sample]) -> Rows:
    """The `accuracy` preset as the rows grow, with two folds and no nesting"""
    yield "table", "Prunery", "peak memory"
    for power in (4, 5, 6):
        sample, cv = generated(10**power, 20, "continuous", 2), {"folds": 2, "nested": False}
        ours = time_run(service, sample, preset="accuracy", cv=cv)
        yield sample.name, _time(ours.seconds), f"{ours.peak_mb:.0f} MB"


def by_option(service: Service, _: list[Sample]) -> Rows:
    """The cost of each option, against the plain path run on 50,000 × 20"""
    yield "option", "2 classes", "10 classes", "regression"
    rng = np.random.default_rng(0)
    extras = {"w": rng.uniform(0.5, 2, 50_000), "g": rng.integers(0, 5_000, 50_000)}
    samples = [generated(50_000, 20, "continuous", classes) for classes in (2, 10, 0)]
    samples = [Sample(s.name, s.frame.with_columns(**extras)) for s in samples]
    plain = {"grid": {}, "exclude": ["w", "g"]}
    base = [time_run(service, sample, **plain).seconds for sample in samples]
    yield "plain", *map(_time, base)

    anywhere = (0, 1, 2)
    suited = {"classification": (0, 1), "regression": (2,)}
    scorings = ["f1_macro", "roc_auc_ovr", "average_precision", "neg_log_loss"]
    scorings += ["neg_mean_absolute_error", "neg_mean_poisson_deviance"]
    options: list[tuple[str, dict[str, Any], tuple[int, ...]]] = [
        ("entropy", {"grid": {"criterion": ["entropy"]}}, (0, 1)),
        ("weights", {"weight": "w"}, anywhere),
        ("entropy, weights", {"grid": {"criterion": ["entropy"]}, "weight": "w"}, (0, 1)),
        ("poisson", {"grid": {"criterion": ["poisson"]}}, (2,)),
        ("neg_cost", {"costs": {"class 0": {"class 1": 1}, "class 1": {"class 0": 3}}}, (0,)),
        *(
            (m.name, {"scoring": m.name}, (0,) if m.multiclass_form else suited[m.task])
            for m in map(METRICS.__getitem__, scorings)
        ),
        ("groups", {"cv": {"group": "g"}}, anywhere),
        ("time order", {"cv": {"time": "$row"}}, anywhere),
        ("5 inner folds (36 trees, not 16)", {"cv": {"inner_folds": 5}}, anywhere),
        ("3 repeats (46 trees)", {"cv": {"repeats": 3}}, anywhere),
        ("240 combinations × path (64 trees)", {"grid": PRE_PRUNING}, anywhere),
    ]
    for name, spec, suits in options:
        yield (
            name,
            *(
                f"{time_run(service, sample, **plain | spec).seconds / base[i]:.1f}×"
                if i in suits
                else ""
                for i, sample in enumerate(samples)
            ),
        )


def around_a_run(service: Service, _: list[Sample]) -> Rows:
    """Everything else that a user waits for, around a default run"""
    yield "step", "1,000 rows", "100,000 rows, regression"
    samples = generated(1_000, 20, "continuous", 2), generated(100_000, 20, "continuous", 0)
    small, large = (dict(_steps_after_a_run(service, sample)) for sample in samples)
    for step in small:
        yield f"`{step}`", small[step], large[step]


def _steps_after_a_run(service: Service, sample: Sample) -> Iterator[tuple[str, str]]:
    timed = time_run(service, sample)
    yield "POST /v1/runs?wait=60", _time(timed.seconds)
    routes = ["/healthz", "/v1/runs/{id}", "/v1/runs/{id}/path?limit=10000", "/v1/runs/{id}/report"]
    routes += [f"/v1/models/{{model_id}}/export?format={f}" for f in ("json", "svg", "sql", "onnx")]
    for route in routes:
        reply = service.client.get(route.format(**timed.run)).raise_for_status()
        yield route, f"{_time(reply.elapsed.total_seconds())}, {len(reply.content) / 1e3:,.0f} kB"
    with TemporaryDirectory() as folder:
        sample.frame.write_csv(Path(folder, "table.csv"))
        for words in (
            ["tune", "table.csv", "--target", sample.target, "--seed", "1"],
            ["predict", timed.run["model_id"], "table.csv"],
        ):
            line = [PRUNERY, *words, "--url", service.url]
            run = partial(subprocess.run, line, cwd=folder, check=True, capture_output=True)
            yield f"prunery {words[0]} --url", _time(seconds_of(run))


def starting(_: Service, __: list[Sample]) -> Rows:
    """From `prunery serve` to ready, and to the end of a first small run"""
    yield "start", "ready", "first run done"
    file = generated(200, 5, "continuous", 2).frame.write_csv()
    with TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        for name in ("first, compiling", "later"):
            start = time.perf_counter()
            with running_service() as service:
                ready = time.perf_counter() - start
                dataset = service.client.post("/v1/datasets", content=file).json()["id"]
                run = service.client.post(
                    "/v1/runs?wait=60", json={"dataset_id": dataset, "target": "y"}
                )
                assert run.json()["status"] == "succeeded"
                done = time.perf_counter() - start
            yield name, _time(ready), _time(done)


def _versus(ours: float, theirs: float) -> tuple[str, str, str]:
    return _time(ours), _time(theirs), f"{theirs / ours:.1f}×"


def _time(seconds: float) -> str:
    return f"{seconds * 1e3:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


SECTIONS: dict[str, Callable[[Service, list[Sample]], Rows]] = {
    "rpart": against_rpart,
    "gridsearch": against_grid_search,
    "size": by_size,
    "accuracy": accuracy,
    "accuracy-size": accuracy_by_size,
    "options": by_option,
    "around": around_a_run,
    "start": starting,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=from_file, help=FILE_HELP)
    parser.add_argument("--only", action="append", choices=SECTIONS)
    options = parser.parse_args()
    for section in (SECTIONS[name] for name in options.only or SECTIONS):
        with running_service(threads=2) as service:
            time_run(service, generated(200, 5, "continuous", 2))
            print(f"\n{section.__doc__}\n")
            for number, row in enumerate(section(service, options.files)):
                print("|", " | ".join(map(str, row)), "|", flush=True)
                if number == 0:
                    print("|" + "---|" * len(row))


if __name__ == "__main__":
    main()
