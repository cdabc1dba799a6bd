"""The ledger's records, and the test results that runs and models show.

`SeenTable`, `Fit` and `Look` are never deleted and hold no cell values. Whatever does hold some
(labels in a confusion matrix, a sample of rows) goes with the run, model or dataset that owns it.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime

from sqlalchemy import ForeignKey, Select, UniqueConstraint, func, or_, select
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from prunery.results.testing import HoldoutResult, Scores
from prunery.storage.schema import ENGINE_VERSION, Base, Dataset, Model, Run, utc_now
from prunery.storage.sql_types import Document

OWN = 0
"""As `ModelTest.entry`: the state of the test set that the model's run held out."""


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
    digests: Mapped[bytes] = mapped_column(deferred=True)
    positions: Mapped[bytes] = mapped_column(deferred=True)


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


def last_entry(session: Session) -> int:
    return session.scalar(select(func.max(Look.entry))) or 0


def has_seen(session: Session, dataset_id: str, target: str) -> bool:
    same = SeenTable.dataset_id == dataset_id, SeenTable.target == target
    return session.scalar(select(SeenTable.id).where(*same)) is not None


def candidates(session: Session, plain_target: str, n_rows: int) -> Sequence[SeenTable]:
    """Tables with a target of this name, or with as many rows, in case it was renamed."""
    alike = or_(SeenTable.plain_target == plain_target, SeenTable.n_rows == n_rows)
    return session.scalars(select(SeenTable).where(alike)).all()


def index(session: Session, table_id: str) -> tuple[bytes, bytes]:
    query = select(SeenTable.digests, SeenTable.positions).where(SeenTable.id == table_id)
    return session.execute(query).one()


def looks_at(session: Session, table_ids: Iterable[str]) -> Sequence[Look]:
    query = select(Look).where(Look.table_id.in_(table_ids))
    return session.scalars(query.order_by(Look.entry)).all()


def cross_validated(session: Session, table_ids: Iterable[str]) -> Sequence[tuple[str, bytes]]:
    """The row sets of these tables on which runs have cross-validated."""
    query = select(Fit.table_id, Fit.train_rows).distinct()
    return session.execute(query.where(Fit.table_id.in_(table_ids), Fit.cross_validated)).all()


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


def keep_own_test(session: Session, model: Model, result: HoldoutResult) -> HoldoutResult:
    """Set the state of a model's own test, and give it. Once evaluated, it never changes."""
    standing = model_test(session, model.id)
    if standing and standing.status == "evaluated":
        return standing
    session.merge(ModelTest(model_id=model.id, entry=OWN, result=result))
    if run_id := session.scalar(select(Run.id).where(Run.model_id == model.id)):
        session.merge(RunTest(run_id=run_id, result=result))
    return result
