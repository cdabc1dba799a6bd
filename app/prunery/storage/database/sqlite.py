"""A database in one file."""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, create_engine, event
from sqlalchemy.orm import Session

from prunery.errors import InvalidInput
from prunery.storage.database.failures import DISK_FULL, Outage, Unavailable

_OLDEST = 3, 35
_WRITE_WAIT_SECONDS = 60
_BRIEF_SECONDS, _LONG_SECONDS = 3, 120
"""A writer that keeps its turn for longer than it expected to makes the service unready."""
_LEAST_FREE_BYTES = 2**20
_PAGES_AT_ONCE = 2048


class SQLite:
    def __init__(self, file: str) -> None:
        self._folder = Path(file).parent
        if sqlite3.sqlite_version_info < _OLDEST:
            raise Unavailable(
                f"This Python has SQLite {sqlite3.sqlite_version}, and Prunery needs 3.35 or later."
                " Use a newer Python, or Postgres."
            )
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InvalidInput(
                f"Cannot make {self._folder}: {error.strerror}. Set PRUNERY_DATA_DIR to a writable"
                " folder."
            ) from error
        self.engine = create_engine(
            URL.create("sqlite", database=file),
            connect_args={"isolation_level": None, "timeout": _WRITE_WAIT_SECONDS},
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(self.engine, "connect", _configure)
        # SQLite before 3.51.3 can lose data if one connection checkpoints as another commits.
        # Checkpoints happen within commits, so a lock around each transaction rules that out.
        self._lock = FileLock(f"{file}.lock", poll_interval=0.001)

    def reading(self) -> AbstractContextManager[Session]:
        return self._session("BEGIN")

    @contextmanager
    def writing(self, apart: str | None, durable: bool) -> Iterator[Session]:
        syncing = f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}"
        turn = self._turn(_LONG_SECONDS if apart else _BRIEF_SECONDS)
        with turn, self._session(syncing, "BEGIN IMMEDIATE") as session:
            yield session

    @contextmanager
    def probing(self) -> Iterator[Session | None]:
        """A session to write in, or None if another writer is at work and seems well."""
        with suppress(OSError):
            if shutil.disk_usage(self._folder).free < _LEAST_FREE_BYTES:
                raise Unavailable(DISK_FULL)
        try:
            with (
                self._turn(_BRIEF_SECONDS, wait=0.05),
                self._session("BEGIN IMMEDIATE", wait=2) as session,
            ):
                yield session
        except Outage as outage:
            due = Path(self._lock.lock_file).stat().st_mtime
            if not isinstance(outage.__cause__, Timeout) or time.time() > due:
                raise
            yield None

    def shrink(self) -> None:
        """In steps, so that other writers wait little and a nearly full disk has room for it."""
        free_pages = 1
        while free_pages:
            with self._turn(_LONG_SECONDS), self._session(wait=1) as session:
                raw = session.connection().connection
                if raw.execute("PRAGMA auto_vacuum").fetchone() == (0,):
                    raw.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
                raw.executescript(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
                raw.executescript("PRAGMA wal_checkpoint(TRUNCATE)")
                (free_pages,) = raw.execute("PRAGMA freelist_count").fetchone()
            time.sleep(0.002 * bool(free_pages))

    @contextmanager
    def _turn(self, seconds: float, wait: float = _WRITE_WAIT_SECONDS) -> Iterator[None]:
        """The lock file's time tells others when this turn should end."""
        try:
            turn = self._lock.acquire(wait)
        except Timeout as error:
            raise Outage("Another process is holding the database's write lock.") from error
        except OSError as error:
            raise Unavailable(
                f"The database's folder cannot be written: {error.strerror}."
            ) from error
        with turn:
            os.utime(self._lock.lock_file, (time.time() + seconds,) * 2)
            yield

    @contextmanager
    def _session(self, *opening: str, wait: int = _WRITE_WAIT_SECONDS) -> Iterator[Session]:
        with Session(self.engine, expire_on_commit=False) as session:
            for statement in (f"PRAGMA busy_timeout = {1000 * wait}", *opening):
                session.connection().connection.execute(statement)
            yield session


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    if connection.execute("PRAGMA page_count").fetchone() == (0,):
        connection.executescript("PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL")
    connection.executescript("""
        PRAGMA journal_mode = WAL;
        PRAGMA foreign_keys = ON;
        PRAGMA journal_size_limit = 67108864;
    """)
