"""The queue of work: units that workers claim under a lease, and report on with its token."""

from collections.abc import Collection, Iterable
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Update, and_, bindparam, delete, exists, func, insert, select, update
from sqlalchemy.orm import Session, aliased

from prunery.errors import Cancelled
from prunery.storage import runs
from prunery.storage.schema import CONCLUSION, HASHING, ResultPart, Run, Unit, utc_now
from prunery.storage.sql_types import Clock
from prunery.tuning.planning.plan import Plan
from prunery.tuning.run import Outcome

MAX_CRASHES = 3
_PART_BYTES = 16 * 2**20


class Lease(NamedTuple):
    run_id: str
    number: int
    token: int


# Building a statement takes several times as long as running it, and these run for every unit.
_EXPIRED = and_(Unit.state == "leased", Unit.leased_until < Clock())
_BACKLOG = select(exists().where(Unit.state == "ready"), exists().where(_EXPIRED))
_NEXT = (
    select(Unit.run_id, Unit.number, Unit.token, Run.status)
    .join(Run)
    .where(Unit.state == "ready")
    .order_by(
        Run.id != bindparam("prefer"),
        Run.waiting_since,
        Unit.number.not_in(bindparam("first", expanding=True)),
        Unit.number < 0,
        Unit.number,
    )
    .limit(1)
)
_RUN = update(Run).where(Run.id == bindparam("run"))
_TO_THE_BACK = _RUN.values(waiting_since=Clock())
_OF_RUN = Unit.run_id == bindparam("run")
_UNIT = update(Unit).where(_OF_RUN, Unit.number == bindparam("unit"))
_UNTIL = {"leased_until": Clock() + bindparam("seconds")}
_LEASE = _UNIT.values(state="leased", token=Unit.token + 1, **_UNTIL)
_HELD = _UNIT.where(Unit.state == "leased", Unit.token == bindparam("held"))
_RENEW = _HELD.values(**_UNTIL)
_OTHER = aliased(Unit)
_UNDONE = exists().where(
    _OTHER.run_id == bindparam("run"), _OTHER.state != "done", _OTHER.state != "blocked"
)
_UNBLOCK = update(Unit).where(_OF_RUN, Unit.state == "blocked", ~_UNDONE).values(state="ready")
_KEEP = insert(ResultPart)


def backlog(session: Session) -> tuple[bool, bool]:
    """Whether any unit is ready, and whether any lease has expired."""
    return session.execute(_BACKLOG).one()


def claim(
    session: Session,
    seconds: float,
    prefer: str | None = None,
    only: Collection[str] | None = None,
    first: Collection[int] = (),
) -> Lease | None:
    """Lease a ready unit: of the preferred run, or else of the one that has waited longest.

    Within that run, units with the numbers in `first` go ahead of the rest.
    """
    execute = session.connection().execute
    query = _NEXT if only is None else _NEXT.where(Run.id.in_(only))
    if (ready := execute(query, {"prefer": prefer or "", "first": list(first)}).first()) is None:
        return None
    run_id, number, token, status = ready
    execute(_LEASE, {"run": run_id, "unit": number, "seconds": seconds})
    if status == "queued":
        execute(_RUN, {"run": run_id, "status": "running", "started_at": utc_now()})
    return Lease(run_id, number, token + 1)


def renew(session: Session, lease: Lease, seconds: float, fraction: float) -> None:
    _report(session, lease, _RENEW, seconds=seconds, fraction=fraction)


def release(session: Session, lease: Lease) -> None:
    """Hand a unit back unfinished, with no blame."""
    _report(session, lease, state="ready")


def finish(session: Session, lease: Lease, result: bytes) -> None:
    """Keep a search's result, and send its run to the back of the queue."""
    _report(session, lease, state="done", fraction=1.0)
    execute = session.connection().execute
    for start in range(0, len(result), _PART_BYTES):
        part = {"number": lease.number, "start": start, "data": result[start : start + _PART_BYTES]}
        execute(_KEEP, {"run_id": lease.run_id, **part})
    execute(_TO_THE_BACK, {"run": lease.run_id})
    execute(_UNBLOCK, {"run": lease.run_id})


def replan(session: Session, lease: Lease, plan: Plan) -> None:
    _report(session, lease, state="done")
    runs.replan(session, lease.run_id, plan)


def freeze(session: Session, lease: Lease, outcome: Outcome) -> None:
    """Store a run's model in place of its searches' results. Test rows wait for this commit."""
    _report(session, lease, fraction=1.0)
    results = delete(ResultPart).where(ResultPart.run_id == lease.run_id)
    if session.connection().execute(results).rowcount:
        runs.freeze(session, lease.run_id, outcome)


def end_run(session: Session, lease: Lease, error: str | None = None) -> None:
    _report(session, lease, state="done")
    runs.end(session, lease.run_id, "failed" if error else "succeeded", error)


def results(session: Session, run_id: str) -> list[bytes]:
    """What the searches found, in order. Nothing, once the run has frozen its model."""
    parts = session.execute(
        select(ResultPart.number, ResultPart.data)
        .where(ResultPart.run_id == run_id)
        .order_by(ResultPart.number, ResultPart.start)
        .execution_options(yield_per=1)
    )
    return [b"".join(data for _, data in each) for _, each in groupby(parts, itemgetter(0))]


def fractions(session: Session, run_ids: Iterable[str]) -> dict[str, float]:
    """How much of each active run's searching is done."""
    rows = session.execute(
        select(Unit.run_id, func.avg(Unit.fraction))
        .where(Unit.run_id.in_(run_ids), Unit.number.not_in([CONCLUSION, HASHING]))
        .group_by(Unit.run_id)
    )
    return {run_id: float(fraction) for run_id, fraction in rows}


def reap(session: Session) -> list[str]:
    """Take back units whose workers fell silent, and give the ids of their runs."""
    reaped = session.execute(
        update(Unit)
        .where(_EXPIRED)
        .values(state="ready", crashes=Unit.crashes + 1)
        .returning(Unit.run_id, Unit.crashes)
    ).all()
    for run_id, crashes in reaped:
        if crashes >= MAX_CRASHES:
            reason = (
                f"A worker died {crashes} times on the same part of this run, most likely for lack"
                " of memory. Give the workers more, or use fewer rows, columns or threads."
            )
            runs.end(session, run_id, "failed", reason)
    return [run_id for run_id, _ in reaped]


def _report(session: Session, lease: Lease, change: Update = _HELD, **values: Any) -> None:
    """Change a unit, or raise `Cancelled` if the lease is no longer the caller's."""
    its = {"run": lease.run_id, "unit": lease.number, "held": lease.token}
    if not session.connection().execute(change, its | values).rowcount:
        raise Cancelled
