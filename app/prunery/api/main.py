"""The application: `uvicorn --factory prunery.api.main:create_app` serves it too."""

import signal
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from types import FrameType

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from prunery.api import errors
from prunery.api.declarations import problems
from prunery.api.middleware.gateway import Gateway
from prunery.api.middleware.policy import Policy
from prunery.api.openapi import document, operation_id
from prunery.api.routes import (
    aliases,
    datasets,
    editing,
    evidence,
    health,
    inference,
    ledger,
    models,
    monitoring,
    predict,
    run_details,
    runs,
)
from prunery.api.services import Services
from prunery.errors import PruneryError
from prunery.ledger.testing import review_sealed
from prunery.queue import Endings, Wake, through_broker
from prunery.scratch import sweep
from prunery.serving.background import repeating
from prunery.serving.model_cache import REFRESH_SECONDS, ModelCache
from prunery.serving.traffic import FLUSH_SECONDS, Traffic
from prunery.settings import Settings, load_settings
from prunery.storage.database import Database
from prunery.storage.migrate import migrate
from prunery.storage.schema import ENGINE_VERSION
from prunery.web import fragments, pages

_ROUTERS = (
    datasets,
    runs,
    run_details,
    evidence,
    models,
    editing,
    ledger,
    predict,
    monitoring,
    aliases,
    inference,
    health,
)


def create_app(
    settings: Settings | None = None, wake: Wake | None = None, endings: Endings | None = None
) -> ASGIApp:
    """The API on a migrated database. With no `wake` or broker, workers find runs by looking."""
    settings = settings or load_settings()
    sweep()
    if wake is None:
        wake = through_broker(settings.broker_url) if settings.broker_url else lambda count: None
    database = Database(settings)
    migrate(database)
    review_sealed(database)
    cache = ModelCache(database, settings.model_cache_bytes)
    services = Services(settings, database, cache, Traffic(database), wake, endings)

    api = FastAPI(
        title="Prunery",
        summary="Tunes decision trees honestly and fast.",
        description="Upload a dataset, start a run on it, and predict with the run's model.",
        version=ENGINE_VERSION,
        openapi_url=None,
        generate_unique_id_function=operation_id,
        lifespan=_lifespan,
        responses=problems(400, 401, 403, 413, 422, 503),
        exception_handlers=dict.fromkeys(
            (PruneryError, HTTPException, RequestValidationError, ClientDisconnect, Exception),
            errors.handle,
        ),
    )
    api.state.services, api.state.database = services, database
    for module in (*_ROUTERS, fragments):
        api.include_router(module.router)
    public = Policy("none").declared()
    api.include_router(pages.router, dependencies=public)
    api.get("/openapi.json", dependencies=public, include_in_schema=False)(document)
    return Gateway(api, services)


@asynccontextmanager
async def _lifespan(api: FastAPI) -> AsyncIterator[None]:
    services: Services = api.state.services
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            _also_set(services.stopping, number)
    with (
        repeating(services.models.refresh, REFRESH_SECONDS),
        repeating(services.traffic.gather, FLUSH_SECONDS),
        repeating(services.traffic.store, FLUSH_SECONDS, finish=True),
    ):
        yield
    services.database.close()


def _also_set(event: threading.Event, number: signal.Signals) -> None:
    """Add to the server's handler of a signal: ASGI tells of shutdown only after the replies."""
    if callable(handler := signal.getsignal(number)):

        def chained(number: int, frame: FrameType | None) -> None:
            event.set()
            handler(number, frame)

        signal.signal(number, chained)
