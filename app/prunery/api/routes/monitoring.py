"""Watching a live model: the drift of its traffic, and how it does on a new table."""

from typing import Annotated

from fastapi import APIRouter

from prunery import views
from prunery.api.declarations import problems, query
from prunery.api.services import Served, Service
from prunery.results.monitoring import TrafficDrift
from prunery.storage import monitoring

router = APIRouter(prefix="/v1/models/{ref}", tags=["monitoring"], responses=problems(404))

Days = Annotated[int, query("Days to cover, today included.", 7, ge=1, le=monitoring.KEPT_DAYS)]


@router.get("/drift")
def get_drift(served: Served, service: Service, days: Days = 30) -> TrafficDrift:
    """How the rows that a model has served compare with its training rows, in all and by day."""
    service.traffic.store()
    with service.database.reading() as session:
        return views.drift_view(session, served.id, served.reference, days)
