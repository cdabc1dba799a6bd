"""Long work in helper processes, where it cannot keep the GIL from other requests."""

import os
from collections.abc import Callable
from functools import cache
from typing import TypeVar, TypeVarTuple

from anyio import BrokenWorkerProcess, to_process

from app.errors import TooLarge
from app.processes import exit_with, yield_cores

_Args = TypeVarTuple("_Args")
_Result = TypeVar("_Result")


async def isolated(job: Callable[[*_Args], _Result], *args: *_Args) -> _Result:
    """Call a module-level function. Helpers are reused, and at most one a core is at work."""
    try:
        return await to_process.run_sync(_call, os.getpid(), job, *args, cancellable=True)
    except (BrokenWorkerProcess, MemoryError) as error:
        raise TooLarge(
            "The process working on this request died, most likely for want of memory. "
            "Send fewer rows at a time."
        ) from error


def _call(parent: int, job: Callable[[*_Args], _Result], *args: *_Args) -> _Result:
    _settle_in(parent)
    return job(*args)


@cache
def _settle_in(parent: int) -> None:
    yield_cores()
    exit_with(parent)
