"""Keeping a large or hostile file from crashing or stalling the process that asked for it.

Small text is read on the spot. Anything else is read by a child process of low priority, with caps
on its memory and time: a few kilobytes of Parquet or xlsx can ask a decoder for any amount of both.
"""

import os
import resource
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from prunery.errors import InvalidInput, TooLarge
from prunery.limits import Limits
from prunery.tables.cells import frame_of
from prunery.tables.formats.source import container_of, unpacked
from prunery.tables.jobs import Job, run
from prunery.tables.table import Column, Table

_SMALL = {"max_body_bytes": 2**24, "max_cells": 2**23}
_SMALL_JSON = 2**20
_OUT_OF_MEMORY = 3


class _Reply(BaseModel):
    columns: list[Column] = []
    notes: list[str] = []
    height: int = 0
    refusal: str | None = None
    too_large: bool = False


def run_safely(job: Job, source: Path | bytes) -> tuple[Table, pl.DataFrame]:
    limits = job.limits
    small = limits.model_copy(update={k: min(v, getattr(limits, k)) for k, v in _SMALL.items()})
    with suppress(TooLarge), unpacked(source, small) as file:
        if container_of(file) == "text":
            return run(
                job.model_copy(update={"limits": small, "max_json_bytes": _SMALL_JSON}), file
            )
    with tempfile.TemporaryDirectory(prefix="prunery-read-") as name:
        folder = Path(name)
        if isinstance(source, bytes):
            (folder / "source").write_bytes(source)
            source = folder / "source"
        reply = _run_child(job, source, folder)
        if reply.refusal:
            raise (TooLarge if reply.too_large else InvalidInput)(reply.refusal)
        frame, kept = (pl.read_ipc(folder / part) for part in ("typed", "kept"))
    frame = frame_of(frame.get_columns(), reply.height)
    return Table(frame, {column.name: column for column in reply.columns}, reply.notes), kept


def _run_child(job: Job, source: Path, folder: Path) -> _Reply:
    limits = job.limits
    try:
        child = subprocess.run(
            [sys.executable, "-m", __name__, source.resolve(), folder],
            input=job.model_dump_json().encode(),
            capture_output=True,
            cwd=Path(__file__).parents[2],
            timeout=limits.max_read_seconds,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        )
    except subprocess.TimeoutExpired:
        raise TooLarge(
            f"Reading the file took longer than the limit of {limits.max_read_seconds:,} seconds. "
            "Send less of it, or raise PRUNERY_MAX_READ_SECONDS."
        ) from None
    if child.returncode in (_OUT_OF_MEMORY, -signal.SIGABRT, -signal.SIGKILL):
        raise TooLarge(
            "Reading the file needs more memory than the limit of "
            f"{limits.max_read_memory_bytes:,} bytes. Send less of it, or raise "
            "PRUNERY_MAX_READ_MEMORY_BYTES. In a workbook, delete any cell far from the table."
        )
    if child.returncode:
        raise InvalidInput(
            "The file could not be read, and is probably damaged. Save it again, or as CSV."
        ) from RuntimeError(child.stderr.decode(errors="replace"))
    return _Reply.model_validate_json(child.stdout)


def _confine(limits: Limits) -> None:
    os.nice(5)
    for kind, most in (
        (resource.RLIMIT_DATA, limits.max_read_memory_bytes),
        (resource.RLIMIT_CORE, 0),
    ):
        with suppress(ValueError):  # a lower cap is already in force
            resource.setrlimit(kind, (most, most))
    signal.alarm(limits.max_read_seconds + 5)  # in case the parent is gone


def _serve(source: Path, folder: Path) -> _Reply:
    job = Job.model_validate_json(sys.stdin.buffer.read())
    _confine(job.limits)
    try:
        with unpacked(source, job.limits) as file:
            table, kept = run(job, file)
    except (InvalidInput, TooLarge) as error:
        return _Reply(refusal=str(error), too_large=isinstance(error, TooLarge))
    table.frame.write_ipc(folder / "typed")
    kept.write_ipc(folder / "kept")
    return _Reply(
        columns=list(table.columns.values()), notes=table.notes, height=table.frame.height
    )


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(_serve(*map(Path, sys.argv[1:])).model_dump_json().encode())
    except MemoryError:
        sys.exit(_OUT_OF_MEMORY)
