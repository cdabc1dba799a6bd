"""What every fragment needs: the store, and the templates."""

from typing import Annotated

from fastapi import Depends, Query, Request

from prunery.control import Control
from prunery.report.templating import environment
from prunery.storage.database import Database
from prunery.text import number

PAGE_ITEMS = 25

_templates = environment("prunery.web", "prunery.report")
_templates.filters.update(amount=number)


def render(template: str, /, **context: object) -> str:
    return _templates.get_template(f"{template}.html").render(context)


async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


async def _control(request: Request) -> Control:
    return Control(request.app.state.services.settings.threads)


Threads = Annotated[Control, Depends(_control)]
Store = Annotated[Database, Depends(_database)]
Offset = Annotated[int, Query(ge=0, lt=2**31)]
