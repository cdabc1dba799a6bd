"""The application: `uvicorn --factory prunery.api.main:create_app` serves it too."""

import signal
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from types import FrameType
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.routing import iter_route_contexts
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from prunery.api import errors
from prunery.api.declarations import problems
from prunery.api.examples import add_examples
from prunery.api.middleware.gateway import Gateway
from prunery.api.middleware.policy import Policy, policy_of
from prunery.api.routes import (
    aliases,
    datasets,
    health,
    inference,
    ledger,
    models,
    predict,
    run_details,
    runs,
)
from prunery.api.services import Services
from prunery.errors import PruneryError
from prunery.queue import Endings, Wake, through_broker
from prunery.replies.common import Problem
from prunery.serving.model_cache import ModelCache
from prunery.settings import Settings, load_settings
from prunery.storage.database import Database
from prunery.storage.migrate import migrate
from prunery.storage.schema import ENGINE_VERSION
from prunery.web import fragments, pages

_ROUTERS = (datasets, runs, run_details, models, ledger, predict, aliases, inference, health)


def create_app(
    settings: Settings | None = None, wake: Wake | None = None, endings: Endings | None = None
) -> ASGIApp:
    """The API on a migrated database. With no `wake` or broker, workers find runs by looking."""
    settings = settings or load_settings()
    if wake is None:
        wake = through_broker(settings.broker_url) if settings.broker_url else lambda count: None
    database = Database(settings)
    migrate(database)
    cache = ModelCache(database, settings.model_cache_bytes)
    services = Services(settings, database, cache, wake, endings)

    api = _Api(
        title="Prunery",
        summary="Tunes decision trees honestly and fast.",
        description="Upload a dataset, start a run on it, and predict with the run's model.",
        version=ENGINE_VERSION,
        openapi_url=None,
        lifespan=_lifespan,
        responses=problems(400, 401, 403, 413, 422, 503),
        exception_handlers=dict.fromkeys(
            (PruneryError, HTTPException, RequestValidationError, Exception), errors.handle
        ),
    )
    api.state.services, api.state.database = services, database
    for module in (*_ROUTERS, fragments):
        api.include_router(module.router)
    public = Policy("none").declared()
    api.include_router(pages.router, dependencies=public)
    api.get("/openapi.json", dependencies=public, include_in_schema=False)(api.document)
    return Gateway(api, services)


@asynccontextmanager
async def _lifespan(api: FastAPI) -> AsyncIterator[None]:
    services: Services = api.state.services
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            _also_set(services.stopping, number)
    with services.models.watching():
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
    def document(self) -> dict[str, Any]:
        """With what the gateway does, which FastAPI cannot see."""
        document = self.openapi()
        components = document["components"]
        problem = Problem.model_json_schema(ref_template="#/components/schemas/{model}")
        components["schemas"] = problem.pop("$defs") | components["schemas"] | {"Problem": problem}
        about = "One of PRUNERY_API_KEYS or PRUNERY_PREDICT_KEYS, if any is set."
        scheme = {"type": "http", "scheme": "bearer", "description": about}
        components["securitySchemes"] = {"key": scheme}
        for route in iter_route_contexts(self.routes):
            for operation in document["paths"].get(route.path, {}).values():
                operation["security"] = [] if policy_of(route).key == "none" else [{"key": []}]
        add_examples(document)
        return document
