"""How fast is a CSV file stored, and in how much memory? Beside `read_csv` and `to_parquet`.

Prunery is timed over HTTP until the table is in its database, and pandas from one file to another
in a process that has already imported it. Memory is the most that all of the service's processes
held at once, beyond what they held when idle.
"""

import argparse
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl
import psutil

from benchmarks.service import Service, running_service
from benchmarks.timing import median_seconds, seconds_of

MEGABYTES = (0.05, 20, 200)

Maker = Callable[[int, np.random.Generator], pl.DataFrame]


def numbers(rows: int, rng: np.random.Generator) -> pl.DataFrame:
    return pl.DataFrame({f"x{i}": rng.normal(size=rows).round(5) for i in range(20)})


def mixed(rows: int, rng: np.random.Generator) -> pl.DataFrame:
    """A sales export: ids, times, labels (some quoted), postcodes, amounts with gaps, flags."""

    def labels(*levels: str) -> pl.Series:
        return pl.Series(levels).gather(rng.integers(0, len(levels), rows))

    amounts = rng.lognormal(4, 1, rows).round(2)
    amounts[rng.random(rows) < 0.05] = np.nan
    seconds = pl.Series(rng.integers(1_600_000_000, 1_700_000_000, rows))
    columns = {
        "order": "A-" + pl.Series(rng.permutation(rows)).cast(pl.String),
        "placed": (seconds * 10**6).cast(pl.Datetime("us")).dt.to_string("%Y-%m-%d %H:%M:%S"),
        "city": labels("Orléans", "Bonn", "Austin, TX", "New York", "Oslo"),
        "product": labels(*(f"product {i}" for i in range(500))),
        "zip": labels(*(f"{code:05}" for code in range(500, 99_000, 100))),
        "amount": pl.Series(amounts, nan_to_null=True),
        "items": rng.integers(1, 40, rows),
        "weight": rng.gamma(2, size=rows).round(3),
        "member": rng.random(rows) < 0.3,
        "returned": labels("Yes", "No", "No"),
    }
    return pl.DataFrame(columns)


def write_csv(make: Maker, megabytes: float, path: Path) -> int:
    """Write a file of about that size, and give its number of rows."""
    rng = np.random.default_rng(0)
    rows = round(megabytes * 1e6 * 1000 / len(make(1000, rng).write_csv().encode()))
    make(rows, rng).write_csv(path)
    return rows


def store(service: Service, path: Path, rows: int) -> float:
    """Seconds to store a file. It is then deleted, so that the next upload is a new table."""
    replies = []
    with path.open("rb") as file:
        body = iter(partial(file.read, 2**20), b"")
        seconds = seconds_of(
            lambda: replies.append(service.client.post("/v1/datasets", content=body))
        )
    (reply,) = replies
    assert (reply.status_code, reply.json().get("n_rows")) == (201, rows), reply.text
    service.client.delete(reply.headers["Location"]).raise_for_status()
    return seconds


def with_pandas(path: Path) -> float:
    return seconds_of(lambda: pd.read_csv(path).to_parquet(path.with_suffix(".parquet")))


def extra_memory(service: Service, work: Callable[[], object]) -> int:
    """The peak in bytes. Sampling takes CPU time, so the work is not timed as well."""
    root, done = psutil.Process(service.process.pid), threading.Event()

    def held() -> int:
        total = 0
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
        return total

    def peak() -> int:
        most = held()
        while not done.wait(0.005):
            most = max(most, held())
        return most

    idle = held()
    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(peak)
        try:
            work()
        finally:
            done.set()
    return watching.result() - idle


def measurements(sizes: list[float], folder: Path) -> Iterator[tuple[str, ...]]:
    yield "table", "file", "rows", "Prunery", "pandas", "speed-up", "memory", "memory ÷ file"
    path, small = folder / "table.csv", folder / "small.csv"
    for make in (numbers, mixed):
        for megabytes in sizes:
            rows = write_csv(make, megabytes, path)
            size = path.stat().st_size
            with running_service() as service:
                store(service, small, write_csv(make, 0.01, small))
                upload = partial(store, service, path, rows)
                memory = extra_memory(service, upload)
                ours = median_seconds(upload)
            theirs = median_seconds(partial(with_pandas, path))
            yield (
                make.__name__,
                f"{size / 1e6:.3g} MB",
                f"{rows:,}",
                f"{ours * 1e3:,.0f} ms",
                f"{theirs * 1e3:,.0f} ms",
                f"{theirs / ours:.1f}×",
                f"{memory / 1e6:,.0f} MB",
                f"{memory / size:.1f}×" if megabytes >= 1 else "",
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", nargs="*", type=float, default=MEGABYTES, help="file sizes")
    with TemporaryDirectory() as folder:
        for number, row in enumerate(measurements(parser.parse_args().megabytes, Path(folder))):
            print("|", " | ".join(row), "|", flush=True)
            if number == 0:
                print("|" + "---|" * len(row))


if __name__ == "__main__":
    main()
