"""Is a default run's estimate true? Its nested CV and test scores, beside its score on fresh rows.

Fresh rows are of new subjects, of new originals or of later days, and the run never sees them.
Optimism is an estimate minus that true score, so a positive one flatters.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from benchmarks.tables import FILE_HELP, Sample, from_file
from prunery.control import Control
from prunery.evaluation.holdout import evaluate, read_answers
from prunery.limits import Limits
from prunery.model.frozen import FrozenModel
from prunery.spec import RunSpec
from prunery.tables.table import Table
from prunery.tuning.planning.plan import Plan, plan_run
from prunery.tuning.run import run_plan

Rng = np.random.Generator
Trial = tuple[Sample, Sample]
"""The table to tune on, and the fresh rows."""

_RANDOM_SPLIT = {"cv": {"group": None, "time": None}}
_FRESH_SHARE = 0.3


def labelled(x: np.ndarray, unseen: Any, rng: Rng, **others: Any) -> Sample:
    """The class follows two of the features, a part that no feature shows, and noise."""
    y = x[0] + 0.7 * x[1] + unseen + 0.7 * rng.normal(size=x.shape[1]) > 0.4
    columns = {f"x{i}": column.round(3) for i, column in enumerate(x)}
    return Sample("generated", pl.DataFrame(columns | others | {"y": y}))


def independent(rng: Rng) -> Trial:
    known, fresh = (labelled(rng.normal(size=(5, rows)), 0, rng) for rows in (1_500, 20_000))
    return known, fresh


def subjects(rng: Rng) -> Trial:
    """Three features are the subject's own, and its column has a name that gives nothing away."""

    def visits(count: int) -> Sample:
        who = np.repeat(np.arange(count), rng.integers(3, 8, count))
        x = rng.normal(size=(5, len(who)))
        x[1:4] = rng.normal(size=(3, count))[:, who]
        return labelled(x, 1.5 * rng.normal(size=count)[who], rng, k=who.astype(float))

    return visits(300), visits(4_000)


def copies(rng: Rng) -> Trial:
    known, fresh = independent(rng)
    return oversampled(known, rng), oversampled(fresh, rng)


def drift(rng: Rng) -> Trial:
    """A level that wanders from day to day, as the weather does."""
    level = np.zeros(500)
    for today in range(1, len(level)):
        level[today] = 0.9 * level[today - 1] + 0.6 * rng.normal()
    day = np.repeat(np.arange(len(level)), 5)
    dates = (np.datetime64("2020-01-01") + day).astype("datetime64[us]")
    return later_rows(labelled(rng.normal(size=(5, len(day))), level[day], rng, date=dates), rng)


def oversampled(sample: Sample, rng: Rng) -> Sample:
    """With rows of the rarest class drawn again, until it is as common as all the others."""
    y = sample.frame[sample.target]
    rare = (y == y.value_counts(sort=True)[-1, 0]).arg_true().to_numpy()
    rows = np.concatenate([np.arange(len(y)), rng.choice(rare, len(y) - 2 * len(rare))])
    return Sample(sample.name, sample.frame[rng.permutation(rows)], sample.target)


def parted(sample: Sample, fresh: np.ndarray) -> Trial:
    known, new = (sample.frame.filter(rows) for rows in (~fresh, fresh))
    return Sample(sample.name, known, sample.target), Sample(sample.name, new, sample.target)


def new_subjects(sample: Sample, column: str, rng: Rng) -> Trial:
    _, who = np.unique(sample.frame[column].to_numpy(), return_inverse=True)
    return parted(sample, (rng.random(who.max() + 1) < _FRESH_SHARE)[who])


def new_originals(sample: Sample, rng: Rng) -> Trial:
    known, fresh = parted(sample, rng.random(sample.frame.height) < _FRESH_SHARE)
    return oversampled(known, rng), oversampled(fresh, rng)


def later_rows(sample: Sample, rng: Rng) -> Trial:
    """The file is cut at a random place in its second half, and some of what follows is fresh."""
    known = int(rng.uniform(0.5, 0.8) * sample.frame.height)
    frame = sample.frame.head(int(known * 1.25))
    return parted(Sample(sample.name, frame, sample.target), np.arange(frame.height) >= known)


def plan_for(sample: Sample, **fields: Any) -> Plan:
    return plan_run(RunSpec(dataset_id="-", target=sample.target, **fields), sample.table, Limits())


def score(model: FrozenModel, table: Table, rows: Any) -> float:
    answers = read_answers(table, model.target, model.classes, None)
    return evaluate(model, table, answers, answers.usable & rows).score or 0.0


def measure(trial: Trial, **fields: Any) -> list[float]:
    """The nested estimate and its SE, the test and true scores, and if the split is random."""
    known, fresh = trial
    plan = plan_for(known, **fields)
    outcome, cv = run_plan(plan, known.table, Control(2)), plan.spec.cv
    nested, model = outcome.result.nested_cv, outcome.model
    assert nested is not None
    tested = score(model, known.table, np.isin(np.arange(known.frame.height), plan.test_rows))
    true = score(model, fresh.table, True)
    return [nested.score, nested.se, tested, true, cv.group is None and cv.time is None]


def row(name: str, draw: Callable[[Rng], Trial], trials: int) -> str:
    drawn = [draw(np.random.default_rng(seed)) for seed in range(trials)]
    nested, se, tested, true, kept = np.array([measure(each) for each in drawn]).T
    at_random = np.array([measure(each, **_RANDOM_SPLIT) for each in drawn]).T

    def optimism(excess: np.ndarray) -> str:
        return f"{excess.mean():+.3f} ± {excess.std(ddof=1) / trials**0.5:.3f}"

    cells = [
        name,
        f"{trials - kept.sum():.0f} of {trials}",
        f"{nested.mean():.3f} ({se.mean():.3f})",
        f"{true.mean():.3f}",
        *map(optimism, (nested - true, tested - true, at_random[2] - at_random[3])),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=from_file, help=f"{FILE_HELP}, to show its split")
    for flag, metavar, about in (
        ("--subjects", "FILE:TARGET:SUBJECT", "a table of repeated subjects"),
        ("--copies", "FILE:TARGET[:EXCLUDED]", "a table whose rarest class is to be oversampled"),
        ("--later", "FILE:TARGET[:EXCLUDED]", "a table in time order"),
    ):
        parser.add_argument(flag, action="append", default=[], metavar=metavar, help=about)
    parser.add_argument("--trials", type=int, default=20)
    options = parser.parse_args()

    draws: dict[str, Callable[[Rng], Trial]] = {
        draw.__name__: draw for draw in (independent, subjects, copies, drift)
    }
    for source, _, column in (argument.rpartition(":") for argument in options.subjects):
        sample = from_file(source)
        draws[sample.name] = partial(new_subjects, sample, column)
    for arguments, part in ((options.copies, new_originals), (options.later, later_rows)):
        draws |= {sample.name: partial(part, sample) for sample in map(from_file, arguments)}
    print(
        "| table | split chosen | nested CV (its SE) | true | optimism of nested CV | of the test "
        f"| of a random split's test |\n|{'---|' * 7}"
    )
    for name, draw in draws.items():
        print(row(name, draw, options.trials), flush=True)
    for sample in options.files:
        cv = plan_for(sample).spec.cv
        print(f"{sample.name}: {cv.group or cv.time or 'a random split'}")


if __name__ == "__main__":
    main()
