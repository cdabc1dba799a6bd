"""The ledger's records, and the test results that runs and models show.

`SeenTable`, `Fit`, `Look` and `MonitoredRows` are never deleted and hold no cell values. Whatever
does hold some (labels in a confusion matrix, a sample of rows) goes with the run, model or dataset
that owns it.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from operator import and_
from typing import NamedTuple

from sqlalchemy import (
    ForeignKey,
    Select,
    Text,
    UniqueConstraint,
    bindparam,
    delete,
    exists,
    func,
    or_,
    select,
    type_coerce,
)
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from prunery.results.testing import HoldoutResult, Scores
from prunery.storage.schema import ENGINE_VERSION, Base, Dataset, Model, Run, utc_now
from prunery.storage.sql_types import Document

OWN = 0
"""As `ModelTest.entry`: the state of the test set that the model's run held out."""
_TABLES_AT_ONCE = 32


class SeenTable(Base):
    """A table, with one of its columns as the target, and the hashes that recognise its rows."""

    __tablename__ = "seen_tables"

    id: Mapped[str] = mapped_column(primary_key=True)
    dataset_id: Mapped[str]
    content_hash: Mapped[str]
    target: Mapped[str]
    plain_target: Mapped[str]
    """The target's name as it is matched: without case or spacing."""
    n_rows: Mapped[int]
    profile: Mapped[str]
    digests: Mapped[bytes] = mapped_column(deferred_group="index")
    positions: Mapped[bytes] = mapped_column(deferred_group="index")


class SampledRows(Base):
    """Hashed cells of a few rows, which tell whether a dataset is worth loading for a join."""

    __tablename__ = "samples"

    table_id: Mapped[str] = mapped_column(ForeignKey(SeenTable.id), primary_key=True)
    dataset_id: Mapped[str] = mapped_column(ForeignKey(Dataset.id, ondelete="CASCADE"))
    cells: Mapped[bytes]


class Fit(Base):
    """The rows that a model trained on, and those held out for it. Row sets are bitmaps."""

    __tablename__ = "fits"

    model_id: Mapped[str] = mapped_column(primary_key=True)
    table_id: Mapped[str] = mapped_column(ForeignKey(SeenTable.id), index=True)
    cross_validated: Mapped[bool]
    train_rows: Mapped[bytes]
    test_rows: Mapped[bytes | None]
    test_dataset_id: Mapped[str | None]
    """The model's own test set: `test_rows` of this dataset, or else the whole of it."""
    group_column: Mapped[str | None]


class Seal(Base):
    """A test that has not been opened. It is spent once looks have reached all of its rows."""

    __tablename__ = "seals"

    model_id: Mapped[str] = mapped_column(
        ForeignKey(Model.id, ondelete="CASCADE"), primary_key=True
    )
    table_id: Mapped[str] = mapped_column(ForeignKey(SeenTable.id), index=True)
    unspent: Mapped[bytes]
    """A bitmap of the rows that none has reached yet."""


class Look(Base):
    """One evaluation of test rows."""

    __tablename__ = "looks"
    __table_args__ = (UniqueConstraint("table_id", "look"),)

    entry: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    """One more than the last entry that its writer had read. So the database refuses a verdict
    that was reached in ignorance of another look, even one at a different table."""
    table_id: Mapped[str] = mapped_column(ForeignKey(SeenTable.id))
    look: Mapped[int]
    model_id: Mapped[str]
    run_id: Mapped[str]
    tree: Mapped[str]
    """The model's digest."""
    rival_tree: Mapped[str | None]
    rows: Mapped[bytes]
    scores: Mapped[Scores] = mapped_column(Document(Scores))
    engine_version: Mapped[str] = mapped_column(default=ENGINE_VERSION)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    table: Mapped[SeenTable] = relationship(lazy="joined")


