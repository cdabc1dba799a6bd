"""Transactions, which behave alike on SQLite and Postgres.

A reader sees the database as of one moment, and waits for nobody. Writers take turns, so what one
has read stays true until it commits.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from sqlalchemy import make_url, text
from sqlalchemy.orm import Session

from prunery.errors import InvalidInput
from prunery.settings import Settings
from prunery.storage.database.failures import Outage, Unavailable, named_failures
from prunery.storage.database.sqlite import SQLite

if TYPE_CHECKING:
    from prunery.storage.database.postgres import Postgres

__all__ = ["Database", "Outage", "Unavailable"]


class Database:
    def __init__(self, settings: Settings) -> None:
        url = settings.database_url
        scheme = url and url.partition("://")[0]
        self._backend: SQLite | Postgres
        if url is None:
            self._backend = SQLite(str(settings.data_dir.expanduser() / "prunery.db"))
        elif scheme == "sqlite" and (file := make_url(url).database):
            self._backend = SQLite(file)
        elif scheme in ("postgres", "postgresql", "postgresql+psycopg"):
            from prunery.storage.database import postgres  # Its driver is slow to import.

            self._backend = postgres.Postgres(url)
        else:
            raise InvalidInput(
                "PRUNERY_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE."
            )

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with named_failures(), self._backend.reading() as session:
            yield session

    @contextmanager
    def writing(self, *, apart: str | None = None, durable: bool = True) -> Iterator[Session]:
        """A brief transaction that commits at the end of the block.

        A long one that touches only new rows gives their name as `apart`. On Postgres it then takes
        turns only with others of that name. Unless it is `durable`, a power cut may undo it.
        """
        with named_failures(), self._backend.writing(apart, durable) as session:
            yield session
            deletes = bool(session.deleted)
            session.commit()
        if deletes:
            self.shrink()

    def check(self) -> None:
        """Raise `Unavailable` unless the database would take a write. Nothing is written."""
        with named_failures(), self._backend.probing() as session:
            if session:
                session.execute(text("UPDATE alembic_version SET version_num = '' WHERE 1 = 0"))

    def shrink(self) -> None:
        """Give the space of deleted rows back to the system, if that can be done just now."""
        with suppress(Unavailable), named_failures():
            self._backend.shrink()

    def close(self) -> None:
        self._backend.engine.dispose()
