"""Working through ready units: each search of a run, then its conclusion."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from time import monotonic
from typing import TypeVar

from polars.exceptions import PanicException
from sqlalchemy.orm import Session

from prunery import logs
from prunery.control import Control
from prunery.errors import Cancelled, PruneryError
from prunery.ledger.testing import enter_table, settle_run
from prunery.settings import Settings
from prunery.spec import RunSpec
from prunery.storage import datasets, runs, units
from prunery.storage.database import Database, Outage, Unavailable
from prunery.storage.packing import pack, unpack
from prunery.storage.schema import CONCLUSION, HASHING, PLANNING
from prunery.storage.units import Lease
from prunery.tables.table import Table
from prunery.tuning.planning.plan import Plan, plan_run
from prunery.tuning.problem import Problem, prepare
from prunery.tuning.run import conclude
from prunery.tuning.search.grid import sharing_tops
from prunery.tuning.search.results import SearchResult
from prunery.tuning.search.setting import search
from prunery_workers.heartbeat import heartbeat

_TURN_SECONDS = 1.0
"""How long a worker stays with one run before others that are waiting get a turn."""
_CHEAP_SECONDS = 0.05
"""A quicker search is cheaper to do again after a power cut than to wait for the disk."""
_MENDING_SECONDS = 3
"""How long a worker rests after finding that the database needs someone's attention."""

_Result = TypeVar("_Result")

log = logging.getLogger(__name__)


