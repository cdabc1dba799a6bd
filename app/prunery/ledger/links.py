"""Where a table's rows are in the ledger's tables. No link is sought until it could matter."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from sqlalchemy.orm import Session

from prunery.arrays import Flags
from prunery.ledger.catalogue import CATALOGUE, MOST_STACKED_ROWS, Family, Stored
from prunery.ledger.recognition.hashing import Hashed, find
from prunery.ledger.recognition.joining import Matches, join
from prunery.ledger.recognition.matching import NEW, Link, namesakes, recognise
from prunery.ledger.recognition.screening import Screen
from prunery.storage.ledger import Candidate, SeenTable
from prunery.tables.values.labels import name_key

RowSets = Callable[[list[str]], Iterable[tuple[str, bytes | None]]]
"""Gives bitmaps of these tables' rows, any number for each. None stands for all of the rows."""


class _Reach(NamedTuple):
    """A link to a table, or to a stack of them, with the span of each one that it reaches."""

    link: Link | Matches
    spans: dict[str, range]
    size: int


class Links:
    def __init__(self, table: Hashed, table_id: str) -> None:
        self._table, self._screen = table, Screen(table)
        itself = Link(table.n_rows, np.arange(table.n_rows, dtype=np.int32))
        self._single: dict[str, _Reach | None] = {table_id: _reach(itself, table_id, table.n_rows)}
        self._joined: dict[Family, _Reach | None] = {}
        self._suspects: dict[Family, Flags] = {}

    def known(self) -> set[str]:
        """The tables that have so far been found to share rows with this one."""
        reaches = filter(None, [*self._single.values(), *self._joined.values()])
        return {table_id for reach in reaches for table_id in reach.spans}

    def within(self, session: Session, table_id: str, bitmap: bytes) -> Flags:
        """The rows that are among these of one table, which is searched in full."""
        if table_id not in self._single:
            self._recognise(Stored(session, session.get_one(SeenTable, table_id), screened=False))
        if reach := self._single[table_id]:
            return reach.link.among(from_bitmap(bitmap, reach.size))
        return np.zeros(self._table.n_rows, np.bool_)

    def among(
        self, session: Session, tables: Mapping[str, Candidate], row_sets: RowSets, wanted: Flags
    ) -> Flags:
        """Which of the `wanted` rows are in any row set of these tables."""
        missing = wanted.copy()
        for link, spans, size in self._reaches(session, tables, missing):
            earlier = np.zeros(size, np.bool_)
            for table_id, bitmap in row_sets([name for name in spans if name in tables]):
                span = spans[table_id]
                rows = True if bitmap is None else from_bitmap(bitmap, len(span))
                earlier[span.start : span.stop] |= rows
            missing &= ~link.among(earlier)
            if not missing.any():
                break
        return wanted & ~missing

    def reached(self, session: Session, tables: Mapping[str, Candidate]) -> dict[str, Flags]:
        """For those of these tables that share rows with this one, which of their rows."""
        found: dict[str, Flags] = {}
        for link, spans, size in self._reaches(session, tables, None):
            rows = np.full(size, link.origins is None)
            if link.origins is not None:
                rows[link.origins[link.origins != NEW]] = True
            for name in spans.keys() & tables.keys():
                found[name] = rows[spans[name].start : spans[name].stop] | found.get(name, False)
        return found

    def _reaches(
        self, session: Session, tables: Mapping[str, Candidate], missing: Flags | None
    ) -> Iterator[_Reach]:
        """The cheapest first. A stack that has none of the rows still `missing` is passed over."""
        yield from [reach for name, reach in self._single.items() if reach and name in tables]
        apart = set(filter(self._has_own_ledger, {table.target for table in tables.values()}))
        others = {
            name: table
            for name, table in tables.items()
            if name not in self._single and table.target not in apart
        }
        short = {name for name, table in others.items() if table.n_rows <= MOST_STACKED_ROWS}
        families = CATALOGUE.families(session, short)
        for family in families:
            if (reach := self._join(family, missing)) and not short.isdisjoint(reach.spans):
                yield reach
        for name in self._doubtful(families, others):
            if reach := self._recognise(Stored(session, session.get_one(SeenTable, name))):
                yield reach

    def _has_own_ledger(self, target: str) -> bool:
        """Whether it is another of this table's columns."""
        return target in self._table.names and name_key(target) != name_key(self._table.target)

    def _join(self, family: Family, missing: Flags | None) -> _Reach | None:
        if family not in self._joined:
            stack, names = family.stack, namesakes(family.profile.columns, self._table.names)
            if not names.keys() >= set(key := family.profile.key.columns):
                return None
            if missing is not None and self._table.n_rows <= MOST_STACKED_ROWS:
                own = self._table.index([names[old] for old in key])
                if not find(own.digests[missing[own.positions]], stack.index.digests)[1].any():
                    return None
            self._joined[family] = None
            if matches := join(self._table, names, stack, trusted=False):
                starts, linked = stack.starts.tolist(), np.flatnonzero(matches.tables).tolist()
                spans = {family.ids[i]: range(starts[i], starts[i + 1]) for i in linked}
                self._joined[family] = _Reach(matches, spans, starts[-1])
        return self._joined[family]

    def _doubtful(self, families: list[Family], tables: dict[str, Candidate]) -> Iterator[str]:
        """The tables that a join of stacks does not settle."""
        alone = dict(tables)
        for family in families:
            if family not in self._suspects:
                names = namesakes(family.profile.columns, self._table.names)
                self._suspects[family] = self._screen.suspects(family.samples, names)
            screened = zip(family.ids, self._suspects[family], family.samples.sizes, strict=True)
            for name, suspect, sampled in screened:
                # A dataset that was deleted and uploaded again has no sample to screen.
                if (table := alone.pop(name, None)) and (suspect or (not sampled and table.stored)):
                    yield name
        yield from alone

    def _recognise(self, earlier: Stored) -> _Reach | None:
        link, seen = recognise(self._table, earlier), earlier.seen
        self._single[seen.id] = _reach(link, seen.id, seen.n_rows) if link else None
        return self._single[seen.id]


def _reach(link: Link, table_id: str, n_rows: int) -> _Reach:
    return _Reach(link, {table_id: range(n_rows)}, n_rows)


def to_bitmap(rows: Flags) -> bytes:
    return np.packbits(rows).tobytes()


def from_bitmap(bitmap: bytes, n_rows: int) -> Flags:
    return np.unpackbits(np.frombuffer(bitmap, np.uint8), count=n_rows).view(np.bool_)
