"""Probes and metrics."""

from typing import Annotated, Literal

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from prunery.api.declarations import text_reply
from prunery.api.middleware.metrics import exposition
from prunery.api.middleware.policy import Policy
from prunery.api.services import Service
from prunery.spec import doc

router = APIRouter(tags=["operations"])

PROBE = Policy("none", busy=True).declared()
_SCRAPE = Policy("predict", busy=True).declared()
_METRICS = text_reply("The metrics.", {"text/plain": 'prunery_runs{status="queued"} 0.0\n'})


class Health(BaseModel):
    """A probe's answer."""

    status: Annotated[Literal["ok"], doc("Anything else is an error reply.", "ok")] = "ok"


@router.get("/healthz", dependencies=PROBE)
async def liveness() -> Health:
    """Answers for as long as the process is up."""
    return Health()


@router.get("/readyz", dependencies=PROBE)
def readiness(service: Service) -> Health:
    """Answers 200 if the database would take a write, and otherwise 503 with the cause."""
    service.database.check()
    return Health()


@router.get("/metrics", dependencies=_SCRAPE, response_class=PlainTextResponse, responses=_METRICS)
def metrics(service: Service) -> PlainTextResponse:
    """Requests, runs by status and each model's drift, in Prometheus's text format."""
    return PlainTextResponse(exposition(service), media_type=CONTENT_TYPE_PLAIN_0_0_4)
