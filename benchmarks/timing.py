"""Timing runs as a client sees them: from POST to succeeded."""

import io
import re
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import psutil

from benchmarks.service import Service
from benchmarks.tables import Sample
from prunery.storage import ledger  # noqa: F401 (its tables are among those to empty)
from prunery.storage.schema import Base


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak_mb: float
    """The most memory that any one of the service's worker processes held."""
    run: dict[str, Any]
    folds: np.ndarray
    """Each row's fold, or -1 for a test row."""


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(work: Callable[[], float], enough: float = 3) -> float:
    """The median of up to five timings: fewer once they have taken `enough` seconds."""
    timings: list[float] = []
    while len(timings) < 5 and sum(timings) < enough:
        timings.append(work())
    return statistics.median(timings)


def time_run(service: Service, sample: Sample, **spec: Any) -> Timed:
    """Each timing is the first run in the store, so it loads, sorts and opens the test too."""
    client, file, last = service.client, io.BytesIO(), {}
    sample.frame.write_parquet(file)
    dataset = client.post("/v1/datasets", content=file.getvalue()).raise_for_status().json()
    body = {"dataset_id": dataset["id"], "target": sample.target} | spec
    body["cv"] = {"group": None, "time": None} | body.get("cv", {})  # Peers take plain folds.
    workers = psutil.Process(service.process.pid).children(recursive=True)
    for worker in workers:
        Path(f"/proc/{worker.pid}/clear_refs").write_text("5")

    def once() -> float:
        _forget_all_but_datasets(service)
        start = time.perf_counter()
        run = client.post("/v1/runs?wait=60", json=body).json()
        while run.get("status") in ("queued", "running"):
            run = client.get(f"/v1/runs/{run['id']}?wait=60").json()
        seconds = time.perf_counter() - start
        assert run.get("status") == "succeeded", run
        assert run["result"]["test"]["status"] == "evaluated", run["result"]["test"]
        last.update(run)
        return seconds

    seconds = median_seconds(once)
    splits = pl.read_csv(client.get(f"/v1/runs/{last['id']}/splits").content, infer_schema=False)
    folds = splits[:, 1].cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
    return Timed(seconds, max(map(_peak_mb, workers)), last, folds)


def _forget_all_but_datasets(service: Service) -> None:
    """No route does this, since the ledger is meant to last."""
    with service.database() as database, database.writing() as session:
        for table in reversed(Base.metadata.sorted_tables):
            if table.name not in ("datasets", "chunks"):
                session.execute(table.delete())


def _peak_mb(process: psutil.Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1e3
