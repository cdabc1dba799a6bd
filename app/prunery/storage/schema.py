"""The tables of datasets, runs and models. Large columns load only when they are read."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from typing import Any, ClassVar, Literal, TypeVar

from pydantic import BaseModel
from sqlalchemy import BigInteger, Double, ForeignKey, Select, func
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from prunery.model.frozen import FrozenModel
from prunery.model.path_trees import PathTrees
from prunery.replies.models import Origin as Origin
from prunery.replies.runs import Status as Status
from prunery.results.tuning import Candidate, DepthCurve, TuningResult
from prunery.spec import ResolvedSpec, TaskName
from prunery.spec.edits import Edit
from prunery.storage.matrices import joined
from prunery.storage.sql_types import AnyText, Bytes, Document, Moment
from prunery.tables.table import Column

ENGINE_VERSION = version("prunery")

ACTIVE: tuple[Status, ...] = ("queued", "running")

CONCLUSION = -1
"""The number of a run's last unit, which selects, freezes and tests."""
PLANNING = -2
"""The unit that plans an unfinished run again, after an upgrade."""
HASHING = -3
"""The unit that enters a large table in the ledger, while other workers search."""

_Row = TypeVar("_Row")


def utc_now() -> datetime:
    return datetime.now(UTC)


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(8)}"


def page(
    session: Session, query: Select[_Row], limit: int, offset: int
) -> tuple[Sequence[_Row], int]:
    """One page of an ordered query, and the number of rows in the whole."""
    count = query.order_by(None).with_only_columns(func.count(), maintain_column_froms=True)
    total = session.execute(count).scalar_one()
    return session.scalars(query.limit(limit).offset(offset)).all(), total


class Base(DeclarativeBase):
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: AnyText,
        bytes: Bytes,
        float: Double,
        datetime: Moment,
    }


class ColumnSummary(BaseModel):
    column: Column
    missing: int
    distinct: int


class Dataset(Base):
    __tablename__ = "datasets"

    id: Mapped[str] = mapped_column(primary_key=True)
    """Made from the content hash, so a table has one id, even after deletion and re-upload."""
    content_hash: Mapped[str]
    name: Mapped[str]
    n_rows: Mapped[int]
    columns: Mapped[list[ColumnSummary]] = mapped_column(Document(list[ColumnSummary]))
    notes: Mapped[list[str]] = mapped_column(Document(list[str]))
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class Chunk(Base):
    """Rows `start` up to `stop` of a dataset."""

    __tablename__ = "chunks"

    dataset_id: Mapped[str] = mapped_column(
        ForeignKey(Dataset.id, ondelete="CASCADE"), primary_key=True
    )
    start: Mapped[int] = mapped_column(primary_key=True)
    stop: Mapped[int]
    parquet: Mapped[bytes]


class Model(Base):
    """A frozen model. It outlives the run, dataset and parent that its lineage names."""

    __tablename__ = "models"

    id: Mapped[str] = mapped_column(primary_key=True)
    run_id: Mapped[str]
    dataset_id: Mapped[str]
    parent_id: Mapped[str | None]
    origin: Mapped[Origin] = mapped_column(AnyText, default="tuned")
    edits: Mapped[list[Edit]] = mapped_column(Document(list[Edit]), default=list)
    """What was done to the parent."""
    by_hand: Mapped[bool] = mapped_column(default=False)
    """Whether it, or any model that it came from, was picked or edited."""
    name: Mapped[str | None]
    task: Mapped[TaskName] = mapped_column(AnyText)
    target: Mapped[str]
    leaves: Mapped[int]
    digest: Mapped[str]
    engine_version: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    outline: Mapped[FrozenModel] = mapped_column("frozen", Document(FrozenModel), deferred=True)
    """It may lack its figures by node and class, which are then in `matrices`."""
    matrices: Mapped[bytes | None] = mapped_column(deferred=True)

    @cached_property
    def frozen(self) -> FrozenModel:
        return joined(self.outline, self.matrices)


class Run(Base):
    __tablename__ = "runs"

    id: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[str | None] = mapped_column(unique=True)
    """A hash of the spec and engine version, for as long as the run can answer for them."""
    dataset_id: Mapped[str] = mapped_column(ForeignKey(Dataset.id), index=True)
    test_dataset_id: Mapped[str | None] = mapped_column(ForeignKey(Dataset.id))
    model_id: Mapped[str | None] = mapped_column(ForeignKey(Model.id))
    status: Mapped[Status] = mapped_column(AnyText, index=True)
    error: Mapped[str | None]
    engine_version: Mapped[str]
    waiting_since: Mapped[float]
    """When it last joined the back of the queue, by the database's clock."""
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    spec: Mapped[ResolvedSpec] = mapped_column(Document(ResolvedSpec))
    result: Mapped[TuningResult | None] = mapped_column(Document(TuningResult))
    """Set when the model is frozen."""


class RunDetail(Base):
    """A run's bulk, apart from the row that changes often. All but the plan comes at freezing."""

    __tablename__ = "run_details"

    run_id: Mapped[str] = mapped_column(ForeignKey(Run.id, ondelete="CASCADE"), primary_key=True)
    plan: Mapped[bytes] = mapped_column(deferred=True)
    depth_curve: Mapped[DepthCurve | None] = mapped_column(Document(DepthCurve), deferred=True)
    candidates: Mapped[list[Candidate] | None] = mapped_column(
        Document(list[Candidate]), deferred=True
    )
    outlines: Mapped[PathTrees | None] = mapped_column(
        "cutback", Document(PathTrees), deferred=True
    )
    matrices: Mapped[bytes | None] = mapped_column(deferred=True)
    """The path's trees, in two parts as a model is."""
    path: Mapped[bytes | None] = mapped_column(deferred=True)
    """As Parquet."""

    @cached_property
    def path_trees(self) -> PathTrees | None:
        trees = self.outlines
        return trees and trees.model_copy(update={"model": joined(trees.model, self.matrices)})


class Unit(Base):
    """A piece of an active run: the search of a growth setting, by its number, or another."""

    __tablename__ = "units"

    run_id: Mapped[str] = mapped_column(ForeignKey(Run.id, ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    state: Mapped[Literal["blocked", "ready", "leased", "done"]] = mapped_column(AnyText)
    token: Mapped[int] = mapped_column(default=0)
    """Rises with each claim. Only its latest holder may report on the unit."""
    leased_until: Mapped[float | None]
    crashes: Mapped[int] = mapped_column(default=0)
    fraction: Mapped[float] = mapped_column(default=0.0)


class ResultPart(Base):
    """Part of a search's result, from byte `start`. The whole can outgrow any one value."""

    __tablename__ = "result_parts"

    run_id: Mapped[str] = mapped_column(ForeignKey(Run.id, ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    start: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    data: Mapped[bytes]
