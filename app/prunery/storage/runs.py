"""Runs, from submission to deletion. The work between is in `units`."""

import hashlib
import json
import zlib

import polars as pl
from sqlalchemy import Select, func, insert, select, update
from sqlalchemy import delete as delete_rows
from sqlalchemy.orm import Session

from prunery.errors import Busy, Call, Conflict, NotFound
from prunery.model.path_trees import PathTrees
from prunery.spec import RunSpec
from prunery.storage import datasets, models
from prunery.storage.matrices import split
from prunery.storage.packing import pack, unpack
from prunery.storage.schema import (
    ACTIVE,
    CONCLUSION,
    ENGINE_VERSION,
    HASHING,
    PLANNING,
    Model,
    ResultPart,
    Run,
    RunDetail,
    Status,
    Unit,
    new_id,
    utc_now,
)
from prunery.storage.sql_types import Clock, to_parquet
from prunery.tuning.planning.plan import Plan
from prunery.tuning.run import Outcome

_LARGE_CELLS = 1_000_000


def submit(session: Session, plan: Plan, max_queued: int) -> tuple[Run, bool]:
    """Queue a run unless an equal one stands. Gives the run, and whether it is new."""
    spec, key = plan.spec, _key(plan.spec)
    for dataset_id in filter(None, (spec.dataset_id, spec.test.dataset_id)):
        datasets.get(session, dataset_id)  # It may have been deleted since the planning.
    if standing := session.scalar(select(Run).where(Run.key == key)):
        if standing.spec.from_run is None and spec.from_run != standing.id:  # Now it is a retrain.
            standing.spec = standing.spec.model_copy(update={"from_run": spec.from_run})
        return standing, False
    active = session.execute(select(func.count()).where(Run.status.in_(ACTIVE))).scalar_one()
    if active >= max_queued:
        raise Busy(
            f"{max_queued} runs are queued or running, which is the limit"
            " (PRUNERY_MAX_QUEUED_RUNS). Wait for one to end, or cancel one."
        )
    run = Run(
        id=new_id("run"),
        key=key,
        dataset_id=spec.dataset_id,
        test_dataset_id=spec.test.dataset_id,
        status="queued",
        engine_version=ENGINE_VERSION,
        waiting_since=Clock(),
        spec=spec,
    )
    session.add(run)
    session.flush()
    session.execute(insert(RunDetail), {"run_id": run.id, "plan": _packed(plan)})
    _add_units(session, run, plan)
    return run, True


def replan(session: Session, run_id: str, plan: Plan) -> None:
    """Give an unfinished run a new plan, and its units."""
    run, key = get(session, run_id), _key(plan.spec)
    run.key = None if session.scalar(select(Run.id).where(Run.key == key)) else key
    run.spec = plan.spec
    session.execute(update(RunDetail).where(RunDetail.run_id == run_id).values(plan=_packed(plan)))
    _clear_units(session, run_id)
    _add_units(session, run, plan)


def restart(session: Session, every: bool) -> None:
    """Drop the work of unfinished runs that another version began, or of `every` one."""
    # One that has frozen its model has only its test to come.
    searching = select(Run).where(Run.status.in_(ACTIVE), Run.result.is_(None))
    for run in session.scalars(searching).all():
        if every or run.engine_version != ENGINE_VERSION:
            run.status, run.key, run.engine_version = "queued", None, ENGINE_VERSION
            _clear_units(session, run.id)
            session.add(Unit(run_id=run.id, number=PLANNING, state="ready"))


def has_large_table(session: Session, run: Run) -> bool:
    """Whether hashing its table for the ledger is a unit. Whoever submits it hashes a small one."""
    dataset = datasets.get(session, run.dataset_id)
    return dataset.n_rows * len(dataset.columns) >= _LARGE_CELLS


def _add_units(session: Session, run: Run, plan: Plan) -> None:
    states = dict.fromkeys(range(len(plan.settings)), "ready") | {CONCLUSION: "blocked"}
    if has_large_table(session, run):
        states[HASHING] = "ready"
    session.execute(
        insert(Unit), [{"run_id": run.id, "number": n, "state": s} for n, s in states.items()]
    )


def _clear_units(session: Session, run_id: str) -> None:
    for table in (Unit, ResultPart):
        session.connection().execute(delete_rows(table).where(table.run_id == run_id))


