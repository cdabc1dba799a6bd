"""How a caller steers long work: its threads, its progress, and stopping it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from typing import TypeVar

import numpy as np

from prunery.errors import Cancelled

_In = TypeVar("_In")
_Out = TypeVar("_Out")

_CELLS_FOR_THREADS = 30_000
"""On a smaller table, threads lose more time to the GIL than they gain."""
_ROWS_FOR_THREADS = 15_000
"""Working on shorter columns, threads lose more time to the GIL than they gain."""


class Control:
    """Another thread may read `fraction` or call `stop` at any time."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads
        self.fraction = 0.0
        self._part, self._parts = 0, 1
        self.stop_flag = np.zeros(1, np.bool_)
        """An array, so that a running kernel sees it change."""

    @property
    def overall(self) -> float:
        """The share that is done of all the parts. `fraction` is that of the current one."""
        return (self._part + self.fraction) / self._parts

    def in_parts(self, items: Sequence[_In]) -> Iterator[_In]:
        """The items, each of which is an equal part of the work."""
        for part, item in enumerate(items):
            self.fraction, self._part, self._parts = 0.0, part, len(items)
            yield item

    def stop(self) -> None:
        """Make the work raise `Cancelled` promptly, even from the middle of a tree."""
        self.stop_flag[0] = True

    def check(self) -> None:
        if self.stop_flag[0]:
            raise Cancelled

    def suit(self, cells: int) -> None:
        """Keep to one thread from here on, if the table is too small for more."""
        if cells < _CELLS_FOR_THREADS:
            self.threads = 1

    def for_columns(self, rows: int) -> "Control":
        """The control for a little work on each of many columns of this length."""
        control = copy(self)
        control.threads = self.threads if rows >= _ROWS_FOR_THREADS else 1
        return control

    def map(self, work: Callable[[_In], _Out], items: Iterable[_In]) -> list[_Out]:
        """`work` on each item, spread over the threads, with results in the items' order."""

        def checked(item: _In) -> _Out:
            self.check()
            return work(item)

        if self.threads == 1:
            return list(map(checked, items))
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(checked, items))
