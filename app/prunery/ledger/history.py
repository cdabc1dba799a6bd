"""What the ledger knows of a dataset's rows, through every table that it recognises them in."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sqlalchemy.orm import Session

from prunery.arrays import Flags
from prunery.errors import NotFound
from prunery.ledger.recognition.hashing import Hashed, Hashes, Index, Profile
from prunery.ledger.recognition.matching import Link, recognise
from prunery.storage import datasets, ledger
from prunery.storage.ledger import Fit, Look, SampledRows, SeenTable
from prunery.tables.convert import match_names
from prunery.tables.values.labels import name_key


@dataclass(frozen=True)
class History:
    """By row, and as of one entry of the ledger."""

    last_entry: int
    looks: Sequence[Look]
    """All those at a table with rows in common, oldest first."""
    spent: Flags
    """In a table whose test has been opened."""
    opened: Flags
    """Scored in a look."""
    cross_validated: Flags


class LabelledTable:
    """A dataset with one column as the target."""

    def __init__(self, session: Session, dataset_id: str, target: str, threads: int = 1) -> None:
        self.dataset = datasets.get(session, dataset_id)
        self.table, self.n_rows = datasets.load(session, dataset_id), self.dataset.n_rows
        self.target = match_names([target], self.table.columns)[target]
        self.id = hashlib.sha256((self.dataset.content_hash + self.target).encode()).hexdigest()
        self._hashed = Hashed(self.table.frame, self.target, threads)
        itself = Link(self.n_rows, np.arange(self.n_rows, dtype=np.int32))
        self._links: dict[str, Link | None] = {self.id: itself}
        # Hashing takes time, so it is done now and not in the transaction that writes it.
        self._unseen = None if session.get(SeenTable, self.id) else self._records()

    def remember(self, session: Session) -> None:
        """Enter the table in the ledger, if it is not there."""
        if self._unseen and session.get(SeenTable, self.id) is None:
            datasets.get(session, self.dataset.id)
            for record in self._unseen:
                session.merge(record)
                session.flush()

    def trained_on(self, session: Session, fit: Fit) -> Flags:
        """The rows that a model trained on."""
        if fit.table_id not in self._links:
            seen = session.get_one(SeenTable, fit.table_id)
            self._links[seen.id] = recognise(self._hashed, _Stored(session, seen, screened=False))
        return self._among([(fit.table_id, fit.train_rows)])

    def history(self, session: Session) -> History:
        # The last entry is read first: any look that the rest misses will then come after it.
        last_entry = ledger.last_entry(session)
        for seen in ledger.candidates(session, name_key(self.target), self.n_rows):
            if seen.id not in self._links:
                self._links[seen.id] = self._link(session, seen)
        links = {table_id: link for table_id, link in self._links.items() if link}
        looks = ledger.looks_at(session, list(links))
        spent = np.zeros(self.n_rows, np.bool_)
        for table_id in {look.table_id for look in looks}:
            spent |= links[table_id].found
        return History(
            last_entry,
            looks,
            spent,
            opened=self._among([(look.table_id, look.rows) for look in looks]),
            cross_validated=self._among(ledger.cross_validated(session, list(links))),
        )

    def _link(self, session: Session, seen: SeenTable) -> Link | None:
        renamed = name_key(seen.target) != name_key(self.target)
        if renamed and seen.target in self.table.columns:
            return None  # Another target of this table has a ledger of its own.
        return recognise(self._hashed, _Stored(session, seen, screened=True))

    def _among(self, row_sets: Sequence[tuple[str, bytes]]) -> Flags:
        """The rows that are in any of these bitmaps of other tables' rows."""
        rows = np.zeros(self.n_rows, np.bool_)
        for table_id, bitmap in row_sets:
            if link := self._links[table_id]:
                rows |= link.among(from_bitmap(bitmap))
        return rows

    def _records(self) -> tuple[SeenTable, SampledRows]:
        profile, index = self._hashed.profile, self._hashed.own_index
        seen = SeenTable(
            id=self.id,
            dataset_id=self.dataset.id,
            content_hash=self.dataset.content_hash,
            target=self.target,
            plain_target=name_key(self.target),
            n_rows=self.n_rows,
            profile=profile.model_dump_json(),
            digests=index.digests.astype("<u8").tobytes(),
            positions=index.positions.astype("<i4").tobytes(),
        )
        cells = self._hashed.sample().astype("<u8").tobytes()
        return seen, SampledRows(table_id=self.id, dataset_id=self.dataset.id, cells=cells)


@dataclass
class _Stored:
    """An earlier table as recognition asks for it."""

    session: Session
    seen: SeenTable
    screened: bool

    @cached_property
    def profile(self) -> Profile:
        return Profile.model_validate_json(self.seen.profile)

    def index(self) -> Index:
        digests, positions = ledger.index(self.session, self.seen.id)
        return Index(np.frombuffer(digests, "<u8"), np.frombuffer(positions, "<i4"))

    def sample(self) -> Hashes | None:
        if self.screened and (sample := self.session.get(SampledRows, self.seen.id)):
            return np.frombuffer(sample.cells, "<u8").reshape(1 + len(self.profile.columns), -1)
        return None

    def load(self, names: list[str]) -> Hashed | None:
        try:
            table = datasets.load(self.session, self.seen.dataset_id, [self.profile.target, *names])
        except NotFound:
            return None
        return Hashed(table.frame, self.profile.target)


def to_bitmap(rows: Flags) -> bytes:
    return np.packbits(rows).tobytes()


def from_bitmap(bitmap: bytes, n_rows: int | None = None) -> Flags:
    return np.unpackbits(np.frombuffer(bitmap, np.uint8), count=n_rows).view(np.bool_)
