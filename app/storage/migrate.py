"""Bringing a database to the current schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError

import migrations
from app.errors import Conflict
from app.storage.database import Database, lock


def migrate(database: Database) -> None:
    """Apply the missing revisions, all or none. Any number of processes may do so at once."""
    config = Config()
    config.set_main_option(
        "script_location", str(Path(migrations.__file__).parent).replace("%", "%%")
    )
    with database.writing() as session:
        lock(session, "migrations")
        config.attributes["connection"] = session.connection()
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise Conflict(
                f"The database was made by a newer Prunery ({error}). Upgrade this one."
            ) from error
