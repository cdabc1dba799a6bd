"""How long picking a step, looking at a node and editing take, as a client sees them.

Trees have no limit on their size, so the largest step has thousands of leaves.
"""

import argparse
import io
import time
from typing import Any

import httpx

from benchmarks.service import running_service
from benchmarks.tables import FILE_HELP, Sample, from_file, generated

_PREVIEWED = 200


def measure(client: httpx.Client, sample: Sample) -> dict[str, float]:
    sample.frame.write_parquet(file := io.BytesIO())
    dataset = client.post("/v1/datasets", content=file.getvalue()).raise_for_status().json()
    spec = {"dataset_id": dataset["id"], "target": sample.target, "grid": {}}
    spec |= {"cv": {"nested": False, "folds": 3}, "test": {"evaluate": False}}
    run = client.post("/v1/runs?wait=600", json=spec).raise_for_status().json()
    path = f"/v1/runs/{run['id']}/path"
    largest = client.get(path, params={"limit": 1}).json()
    tail = client.get(path, params={"offset": max(0, largest["total"] - _PREVIEWED)}).json()
    steps = largest["items"] + tail["items"]
    sizes = [s["leaves"] for s in steps if s["leaves"] != run["result"]["selected"]["leaves"]]
    small, model, seconds = (
        [n for n in sizes if n <= _PREVIEWED],
        f"/v1/models/{run['model_id']}",
        {},
    )

    def timed(name: str, path: str, body: Any = None) -> Any:
        start = time.perf_counter()
        reply = client.request("POST" if body else "GET", path, json=body).raise_for_status()
        seconds[name] = time.perf_counter() - start
        return reply.json()

    pick = f"/v1/runs/{run['id']}/models"
    timed("pick, first", pick, {"leaves": small[len(small) // 2]})
    timed("pick", pick, {"leaves": small[0]})
    timed("pick the largest", pick, {"leaves": sizes[0]})
    split = timed("root's details", f"{model}/nodes/0")["runners_up"][0]["split"]
    timed("prune", f"{model}/edit", {"edits": [{"node": 1, "prune": True}]})
    forced = timed("force a split", f"{model}/edit", {"edits": [{"node": 0, "split": split}]})
    for name, node in (("grow a side", 1), ("grow both sides", 0)):
        timed(name, f"/v1/models/{forced['id']}/edit", {"edits": [{"node": node, "grow": True}]})
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", type=from_file, help=FILE_HELP)
    parser.add_argument("--rows", type=int, default=100_000)
    options = parser.parse_args()
    shapes = [("continuous", 2), ("continuous", 0), ("categorical", 5)]
    samples = options.tables or [generated(options.rows, 20, *shape) for shape in shapes]
    with running_service() as service:
        found = {sample.name: measure(service.client, sample) for sample in samples}
    names = list(next(iter(found.values())))
    print(f"| seconds | {' | '.join(names)} |\n|{'---|' * (len(names) + 1)}")
    for table, seconds in found.items():
        print(f"| {table} | {' | '.join(f'{seconds[name]:.3f}' for name in names)} |")


if __name__ == "__main__":
    main()
