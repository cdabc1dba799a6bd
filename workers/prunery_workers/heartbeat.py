"""Keeping a lease alive while its unit runs, and stopping the work once the lease is lost."""

import faulthandler
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context

from prunery.control import Control
from prunery.errors import Cancelled
from prunery.settings import Settings
from prunery.storage import units
from prunery.storage.database import Database, Unavailable

_GRACE_SECONDS = 10
"""Work that ignores a stop for this long ends with its process, which is then replaced."""
_TOO_LONG = (
    "One part of this run took over {:g} seconds. Use fewer rows, folds or grid values, or raise"
    " PRUNERY_UNIT_TIMEOUT_SECONDS."
)


@contextmanager
def heartbeat(
    database: Database, settings: Settings, lease: units.Lease, control: Control, may_exit: bool
) -> Iterator[None]:
    """Renew the lease and report progress until the block ends."""
    done = threading.Event()
    timeout = settings.unit_timeout_seconds
    deadline = time.monotonic() + timeout
    exit_after = _exit_after if may_exit else lambda seconds: None

    def beat() -> None:
        while not done.wait(min(0.5, settings.lease_seconds / 4)):
            try:
                with database.writing(durable=False) as session:
                    if time.monotonic() < deadline:
                        units.renew(session, lease, settings.lease_seconds, control.fraction)
                        continue
                    units.end_run(session, lease, _TOO_LONG.format(timeout))
            except Unavailable:
                continue
            except Cancelled:
                pass
            control.stop()
            exit_after(_GRACE_SECONDS)
            return

    thread = threading.Thread(target=copy_context().run, args=[beat], name="heartbeat", daemon=True)
    exit_after(timeout + _GRACE_SECONDS)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        if may_exit:
            faulthandler.cancel_dump_traceback_later()


def _exit_after(seconds: float) -> None:
    """A watchdog that needs no GIL, and that logs where each thread was stuck."""
    faulthandler.dump_traceback_later(seconds, exit=True, file=2)
