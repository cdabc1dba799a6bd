"""What became of models once they were live: their traffic by day, and the tables they met."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta

from sqlalchemy import ForeignKey, Select, delete, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from prunery.results.monitoring import Monitoring, Tally
from prunery.storage.schema import Base, Model, utc_now
from prunery.storage.sql_types import Document

KEPT_DAYS = 400


class TrafficDay(Base):
    __tablename__ = "traffic"

    model_id: Mapped[str] = mapped_column(
        ForeignKey(Model.id, ondelete="CASCADE"), primary_key=True
    )
    day: Mapped[date] = mapped_column(primary_key=True, index=True)
    tally: Mapped[Tally] = mapped_column(Document(Tally))


class MonitoredTable(Base):
    """It outlives its dataset."""

    __tablename__ = "monitored_tables"

    model_id: Mapped[str] = mapped_column(
        ForeignKey(Model.id, ondelete="CASCADE"), primary_key=True
    )
    dataset_id: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[datetime]
    result: Mapped[Monitoring] = mapped_column(Document(Monitoring))


def keep(session: Session, result: Monitoring) -> Monitoring:
    """A table that is monitored again keeps its place in the history."""
    key = {"model_id": result.model_id, "dataset_id": result.dataset_id}
    if earlier := session.get(MonitoredTable, key):
        result = result.model_copy(update={"created_at": earlier.created_at})
    session.merge(MonitoredTable(**key, created_at=result.created_at, result=result))
    return result


def newest_first(model_id: str) -> Select[MonitoredTable]:
    query = select(MonitoredTable).where(MonitoredTable.model_id == model_id)
    return query.order_by(MonitoredTable.created_at.desc(), MonitoredTable.dataset_id)


def add_traffic(session: Session, model_id: str, day: date, tally: Tally) -> None:
    """A model's first rows of a day also drop all counts that are too old to keep."""
    if stored := session.get(TrafficDay, (model_id, day)):
        stored.tally = Tally().add(stored.tally).add(tally)
    elif session.get(Model, model_id):
        session.execute(delete(TrafficDay).where(TrafficDay.day <= day - timedelta(KEPT_DAYS)))
        session.add(TrafficDay(model_id=model_id, day=day, tally=tally))


def traffic(session: Session, days: int, model_id: str | None = None) -> Sequence[TrafficDay]:
    """That of the last so many days, today included, oldest first."""
    since = utc_now().date() - timedelta(days - 1)
    query = select(TrafficDay).where(TrafficDay.day >= since).order_by(TrafficDay.day)
    return session.scalars(query.filter_by(model_id=model_id) if model_id else query).all()
