"""What the ledger knows of a dataset's rows, through every table that it recognises them in."""

import hashlib
from collections.abc import Sequence
from functools import partial

from sqlalchemy.orm import Session

from prunery.arrays import Flags
from prunery.ledger.catalogue import Stored
from prunery.ledger.links import Links
from prunery.ledger.recognition.hashing import Hashed
from prunery.storage import datasets, ledger
from prunery.storage.ledger import Fit, Look, SampledRows, SeenTable
from prunery.storage.schema import Model
from prunery.tables.convert import match_names
from prunery.tables.values.labels import name_key


class LabelledTable:
    """A dataset with one column as the target."""

    def __init__(self, session: Session, dataset_id: str, target: str, threads: int = 1) -> None:
        self.dataset = datasets.get(session, dataset_id)
        self.table, self.n_rows = datasets.load(session, dataset_id), self.dataset.n_rows
        self.target = match_names([target], self.table.columns)[target]
        self.id = hashlib.sha256((self.dataset.content_hash + self.target).encode()).hexdigest()
        self._hashed = Hashed(self.table.frame, self.target, threads)
        self.links = Links(self._hashed, self.id)
        if seen := session.get(SeenTable, self.id):
            stored = Stored(session, seen)
            self._hashed.recall(stored.profile, stored.index())
        else:  # Hashing takes time, so it is done now and not in the transaction that writes it.
            _ = self._hashed.own_index

    def remember(self, session: Session) -> None:
        """Enter the table in the ledger, if it is not there."""
        if session.get(SeenTable, self.id) is not None:
            return
        dataset, index = datasets.get(session, self.dataset.id), self._hashed.own_index
        seen = SeenTable(
            id=self.id,
            dataset_id=dataset.id,
            content_hash=dataset.content_hash,
            target=self.target,
            plain_target=name_key(self.target),
            n_rows=self.n_rows,
            profile=self._hashed.profile.model_dump_json(),
            digests=index.digests.astype("<u8").tobytes(),
            positions=index.positions.astype("<i4").tobytes(),
        )
        cells = self._hashed.sample().astype("<u8").tobytes()
        for record in (seen, SampledRows(table_id=self.id, dataset_id=dataset.id, cells=cells)):
            session.add(record)
            session.flush()

    def trained_on(self, session: Session, fit: Fit) -> Flags:
        """The rows that a model trained on."""
        return self.links.within(session, fit.table_id, fit.train_rows)


class History:
    """The ledger as one transaction sees it, for the rows of one table."""

    def __init__(self, session: Session, labelled: LabelledTable) -> None:
        self.last_entry, self._sealed = ledger.last_entry(session), ledger.sealed_tables(session)
        self._session, self._labelled, self._links = session, labelled, labelled.links
        self._tables = ledger.candidates(session, name_key(labelled.target), labelled.n_rows)
        self._looked_at = {name: table for name, table in self._tables.items() if table.looks}

    def is_current(self, session: Session) -> bool:
        """Whether a later transaction finds no new look, and no newly sealed table."""
        unchanged = ledger.last_entry(session) == self.last_entry
        return unchanged and ledger.sealed_tables(session) <= self._sealed

    def unspent(self, rows: Flags) -> Flags:
        """Those of these rows that are in no table whose test has been opened."""
        return rows & ~self._links.among(self._session, self._looked_at, _whole, rows)

    def opened(self, rows: Flags) -> Flags:
        """Those that were scored in a look."""
        scored = partial(ledger.scored_rows, self._session)
        return self._links.among(self._session, self._looked_at, scored, rows)

    def cross_validated(self, rows: Flags) -> Flags:
        validated = partial(ledger.cross_validated, self._session)
        return self._links.among(self._session, self._tables, validated, rows)

    def monitored(self, rows: Flags, model: Model) -> Flags:
        """Those that monitoring scored a tree on, or one that it was shaped from."""
        return self._among(ledger.monitored_rows(self._session, model), rows)

    def sealed(self, rows: Flags) -> Flags:
        """Those that a sealed test holds out, and that are not spent."""
        return self._among(ledger.held_out(self._session, self._sealed & self._tables.keys()), rows)

    def _among(self, row_sets: Sequence[tuple[str, bytes]], rows: Flags) -> Flags:
        tables = {name: self._tables[name] for name, _ in row_sets if name in self._tables}

        def of_tables(names: list[str]) -> list[tuple[str, bytes]]:
            return [each for each in row_sets if each[0] in names]

        return self._links.among(self._session, tables, of_tables, rows)

    def spender(self) -> Look:
        """Once rows are found spent: the first look at this table, or else at one that has them."""
        own = self._looked_at.keys() & {self._labelled.id}
        tables = own or self._looked_at.keys() & self._links.known()
        entry = min(self._looked_at[name].first_entry for name in tables)
        return self._session.get_one(Look, entry)

    def looks(self) -> int:
        """The highest number of a look at any table with rows in common."""
        linked = self._links.reached(self._session, self._looked_at)
        return max(self._looked_at[name].looks for name in linked)

    def sealed_rows(self) -> dict[str, Flags]:
        """For each table that has a sealed test, its rows that are in this one too."""
        sealed = {name: table for name, table in self._tables.items() if name in self._sealed}
        return self._links.reached(self._session, sealed)


def _whole(table_ids: list[str]) -> list[tuple[str, None]]:
    return [(table_id, None) for table_id in table_ids]
