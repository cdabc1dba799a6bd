"""What routes need from the process that they run in."""

import threading
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request

from prunery.queue import Endings, Wake
from prunery.settings import Settings
from prunery.storage.database import Database


@dataclass(frozen=True)
class Services:
    settings: Settings
    database: Database
    wake: Wake
    endings: Endings | None
    stopping: threading.Event = field(default_factory=threading.Event)
    """Set when the server begins to shut down, so that held replies go out at once."""


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Service = Annotated[Services, Depends(_services)]
