"""The one way to read a file: at upload, at prediction and on the command line.

Both functions block, and are safe to call on any input from a thread of a server.
"""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from prunery.limits import Limits
from prunery.tables.convert import Levels
from prunery.tables.isolation import run_safely
from prunery.tables.jobs import Job
from prunery.tables.options import ReadOptions
from prunery.tables.table import Column, Table


def read_table(source: Path | bytes, options: ReadOptions, limits: Limits) -> Table:
    """A file as a typed table, with notes on all that was guessed or skipped."""
    table, _ = run_safely(Job(options=options, limits=limits), source)
    return table


def read_like(
    source: Path | bytes,
    columns: Sequence[Column],
    levels: Levels,
    options: ReadOptions,
    limits: Limits,
    keep: Sequence[str] = (),
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Just `columns` of a file, read as they were in training; and the `keep` columns as sent."""
    known = {c.name: levels.get(c.name) or [] for c in columns if c.type == "category"}
    job = Job(options=options, limits=limits, like=columns, levels=known, keep=keep)
    table, kept = run_safely(job, source)
    return table.frame, kept
