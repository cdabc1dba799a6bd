"""A worker process, as the supervisor in `prunery worker` or `prunery serve` starts it."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from prunery import logs, queue
from prunery.errors import PruneryError
from prunery.processes import starting_up, yield_cores
from prunery.settings import load_settings

if TYPE_CHECKING:
    from prunery_workers.work import Worker

log = logging.getLogger(__package__)

_woken = threading.Event()
_worker: "Worker | None" = None


def main() -> None:
    global _worker
    settings = load_settings()
    logs.configure(settings.log_level)
    _in_background(_pulse)
    _in_background(_follow_pipe)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: _in_background(_exit))
    with starting_up():
        from prunery.storage.database import Database
        from prunery.storage.migrate import migrate
        from prunery.tuning.warm import warm
        from prunery_workers.reconciler import reconcile
        from prunery_workers.work import Worker

    migrate(database := Database(settings))
    warm(log.warning)
    yield_cores()
    _worker = worker = Worker(settings)
    worker.on_run_end = lambda: _tell(queue.RUN_ENDED)
    if settings.broker_url:
        from prunery_workers.celery_app import consumer

        wake, consume = consumer(settings.broker_url, worker)
    else:
        wake, consume = _woken.set, lambda: _work_when_woken(worker)
    interval = 1 if settings.broker_url else 0.1
    _in_background(reconcile, database, settings.lease_seconds, interval, wake)
    log.info("The worker is ready.", extra={"threads": settings.threads})
    _tell(queue.READY)
    consume()


def _work_when_woken(worker: "Worker") -> None:
    while _woken.wait():
        _woken.clear()
        worker.work()


def _in_background(task: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=task, args=arguments, name=task.__name__, daemon=True).start()


def _tell(news: bytes) -> None:
    with suppress(BrokenPipeError):
        os.write(1, news)


def _pulse() -> None:
    while True:
        _tell(queue.PULSE)
        time.sleep(queue.PULSE_SECONDS)


def _follow_pipe() -> None:
    """Wake at each write to standard input, and exit when it closes."""
    while os.read(0, 4096):
        _woken.set()
    _exit()


def _exit() -> None:
    """Leave at once, but for a moment in which to hand back a unit."""
    if _worker:
        _worker.stop()
        deadline = time.monotonic() + 3
        while _worker.busy and time.monotonic() < deadline:
            time.sleep(0.01)
    os._exit(0)


if __name__ == "__main__":
    try:
        main()
    except PruneryError as error:
        sys.exit(f"Error: {error}")
