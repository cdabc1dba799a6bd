"""Starting, following, cancelling and deleting runs."""

import asyncio
import logging
from contextlib import suppress
from http import HTTPStatus
from time import monotonic
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Request, Response

from prunery import views
from prunery.api.declarations import Limit, Offset, RunId, problems, query
from prunery.api.remedies import advised
from prunery.api.services import Service, Services
from prunery.errors import InvalidInput, NotFound, PruneryError
from prunery.ledger.testing import check_test_table, enter_table
from prunery.replies.common import Page
from prunery.replies.runs import RunView
from prunery.spec import RunSpec
from prunery.storage import datasets, runs
from prunery.storage.database import Database, Unavailable
from prunery.storage.schema import Run, Status
from prunery.tuning.planning.defaults import inherit
from prunery.tuning.planning.plan import Plan, plan_run

router = APIRouter(prefix="/v1/runs", tags=["runs"])

Wait = Annotated[
    float,
    query("Hold the reply until the run ends, for at most this many seconds.", 30, ge=0, le=86_400),
]

_PLANNERS = CapacityLimiter(3)
"""Specs being checked at once, each of which holds its table in memory."""

log = logging.getLogger(__name__)


@router.post(
    "",
    status_code=HTTPStatus.ACCEPTED,
    response_description="The run is new.",
    responses={200: {"model": RunView, "description": "An equal run stands."}, **problems(429)},
)
async def start_run(
    spec: RunSpec, request: Request, response: Response, service: Service, wait: Wait = 0
) -> RunView:
    """Queue a tuning job.

    Sending the same spec again gives the same run, unless that one failed or was cancelled, so
    it is safe to retry.
    """
    run, is_new = await to_thread.run_sync(_submit, service, spec, limiter=_PLANNERS)
    response.status_code = HTTPStatus.ACCEPTED if is_new else HTTPStatus.OK
    response.headers["Location"] = f"{router.prefix}/{run.id}"
    return await _once_ended(service, request, run.id, wait)


def _submit(service: Services, spec: RunSpec) -> tuple[Run, bool]:
    try:
        plan = _plan(service, spec)
        with service.database.writing() as session:
            run, is_new = runs.submit(session, plan, service.settings.max_queued_runs)
            is_small = not runs.has_large_table(session, run)
    except NotFound as error:  # The route exists: it is the spec that is wrong.
        raise InvalidInput(str(error), *error.remedies) from error
    if is_new:
        service.wake(len(plan.settings))
        log.info("Queued a run.", extra={"run_id": run.id, "units": len(plan.settings)})
        if is_small:  # While a worker searches. If this fails, the worker does it afterwards.
            with suppress(PruneryError):
                enter_table(service.database, run.id)
    return run, is_new


def _plan(service: Services, spec: RunSpec) -> Plan:
    with service.database.reading() as session:
        if spec.from_run is not None:
            spec = inherit(spec, runs.get(session, spec.from_run).spec)
        table = datasets.load(session, spec.dataset_id)
        test_id = spec.test.dataset_id
        test_table = None if test_id is None else datasets.load(session, test_id)
    plan = plan_run(spec, table, service.settings)
    if test_table is not None:
        check_test_table(plan, table, test_table)
    return plan


@router.get("")
def list_runs(
    request: Request,
    service: Service,
    dataset_id: Annotated[
        str | None, query("Only runs on this dataset.", "ds_5f1d8c3a9b7e2046")
    ] = None,
    status: Annotated[Status | None, query("Only runs with this status.", "succeeded")] = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Page[RunView]:
    """Runs, newest first."""
    with service.database.reading() as session:
        found = views.run_page(session, dataset_id, status, limit, offset)
    return Page(items=[advised(request, run) for run in found.items], total=found.total)


@router.get("/{run_id}", responses=problems(404))
async def get_run(run_id: RunId, request: Request, service: Service, wait: Wait = 0) -> RunView:
    """A run's progress and, once it has succeeded, its result."""
    return await _once_ended(service, request, run_id, wait)


async def _once_ended(service: Services, request: Request, run_id: str, wait: float) -> RunView:
    """The run, as soon as it ends or the wait is over."""
    began, endings, word = monotonic(), service.endings, None
    while (waited := monotonic() - began) < wait and not service.stopping.is_set():
        if word is None or word.done():
            word = asyncio.wrap_future(endings.next) if endings else asyncio.Future()
        with suppress(Unavailable):
            if not await to_thread.run_sync(_is_active, service.database, run_id):
                break
        if await request.is_disconnected():
            break
        # With no word from the worker, look often at first and less so as the wait goes on.
        pause = 0.2 if endings else min(0.005 + waited / 200, 0.2)
        await asyncio.wait([word], timeout=min(pause, wait - waited))
    return advised(request, await to_thread.run_sync(_view, service.database, run_id))


def _is_active(database: Database, run_id: str) -> bool:
    with database.reading() as session:
        return runs.is_active(session, run_id)


def _view(database: Database, run_id: str) -> RunView:
    with database.reading() as session:
        return views.run_view(session, run_id)


@router.post("/{run_id}/cancel", responses=problems(404, 409))
def cancel_run(run_id: RunId, service: Service) -> RunView:
    """Stop a run that is queued or running. Its workers are free within about a second."""
    with service.database.writing() as session:
        return views.run_view(session, runs.cancel(session, run_id).id)


@router.delete("/{run_id}", status_code=HTTPStatus.NO_CONTENT, responses=problems(404, 409))
def delete_run(run_id: RunId, service: Service) -> None:
    """Delete a run that has ended. Its model and its entries in the ledger stay."""
    with service.database.writing() as session:
        runs.delete(session, run_id)
