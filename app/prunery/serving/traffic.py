"""Counting the rows that this process serves, and storing the counts in the background."""

import threading
from collections import defaultdict, deque
from datetime import date
from typing import Any

import numpy as np

from prunery.arrays import Ints
from prunery.evaluation.drift import tally_of
from prunery.model.novelty import Oddity
from prunery.results.monitoring import Tally
from prunery.serving.served import Answer
from prunery.storage import monitoring
from prunery.storage.database import Database
from prunery.storage.schema import utc_now

FLUSH_SECONDS = 1


class Traffic:
    """A request only appends to a queue. Through an outage, counts wait here, added up by day."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._arrivals: deque[tuple[str, Ints, list[Oddity]]] = deque()
        self._unstored: defaultdict[tuple[str, date], Tally] = defaultdict(Tally)
        self._gathering, self._storing = threading.RLock(), threading.Lock()

    def count(self, model_id: str, answer: Answer) -> None:
        """For small answers on the event loop, which are added up later and all at once."""
        self._arrivals.append((model_id, answer.leaves, answer.oddities))

    def add(self, model_id: str, tally: Tally) -> None:
        with self._gathering:
            self._unstored[model_id, utc_now().date()].add(tally)

    def gather(self) -> None:
        """Add up the arrivals. It never waits for the database, so they cannot pile up."""
        reached: defaultdict[str, list[Any]] = defaultdict(list)
        odd: defaultdict[str, list[Oddity]] = defaultdict(list)
        with self._gathering:
            for _ in range(len(self._arrivals)):
                model_id, leaves, oddities = self._arrivals.popleft()
                reached[model_id].append(leaves)
                if oddities:
                    odd[model_id] += oddities
            for model_id, arrays in reached.items():
                self.add(
                    model_id, tally_of(np.frombuffer(b"".join(arrays), np.int32), odd[model_id])
                )

    def store(self) -> None:
        with self._storing:
            self.gather()
            with self._gathering:
                tallies, self._unstored = self._unstored, defaultdict(Tally)
            if not tallies:
                return
            try:
                with self._database.writing(durable=False) as session:
                    for (model_id, day), tally in tallies.items():
                        monitoring.add_traffic(session, model_id, day, tally)
            except Exception:
                with self._gathering:
                    for key, tally in tallies.items():
                        self._unstored[key].add(tally)
                raise
