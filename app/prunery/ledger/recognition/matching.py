"""Whether two tables hold some of the same rows, and which, despite edits to their columns."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from prunery.arrays import Flags, Ints
from prunery.ledger.recognition.hashing import (
    ODDS,
    Hashed,
    Hashes,
    Index,
    Profile,
    digest,
)
from prunery.ledger.recognition.joining import Stack, join
from prunery.ledger.recognition.retyping import as_read_before
from prunery.ledger.recognition.rewriting import see_through
from prunery.tables.values.labels import name_key

NEW = -1
_LEAST_EVIDENCE = 10
"""Distinct values, beyond each column's first, that equal fingerprints must rest on."""


class Earlier(Protocol):
    """What is known of an earlier table. The parts that take time to fetch are methods."""

    @property
    def profile(self) -> Profile: ...

    def index(self) -> Index:
        """On the profile's key."""

    def sample(self) -> Hashes | None:
        """As `Hashed.sample`, or None to have the whole table joined in any case."""

    def load(self, names: list[str]) -> Hashed | None:
        """These columns and the target, unless the dataset has been deleted."""


@dataclass(frozen=True)
class AtHand:
    """An earlier table that is in memory."""

    table: Hashed

    @property
    def profile(self) -> Profile:
        return self.table.profile

    def index(self) -> Index:
        return self.table.own_index

    def sample(self) -> None:
        return None

    def load(self, names: list[str]) -> Hashed | None:
        frame, target = self.table.frame, self.table.target
        return Hashed(pl.DataFrame([frame[name] for name in (target, *names)]), target)


@dataclass(frozen=True)
class Link:
    """Where the rows of a table are in an earlier one."""

    n_rows: int
    origins: Ints | None
    """Each row's earlier position, or NEW. None if all rows are there, in an unknown order."""

    @property
    def found(self) -> Flags:
        return np.ones(self.n_rows, np.bool_) if self.origins is None else self.origins != NEW

    def among(self, earlier_rows: Flags) -> Flags:
        """Which rows are, or for all that is known may be, among these of the earlier table."""
        if self.origins is None:
            return np.full(self.n_rows, earlier_rows.any())
        return earlier_rows[self.origins] & self.found


def recognise(table: Hashed, earlier: Earlier) -> Link | None:
    """The link from a table to an earlier one, if they have rows in common."""
    profile = earlier.profile
    shared = namesakes(profile.columns, table.names)
    link = _recognise(table, earlier, shared)
    if not shared or _size(link) >= min(table.n_rows, profile.n_rows):
        return link
    retyped = as_read_before(table, profile, shared, _sample_of(earlier))
    return link if retyped is None else max(link, _recognise(retyped, earlier, shared), key=_size)


def _sample_of(earlier: Earlier) -> Hashes | None:
    sample = earlier.sample()
    if sample is None and (whole := earlier.load(list(earlier.profile.columns))):
        sample = whole.sample()
    return sample


def _recognise(table: Hashed, earlier: Earlier, shared: dict[str, str]) -> Link | None:
    profile = earlier.profile
    unchanged = _unchanged_columns(table, profile, shared)
    names = unchanged or shared
    old: Profile | None = None
    if names.keys() >= set(profile.key.columns):
        old, index = profile, earlier.index()
    elif unchanged or _worth_loading(table, profile, names, earlier.sample):
        loaded = earlier.load(list(names))
        if loaded is not None:
            old, index = loaded.profile, loaded.own_index

    link = None if old is None else _join(table, names, old, index, trusted=bool(unchanged))
    # A few rows can come through a rewriting intact, such as those with a gap in that column.
    if 2 * _size(link) < min(table.n_rows, profile.n_rows):
        second = _despite_rewriting(table, earlier, shared)
        if _size(second) > (table.n_rows - 1 if unchanged else 2 * _size(link)):
            return second
    return link or (Link(table.n_rows, None) if unchanged else None)


def _size(link: Link | None) -> int:
    return 0 if link is None else int(np.count_nonzero(link.found))


def _despite_rewriting(table: Hashed, earlier: Earlier, shared: dict[str, str]) -> Link | None:
    """Join without the columns that were encoded or rescaled, and with the classes as they were."""
    profile, sample = earlier.profile, _sample_of(earlier) if shared else None
    if sample is None or not (seen := see_through(table, profile, shared, sample)):
        return None
    restored, names = seen
    if (loaded := earlier.load(list(names))) is None:
        return None
    return _join(restored, names, loaded.profile, loaded.own_index, trusted=False)


def namesakes(earlier: Iterable[str], names: list[str]) -> dict[str, str]:
    """For each earlier name, the name that equals it, or else differs only in case or spacing."""
    earlier = list(earlier)
    exact = set(earlier).intersection(names)
    spelt = {name_key(name): name for name in names if name not in exact}
    found = {old: old if old in exact else spelt.pop(name_key(old), None) for old in earlier}
    return {old: name for old, name in found.items() if name is not None}


def _unchanged_columns(table: Hashed, earlier: Profile, shared: dict[str, str]) -> dict[str, str]:
    """If fingerprints show just the same rows, the present name of each column that is intact."""
    if table.n_rows != earlier.n_rows:
        return {}
    by_fingerprint = {column.fingerprint: name for name, column in table.columns.items()}
    intact, evidence = {}, 0
    for old, column in earlier.columns.items():
        if column.fingerprint in by_fingerprint:
            stayed = old in shared and table.columns[shared[old]].fingerprint == column.fingerprint
            intact[old] = shared[old] if stayed else by_fingerprint[column.fingerprint]
            evidence += 0 if column.serial else column.distinct - 1
    changed = len(shared.keys() - intact.keys())
    convincing = evidence >= _LEAST_EVIDENCE or any(
        table.tally_odds(name) < ODDS for name in intact.values()
    )
    return intact if convincing and len(intact) > changed else {}


def _worth_loading(
    table: Hashed, earlier: Profile, shared: dict[str, str], sample: Callable[[], Hashes | None]
) -> bool:
    """Whether the shared columns could tell rows apart, and a sample of rows finds a match."""
    combinations = math.prod(earlier.columns[name].distinct for name in shared)
    if not shared or combinations < earlier.n_rows * earlier.label_collision:
        return False
    if (cells := sample()) is None:
        return True
    names = [name for name in earlier.key.columns if name in shared] or list(shared)
    sampled = dict(zip(earlier.columns, cells[1:], strict=True))
    digests = digest(cells[0], (sampled[name] for name in names))
    return table.has_any([shared[name] for name in names], digests)


def _join(
    table: Hashed, names: dict[str, str], old: Profile, index: Index, trusted: bool
) -> Link | None:
    if not (matches := join(table, names, Stack([old], [index]), trusted)):
        return None
    origins = np.full(table.n_rows, NEW, np.int32)
    origins[matches.rows] = matches.origins
    return Link(table.n_rows, origins)
