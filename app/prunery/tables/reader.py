"""The one way to read a file: at upload, at prediction and on the command line.

Both functions block, and are safe to call on any input from a thread of a server.
"""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from prunery.limits import Limits
from prunery.tables.convert import Levels
from prunery.tables.isolation import run_safely
from prunery.tables.options import ReadOptions
from prunery.tables.reading import Reading
from prunery.tables.table import Column, Table


def read_table(source: Path | bytes, options: ReadOptions, limits: Limits) -> Table:
    """A file as a typed table, with notes on all that was guessed or skipped."""
    table, _ = run_safely(Reading(options=options, limits=limits), source)
    return table


def read_like(
    source: Path | bytes,
    columns: Sequence[Column],
    levels: Levels,
    options: ReadOptions,
    limits: Limits,
    keep: Sequence[str] = (),
    trained: Sequence[Column] = (),
    notes: list[str] | None = None,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Just `columns` of a file, read as they were in training; and the `keep` columns as sent.

    `trained` is the model's target and then its features, by which a file without a header is
    lined up. `notes` gets a sentence for any rows that were skipped or padded.
    """
    known = {c.name: levels.get(c.name) or [] for c in columns if c.type == "category"}
    trained = trained if all(column.position for column in trained) else ()
    reading = Reading(
        options=options, limits=limits, like=columns, levels=known, keep=keep, trained=trained
    )
    table, kept = run_safely(reading, source)
    if notes is not None:
        notes += table.notes
    return table.frame, kept
