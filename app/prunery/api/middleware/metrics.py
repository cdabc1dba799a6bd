"""Prometheus metrics. With PROMETHEUS_MULTIPROC_DIR set, they add up over all API processes."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from http import HTTPMethod
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from prunery.storage import runs
from prunery.storage.database import Database, Unavailable
from prunery.storage.schema import Status

_REQUESTS = Counter(
    "prunery_http_requests", "Requests answered.", ["method", "route", "status"], registry=None
)
_SECONDS = Histogram(
    "prunery_http_request_duration_seconds",
    "Time taken to answer.",
    ["method", "route"],
    buckets=(0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60),
    registry=None,
)
_METHODS = frozenset(HTTPMethod.__members__)


def record(method: str, route: str, status: int, seconds: float) -> None:
    requests, durations = _series(method if method in _METHODS else "OTHER", route, status)
    requests.inc()
    durations.observe(seconds)


@cache
def _series(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return _REQUESTS.labels(method, route, status), _SECONDS.labels(method, route)


class _Stored(Collector):
    """Figures from the database, which are the same whichever process is asked."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[GaugeMetricFamily]:
        counts = None
        with suppress(Unavailable), self._database.reading() as session:
            counts = runs.count_by_status(session)
        yield GaugeMetricFamily("prunery_database_up", "1 if it answers.", counts is not None)
        if counts is not None:
            gauge = GaugeMetricFamily("prunery_runs", "Stored runs.", labels=["status"])
            for status in get_args(Status):
                gauge.add_metric([status], counts.get(status, 0))
            yield gauge


def exposition(database: Database) -> bytes:
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(_REQUESTS)
        registry.register(_SECONDS)
    registry.register(_Stored(database))
    return generate_latest(registry)
