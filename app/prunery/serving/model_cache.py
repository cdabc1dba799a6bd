"""The models that this process has loaded, kept in step with the database."""

import threading
from contextlib import nullcontext, suppress
from time import monotonic

from sqlalchemy.orm import Session

from prunery.errors import NotFound
from prunery.serving.served import ServedModel
from prunery.storage import aliases
from prunery.storage.database import Database, Unavailable

REFRESH_SECONDS = 0.25
_MAX_REFS = 10_000


class ModelCache:
    """Models by id and by alias. Those unused for longest go once they exceed `max_bytes`.

    A hit takes no lock and asks the database nothing, so loaded models outlast an outage. A
    thread calls `refresh` to learn of moves and deletions made through other processes.
    """

    def __init__(self, database: Database, max_bytes: int) -> None:
        self._database, self._max_bytes = database, max_bytes
        self._by_ref: dict[str, ServedModel] = {}
        """Replaced whole, never changed, so that readers need no lock."""
        self._changes = 0
        self._changing, self._loading = threading.Lock(), threading.Lock()

    def loaded(self, ref: str) -> ServedModel | None:
        if served := self._by_ref.get(ref):
            served.last_used = monotonic()
        return served

    def get(self, ref: str, session: Session | None = None) -> ServedModel:
        """The model that `ref` names, from the database if need be."""
        if served := self.loaded(ref):
            return served
        changes = self._changes
        with nullcontext(session) if session else self._database.reading() as session:
            model_id = aliases.resolve(session, ref)
            # One load at a time, or a crowd of first requests would each load the same model.
            with self._loading:
                served = self.loaded(model_id) or ServedModel(*aliases.load(session, ref))
                served.last_used = monotonic()
                with self._changing:
                    if changes == self._changes:
                        self._keep(self._by_ref | {ref: served, served.id: served})
        return served

    def refresh(self) -> None:
        """Follow the aliases that have moved, and drop what has been deleted."""
        known = self._by_ref
        if not known:
            return
        with self._database.reading() as session:
            current = aliases.resolve_all(session, list(known))
        stale = {ref for ref, served in known.items() if current.get(ref) != served.id}
        if stale:
            self.renew(*stale)

    def renew(self, *refs: str) -> None:
        """Load what these names mean now, so that it too would outlast an outage."""
        self.forget(*refs)
        for ref in refs:
            with suppress(NotFound, Unavailable):
                self.get(ref)

    def forget(self, *refs: str) -> None:
        """Drop names whose meaning has changed, along with any lookup that is under way."""
        with self._changing:
            self._changes += 1
            self._by_ref = {ref: served for ref, served in self._by_ref.items() if ref not in refs}

    def _keep(self, by_ref: dict[str, ServedModel]) -> None:
        by_age = sorted(set(by_ref.values()), key=lambda served: served.last_used)
        excess = sum(served.size for served in by_age) - self._max_bytes
        evicted = set()
        for served in by_age[:-1]:
            if excess > 0:
                evicted.add(served)
                excess -= served.size
        kept = [(ref, served) for ref, served in by_ref.items() if served not in evicted]
        self._by_ref = dict(kept[-_MAX_REFS:])
