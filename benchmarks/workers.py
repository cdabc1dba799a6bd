"""Two one-thread workers against one, on a large default classification run.

    python -m benchmarks.workers [ROWS]

It starts its own Postgres and Redis, so both must be installed.
"""

import io
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
from sklearn.datasets import make_classification

from tests.support.calls import ok, upload
from tests.support.deployment import Deployment
from tests.support.servers import Postgres, Redis


def timed_run(table: bytes, workers: int, postgres: Postgres) -> tuple[float, Any]:
    """Seconds from POST to succeeded, and all that the run found."""
    with TemporaryDirectory() as folder, Redis() as redis:
        urls = {"database_url": postgres.new_database(), "broker_url": redis.url}
        with Deployment(Path(folder), threads=1, **urls) as deployment:
            client = deployment.serve(workers=workers).client
            spec = {"dataset_id": upload(client, table), "target": "y"}
            began = time.perf_counter()
            run = ok(client.post("/v1/runs", json=spec, params={"wait": 3600}, timeout=None))
            seconds = time.perf_counter() - began
            model = ok(client.get(f"/v1/models/{run['model_id']}/export?format=json"))
            test = run["result"].pop("test")
            return seconds, (run["result"], test["metrics"], model)


def main(rows: int) -> None:
    x, y = make_classification(rows, n_features=20, n_informative=10, flip_y=0.05, random_state=0)
    table = io.BytesIO()
    pl.DataFrame(x).with_columns(y=y).write_parquet(table)
    with Postgres() as postgres:
        (one, found), (two, found_again) = (
            timed_run(table.getvalue(), n, postgres) for n in (1, 2)
        )
    print(f"A default run on {rows:,} × 20")
    print(f"  1 worker   {one:7.2f} s")
    print(f"  2 workers  {two:7.2f} s   {one / two:.2f}× as fast")
    if found != found_again:
        sys.exit("The results differ.")
    print("  The results are identical.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 500_000)
