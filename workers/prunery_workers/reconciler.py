"""Finding the work that no message announced: unclaimed units and expired leases."""

import logging
import time
from collections.abc import Callable

from prunery.storage import units
from prunery.storage.database import Database, Unavailable

log = logging.getLogger(__name__)


def reconcile(
    database: Database, lease_seconds: float, interval: float, wake: Callable[[], None]
) -> None:
    """Look every `interval` seconds, for good."""
    reap_from, trouble = 0.0, ""
    while True:
        try:
            looked = time.monotonic()
            with database.reading() as session:
                ready, expired = units.backlog(session)
            if expired and looked >= reap_from:
                with database.writing() as session:
                    reaped = units.reap(session)
                for run_id in reaped:
                    log.warning("A worker fell silent; its unit is free.", extra={"run_id": run_id})
            if ready:
                wake()
            trouble = ""
        except Unavailable as error:
            if trouble != (trouble := str(error)):
                log.warning("%s %s", error, error.__cause__ or "")
            # No lease could be renewed meanwhile, so the living get one period to speak up.
            time.sleep(0.5)
            reap_from = time.monotonic() + interval + lease_seconds
        except Exception:
            log.exception("The reconciler failed, and will try again.")
        time.sleep(interval)
