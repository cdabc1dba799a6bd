"""How quick are the library and the command line? Beside scikit-learn, on the same DataFrames.

Both trees have the same number of leaves. Starts are timed in fresh processes, with the kernels
compiled and the store made.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.tree import DecisionTreeClassifier

from benchmarks.service import PRUNERY, environment
from benchmarks.tables import generated
from benchmarks.timing import median_seconds, seconds_of
from prunery import PruneryClassifier

COLUMNS = 15


def timed(work: Callable[[], object], calls: int = 1) -> float:
    """Seconds a call, after one to warm up."""
    work()
    return median_seconds(lambda: seconds_of(lambda: [work() for _ in range(calls)])) / calls


def line(work: str, ours: float, theirs: float, peer: str) -> None:
    print(f"| {work} | {ours * 1e3:,.4g} | {peer} | {theirs * 1e3:,.4g} | {ours / theirs:.2f} |")


def in_process(many: int) -> None:
    train = generated(1_000, COLUMNS, "continuous", 2).frame.to_pandas()
    x, y = train.drop(columns="y"), train["y"]
    ours = PruneryClassifier().fit(x, y)
    theirs = DecisionTreeClassifier(max_leaf_nodes=max(ours.result_.selected.leaves, 2)).fit(x, y)
    fits = (timed(partial(each.fit, x, y)) for each in (ours, DecisionTreeClassifier()))
    line("Default nested `fit`, 1,000 rows", *fits, "one untuned fit")

    rows = generated(many, COLUMNS, "continuous", 2, seed=1).frame.drop("y").to_pandas()
    frames = {"1 row": rows[:1], f"{many:,} rows": rows, "the same in float32": rows.astype("f4")}
    for name, frame in frames.items():
        calls = 200 if len(frame) == 1 else 1
        times = (timed(partial(each.predict, frame), calls) for each in (ours, theirs))
        line(f"`predict`, {name}", *times, "`predict`")


def starts(folder: Path) -> None:
    env, seeds = environment(data_dir=folder), count()

    def run(*command: object) -> None:
        subprocess.run(
            list(map(str, command)), env=env, cwd=folder, capture_output=True, check=True
        )

    def python(code: str) -> float:
        return timed(lambda: run(sys.executable, "-c", code))

    frame = generated(1_000, COLUMNS, "continuous", 2).frame
    frame.write_csv(folder / "rows.csv")
    PruneryClassifier().fit(frame.drop("y"), frame["y"]).save(folder / "tree.json")
    tree, both = "import sklearn.tree", "import pandas, sklearn.tree"
    alone = python(tree)
    line("`import prunery`", python("import prunery"), alone, f"`{tree}`")
    load = f"import prunery; prunery.load('tree.json').predict([{frame.row(0, named=True)}])"
    line("Import, `load` and `predict`", python(load), alone, f"`{tree}`")
    tune = timed(lambda: run(PRUNERY, "tune", "rows.csv", "--target=y", "--seed", next(seeds)))
    line("`prunery tune`, 1,000 rows", tune, python(both), f"`{both}`")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the large prediction")
    arguments = parser.parse_args()
    print("| work | ms | against | ms | ratio |\n|---|---|---|---|---|")
    in_process(arguments.rows)
    with TemporaryDirectory() as folder:
        starts(Path(folder))


if __name__ == "__main__":
    main()
