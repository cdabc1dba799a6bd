"""Watching a live model: the drift of its traffic, and how it does on a new table."""

from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter
from pydantic import StrictBool

from prunery import views
from prunery.api.declarations import Limit, Offset, Ref, problems, query
from prunery.api.services import Served, Service
from prunery.ledger.monitoring import monitor
from prunery.replies.common import Page
from prunery.results.monitoring import Monitoring, TrafficDrift
from prunery.spec import Strict, doc
from prunery.storage import aliases, monitoring

router = APIRouter(prefix="/v1/models/{ref}", tags=["monitoring"], responses=problems(404))

Days = Annotated[int, query("Days to cover, today included.", 7, ge=1, le=monitoring.KEPT_DAYS)]


_AT_ONCE = CapacityLimiter(3)
"""Tables being monitored, each of which is held in memory."""


class Monitor(Strict):
    """Which table to watch the model on."""

    dataset_id: Annotated[str, doc("New rows, with or without labels.", "ds_91c2e07a4b5d3f68")]
    slices: Annotated[
        list[str] | None,
        doc(
            "Columns to break the scores down by; by default the run's.", ["gender"], max_length=20
        ),
    ] = None
    skip_sealed: Annotated[
        StrictBool, doc("Leave the rows of sealed tests out of the scores, and go on.", False)
    ] = False


@router.get("/drift")
def get_drift(served: Served, service: Service, days: Days = 30) -> TrafficDrift:
    """How the rows that a model has served compare with its training rows, in all and by day."""
    service.traffic.store()
    with service.database.reading() as session:
        return views.drift_view(session, served.id, served.reference, days)


@router.post("/monitor", responses=problems(409))
async def monitor_model(ref: Ref, body: Monitor, service: Service) -> Monitoring:
    """Compare a dataset with the model's training rows and, if it has labels, score the model.

    It spends no later model's test. Rows of a sealed test are a 409. A dataset has one entry in
    the model's history, so it is safe to retry.
    """
    arguments = service.database, ref, body.dataset_id, body.slices, body.skip_sealed
    return await to_thread.run_sync(monitor, *arguments, limiter=_AT_ONCE)


@router.get("/monitor")
def list_monitorings(
    ref: Ref, service: Service, limit: Limit = 100, offset: Offset = 0
) -> Page[Monitoring]:
    """The datasets that a model was monitored on, newest first."""
    with service.database.reading() as session:
        return views.monitoring_page(session, aliases.resolve(session, ref), limit, offset)
