"""Datasets, kept in the database as chunks of Parquet, so that workers need no shared disk."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from sqlalchemy import Select, insert, or_, select
from sqlalchemy.orm import Session

from prunery.control import Control
from prunery.errors import Call, Conflict, NotFound
from prunery.storage.schema import Chunk, ColumnSummary, Dataset, Run
from prunery.storage.sql_types import to_parquet
from prunery.tables.prefetch import prefetched
from prunery.tables.table import Table

_CHUNK_BYTES = 16 * 2**20
_ROWS_SAMPLED = 20_000
_KEPT_CELLS = 1_000_000

_kept: tuple[object, pl.DataFrame] = None, pl.DataFrame()


def describe(table: Table, content_hash: str, name: str) -> Dataset:
    """The record of a table, not yet stored."""
    frame = table.frame
    missing = frame.null_count().row(0)
    distinct = _distinct(frame)
    return Dataset(
        id=f"ds_{content_hash[:16]}",
        content_hash=content_hash,
        name=name,
        n_rows=frame.height,
        columns=[
            ColumnSummary(column=column, missing=gaps, distinct=values)
            for column, gaps, values in zip(table.columns.values(), missing, distinct, strict=True)
        ],
        notes=table.notes,
    )


def _distinct(frame: pl.DataFrame) -> list[int]:
    """The number of different values in each column, not counting missing."""

    def count(column: pl.Series) -> int:
        column = column.alias("")  # Series methods would take some names for patterns.
        if column.dtype != pl.Float64:
            return column.n_unique() - column.has_nulls()
        ordered = np.sort(column.drop_nulls().to_numpy())  # five times as quick as polars' hashing
        return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(ordered))

    return Control(pl.thread_pool_size()).for_columns(frame.height).map(count, frame)


def add(session: Session, dataset: Dataset, frame: pl.DataFrame) -> tuple[Dataset, bool]:
    """Store a dataset unless it is there already. Gives the stored one, and whether it is new."""
    if stored := session.get(Dataset, dataset.id):
        return stored, False
    session.add(dataset)
    session.flush()
    size = max(1, frame.height * _CHUNK_BYTES // max(1, int(frame.estimated_size())))
    starts = range(0, frame.height, size)
    # Measured fractions hardly compress, and trying takes eight times as long as writing them.
    sample = frame.head(_ROWS_SAMPLED)
    shrinks = len(starts) == 1 or len(to_parquet(sample)) < 0.8 * sample.estimated_size()
    chunks = (to_parquet(frame.slice(start, size), shrinks) for start in starts)
    for start, parquet in zip(starts, prefetched(chunks) if starts[1:] else chunks, strict=True):
        chunk = {"start": start, "stop": min(start + size, frame.height), "parquet": parquet}
        session.execute(insert(Chunk), {"dataset_id": dataset.id, **chunk})
    return dataset, True


def get(session: Session, dataset_id: str) -> Dataset:
    if dataset := session.get(Dataset, dataset_id):
        return dataset
    raise NotFound(f"There is no dataset {dataset_id!r}.", Call("list_datasets", {}, "list them"))


def newest_first() -> Select[Dataset]:
    return select(Dataset).order_by(Dataset.created_at.desc(), Dataset.id)


def load(
    session: Session,
    dataset_id: str,
    names: Sequence[str] | None = None,
    rows: range | None = None,
) -> Table:
    """A stored table, or just some of its columns (in the table's order) or adjacent rows."""
    dataset = get(session, dataset_id)
    columns = {summary.column.name: summary.column for summary in dataset.columns}
    wanted = set(columns if names is None else names)
    # By position, because polars would take a name such as "*" for a pattern.
    positions = [i for i, name in enumerate(columns) if name in wanted]
    if rows is None and dataset.n_rows * len(columns) <= _KEPT_CELLS:
        frame = pl.DataFrame(list(map(_whole(session, dataset).to_series, positions)))
    else:
        frame = _read(session, dataset, positions, range(dataset.n_rows) if rows is None else rows)
    return Table(frame, {name: columns[name] for name in frame.columns}, dataset.notes)


def _whole(session: Session, dataset: Dataset) -> pl.DataFrame:
    """A run asks for its table at each stage, so the last small one is kept."""
    global _kept
    key, frame = _kept
    if key != (dataset.id, dataset.created_at):
        frame = _read(session, dataset, None, range(dataset.n_rows))
        _kept = (dataset.id, dataset.created_at), frame
    return frame


def _read(
    session: Session, dataset: Dataset, positions: list[int] | None, rows: range
) -> pl.DataFrame:
    first = min(rows.start, dataset.n_rows - 1)  # One chunk at least, to give the columns.
    last = max(first, min(rows.stop, dataset.n_rows) - 1)
    chunks = session.execute(
        select(Chunk.start, Chunk.parquet)
        .where(Chunk.dataset_id == dataset.id, Chunk.stop > first, Chunk.start <= last)
        .order_by(Chunk.start)
        .execution_options(yield_per=1)
    )
    parts = [
        pl.read_parquet(parquet, columns=positions)[max(0, rows.start - start) : rows.stop - start]
        for start, parquet in chunks
    ]
    return pl.concat(parts, rechunk=False)


def delete(session: Session, dataset_id: str) -> None:
    dataset = get(session, dataset_id)
    uses_it = or_(Run.dataset_id == dataset_id, Run.test_dataset_id == dataset_id)
    users = select(Run.id).where(uses_it)
    if run_ids := session.scalars(users.order_by(Run.created_at).limit(20)).all():
        raise Conflict(
            f"Dataset {dataset_id} is used by {', '.join(run_ids)}. Delete those runs first."
        )
    session.delete(dataset)