class MonitoredRows(Base):
    """Rows that a tree was scored on in monitoring, which is no look and spends nothing."""

    __tablename__ = "monitored_rows"

    tree: Mapped[str] = mapped_column(primary_key=True)
    table_id: Mapped[str] = mapped_column(ForeignKey(SeenTable.id), primary_key=True)
    rows: Mapped[bytes]


class ModelTest(Base):
    __tablename__ = "model_tests"

    model_id: Mapped[str] = mapped_column(
        ForeignKey(Model.id, ondelete="CASCADE"), primary_key=True
    )
    entry: Mapped[int] = mapped_column(primary_key=True)
    """The look that gave the result, or OWN."""
    result: Mapped[HoldoutResult] = mapped_column(Document(HoldoutResult))


class RunTest(Base):
    __tablename__ = "run_tests"

    run_id: Mapped[str] = mapped_column(ForeignKey(Run.id, ondelete="CASCADE"), primary_key=True)
    result: Mapped[HoldoutResult] = mapped_column(Document(HoldoutResult))


class Candidate(NamedTuple):
    """A table that may have some of another's rows."""

    target: str
    n_rows: int
    stored: bool
    """Whether its dataset is."""
    looks: int
    first_entry: int
    """Of its looks. Both are 0 if it has had none."""


_CANDIDATES = (
    select(
        SeenTable.id,
        SeenTable.target,
        SeenTable.n_rows,
        exists().where(Dataset.id == SeenTable.dataset_id),
        *(
            select(func.coalesce(figure, 0)).where(Look.table_id == SeenTable.id).scalar_subquery()
            for figure in (func.max(Look.look), func.min(Look.entry))
        ),
    )
).where(or_(SeenTable.plain_target == bindparam("target"), SeenTable.n_rows == bindparam("rows")))


def last_entry(session: Session) -> int:
    return session.scalar(select(func.max(Look.entry))) or 0


def has_seen(session: Session, dataset_id: str, target: str) -> bool:
    same = SeenTable.dataset_id == dataset_id, SeenTable.target == target
    return session.scalar(select(SeenTable.id).where(*same)) is not None


def candidates(session: Session, plain_target: str, n_rows: int) -> dict[str, Candidate]:
    """Tables with a target of this name, or with as many rows, in case it was renamed."""
    found = session.connection().execute(_CANDIDATES, {"target": plain_target, "rows": n_rows})
    return {row[0]: Candidate(*row[1:]) for row in found.all()}


def hashes(
    session: Session, table_ids: Sequence[str]
) -> Iterator[tuple[str, str, bytes, bytes, bytes | None]]:
    """Each table's id, profile, digests, positions and sampled cells."""
    columns = SeenTable.id, SeenTable.profile, SeenTable.digests, SeenTable.positions
    query = select(*columns, SampledRows.cells).outerjoin(SampledRows)
    for start in range(0, len(table_ids), _TABLES_AT_ONCE):
        batch = SeenTable.id.in_(table_ids[start : start + _TABLES_AT_ONCE])
        yield from session.execute(query.where(batch)).all()


def look_with(
    session: Session, table_id: str, tree: str, rival: str | None, rows: bytes
) -> Look | None:
    same = Look.table_id == table_id, Look.tree == tree, Look.rival_tree == rival, Look.rows == rows
    return session.scalar(select(Look).where(*same))


def scored_rows(session: Session, table_ids: Iterable[str]) -> Sequence[tuple[str, bytes]]:
    """The row sets of the looks at these tables."""
    return session.execute(
        select(Look.table_id, Look.rows).where(Look.table_id.in_(table_ids))
    ).all()


def cross_validated(session: Session, table_ids: Iterable[str]) -> Sequence[tuple[str, bytes]]:
    """The row sets of these tables on which runs have cross-validated."""
    query = select(Fit.table_id, Fit.train_rows).distinct()
    return session.execute(query.where(Fit.table_id.in_(table_ids), Fit.cross_validated)).all()


