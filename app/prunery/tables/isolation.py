"""Keeping a large or hostile file from crashing or stalling the process that asked for it.

Small text is read on the spot. Anything else is read by a child process of low priority, with caps
on its memory and time: a few kilobytes of Parquet or xlsx can ask a decoder for any amount of both.
"""

import resource
import signal
from contextlib import closing, suppress
from pathlib import Path

import polars as pl

from prunery.errors import InvalidInput, TooLarge
from prunery.processes import Child
from prunery.scratch import scratch_folder
from prunery.tables.cells import frame_of
from prunery.tables.formats.source import container_of, unpacked
from prunery.tables.jobs import Job, run
from prunery.tables.table import Column, Table

_SMALL = {"max_body_bytes": 2**24, "max_cells": 2**23}
_SMALL_JSON = 2**20


def run_safely(job: Job, source: Path | bytes) -> tuple[Table, pl.DataFrame]:
    limits = job.limits
    small = limits.model_copy(update={k: min(v, getattr(limits, k)) for k, v in _SMALL.items()})
    with suppress(TooLarge), unpacked(source, small) as file:
        if container_of(file) == "text":
            return run(
                job.model_copy(update={"limits": small, "max_json_bytes": _SMALL_JSON}), file
            )
    with scratch_folder() as folder, closing(Child()) as child:
        if isinstance(source, bytes):
            (folder / "source").write_bytes(source)
            source = folder / "source"
        try:
            columns, notes, height = child.call(_read_confined, (job, source, folder))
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


def _read_confined(order: tuple[Job, Path, Path]) -> tuple[dict[str, Column], list[str], int]:
    """Writes the frames to the folder, and gives the columns, the notes and the height."""
    job, source, folder = order
    caps = {resource.RLIMIT_DATA: job.limits.max_read_memory_bytes, resource.RLIMIT_CORE: 0}
    for kind, most in caps.items():
        with suppress(ValueError):  # a lower cap is already in force
            resource.setrlimit(kind, (most, most))
    signal.alarm(job.limits.max_read_seconds)
    with unpacked(source, job.limits) as file:
        table, kept = run(job, file)
    table.frame.write_ipc(folder / "typed")
    kept.write_ipc(folder / "kept")
    return table.columns, table.notes, table.frame.height
