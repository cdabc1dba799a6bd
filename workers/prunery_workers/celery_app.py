"""The Celery app and its one task."""

from collections.abc import Callable

from prunery import queue
from prunery_workers.work import Worker

_QUIET = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}


def consumer(broker_url: str, worker: Worker) -> tuple[Callable[[], None], Callable[[], None]]:
    """A function that wakes some worker, and one that serves the broker's wake-ups for good."""
    celery = queue.connect(broker_url)
    celery.conf.update(
        # The supervisor replaces a process that dies, and leases recover its work. So units run in
        # this process, and messages are acknowledged on receipt.
        worker_pool="solo",
        worker_concurrency=1,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
    )

    def work() -> None:
        worker.work()

    def wake() -> None:
        """A busy worker claims what is ready by itself, so messages never pile up."""
        if not worker.busy:
            queue.send(celery)

    celery.task(work, name=queue.WORK)
    return wake, celery.WorkController(**_QUIET).start