def sealed_tables(session: Session) -> set[str]:
    return set(session.scalars(select(Seal.table_id).distinct()))


def seals(session: Session, table_ids: Iterable[str]) -> Sequence[Seal]:
    return session.scalars(select(Seal).where(Seal.table_id.in_(table_ids))).all()


def held_out(session: Session, table_ids: Iterable[str]) -> list[tuple[str, bytes]]:
    """The unspent rows of each sealed test of these tables."""
    query = select(Seal, Fit.test_rows).join(Fit, Fit.model_id == Seal.model_id)
    return [
        (seal.table_id, bytes(map(and_, seal.unspent, rows or seal.unspent)))
        for seal, rows in session.execute(query.where(Seal.table_id.in_(table_ids)))
    ]


def note_monitored(session: Session, tree: str, table_id: str, rows: bytes) -> None:
    if earlier := session.get(MonitoredRows, (tree, table_id)):
        rows = bytes(a | b for a, b in zip(rows, earlier.rows, strict=True))
    session.merge(MonitoredRows(tree=tree, table_id=table_id, rows=rows))


def monitored_rows(session: Session, model: Model) -> Sequence[tuple[str, bytes]]:
    """Of a model's tree or, since a person shaped it knowing them, of any of its run's trees."""
    seen = MonitoredRows.tree == model.digest
    if model.origin in ("picked", "edited"):
        seen |= MonitoredRows.tree.in_(select(Model.digest).where(Model.run_id == model.run_id))
    query = select(MonitoredRows.table_id, MonitoredRows.rows).where(seen)
    return session.execute(query).all()


def sealed_without_seals(session: Session) -> Sequence[str]:
    """The models whose tests were sealed before the schema had seals."""
    query = select(ModelTest.model_id).where(
        ModelTest.entry == OWN,
        ModelTest.model_id.not_in(select(Seal.model_id)),
        type_coerce(ModelTest.result, Text).contains('"status":"sealed"'),
    )
    return session.scalars(query).all()


def newest_first(
    target: str | None = None, dataset_id: str | None = None, model_id: str | None = None
) -> Select[Look]:
    wanted = {SeenTable.target: target, SeenTable.dataset_id: dataset_id, Look.model_id: model_id}
    given = [column == value for column, value in wanted.items() if value is not None]
    return select(Look).join(Look.table).where(*given).order_by(Look.entry.desc())


def run_tests(session: Session, run_ids: Iterable[str]) -> dict[str, HoldoutResult]:
    tests = session.scalars(select(RunTest).where(RunTest.run_id.in_(run_ids)))
    return {test.run_id: test.result for test in tests}


def model_test(session: Session, model_id: str, entry: int = OWN) -> HoldoutResult | None:
    test = session.get(ModelTest, (model_id, entry))
    return test.result if test else None


def model_tests(
    session: Session, model_id: str
) -> tuple[HoldoutResult | None, list[HoldoutResult]]:
    """The state of a model's own test set, and all its evaluations, oldest first."""
    query = select(ModelTest).where(ModelTest.model_id == model_id).order_by(ModelTest.entry)
    results = {test.entry: test.result for test in session.scalars(query)}
    return results.pop(OWN, None), list(results.values())


def keep_own_test(session: Session, model_id: str, result: HoldoutResult) -> HoldoutResult:
    """Set the state of a model's own test, and give it. Once evaluated, it never changes."""
    if (standing := session.get(ModelTest, (model_id, OWN))) is None:
        session.add(ModelTest(model_id=model_id, entry=OWN, result=result))
    elif standing.result.status == "evaluated":
        return standing.result
    else:
        standing.result = result
        session.execute(delete(Seal).where(Seal.model_id == model_id))
    if run_id := session.scalar(select(Run.id).where(Run.model_id == model_id)):
        session.merge(RunTest(run_id=run_id, result=result))
    return result
