"""A small run after many earlier tables, against the same run on an empty ledger.

    python -m benchmarks.ledger [FILE:TARGET] [--earlier N] [--rows N]

Every table is a sample of one source, and has had a run. The shorter the source, the more they
overlap. Runs on the two stores take turns, so that both meet the same load.
"""

import argparse
from functools import partial
from statistics import median

import httpx

from benchmarks.recognition import upload
from benchmarks.service import running_service
from benchmarks.tables import FILE_HELP, from_file, generated
from benchmarks.timing import seconds_of

QUICKEST = {"grid": {"max_depth": [1]}, "cv": {"folds": 2, "nested": False}}
ROUNDS = 9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("source", nargs="?", type=from_file, help=FILE_HELP)
    parser.add_argument("--earlier", type=int, default=1000, help="tables in the ledger")
    parser.add_argument("--rows", type=int, default=2000, help="of every table")
    options = parser.parse_args()
    source = options.source or generated(50_000, 15, "few-valued", 2)

    def seconds(client: httpx.Client, seed: int, **spec: object) -> float:
        sample = source.frame.sample(options.rows, seed=seed, shuffle=True)
        spec |= {"dataset_id": upload(client, sample), "target": source.target}
        return seconds_of(partial(client.post, "/v1/runs?wait=600", json=spec))

    with running_service() as empty, running_service() as full:
        for seed in range(options.earlier):
            seconds(full.client, seed, **QUICKEST)
        seeds = range(options.earlier, options.earlier + ROUNDS)
        rounds = [(seconds(empty.client, seed), seconds(full.client, seed)) for seed in seeds]
        for service in (empty, full):
            runs = service.client.get("/v1/runs", params={"limit": ROUNDS}).json()["items"]
            if failed := [run["error"] for run in runs if run["status"] != "succeeded"]:
                raise RuntimeError(failed[0])
    alone, after = map(median, zip(*rounds, strict=True))
    print(f"A default run on {options.rows:,} rows of {source.name}")
    print(f"  on an empty ledger   {alone:.3f} s")
    print(f"  after {options.earlier:5,} tables   {after:.3f} s   {after / alone:.2f}×")


if __name__ == "__main__":
    main()
