"""A database on a server, which may be behind a pooler, or freeze."""

import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any
from urllib.parse import quote, unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import create_engine, event, func, select
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.orm import Session

from prunery.errors import InvalidInput

_CONNECTIONS = 15
_SILENCE_SECONDS = 2
_READ_ONLY = "25006"
_DEFAULTS = {"connect_timeout": 3, "keepalives_idle": 10, "tcp_user_timeout": 30_000}


class Postgres:
    def __init__(self, url: str) -> None:
        options = _options(url)
        self.engine = create_engine(
            "postgresql+psycopg://",
            # A pooler may give each transaction another connection, which has prepared nothing.
            creator=lambda: _Connection.connect(prepare_threshold=None, **options),
            isolation_level="READ COMMITTED",
            pool_size=_CONNECTIONS,
            max_overflow=0,
            pool_timeout=120,
            pool_use_lifo=True,
            pool_pre_ping=True,
            hide_parameters=True,
        )
        event.listen(self.engine, "handle_error", _leave_if_read_only)
        self._snapshots = self.engine.execution_options(isolation_level="REPEATABLE READ")

    def reading(self) -> Session:
        return Session(self._snapshots, expire_on_commit=False)

    @contextmanager
    def writing(self, apart: str | None, durable: bool) -> Iterator[Session]:
        # The server cuts off a writer that falls silent, so a frozen one cannot block the rest.
        settings = {"idle_in_transaction_session_timeout": "120s" if apart else "10s"}
        settings |= {} if durable else {"synchronous_commit": "off"}
        turn = func.pg_advisory_xact_lock(func.hashtext(apart or "prunery"))
        with self.probing() as session:
            session.execute(select(*(func.set_config(*s, True) for s in settings.items()), turn))
            yield session

    def probing(self) -> Session:
        return Session(self.engine, expire_on_commit=False)

    def shrink(self) -> None:
        """The server's autovacuum does it."""


class _Connection(psycopg.Connection[Any]):
    """Gives up on a frozen server, which no TCP timeout notices, but waits for a slow one."""

    is_probe = False

    def wait(self, gen: Generator[Any, Any, Any], *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._watched(gen), *args, **kwargs)

    def _watched(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg resumes an exchange when its socket is ready, and with 0 every so often."""
        heard, frozen = monotonic(), False
        try:
            awaited = next(exchange)
            while True:
                if ready := (yield awaited):
                    heard, frozen = monotonic(), False
                elif frozen:
                    self.close()
                    raise psycopg.OperationalError("The server has stopped answering.")
                elif monotonic() - heard > _SILENCE_SECONDS:
                    frozen, heard = self.is_probe or self._is_neglected(), monotonic()
                awaited = exchange.send(ready)
        except StopIteration as end:
            return end.value

    def _is_neglected(self) -> bool:
        """Whether a second connection gets no answer either, or finds this one's process idle."""
        options: dict[str, Any] = dict(self.info.get_parameters())
        options |= {"password": self.info.password, "connect_timeout": 2}
        idle = "SELECT 1 FROM pg_stat_activity WHERE pid = %s AND state LIKE 'idle%%'"
        try:
            probe = _Connection.connect(autocommit=True, **options)
        except psycopg.OperationalError as error:
            return isinstance(error, psycopg.errors.ConnectionTimeout)  # A refusal is an answer.
        probe.is_probe = True
        try:
            with probe:
                return bool(probe.execute(idle, [self.info.backend_pid]).fetchone())
        except psycopg.OperationalError:
            return True


def _options(url: str) -> dict[str, Any]:
    """libpq reads the URL, so all of its forms work. A password may hold a plain / or %."""
    address = re.sub(
        r"^([^:/@]*:)([^@]*)(?=@)",
        lambda login: login[1] + quote(unquote(login[2]), safe=""),
        url.partition("://")[2],
    )
    try:
        given = conninfo_to_dict(f"postgresql://{address}")
    except psycopg.ProgrammingError:
        # Its message would quote the password.
        raise InvalidInput("PRUNERY_DATABASE_URL is not a URL that libpq can read.") from None
    primary = {"target_session_attrs": "read-write"} if "," in str(given.get("host")) else {}
    return _DEFAULTS | primary | given


def _leave_if_read_only(context: ExceptionContext) -> None:
    """New connections may find the primary, or the setting changed."""
    if getattr(context.original_exception, "sqlstate", None) == _READ_ONLY:
        context.is_disconnect = True
