"""The ledger's tables as recognition reads them: one at a time, or stacked and kept in memory.

A table's hashes never change and its id comes from its content, so what is kept never goes stale.
"""

import threading
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from sqlalchemy.orm import Session

from prunery.errors import NotFound
from prunery.ledger.recognition.hashing import SAMPLE_ROWS, Hashed, Hashes, Index, Profile
from prunery.ledger.recognition.joining import Stack
from prunery.ledger.recognition.screening import Samples, ShortHashes, shortened
from prunery.storage import datasets, ledger
from prunery.storage.ledger import SampledRows, SeenTable

MOST_STACKED_ROWS = 20_000
"""A longer table's own rows cost more than the asking, so it is taken on its own."""
_STACK_TABLES, _STACK_ROWS = 128, 2**18
_SMALL_STACK = 15
_MAX_BYTES = 2**28


@dataclass
class Stored:
    """One earlier table. Unless it is `screened`, all its rows are joined whatever its sample."""

    session: Session
    seen: SeenTable
    screened: bool = True

    @cached_property
    def profile(self) -> Profile:
        return Profile.model_validate_json(self.seen.profile)

    def index(self) -> Index:
        return _index(self.seen.digests, self.seen.positions)

    def sample(self) -> Hashes | None:
        if self.screened and (sample := self.session.get(SampledRows, self.seen.id)):
            return _sample(sample.cells, self.profile)
        return None

    def load(self, names: list[str]) -> Hashed | None:
        try:
            table = datasets.load(self.session, self.seen.dataset_id, [self.profile.target, *names])
        except NotFound:
            return None
        return Hashed(table.frame, self.profile.target)


class _Member(NamedTuple):
    id: str
    profile: Profile
    own_index: Index
    sample: ShortHashes


class Family:
    """Some tables with the same target, columns and key."""

    def __init__(self, members: Sequence[_Member]) -> None:
        ids, profiles, indexes, samples = zip(*members, strict=True)
        self.ids, self.profile, self.kind = ids, profiles[0], _kind(profiles[0])
        self.stack, self.samples = Stack(profiles, indexes), Samples(profiles, samples)
        self.size = sum(map(_size, members))

    def members(self) -> list[_Member]:
        parts = self.ids, self.stack.profiles, self.stack.indexes, self.samples.by_table()
        return list(map(_Member, *parts))


class Catalogue:
    def __init__(self) -> None:
        self._families: list[Family] = []
        self._lock = threading.Lock()

    def families(self, session: Session, table_ids: set[str]) -> list[Family]:
        """Families that hold as many of these tables as there is room for, and maybe others."""
        with self._lock:
            used = [family for family in self._families if not table_ids.isdisjoint(family.ids)]
            if unknown := table_ids.difference(*(family.ids for family in used)):
                idle = [family for family in self._families if family not in used]
                room = _MAX_BYTES - sum(family.size for family in used)
                used = _with(used, _members(session, sorted(unknown), room))
                sizes = accumulate(family.size for family in used + idle)
                self._families = (used + idle)[: max(len(used), bisect(list(sizes), _MAX_BYTES))]
            return used


CATALOGUE = Catalogue()


def _members(session: Session, table_ids: list[str], room: int) -> Iterator[_Member]:
    if room <= 0:
        return
    for table_id, text, digests, positions, cells in ledger.hashes(session, table_ids):
        profile = Profile.model_validate_json(text)
        sample = shortened(profile, _sample(cells or b"", profile))
        yield (member := _Member(table_id, profile, _index(digests, positions), sample))
        if (room := room - _size(member)) <= 0:
            return


def _with(families: list[Family], members: Iterable[_Member]) -> list[Family]:
    """The families with more members. Small ones merge, so that few exist and few are rebuilt."""
    families, by_kind = list(families), defaultdict(list)
    for member in members:
        by_kind[_kind(member.profile)].append(member)
    for kind, added in by_kind.items():
        for last in [family for family in reversed(families) if family.kind == kind]:
            if len(last.ids) > min(max(len(added), _SMALL_STACK), _STACK_TABLES - len(added)):
                break
            families.remove(last)
            added = last.members() + added
        step = min(_STACK_TABLES, _STACK_ROWS // max(member.profile.n_rows for member in added))
        families += [Family(added[i : i + step]) for i in range(0, len(added), step)]
    return families


def _kind(profile: Profile) -> tuple[object, ...]:
    key = [(name, profile.columns[name].serial) for name in profile.key.columns]
    return profile.target, *profile.columns, *key


def _size(member: _Member) -> int:
    return 25 * member.profile.n_rows + (4 * SAMPLE_ROWS + 600) * len(member.sample)


def _index(digests: bytes, positions: bytes) -> Index:
    return Index(np.frombuffer(digests, "<u8"), np.frombuffer(positions, "<i4"))


def _sample(cells: bytes, profile: Profile) -> Hashes:
    return np.frombuffer(cells, "<u8").reshape(1 + len(profile.columns), -1)