class Worker:
    """Works on one unit at a time, and keeps a run's prepared rows while it serves that run."""

    def __init__(self, settings: Settings, guest: bool = False) -> None:
        """A `guest` works in a user's process, which it never ends, and `only` on their runs."""
        self.only: frozenset[str] | None = frozenset() if guest else None
        self.on_run_end: Callable[[], object] = lambda: None
        self._settings = settings
        self._database = Database(settings)
        self.busy = False
        self._stopping = threading.Event()
        self._control = Control()
        self._run_id: str | None = None
        self._turn_ends = 0.0
        self._problem: Problem | None = None
        self._quicker: list[int] = []
        """The run's searches that can resume from what this worker has grown."""

    def work(self) -> None:
        """Claim and perform units until none is ready."""
        self.busy = True
        try:
            with suppress(Cancelled):
                lease = self._write(self._claim)
                while lease is not None:
                    lease = self._attempt(lease)
        except Unavailable as error:
            log.error("No work can be done. %s %s", error, error.__cause__ or "")
            self._stopping.wait(_MENDING_SECONDS)
        finally:
            self._turn_to(None)
            self.busy = False

    def stop(self) -> None:
        """Make `work` hand back its unit and return. Any thread or signal handler may call it."""
        self._stopping.set()
        self._control.stop()

    def close(self) -> None:
        self._database.close()

    def _claim(self, session: Session) -> Lease | None:
        if self._stopping.is_set():
            return None
        prefer = self._run_id if monotonic() < self._turn_ends else None
        return units.claim(session, self._settings.lease_seconds, prefer, self.only, self._quicker)

    def _turn_to(self, run_id: str | None) -> None:
        if run_id != self._run_id:
            self._run_id, self._problem, self._quicker = run_id, None, []
            self._turn_ends = monotonic() + _TURN_SECONDS
            logs.run_id.set(run_id)

    def _attempt(self, lease: Lease) -> Lease | None:
        """Perform a unit, or fail its run. Gives the next lease, if a unit is ready."""
        self._turn_to(lease.run_id)
        self._control = Control(self._settings.threads)
        perform = {CONCLUSION: self._conclude, PLANNING: self._replan, HASHING: self._hash}
        beating = heartbeat(self._database, self._settings, lease, self._control, self.only is None)
        with suppress(Cancelled), beating:
            try:
                if self._stopping.is_set():
                    raise Cancelled
                return perform.get(lease.number, self._search)(lease)
            except Cancelled:
                self._write(lambda session: units.release(session, lease))
            except (Exception, PanicException) as error:
                reason = _reason(error)
                log.error("The run failed. %s", reason, exc_info=True)
                self._problem = None
                return self._end_run(lease, reason)
        return self._write(self._claim)

    def _search(self, lease: Lease) -> Lease | None:
        began, problem = monotonic(), self._prepared(lease.run_id)
        result = pack(search(problem, problem.plan.settings[lease.number], self._control))
        self._quicker = sharing_tops(problem.plan.settings, lease.number)
        durable = monotonic() - began > _CHEAP_SECONDS
        following = self._report(lambda session: units.finish(session, lease, result), durable)
        log.debug("Finished a search.", extra={"unit": lease.number})
        return following

    def _hash(self, lease: Lease) -> Lease | None:
        self._patiently(lambda: enter_table(self._database, lease.run_id, self._control.threads))
        return self._report(lambda session: units.finish(session, lease, b""))

    def _replan(self, lease: Lease) -> Lease | None:
        def load(session: Session) -> tuple[Plan, Table]:
            plan = runs.plan(session, lease.run_id)
            return plan, datasets.load(session, plan.spec.dataset_id)

        old, table = self._read(load)
        new = plan_run(RunSpec.model_validate(old.spec.model_dump()), table, self._settings)
        # Its spec leaves nothing to decide, so only the first plan says why it is as it is.
        plan = replace(new, left_out=old.left_out, notes=list(dict.fromkeys(old.notes + new.notes)))
        log.info("Planned the run again, since another version began it.")
        return self._report(lambda session: units.replan(session, lease, plan))

    def _conclude(self, lease: Lease) -> Lease | None:
        self._freeze(lease)
        self._problem = None
        self._patiently(lambda: settle_run(self._database, lease.run_id, self._control.threads))
        following = self._end_run(lease)
        log.info("The run succeeded.")
        return following

    def _end_run(self, lease: Lease, error: str | None = None) -> Lease | None:
        following = self._report(lambda session: units.end_run(session, lease, error), durable=True)
        self.on_run_end()
        return following

    def _freeze(self, lease: Lease) -> None:
        """Select the tree and commit it, unless a worker that died since has done so."""
        if results := self._read(lambda session: units.results(session, lease.run_id)):
            searches = [unpack(result, SearchResult) for result in results]
            outcome = conclude(self._prepared(lease.run_id), searches, self._control)
            self._write(lambda session: units.freeze(session, lease, outcome), durable=True)
            log.debug("Froze the model.")

    def _prepared(self, run_id: str) -> Problem:
        def load(session: Session) -> tuple[Plan, Table]:
            plan = runs.plan(session, run_id)
            return plan, datasets.load(session, plan.spec.dataset_id, plan.columns)

        if self._problem is None:
            self._problem = prepare(*self._read(load), self._control)
        self._control.suit(self._problem.training.columns.values.size)
        return self._problem

    def _read(self, step: Callable[[Session], _Result]) -> _Result:
        def transaction() -> _Result:
            with self._database.reading() as session:
                return step(session)

        return self._patiently(transaction)

    def _report(self, step: Callable[[Session], None], durable: bool = False) -> Lease | None:
        def step_and_claim(session: Session) -> Lease | None:
            step(session)
            return self._claim(session)

        return self._write(step_and_claim, durable)

    def _write(self, step: Callable[[Session], _Result], durable: bool = False) -> _Result:
        def transaction() -> _Result:
            with self._database.writing(durable=durable) as session:
                return step(session)

        return self._patiently(transaction)

    def _patiently(self, step: Callable[[], _Result]) -> _Result:
        """Wait out a database outage, so that finished work is not thrown away."""
        while True:
            try:
                return step()
            except Outage as error:
                log.warning("%s %s", error, error.__cause__)
                if self._stopping.wait(1):
                    raise Cancelled from error


def _reason(error: BaseException) -> str:
    if isinstance(error, PruneryError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The worker ran out of memory. Give it more, or use fewer rows, columns or threads."
    return f"An internal error ({type(error).__name__}). The worker's log has the details."
