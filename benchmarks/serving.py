"""Requests a second and tail latency under wrk, against FastAPI + scikit-learn and MLServer.

Each server is one process on loopback, with the same 63-leaf tree on 20 numbers. Prunery has keys
and metrics on. Run it with `python -m benchmarks.serving`; it needs wrk.
"""

import argparse
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any, NamedTuple

import httpx
import numpy as np
import polars as pl
from platformdirs import user_cache_path

from benchmarks import serving_peers as peers
from benchmarks.service import free_port, running_service

ROOT = Path(__file__).parents[1]
KEY = secrets.token_hex(16)
CONNECTIONS = 16
MLSERVER = ["mlserver==1.7.1", "mlserver-sklearn==1.7.1", "httptools"]
LUA = f"""
wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.headers["Authorization"] = "Bearer {KEY}"
wrk.body = io.open("body.json"):read("*a")
function done(run, latency)
  local e = run.errors
  print(run.requests / run.duration * 1e6, latency:percentile(99) / 1e3,
        e.connect + e.read + e.write + e.status + e.timeout)
end
"""


class Load(NamedTuple):
    per_second: float
    p99_ms: float


def wrk(url: str, body: Any, seconds: int) -> Load:
    with TemporaryDirectory() as folder:
        Path(folder, "body.json").write_text(json.dumps(body))
        Path(folder, "post.lua").write_text(LUA)
        options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}", "--timeout=60", "-spost.lua"]
        report = subprocess.check_output(["wrk", *options, url], cwd=folder, text=True)
    per_second, p99_ms, failures = map(float, report.splitlines()[-1].split())
    if failures:
        raise RuntimeError(f"{failures:.0f} requests to {url} failed.")
    return Load(per_second, p99_ms)


def as_rows(values: np.ndarray) -> dict[str, Any]:
    return {"rows": [dict(zip(peers.COLUMNS, row, strict=True)) for row in values.tolist()]}


def as_tensor(values: np.ndarray) -> dict[str, Any]:
    data = values.ravel().tolist()
    return {"inputs": [{"name": "x", "shape": values.shape, "datatype": "FP64", "data": data}]}


def as_csv(values: np.ndarray, labels: np.ndarray) -> bytes:
    return pl.DataFrame(values, peers.COLUMNS).with_columns(y=labels).write_csv().encode()


def post(client: httpx.Client, path: str, **request: Any) -> Any:
    return client.post(path, **request).raise_for_status().json()


@contextmanager
def peer(command: list[Any], url: str) -> Iterator[str]:
    """Run a server for the length of a block, from the time that it answers at `url`."""
    env = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONWARNINGS": "ignore"}
    with (
        TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL) as process,
    ):
        try:
            deadline = time.monotonic() + 300
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(httpx.TransportError):
                    one_row = peers.sample(1)[0]
                    body = as_rows(one_row) | as_tensor(one_row)
                    if httpx.post(url, json=body, trust_env=False).is_success:
                        break
                time.sleep(0.2)
            else:
                raise RuntimeError(f"{command[0]} did not start.")
            yield url
        finally:
            process.terminate()


@contextmanager
def hand_written() -> Iterator[str]:
    port = free_port()
    options = ["--host=127.0.0.1", f"--port={port}", "--log-level=warning"]
    command = [sys.executable, "-m", "uvicorn", f"{peers.__name__}.by_hand:app", *options]
    with peer(command, f"http://127.0.0.1:{port}/predict") as url:
        yield url


@contextmanager
def mlserver() -> Iterator[str]:
    """MLServer at its quickest for a small model: no worker pool and no request log."""
    home = user_cache_path("prunery") / "mlserver"
    if not (home / "installed").exists():
        subprocess.run(
            [sys.executable, "-m", "venv", "--clear", "--upgrade-deps", home], check=True
        )
        subprocess.run([home / "bin/pip", "install", "--quiet", *MLSERVER], check=True)
        (home / "installed").touch()
    ports = {f"{name}_port": free_port() for name in ("http", "grpc", "metrics")}
    server = {"host": "127.0.0.1", "parallel_workers": 0, "debug": False, **ports}
    model = {"name": "tree", "implementation": f"{peers.__name__}.runtime.Runtime"}
    with TemporaryDirectory() as folder:
        Path(folder, "settings.json").write_text(json.dumps(server))
        Path(folder, "model-settings.json").write_text(json.dumps(model))
        url = f"http://127.0.0.1:{ports['http_port']}/v2/models/tree/infer"
        with peer([home / "bin/mlserver", "start", folder], url):
            yield url


