"""The application: `uvicorn --factory prunery.api.main:create_app` serves it too."""

import signal
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from types import FrameType
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from prunery.api import errors
from prunery.api.examples import add_examples
from prunery.api.middleware.access import PUBLIC
from prunery.api.middleware.gateway import Gateway
from prunery.api.middleware.shortcut import Shortcut
from prunery.api.replies import Problem, problems
from prunery.api.routes import (
    aliases,
    datasets,
    health,
    inference,
    ledger,
    models,
    predict,
    report,
    run_details,
    runs,
)
from prunery.api.services import Services
from prunery.errors import PruneryError
from prunery.queue import Endings, Wake, through_broker
from prunery.settings import Settings, load_settings
from prunery.storage.database import Database
from prunery.storage.migrate import migrate
from prunery.storage.schema import ENGINE_VERSION
from prunery.web import pages

_ROUTERS = (
    datasets,
    runs,
    run_details,
    models,
    ledger,
    predict,
    aliases,
    inference,
    report,
    pages,
    health,
)


def create_app(
    settings: Settings | None = None, wake: Wake | None = None, endings: Endings | None = None
) -> ASGIApp:
    """The API on a migrated database. With no `wake` or broker, workers find runs by looking."""
    settings = settings or load_settings()
    if wake is None:
        wake = through_broker(settings.broker_url) if settings.broker_url else lambda count: None
    services = Services(settings, Database(settings), wake, endings)
    migrate(services.database)

    api = _Api(
        title="Prunery",
        summary="Tunes decision trees honestly and fast.",
        description="Upload a dataset, start a run on it, and predict with the run's model.",
        version=ENGINE_VERSION,
        docs_url=None,
        redoc_url=None,
        lifespan=_lifespan,
        responses=problems(400, 401, 403, 413, 422, 503),
        exception_handlers=dict.fromkeys(
            (PruneryError, HTTPException, RequestValidationError, Exception), errors.handle
        ),
    )
    api.state.services = services
    for module in _ROUTERS:
        api.include_router(module.router)
    return Gateway(Shortcut(api, settings), settings)


@asynccontextmanager
async def _lifespan(api: FastAPI) -> AsyncIterator[None]:
    services: Services = api.state.services
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            _also_set(services.stopping, number)
    yield
    services.database.close()


def _also_set(event: threading.Event, number: signal.Signals) -> None:
    """Add to the server's handler of a signal: ASGI tells of shutdown only after the replies."""
    if callable(handler := signal.getsignal(number)):

        def chained(number: int, frame: FrameType | None) -> None:
            event.set()
            handler(number, frame)

        signal.signal(number, chained)


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Adds what the gateway does, which FastAPI cannot see."""
        document = super().openapi()
        components = document["components"]
        components["schemas"]["Problem"] = Problem.model_json_schema()
        about = "One of PRUNERY_API_KEYS or PRUNERY_PREDICT_KEYS, if any is set."
        scheme = {"type": "http", "scheme": "bearer", "description": about}
        components["securitySchemes"] = {"key": scheme}
        for path, operations in document["paths"].items():
            for operation in operations.values():
                operation["security"] = [] if PUBLIC.fullmatch(path) else [{"key": []}]
        add_examples(document)
        return document
