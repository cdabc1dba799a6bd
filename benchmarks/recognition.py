"""What recognising rows adds to a default run, with earlier datasets in the ledger.

    python -m benchmarks.recognition [--rows N] [--earlier N] [--rounds N]

The earlier datasets are unrelated, but have the run's size, columns and target and have had their
tests opened, so none can be ruled out by its shape. Runs are timed over HTTP. Recognition is too
small a part of one to show in a difference, so the steps that a worker takes for it are timed on
their own, against the same store.
"""

import argparse
import io
from statistics import median
from typing import Any

import httpx
import numpy as np
import polars as pl

from benchmarks.service import running_service
from benchmarks.tables import generated
from benchmarks.timing import seconds_of
from prunery.ledger.history import History, LabelledTable
from prunery.storage.database import Database

COLUMNS = 20
THREADS = 2
QUICKEST = {"grid": {"max_depth": [1]}, "cv": {"folds": 2, "nested": False}, "features": ["x0"]}


def table(rows: int, seed: int) -> pl.DataFrame:
    """An id, 15 numbers, 5 categories and two classes."""
    frame = generated(rows, COLUMNS, "continuous", 2, seed).frame
    levels = generated(rows, 5, "categorical", 2, seed).frame.drop("y")
    frame = frame.with_columns(levels.rename(lambda name: f"x{15 + int(name[1:])}"))
    return frame.with_row_index("id")


def upload(client: httpx.Client, frame: pl.DataFrame) -> str:
    file = io.BytesIO()
    frame.write_parquet(file, compression="uncompressed")
    return str(client.post("/v1/datasets", content=file.getvalue()).raise_for_status().json()["id"])


def tune(client: httpx.Client, dataset_id: str, **spec: Any) -> dict[str, Any]:
    """The test result of a run."""
    spec |= {"dataset_id": dataset_id, "target": "y"}
    run = client.post("/v1/runs?wait=3600", json=spec).raise_for_status().json()
    return dict(run["result"]["test"])


def recognise(database: Database, dataset_id: str) -> None:
    """Load and hash a table, look for its rows in the ledger, and enter it there."""
    with database.reading() as session:
        labelled = LabelledTable(session, dataset_id, "y", THREADS)
        History(session, labelled).unspent(np.ones(labelled.n_rows, np.bool_))
    with database.writing() as session:
        labelled.remember(session)
        session.rollback()  # So that the run has all of it to do again.


def measure(
    client: httpx.Client, database: Database, frame: pl.DataFrame, is_new: bool
) -> tuple[float, float]:
    """Seconds of a default run, and of the recognition in it."""
    dataset_id, test = upload(client, frame), {}
    recognition = seconds_of(lambda: recognise(database, dataset_id))
    run = seconds_of(lambda: test.update(tune(client, dataset_id)))
    if bool(test["pristine"]) != is_new:
        raise RuntimeError(f"The ledger misjudged the table: {test['message']}")
    return run, recognition


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=300_000, help="of every table")
    parser.add_argument("--earlier", type=int, default=50, help="datasets in the ledger")
    parser.add_argument("--rounds", type=int, default=3, help="runs that each median is over")
    options = parser.parse_args()
    rows, earlier = options.rows, options.earlier
    cases = {
        "new rows": lambda i: table(rows, earlier + i),
        "an earlier table, with a column added": lambda i: table(rows, i).with_columns(
            extra=pl.col("x0") * pl.col("x1")
        ),
        "an earlier table, filtered, with a column dropped": lambda i: (
            table(rows, i).drop("x9").slice(rows // 100)
        ),
    }
    with running_service(threads=THREADS) as service, service.database() as database:
        for seed in range(earlier):
            tune(service.client, upload(service.client, table(rows, seed)), **QUICKEST)
        print(f"A default run on {rows:,} × {COLUMNS}, after {earlier} datasets of that shape\n")
        print("| the table holds | run, s | of which recognition, s | added |\n|---|--:|--:|--:|")
        for case, make in cases.items():
            timings = [
                measure(service.client, database, make(i), is_new=case == "new rows")
                for i in range(min(options.rounds, earlier))
            ]
            run, recognition = map(median, zip(*timings, strict=True))
            added = recognition / (run - recognition)
            print(f"| {case} | {run:.2f} | {recognition:.2f} | {added:.1%} |", flush=True)


if __name__ == "__main__":
    main()
