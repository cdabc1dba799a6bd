"""Compiling the kernels, or loading them from the cache, before anyone has to wait for them."""

from collections.abc import Callable

import numpy as np
import polars as pl
from filelock import FileLock

from prunery.control import Control
from prunery.engine.jit import CACHE_FOLDER
from prunery.limits import Limits
from prunery.spec import RunSpec
from prunery.tables.table import Column, Table
from prunery.tuning.run import tune

_REHEARSALS = (
    {"target": "label", "scoring": "f1", "grid": {"max_leaf_nodes": [2]}},
    {"target": "label", "scoring": "roc_auc"},
    {"target": "label", "scoring": "average_precision"},
    {"target": "label", "costs": {"0": {"1": 1}, "1": {"0": 2}}},
    {"target": "number", "scoring": "neg_mean_absolute_error"},
)
"""Between them, these tiny runs call every kernel."""


def warm(announce: Callable[[], None]) -> None:
    """`announce` is called first if this will take a while. Processes take turns to compile."""
    CACHE_FOLDER.mkdir(parents=True, exist_ok=True)
    compiled = CACHE_FOLDER / "compiled"
    if compiled.exists():
        _rehearse()
        return
    announce()
    with FileLock(CACHE_FOLDER / "lock"):
        _rehearse()
        compiled.touch()


def _rehearse() -> None:
    x = np.arange(16.0)
    frame = pl.DataFrame({"x": x, "label": x // 4 % 2, "number": x % 5})
    table = Table(frame, {name: Column(name=name, type="number") for name in frame.columns})
    quick = {"dataset_id": "rehearsal", "features": ["x"], "grid": {}}
    for fields in _REHEARSALS:
        spec = RunSpec.model_validate(quick | {"cv": {"folds": 2, "nested": False}} | fields)
        tune(spec, table, Limits(), Control())