def tuned_model(client: httpx.Client) -> str:
    dataset = post(client, "/v1/datasets", content=as_csv(*peers.training_rows()))
    spec = {
        "dataset_id": dataset["id"],
        "target": "y",
        "grid": {"max_leaf_nodes": [peers.LEAVES], "ccp_alpha": [0]},
        "shrinkage": 0,
        "test": {"fraction": 0},
    }
    run = post(client, "/v1/runs", json=spec, params={"wait": 300})
    return str(run["model_id"])


def check_agreement(client: httpx.Client, json_urls: list[str], tensor_urls: list[str]) -> None:
    """On training rows the trees can differ only by how ties between splits are broken."""
    values = peers.training_rows()[0][:1000]
    answers = [post(client, url, json=as_rows(values))["predictions"] for url in json_urls]
    for url in tensor_urls:
        answers.append(post(client, url, json=as_tensor(values))["outputs"][0]["data"])
    if (np.array(answers) != answers[0]).mean(axis=1).max() > 0.01:
        raise RuntimeError("The servers do not hold the same tree.")


def throughput(client: httpx.Client, predict: str, infer: str, seconds: int, rounds: int) -> None:
    one, many = peers.sample(1, seed=1)[0], peers.sample(1000, seed=1)[0]
    with ExitStack() as stack:
        hand, other = stack.enter_context(hand_written()), stack.enter_context(mlserver())
        check_agreement(client, [predict, hand], [infer, other])
        print(f"{'requests a second':<40}{'Prunery':>9}{'peer':>9}{'ratio':>8}")
        for title, body, urls in [
            ("1 JSON row, against hand-written", as_rows(one), (predict, hand)),
            ("1,000 JSON rows, against hand-written", as_rows(many), (predict, hand)),
            ("1 row as a tensor, against MLServer", as_tensor(one), (infer, other)),
            ("1,000 rows as a tensor, against MLServer", as_tensor(many), (infer, other)),
        ]:
            turns = [[wrk(url, body, seconds).per_second for url in urls] for _ in range(rounds)]
            ours, theirs = np.median(turns, axis=0)
            print(f"{title:<40}{ours:>9,.0f}{theirs:>9,.0f}{ours / theirs:>7.1f}×")


@contextmanager
def repeating(work: Callable[[], object]) -> Iterator[None]:
    """Do some work over and over for the length of a block."""
    stop = Event()

    def repeat() -> None:
        while not stop.is_set():
            work()

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        job.result()


def tail_latency(client: httpx.Client, predict: str, rows: int, seconds: int, rounds: int) -> None:
    table, seeds = as_csv(*peers.sample(rows, seed=2)), count()
    tuned = post(client, "/v1/datasets", content=as_csv(*peers.sample(rows // 5, seed=3)))["id"]

    def upload() -> None:
        dataset = post(client, "/v1/datasets", content=table)
        client.delete(f"/v1/datasets/{dataset['id']}").raise_for_status()

    def batch() -> None:
        client.post(predict, content=table).raise_for_status()

    def tune() -> None:
        spec = {"dataset_id": tuned, "target": "y", "seed": next(seeds)}
        post(client, "/v1/runs", json=spec, params={"wait": 300})

    def p99() -> float:
        body = as_rows(peers.sample(1, seed=1)[0])
        return median(wrk(predict, body, seconds).p99_ms for _ in range(rounds))

    idle = p99()
    print(f"\n{'p99 for 1 row, in ms':<40}{'busy':>9}{'idle':>9}{'ratio':>8}")
    for title, work in [
        (f"during uploads of {len(table) / 1e6:,.0f} MB", upload),
        (f"during batches of {rows:,} rows", batch),
        (f"during tuning runs on {rows // 5:,} rows", tune),
    ]:
        with repeating(work):
            busy = p99()
        print(f"{title:<40}{busy:>9.2f}{idle:>9.2f}{busy / idle:>7.1f}×")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=4, help="of each run of wrk")
    parser.add_argument("--rounds", type=int, default=3, help="runs that each median is over")
    parser.add_argument("--rows", type=int, default=500_000, help="of the large table")
    parser.add_argument("--only", choices=["throughput", "latency"], help="run just one part")
    options = parser.parse_args()
    if not shutil.which("wrk"):
        sys.exit("This benchmark needs wrk on the PATH.")
    with running_service(api_keys=KEY) as service:
        model_id = tuned_model(service.client)
        predict = f"{service.url}/v1/models/{model_id}/predict"
        infer = f"{service.url}/v2/models/{model_id}/infer"
        if options.only != "latency":
            throughput(service.client, predict, infer, options.seconds, options.rounds)
        if options.only != "throughput":
            tail_latency(service.client, predict, options.rows, options.seconds, options.rounds)


if __name__ == "__main__":
    main()
