"""Bringing a database to the current schema."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

import prunery_migrations
from prunery.errors import Conflict
from prunery.storage import runs
from prunery.storage.database import Database, Unavailable

_FOLDER = Path(prunery_migrations.__file__).parent
_REVISION = text("SELECT version_num FROM alembic_version")


def migrate(database: Database) -> None:
    """Apply the missing revisions, all or none. Any number of processes may do so at once."""
    revisions = sorted(file.name.partition("_")[0] for file in _FOLDER.glob("versions/*.py"))
    try:
        with database.writing(apart="migrations") as session:
            made = inspect(session.connection()).has_table("alembic_version")
            current = session.scalar(_REVISION) if made else None
            if current not in (None, *revisions):
                raise Conflict(f"A newer Prunery made this database (revision {current}). Upgrade.")
            if outdated := current != revisions[-1]:
                _upgrade(session.connection())
            runs.restart(session, every=outdated)
    except Unavailable as error:  # Whoever starts the service may see the driver's words.
        words = str(error.__cause__ or "").partition("\n")[0]
        raise Unavailable(f"{error} ({words})" if words else str(error)) from error
    if made and outdated:
        database.shrink()


def _upgrade(connection: Connection) -> None:
    from alembic import command, config  # Slow to import, and most starts have no need of it.

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    command.upgrade(settings, "head")
