"""Helper processes for long work, which would stall predictions if it held this process's GIL."""

import os
import signal
from collections.abc import Callable
from functools import cache
from typing import TypeVar, TypeVarTuple

from anyio import BrokenWorkerProcess, to_process

from app.errors import TooLarge
from app.processes import exit_with, yield_cores

_Args = TypeVarTuple("_Args")
_Result = TypeVar("_Result")


async def isolated(function: Callable[[*_Args], _Result], *args: *_Args) -> _Result:
    """Call a module-level function in a helper process. Its exceptions are raised here.

    Helpers are kept for reuse, and at most one per core works at a time.
    """
    try:
        return await to_process.run_sync(_call, function, *args, cancellable=True)
    except (BrokenWorkerProcess, MemoryError) as error:
        raise TooLarge(
            "The process that worked on this request died, most likely for lack of memory."
            " Send fewer rows at a time."
        ) from error


def _call(function: Callable[[*_Args], _Result], *args: *_Args) -> _Result:
    _settle()
    return function(*args)


@cache
def _settle() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with(os.getppid())
    yield_cores()
