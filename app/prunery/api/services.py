"""What routes need from the process that they run in."""

import threading
from dataclasses import dataclass, field
from typing import Annotated

from anyio import to_thread
from fastapi import Depends, Request

from prunery.api.declarations import Ref
from prunery.queue import Endings, Wake
from prunery.serving.model_cache import ModelCache
from prunery.serving.served import ServedModel
from prunery.serving.traffic import Traffic
from prunery.settings import Settings
from prunery.storage.database import Database


@dataclass(frozen=True)
class Services:
    settings: Settings
    database: Database
    models: ModelCache
    traffic: Traffic
    wake: Wake
    endings: Endings | None
    stopping: threading.Event = field(default_factory=threading.Event)
    """Set when the server begins to shut down, so that held replies go out at once."""


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Service = Annotated[Services, Depends(_services)]


async def _served(ref: Ref, service: Service) -> ServedModel:
    if served := service.models.loaded(ref):
        return served
    return await to_thread.run_sync(service.models.get, ref)


Served = Annotated[ServedModel, Depends(_served)]
