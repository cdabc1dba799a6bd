"""Wake-ups for workers. The database holds the work, so a lost or doubled message does no harm."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from celery import Celery

WORK = "prunery.work"
"""The one task: claim ready units until none is left."""

PULSE, READY, RUN_ENDED = b".", b"r", b"e"
"""What a worker tells its supervisor."""
PULSE_SECONDS = 0.5

Wake = Callable[[int], object]
"""Wakes up to that many workers. It neither blocks nor fails."""

log = logging.getLogger(__name__)


class Endings:
    """Word from an embedded worker that runs have ended, so that nobody need keep looking."""

    def __init__(self) -> None:
        self.next: Future[None] = Future()

    def announce(self) -> None:
        ending, self.next = self.next, Future()
        ending.set_result(None)


def connect(broker_url: str) -> "Celery":
    from celery import Celery

    if broker_url.startswith("rediss:") and "ssl_cert_reqs=" not in broker_url:
        # Otherwise kombu would accept any certificate.
        broker_url += f"{'&' if '?' in broker_url else '?'}ssl_cert_reqs=required"
    celery = Celery("prunery", broker=broker_url, set_as_current=False)
    celery.conf.update(
        task_default_queue="prunery",
        task_ignore_result=True,
        # Without these, sending would wait for as long as the broker is away.
        task_publish_retry=False,
        broker_transport_options={"socket_timeout": 5, "socket_connect_timeout": 2},
    )
    return celery


def send(celery: "Celery", count: int = 1) -> None:
    try:
        for _ in range(count):
            celery.send_task(WORK)
    except Exception as error:
        log.warning("The broker is not answering; runs wait for it. %s", error)


def through_broker(broker_url: str) -> Wake:
    celery = connect(broker_url)
    sender = ThreadPoolExecutor(1, "wake")
    return lambda count: sender.submit(send, celery, count)
