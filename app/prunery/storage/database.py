"""Connections and transactions, on SQLite or Postgres."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Engine, create_engine, event, exc, func, make_url, select
from sqlalchemy.orm import Session

from prunery.errors import InvalidInput, PruneryError
from prunery.settings import Settings

_WRITE_WAIT_SECONDS = 60


class Unavailable(PruneryError):
    """The database cannot be reached just now. The cause is in `__cause__`, for the log."""


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self._one_writer: AbstractContextManager[object] = nullcontext()
        if url.get_backend_name() == "sqlite":
            self.engine = _sqlite(url)
            # SQLite before 3.51.3 can lose data if one connection checkpoints as another commits.
            # Checkpoints happen within commits, so a lock around each transaction rules that out.
            self._one_writer = FileLock(
                f"{url.database}.lock", timeout=_WRITE_WAIT_SECONDS, poll_interval=0.001
            )
        else:
            self.engine = _postgres(url)

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """A transaction that waits for no writer. It must not write."""
        with _outages(), self._session("BEGIN") as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction that commits at the end of the block. On SQLite, others wait for it."""
        with _outages(), self._one_writer, self._session("BEGIN IMMEDIATE") as session:
            yield session
            session.commit()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _session(self, sqlite_begin: str) -> Iterator[Session]:
        with Session(self.engine, expire_on_commit=False) as session:
            if self.engine.name == "sqlite":
                session.connection().exec_driver_sql(sqlite_begin)
            yield session


def lock(session: Session, name: str, idle_seconds: int = 120) -> None:
    """Wait for other writing transactions that took this name, and hold it until this one ends.

    A holder that is silent for `idle_seconds` is cut off, so a frozen process cannot block the
    rest for good. SQLite needs none of this, since it has one writer at a time.
    """
    if session.get_bind().dialect.name == "postgresql":
        patience = func.set_config("idle_in_transaction_session_timeout", f"{idle_seconds}s", True)
        session.execute(select(patience, func.pg_advisory_xact_lock(func.hashtext(name))))


@contextmanager
def _outages() -> Iterator[None]:
    message = "The database is not answering. Try again shortly."
    try:
        yield
    except (exc.OperationalError, exc.TimeoutError, Timeout) as error:
        raise Unavailable(message) from error
    except exc.DBAPIError as error:
        if error.connection_invalidated:
            raise Unavailable(message) from error
        raise


def _url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir.expanduser() / "prunery.db"))
    scheme = settings.database_url.partition("://")[0]
    if scheme in ("postgres", "postgresql", "postgresql+psycopg"):
        return make_url(settings.database_url).set(drivername="postgresql+psycopg")
    if scheme == "sqlite" and (url := make_url(settings.database_url)).database:
        return url
    raise InvalidInput(
        "PRUNERY_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE."
    )


def _sqlite(url: URL) -> Engine:
    folder = Path(str(url.database)).parent
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInput(
            f"Cannot make {folder}: {error.strerror}. Set PRUNERY_DATA_DIR to a writable folder."
        ) from error
    engine = create_engine(
        url,
        connect_args={"isolation_level": None, "timeout": _WRITE_WAIT_SECONDS},
        max_overflow=-1,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        # The first two take effect once, in the locked transaction that creates the file.
        connection.executescript("""
            PRAGMA page_size = 16384;
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = FULL;
            PRAGMA foreign_keys = ON;
            PRAGMA journal_size_limit = 67108864;
        """)

    return engine


def _postgres(url: URL) -> Engine:
    patience = {"connect_timeout": "3", "keepalives_idle": "10", "tcp_user_timeout": "30000"}
    return create_engine(
        url.set(query=patience | dict(url.query)),
        pool_pre_ping=True,
        pool_timeout=10,
        hide_parameters=True,
    )
