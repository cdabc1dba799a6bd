"""Keeping a large or hostile file from crashing or stalling the process that asked for it.

Small text is read on the spot. Anything else is read by a child process of low priority, with caps
on its memory and time: a few kilobytes of Parquet or xlsx can ask a decoder for any amount of both.
"""

import atexit
import os
import resource
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from prunery.errors import InvalidInput, PruneryError, TooLarge
from prunery.processes import Child
from prunery.scratch import needing_space, scratch_folder
from prunery.tables.cells import check_bytes, frame_of
from prunery.tables.pipeline import run
from prunery.tables.reading import Reading
from prunery.tables.table import Column, Table

_SMALL = {"max_body_bytes": 2**24, "max_cells": 2**23}
_IDLE_SECONDS = 60
_idle: dict[Child, threading.Timer] = {}
"""At most one child waits for the next file, since starting takes longer than most readings."""
_lock = threading.Lock()


def expect(size: int) -> None:
    """If a file of this size will need a child, start it while the file is still arriving."""
    if size > _SMALL["max_body_bytes"]:
        _keep(_take() or Child(__name__))


def run_safely(reading: Reading, source: Path | bytes) -> tuple[Table, pl.DataFrame]:
    limits = reading.limits
    small = limits.model_copy(update={k: min(v, getattr(limits, k)) for k, v in _SMALL.items()})
    size = source.stat().st_size if isinstance(source, Path) else len(source)
    check_bytes(size, limits)
    if size <= small.max_body_bytes:
        data = source.read_bytes() if isinstance(source, Path) else source
        with suppress(TooLarge):
            return run(data, reading.model_copy(update={"limits": small, "confined": False}))
    with scratch_folder() as folder, _borrowed() as child:
        if isinstance(source, bytes):
            (folder / "source").write_bytes(source)
            source = folder / "source"
        try:
            columns, notes, height = child.call(_read_confined, (reading, source, folder))
        except TimeoutError:
            raise TooLarge(
                f"Reading the file took longer than the limit of {limits.max_read_seconds:,} "
                "seconds. Send less of it, or raise PRUNERY_MAX_READ_SECONDS."
            ) from None
        except MemoryError:
            raise TooLarge(
                "Reading the file needs more memory than the limit of "
                f"{limits.max_read_memory_bytes:,} bytes. Send less of it, or raise "
                "PRUNERY_MAX_READ_MEMORY_BYTES. In a workbook, delete any cell far from the table."
            ) from None
        except ChildProcessError as error:
            raise InvalidInput(
                "The file could not be read, and is probably damaged. Save it again, or as CSV."
            ) from error
        frame, kept = (pl.read_ipc(folder / part) for part in ("typed", "kept"))
    return Table(frame_of(frame.get_columns(), height), columns, notes), kept


@contextmanager
def _borrowed() -> Iterator[Child]:
    child, is_sound = _take() or Child(), False
    try:
        yield child
        is_sound = True
    except PruneryError as error:
        is_sound = isinstance(error, InvalidInput) and not error.__cause__
        raise
    finally:
        _keep(child) if is_sound else child.close()


def _take() -> Child | None:
    with _lock:
        child, timer = _idle.popitem() if _idle else (None, None)
    if child and timer:
        timer.cancel()
        if child.process.poll() is None:
            return child
        child.close()
    return None


def _keep(child: Child) -> None:
    _dismiss()
    timer = threading.Timer(_IDLE_SECONDS, _dismiss)
    timer.daemon = True
    with _lock:
        _idle[child] = timer
    timer.start()


@atexit.register
def _dismiss() -> None:
    while child := _take():
        child.close()


os.register_at_fork(after_in_child=_idle.clear)


def _read_confined(order: tuple[Reading, Path, Path]) -> tuple[dict[str, Column], list[str], int]:
    """Writes the frames to the folder, and gives the columns, the notes and the height."""
    reading, source, folder = order
    caps = {resource.RLIMIT_DATA: reading.limits.max_read_memory_bytes, resource.RLIMIT_CORE: 0}
    for kind, most in caps.items():
        with suppress(ValueError):  # a lower cap is already in force
            resource.setrlimit(kind, (most, resource.getrlimit(kind)[1]))
    signal.alarm(reading.limits.max_read_seconds)
    try:
        table, kept = run(source.read_bytes(), reading)
        with needing_space():
            table.frame.write_ipc(folder / "typed")
            kept.write_ipc(folder / "kept")
    finally:
        signal.alarm(0)
    return table.columns, table.notes, table.frame.height
