"""Prometheus metrics. With PROMETHEUS_MULTIPROC_DIR set, they add up over all API processes."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from heapq import nlargest
from http import HTTPMethod
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from sqlalchemy.orm import Session

from prunery.api.services import Services
from prunery.errors import NotFound
from prunery.model.novelty import Kind
from prunery.results.monitoring import Tally
from prunery.storage import monitoring, runs
from prunery.storage.database import Unavailable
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
_MOST_MODELS, _MOST_COLUMNS = 50, 20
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

    def __init__(self, services: Services) -> None:
        self._database, self._models = services.database, services.models

    def collect(self) -> Iterator[GaugeMetricFamily]:
        gauges = []
        with suppress(Unavailable), self._database.reading() as session:
            gauges = [self._runs(session), *self._drift(session)]
        yield GaugeMetricFamily("prunery_database_up", "1 if it answers.", bool(gauges))
        yield from gauges

    def _runs(self, session: Session) -> GaugeMetricFamily:
        counts = runs.count_by_status(session)
        gauge = GaugeMetricFamily("prunery_runs", "Stored runs.", labels=["status"])
        for status in get_args(Status):
            gauge.add_metric([status], counts.get(status, 0))
        return gauge

    def _drift(self, session: Session) -> list[GaugeMetricFamily]:
        """Of today and yesterday, so that midnight leaves no gap."""
        tallies: defaultdict[str, Tally] = defaultdict(Tally)
        for day in monitoring.traffic(session, days=2):
            tallies[day.model_id].add(day.tally)
        rows = GaugeMetricFamily("prunery_drift_rows", "Rows served.", labels=["model"])
        psi = GaugeMetricFamily("prunery_drift_psi", "Their stability index.", labels=["model"])
        odd = GaugeMetricFamily(
            "prunery_drift_odd_rows", "Those with an odd value.", labels=["model", "column", "kind"]
        )
        for model_id in nlargest(_MOST_MODELS, tallies, lambda each: tallies[each].leaves.total()):
            with suppress(NotFound):
                drift = self._models.get(model_id, session).reference.drift(tallies[model_id])
                rows.add_metric([model_id], drift.rows)
                if drift.psi is not None:
                    psi.add_metric([model_id], drift.psi)
                for column in drift.columns[:_MOST_COLUMNS]:
                    for kind in get_args(Kind):
                        odd.add_metric([model_id, column.column, kind], getattr(column, kind))
        return [rows, psi, odd]


def exposition(services: Services) -> bytes:
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(_REQUESTS)
        registry.register(_SECONDS)
    registry.register(_Stored(services))
    return generate_latest(registry)
