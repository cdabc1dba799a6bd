"""A worker process, as `prunery worker` and `prunery serve` start it."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from celery import signals
from celery.worker import state

from prunery import logs, queue
from prunery.errors import PruneryError
from prunery.storage.database import Database
from prunery.storage.migrate import migrate
from prunery_workers.celery_app import STOP_SIGNAL, celery, settings, worker
from prunery_workers.reconciler import reconcile

_QUIET = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}


def main(embedded: bool) -> None:
    logs.configure(settings.log_level)
    if embedded:
        _in_background(_follow_pipe)
    database = Database(settings)
    migrate(database)
    if settings.broker_url:
        _run_with_pool(database)
    else:
        _run_alone(database, embedded)


def _run_with_pool(database: Database) -> None:
    """Units run in a child process, which Celery replaces if it dies."""
    parent = celery.Worker(quiet=True, redirect_stdouts=False, **_QUIET)

    def stop_children(**_: object) -> None:
        for pid in parent.pool.info["processes"]:
            with suppress(ProcessLookupError):
                os.kill(pid, STOP_SIGNAL)

    signals.worker_shutting_down.connect(stop_children)
    _in_background(reconcile, database, settings.lease_seconds, 1, _wake)
    parent.start()
    sys.exit(parent.exitcode)


def _run_alone(database: Database, embedded: bool) -> None:
    """With no broker, units run in this process, and it looks for them often."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: _in_background(_exit))
    worker()
    solo = celery.WorkController(**_QUIET)
    _in_background(reconcile, database, settings.lease_seconds, 0.1, _wake)
    if embedded:
        worker().on_run_end = _tell_parent
        _tell_parent()
    solo.start()


def _in_background(task: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=task, args=arguments, name=task.__name__, daemon=True).start()


def _tell_parent() -> None:
    with suppress(BrokenPipeError):
        os.write(1, b"\n")


def _wake() -> None:
    """A busy worker claims what is ready by itself, so messages never pile up."""
    if not state.reserved_requests:
        queue.send(celery)


def _follow_pipe() -> None:
    """Wake at each write to standard input, and exit when it closes."""
    while os.read(0, 4096):
        queue.send(celery)
    _exit()


def _exit() -> None:
    """Leave at once, but for a moment in which to hand back a unit."""
    if state.reserved_requests:
        worker().stop()
    deadline = time.monotonic() + 3
    while state.reserved_requests and time.monotonic() < deadline:
        time.sleep(0.01)
    os._exit(0)


if __name__ == "__main__":
    try:
        main(embedded="--embedded" in sys.argv)
    except PruneryError as error:
        sys.exit(f"Error: {error}")
