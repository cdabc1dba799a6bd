"""How far does the inner trees' floor of alpha move the nested estimate of a regression?"""

import argparse
from unittest.mock import patch

import numpy as np

from benchmarks.tables import FILE_HELP, Sample, from_file, generated
from prunery.control import Control
from prunery.limits import Limits
from prunery.spec import RunSpec
from prunery.tuning.run import tune
from prunery.tuning.search import setting


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=from_file, help=FILE_HELP)
    samples = parser.parse_args().files or [generated(10_000, 10, "continuous", 0)]
    picks, shifts = [], []
    for whole in samples:
        sample = Sample(whole.name, whole.frame.head(20_000), whole.target)
        for seed in range(5):
            spec = RunSpec(dataset_id="-", target=sample.target, seed=seed)
            floored = tune(spec, sample.table, Limits(), Control(2))
            if floored.result.task != "regression":
                break
            with patch.object(setting, "_FLOOR_BELOW_PEAK", np.inf):
                exhaustive = tune(spec, sample.table, Limits(), Control(2))
            assert floored.model == exhaustive.model
            ours, theirs = floored.result.nested_cv, exhaustive.result.nested_cv
            picks += [
                a.params != b.params or a.shrinkage != b.shrinkage
                for a, b in zip(ours.folds, theirs.folds, strict=True)
            ]
            shifts.append((ours.score - theirs.score) / theirs.se)
    print(f"Runs, all with the same model: {len(shifts)}")
    print(f"Outer folds that picked another tree: {sum(picks)} of {len(picks)}")
    print(f"Shift in the estimate: mean {np.mean(shifts):+.3f} SE, most {np.abs(shifts).max():.2f}")


if __name__ == "__main__":
    main()
