"""The Celery app and its one task."""

import logging
import signal
from functools import cache
from typing import TYPE_CHECKING

from celery import signals

from prunery import logs, queue
from prunery.processes import starting_up, yield_cores
from prunery.settings import load_settings

if TYPE_CHECKING:
    from prunery_workers.work import Worker

STOP_SIGNAL = signal.SIGUSR2
"""Tells a pool process to hand back its unit, so that shutdown need not wait for it."""

log = logging.getLogger(__name__)

settings = load_settings()
celery = queue.connect(settings.broker_url or "memory://localhost")
celery.conf.update(
    include=[__name__],
    # Messages are acknowledged on receipt: leases, not redelivery, recover from a crash.
    worker_concurrency=1,
    worker_enable_remote_control=False,
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    broker_channel_error_retry=True,
)
if settings.broker_url:
    celery.conf.update(
        worker_pool="prefork",
        worker_pool_start_method="spawn",
        worker_disable_prefetch=True,
        worker_proc_alive_timeout=600,  # A first start compiles the kernels.
    )
else:
    celery.conf.update(worker_pool="solo", broker_transport_options={"polling_interval": 0.003})


@cache
def worker() -> "Worker":
    """This process's worker. Only a process that performs units pays for importing the engine."""
    with starting_up():
        from prunery.tuning.warm import warm
        from prunery_workers.work import Worker

    warm(lambda: log.warning("Compiling the tree kernels. This happens once, and takes a while."))
    yield_cores()
    return Worker(settings)


def work() -> None:
    worker().work()


def _start_pool_process(**_: object) -> None:
    ready = worker()
    signal.signal(STOP_SIGNAL, lambda *_: ready.stop())
    log.info("The worker is ready.", extra={"threads": settings.threads})


celery.task(work, name=queue.WORK)
signals.worker_process_init.connect(_start_pool_process)
signals.setup_logging.connect(lambda **_: logs.configure(settings.log_level), weak=False)