def _packed(plan: Plan) -> bytes:
    return zlib.compress(pack(plan), level=1)


def _key(spec: RunSpec) -> str:
    fields = spec.model_dump(mode="json", exclude={"from_run"})
    return hashlib.sha256(json.dumps([ENGINE_VERSION, fields], sort_keys=True).encode()).hexdigest()


def get(session: Session, run_id: str) -> Run:
    if run := session.get(Run, run_id):
        return run
    raise NotFound(f"There is no run {run_id!r}.", Call("list_runs", {}, "list them"))


def is_active(session: Session, run_id: str) -> bool:
    return session.scalar(select(Run.status).where(Run.id == run_id)) in ACTIVE


def newest_first(dataset_id: str | None = None, status: Status | None = None) -> Select[Run]:
    query = select(Run).order_by(Run.created_at.desc(), Run.id)
    if dataset_id is not None:
        query = query.where(Run.dataset_id == dataset_id)
    if status is not None:
        query = query.where(Run.status == status)
    return query


def count_by_status(session: Session) -> dict[Status, int]:
    return dict(session.execute(select(Run.status, func.count()).group_by(Run.status)).all())


def plan(session: Session, run_id: str) -> Plan:
    return unpack(zlib.decompress(session.get_one(RunDetail, get(session, run_id).id).plan), Plan)


def details(session: Session, run_id: str) -> RunDetail:
    """The depth curve, candidates and path's trees of a run that has selected its tree."""
    run = get(session, run_id)
    if run.result is None:
        remedy = "Wait for it to succeed." if run.status in ACTIVE else "Submit it again."
        raise Conflict(f"Run {run_id} has no results: its status is {run.status}. {remedy}")
    return session.get_one(RunDetail, run_id)


def path(session: Session, run_id: str) -> pl.DataFrame:
    """The selected setting's pruning path, with the columns of `PathStep`."""
    parquet = details(session, run_id).path
    assert parquet is not None
    return pl.read_parquet(parquet)


def path_trees(session: Session, run_id: str) -> PathTrees:
    trees = details(session, run_id).path_trees
    assert trees is not None
    return trees


def freeze(session: Session, run_id: str, outcome: Outcome) -> Model:
    """Store a run's model and all that tuning found."""
    run = get(session, run_id)
    model = models.add(session, outcome.model, run)
    result = outcome.result.model_copy()
    if run.test_dataset_id is not None:  # Tuning never sees a separate test dataset.
        sealed = datasets.get(session, run.test_dataset_id).n_rows
        result.rows = result.rows.model_copy(update={"test": sealed})
    run.model_id, run.result = model.id, result
    outline, matrices = split(outcome.path_trees.model)
    session.execute(
        update(RunDetail)
        .where(RunDetail.run_id == run_id)
        .values(
            depth_curve=outcome.depth_curve,
            candidates=outcome.candidates,
            outlines=outcome.path_trees.model_copy(update={"model": outline}),
            matrices=matrices,
            path=to_parquet(outcome.path),
        )
    )
    return model


def end(session: Session, run_id: str, status: Status, error: str | None = None) -> None:
    """Give an active run its last status. Its units go, and with them every lease on it."""
    ending = update(Run).where(Run.id == run_id, Run.status.in_(ACTIVE))
    ending = ending.values(status=status, error=error, finished_at=utc_now())
    session.execute(ending if status == "succeeded" else ending.values(key=None))
    _clear_units(session, run_id)


def cancel(session: Session, run_id: str) -> Run:
    run = get(session, run_id)
    if run.status in ("succeeded", "failed"):
        raise Conflict(f"Run {run_id} has already {run.status}, so there is nothing to cancel.")
    if run.result is not None:
        raise Conflict(f"Run {run_id} has frozen its model and is about to end. Wait for it.")
    end(session, run_id, "cancelled")
    return run


def delete(session: Session, run_id: str) -> None:
    """Delete a run that has ended. Its model stays."""
    run = get(session, run_id)
    if run.status in ACTIVE:
        stop = Call("cancel_run", {"run_id": run_id}, "stop it")
        raise Conflict(f"Run {run_id} is {run.status}. It must end or be cancelled first.", stop)
    session.delete(run)
