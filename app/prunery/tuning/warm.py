"""Compiling the kernels, or loading them from the cache, before anyone has to wait for them."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache

import numpy as np
import polars as pl
from filelock import FileLock, Timeout
from numba.core import event

from prunery.control import Control
from prunery.engine.jit import CACHE_FOLDER, LASTING_FOLDER
from prunery.engine.tree import route
from prunery.limits import Limits
from prunery.model.contributions import Explainer
from prunery.model.flat import flat_tree
from prunery.model.predictor import Predictor
from prunery.spec import RunSpec
from prunery.tables.table import Column, Table
from prunery.tuning.run import tune

_REHEARSALS = (
    {"target": "label", "scoring": "f1", "grid": {"max_leaf_nodes": [2]}},
    {"target": "label", "scoring": "roc_auc"},
    {"target": "label", "scoring": "average_precision"},
    {"target": "label", "costs": {"0": {"1": 1}, "1": {"0": 2}}},
    {"target": "number", "scoring": "neg_mean_absolute_error"},
    {"target": "number", "grid": {"min_samples_leaf": [1, 2]}, "test": {"fraction": 0}},
    {"target": "number", "monotone": {"x": 1}, "grid": {"growth": ["lookahead"]}},
)
"""Between them, these small runs call every kernel."""


def announcing(announce: Callable[[str], None]) -> AbstractContextManager[None]:
    """For work that is not warmed first, and so compiles only the kernels that it calls."""
    listening: AbstractContextManager[None] = event.install_listener(
        "numba:compile", _Notice(announce)
    )
    return listening


def load_numba() -> None:
    """A process's first kernel takes a third of a second to load, and each later one far less."""
    leaf = flat_tree([None], [None], [None], [None], [False])
    route(leaf, np.zeros((1, 1)), np.zeros(1, np.int32))


def warm(announce: Callable[[str], None]) -> None:
    """`announce` is told if this will take a while. Processes take turns, so only one compiles."""
    notice = _Notice(announce)
    lock = FileLock(CACHE_FOLDER / "lock", timeout=3)
    try:
        turn = lock.acquire()
    except Timeout:
        notice.give()
        turn = lock.acquire(timeout=-1)
    with turn, event.install_listener("numba:compile", notice):
        _rehearse()


class _Notice(event.Listener):  # type: ignore[misc]
    """Numba alone knows whether its cache serves this processor, Python and install."""

    def __init__(self, announce: Callable[[str], None]) -> None:
        lasting = "This happens once, and takes a while."
        if CACHE_FOLDER != LASTING_FOLDER:
            lasting = f"To keep them, set NUMBA_CACHE_DIR: {LASTING_FOLDER.parent} is not writable."
        self.give = cache(lambda: announce(f"Compiling the tree kernels. {lasting}"))

    def on_start(self, _: object) -> None:
        self.give()

    def on_end(self, _: object) -> None:
        pass


def _rehearse() -> None:
    x = np.arange(2_000.0) % 16
    frame = pl.DataFrame({"x": x, "label": x // 4 % 2, "number": x % 5 / 2})
    table = Table(frame, {name: Column(name=name, type="number") for name in frame.columns})
    quick = {"dataset_id": "rehearsal", "features": ["x"], "grid": {}}
    for fields in _REHEARSALS:
        spec = RunSpec.model_validate(quick | {"cv": {"folds": 2, "nested": False}} | fields)
        model = tune(spec, table, Limits(), Control()).model
    Explainer(Predictor(model)).contributions(frame)
