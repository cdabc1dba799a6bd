"""Joining a table's rows to those of earlier tables, any number of them at once.

Rows are joined on their digests. An earlier table's matches count only if an unrelated table would
not have given as many, and if rows that look alike agree on the target.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from prunery.arrays import Flags, Ints, Longs
from prunery.ledger.recognition.hashing import (
    LABEL_BITS,
    ODDS,
    Hashed,
    Hashes,
    Index,
    Profile,
    find,
    in_order,
    rare,
    runs,
)

_MOST_RELABELLED = 0.25
"""Of the disagreement that shuffled targets would show. More than that, and they were redrawn."""


class Stack:
    """Earlier tables with one key, as if each stood below the last. Figures are by table."""

    def __init__(self, profiles: Sequence[Profile], indexes: Sequence[Index]) -> None:
        self.profiles, self.indexes = profiles, indexes
        self.n_rows = np.array([profile.n_rows for profile in profiles])
        self.starts = np.append(0, self.n_rows.cumsum())
        self.key_collision = np.array([profile.key.collision for profile in profiles])
        self.label_collision = np.array([profile.label_collision for profile in profiles])

    @cached_property
    def index(self) -> Index:
        if len(self.indexes) == 1:
            return self.indexes[0]
        digests, order = in_order(np.concatenate([index.digests for index in self.indexes]))
        rows = [index.positions + at for index, at in zip(self.indexes, self.starts, strict=False)]
        return Index(digests, np.concatenate(rows).astype(np.int32)[order])

    @cached_property
    def tables(self) -> Ints:
        """The table of each digest of the index."""
        numbers = np.arange(len(self.n_rows), dtype=np.min_scalar_type(len(self.n_rows)))
        return np.repeat(numbers, self.n_rows)[self.index.positions]

    @cached_property
    def repeats(self) -> Longs:
        """(3, tables): digests that occur just twice; distinct digests; and distinct keys."""
        return np.array([_repeats(index.digests) for index in self.indexes]).T


class Matches(NamedTuple):
    """Pairs of a row of the table and the same row in a stack."""

    n_rows: int
    rows: Ints
    origins: Ints
    tables: Flags
    """Which of the stack's tables they are in."""

    def among(self, earlier_rows: Flags) -> Flags:
        """Which rows are among these of the stack."""
        rows = np.zeros(self.n_rows, np.bool_)
        rows[self.rows[earlier_rows[self.origins]]] = True
        return rows


class _Shared(NamedTuple):
    """For each pair of an earlier table and a digest that it shares with the new table."""

    table: Longs
    own: Longs
    """The new table's rows with that digest."""
    own_start: Longs
    earlier: Longs
    earlier_start: Longs

    def total(self, figures: Longs | Flags, stack: Stack) -> Longs:
        return np.bincount(self.table, figures, len(stack.n_rows)).astype(np.int64)

    def matched(self, stack: Stack) -> Longs:
        return self.total(np.minimum(self.own, self.earlier), stack)


def join(table: Hashed, names: dict[str, str], stack: Stack, trusted: bool) -> Matches | None:
    """`names` are the present names of the earlier columns. `trusted` tables are known to hold the
    same rows, so all must match."""
    profile = stack.profiles[0]
    key = [names[name] for name in profile.key.columns]
    own, earlier = table.index(key), stack.index
    if table.n_rows < len(earlier.digests) // 8:
        if not find(own.digests, earlier.digests)[1].any():
            return None
    elif not table.has_any(key, earlier.digests):
        return None
    shared = _shared(own.digests, stack, np.uint64(0))
    matched = shared.matched(stack)
    distinctive = profile.key.serial | (stack.key_collision * stack.n_rows * table.n_rows < ODDS)
    linked = (matched == table.n_rows) & (matched == stack.n_rows)
    if not trusted and not linked.all():
        if profile.key.serial:
            # Equal ids pair the rows off, and prove nothing. Pairs must also agree in all else.
            others = [names[old] for old in profile.key.columns if not profile.columns[old].serial]
            chance = np.maximum(stack.key_collision, table.collision(others))
            unlikely = rare(matched, np.minimum(stack.n_rows, table.n_rows), chance)
        else:
            unlikely = distinctive | _beyond_chance(own.digests, stack, shared)
        if (unlikely := unlikely & (matched > 0)).any():
            linked |= unlikely & ~_relabelled(own.digests, stack, matched)
    if not linked.any():
        return None

    # The kth copy of a row is the earlier kth. Further copies are new, unless it is distinctive.
    copies = np.where(distinctive[shared.table], shared.own, np.minimum(shared.own, shared.earlier))
    pair, copy = _spread(copies * linked[shared.table])
    places = shared.earlier_start[pair] + np.minimum(copy, shared.earlier[pair] - 1)
    rows = own.positions[shared.own_start[pair] + copy]
    return Matches(table.n_rows, rows, earlier.positions[places], linked)


def _beyond_chance(own: Hashes, stack: Stack, shared: _Shared) -> Flags:
    """Whether two independent samples from one source would hardly ever match so often.

    Take the digests that occur just twice in all. By chance, at most half are one in each table.
    """
    across = shared.total((shared.own == 1) & (shared.earlier == 1), stack)
    in_both = shared.total(shared.own == 2, stack) + shared.total(shared.earlier == 2, stack)
    within = _repeats(own)[0] + stack.repeats[0] - in_both
    chance = 2 * len(own) * stack.n_rows / (len(own) + stack.n_rows) ** 2
    return rare(across, across + within, chance)


def _relabelled(own: Hashes, stack: Stack, matched: Longs) -> Flags:
    """Whether rows that match without their target disagree on it, as if it were drawn afresh."""
    alike = _shared(own, stack, LABEL_BITS).matched(stack)
    # Different rows can look alike: about as often across the tables as within them.
    _, digests, keys = stack.repeats + np.array(_repeats(own))[:, None]
    lookalikes = np.where((alike == len(own)) & (alike == stack.n_rows), 0, digests - keys)
    most = _MOST_RELABELLED * (1 - stack.label_collision) * alike
    return np.asarray(alike - matched - lookalikes > most)


def _shared(own: Hashes, stack: Stack, ignored_bits: np.uint64) -> _Shared:
    values, bounds = runs(own >> ignored_bits << ignored_bits)
    last = values | (np.uint64(1) << ignored_bits) - np.uint64(1)
    starts = stack.index.digests.searchsorted(values)
    value, offset = _spread(stack.index.digests.searchsorted(last, "right") - starts)
    places = starts[value] + offset
    pairs = value * len(stack.n_rows) + stack.tables[places]
    if ignored_bits:  # Otherwise they are in order, since equal digests are by table.
        pairs.sort(kind="stable")
    pairs, firsts = runs(pairs)
    value, table = np.divmod(pairs, len(stack.n_rows))
    return _Shared(
        table, np.diff(bounds)[value], bounds[value], np.diff(firsts), places[firsts[:-1]]
    )


def _spread(counts: Longs) -> tuple[Longs, Longs]:
    """From the counts 2, 0, 1: which count each item is from (0, 0, 2), and its place (0, 1, 0)."""
    which = np.repeat(np.arange(len(counts)), counts)
    return which, np.arange(len(which)) - (counts.cumsum() - counts)[which]


def _repeats(ordered: Hashes) -> tuple[int, int, int]:
    values, bounds = runs(ordered)
    return int((np.diff(bounds) == 2).sum()), len(values), len(runs(values >> LABEL_BITS)[0])
