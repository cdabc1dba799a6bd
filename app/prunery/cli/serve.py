"""`prunery serve`, `worker` and `migrate`. Heavy imports wait until the worker is starting too."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from tempfile import TemporaryDirectory
from typing import Any

import click
import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from prunery import logs
from prunery.cli.supervisor import Supervisor
from prunery.errors import InvalidInput
from prunery.processes import exit_with, starting_up
from prunery.settings import Settings, is_loopback, load_settings

_PARENT = "PRUNERY_SERVE_PID"
_UVICORN: dict[str, Any] = {
    "log_config": None,
    "access_log": False,
    "proxy_headers": False,
    "server_header": False,
    "ws": "none",
    "lifespan": "on",
    "timeout_keep_alive": 75,
    "timeout_graceful_shutdown": 5,
    "timeout_worker_healthcheck": 60,
}

log = logging.getLogger(__name__)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other needs keys.")
@click.option("--port", default=8000, type=click.IntRange(0, 65535), show_default=True)
@click.option("--workers", default=1, type=click.IntRange(1), help="API processes. [default: 1]")
def serve(host: str, port: int, workers: int) -> None:
    """Run the API and the web pages.

    With no PRUNERY_BROKER_URL, a worker runs too, so nothing else is needed.
    """
    settings = load_settings()
    if not settings.has_keys and not is_loopback(host):
        raise InvalidInput(
            f"Serving on {host} would let anyone read your data. Set PRUNERY_API_KEYS first."
        )
    _become_a_service(settings)
    with ExitStack() as stack:
        listener = stack.enter_context(_bound(host, port))
        if workers > 1:
            folder = stack.enter_context(TemporaryDirectory(prefix="prunery-metrics-"))
            os.environ |= {"PROMETHEUS_MULTIPROC_DIR": folder, _PARENT: str(os.getpid())}
        app = stack.enter_context(_started(settings, with_worker=not settings.broker_url))
        log.info("Prunery is at %s", _url(listener))
        if workers == 1:
            uvicorn.Server(uvicorn.Config(app, **_UVICORN)).run([listener])
        else:
            config = uvicorn.Config(
                f"{__name__}:replica", factory=True, workers=workers, **_UVICORN
            )
            Multiprocess(config, sockets=[listener]).run()


def replica() -> ASGIApp:
    """The app in one of several API processes."""
    exit_with(int(os.environ[_PARENT]))
    settings = load_settings()
    logs.configure(settings.log_level)
    return _app(settings)


@click.command()
def worker() -> None:
    """Run a worker, which tunes on PRUNERY_THREADS threads.

    It shares PRUNERY_DATABASE_URL and PRUNERY_BROKER_URL with the API, and nothing else.
    """
    _become_a_service(settings := load_settings())
    with Supervisor(settings) as supervisor:
        supervisor.wait_until_ready()
        threading.Event().wait()


def _become_a_service(settings: Settings) -> None:
    logs.configure(settings.log_level)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(0))


@click.command()
def migrate() -> None:
    """Bring the database to the current schema. `serve` and `worker` do so too."""
    from prunery.storage.database import Database
    from prunery.storage.migrate import migrate

    with closing(Database(load_settings())) as database:
        migrate(database)
    click.echo("The database is up to date.")


@contextmanager
def _started(settings: Settings, with_worker: bool) -> Iterator[ASGIApp]:
    """The app, once it and its embedded worker are warm."""
    with Supervisor(settings) if with_worker else nullcontext() as embedded:
        app = _app(settings, embedded)
        if embedded:
            embedded.wait_until_ready()
        yield app


def _app(settings: Settings, embedded: Supervisor | None = None) -> ASGIApp:
    with starting_up():
        from prunery.api.main import create_app
        from prunery.tuning.warm import load_numba

        load_numba()
        if embedded is None:
            return create_app(settings)
        return create_app(settings, embedded.wake, embedded.endings)


def _bound(host: str, port: int) -> socket.socket:
    """A socket that listens at once, since only that holds the port. Callers wait to be served."""
    listener = socket.socket(
        socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP
    )
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
        listener.listen()
    except OSError as error:
        listener.close()
        raise InvalidInput(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from error
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
