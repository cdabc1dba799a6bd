"""Upkeep that an API process does beside its requests."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from prunery.storage.database import Unavailable

log = logging.getLogger(__name__)


@contextmanager
def repeating(work: Callable[[], None], seconds: float, finish: bool = False) -> Iterator[None]:
    """Do some work on a thread for the length of a block, and with `finish`, once at its end."""
    stop = threading.Event()

    def attempt() -> None:
        try:
            with suppress(Unavailable):
                work()
        except Exception:
            log.exception("%s failed.", work.__qualname__)

    def repeat() -> None:
        while not stop.wait(seconds):
            attempt()
        if finish:
            attempt()

    thread = threading.Thread(target=repeat, name=work.__qualname__, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(3 if finish else 1)
