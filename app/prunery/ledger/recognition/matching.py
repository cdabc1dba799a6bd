"""Whether two tables hold some of the same rows, and which.

Rows are joined on the columns that both tables have, and the target. Matches count only if
unrelated tables would not have given as many, and if rows that look alike agree on the target.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl

from prunery.arrays import Flags, Ints, Longs
from prunery.ledger.recognition.hashing import (
    LABEL_BITS,
    ODDS,
    Hashed,
    Hashes,
    Index,
    Profile,
    digest,
    find,
    rare,
    runs,
)
from prunery.ledger.recognition.rewriting import see_through
from prunery.tables.values.labels import name_key

NEW = -1
_LEAST_EVIDENCE = 10
"""Distinct values, beyond each column's first, that equal fingerprints must rest on."""
_MOST_RELABELLED = 0.25
"""Of the disagreement that shuffled targets would show. More than that, and they were redrawn."""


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
    shared = _namesakes(profile.columns, table.names)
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
    profile, sample = earlier.profile, earlier.sample()
    if shared and sample is None and (whole := earlier.load(list(profile.columns))):
        sample = whole.sample()
    if sample is None or not (seen := see_through(table, profile, shared, sample)):
        return None
    restored, names = seen
    if (loaded := earlier.load(list(names))) is None:
        return None
    return _join(restored, names, loaded.profile, loaded.own_index, trusted=False)


def _namesakes(earlier: Iterable[str], names: list[str]) -> dict[str, str]:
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


class _Counts(NamedTuple):
    """For each distinct digest of a table: its rows, and those of the earlier table."""

    own: Longs
    earlier: Longs
    earlier_start: Longs
    earlier_only: Longs
    """The earlier table's rows for each of its other digests."""

    @property
    def matched(self) -> int:
        return int(np.minimum(self.own, self.earlier).sum())

    @property
    def distinct(self) -> int:
        """The distinct digests of one table, plus those of the other."""
        return len(self.own) + int(np.count_nonzero(self.earlier)) + len(self.earlier_only)


def _join(
    table: Hashed, names: dict[str, str], old: Profile, index: Index, trusted: bool
) -> Link | None:
    """Match rows by digest. `trusted` tables are known to hold the same rows, so all must match."""
    key = [names[name] for name in old.key.columns]
    if not table.has_any(key, index.digests):
        return None
    own = table.index(key)
    counts = _count(own.digests, index.digests)
    distinctive = old.key.serial or old.key.collision * old.n_rows * table.n_rows < ODDS
    if not counts.matched == table.n_rows == old.n_rows:
        if trusted or not _beyond_chance(table, key, old, counts, distinctive):
            return None
        if _relabelled(own.digests, index.digests, counts, old.label_collision):
            return None

    # The kth copy of a row is the earlier kth. Further copies are new, unless it is distinctive.
    copy = np.arange(table.n_rows) - np.repeat(counts.own.cumsum() - counts.own, counts.own)
    copies = np.repeat(counts.earlier, counts.own)
    found = copies > (0 if distinctive else copy)
    places = np.repeat(counts.earlier_start, counts.own) + np.minimum(copy, copies - 1)
    origins = np.full(table.n_rows, NEW, np.int32)
    origins[own.positions[found]] = index.positions[places[found]]
    return Link(table.n_rows, origins)


def _beyond_chance(
    table: Hashed, key: list[str], old: Profile, counts: _Counts, distinctive: bool
) -> bool:
    """Whether two independent samples from one source would hardly ever match so often."""
    sizes = old.n_rows, table.n_rows
    if old.key.serial:
        # Equal ids pair the rows off, and prove nothing. Pairs must also agree in all else.
        others = [
            name
            for name, old_name in zip(key, old.key.columns, strict=True)
            if not old.columns[old_name].serial
        ]
        chance = max(old.key.collision, table.collision(others))
        return rare(counts.matched, min(sizes), chance)
    # Take the digests that occur just twice in all. By chance, at most half are one in each.
    across = np.count_nonzero((counts.own == 1) & (counts.earlier == 1))
    twice = np.count_nonzero(
        np.concatenate([counts.own + counts.earlier, counts.earlier_only]) == 2
    )
    return distinctive or rare(int(across), int(twice), 2 * math.prod(sizes) / sum(sizes) ** 2)


def _relabelled(own: Hashes, earlier: Hashes, counts: _Counts, label_collision: float) -> bool:
    """Whether rows that match without their target disagree on it, as if it were drawn afresh."""
    unlabelled = _count(own >> LABEL_BITS, earlier >> LABEL_BITS)
    alike = unlabelled.matched
    disagreeing = alike - counts.matched
    if not alike == len(own) == len(earlier):
        # Different rows can look alike: about as often across the tables as within them.
        disagreeing -= counts.distinct - unlabelled.distinct
    return disagreeing > _MOST_RELABELLED * (1 - label_collision) * alike


def _count(own: Hashes, earlier: Hashes) -> _Counts:
    (values, bounds), (old_values, old_bounds) = runs(own), runs(earlier)
    at, found = find(values, old_values)
    old_sizes = np.diff(old_bounds)
    unmatched = np.delete(old_sizes, at[found])
    return _Counts(np.diff(bounds), old_sizes[at] * found, old_bounds[at], unmatched)
