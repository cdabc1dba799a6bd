"""Which of many earlier tables could hold a table's rows in an edited form.

`recognise` takes a millisecond or more to rule one table out. This asks looser forms of its
questions of a whole stack at once, so that it need see only the few that pass.

A sampled row's key is the sum of its cells' hashes, each times a factor of its column. So the key
without some columns is the whole sum less theirs, which costs little when few are left out.
"""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

from prunery.arrays import Flags
from prunery.ledger.recognition.hashing import SAMPLE_ROWS, Hashed, Hashes, Profile, find, rare
from prunery.ledger.recognition.rewriting import FEW_VALUES, LEAST_ROWS
from prunery.ordering import ascending

ShortHashes = NDArray[np.uint32]

_CELLS_TO_EXPECT = 24
"""A column's sample is read only so far that, if it is intact, this many should be found."""
_COLUMNS_REREAD = 12
"""A wider table is known by its other columns."""


class Samples:
    """The sampled rows and the profiles of earlier tables that have the same columns."""

    def __init__(self, profiles: Sequence[Profile], samples: Sequence[ShortHashes]) -> None:
        self.names = [profiles[0].target, *profiles[0].columns]
        self.key = profiles[0].key.columns
        self.n_rows = np.array([profile.n_rows for profile in profiles])
        self.label_collision = np.array([profile.label_collision for profile in profiles])
        self.sizes = np.array([sample.shape[1] for sample in samples])
        self.cells = np.zeros((len(self.names), len(samples), self.sizes.max()), np.uint32)
        """(the target and then the columns, tables, rows), padded with missing cells."""
        for i, sample in enumerate(samples):
            self.cells[:, i, : sample.shape[1]] = sample
        self.sums = self.cells.sum(axis=0, dtype=np.uint32)
        columns = [list(profile.columns.values()) for profile in profiles]
        self.fingerprints = np.array([[c.fingerprint for c in each] for each in columns], np.uint64)
        self.serial = np.array([[False, *(c.serial for c in each)] for each in columns])
        self.varied = np.array([[False, *(c.distinct > FEW_VALUES for c in cs)] for cs in columns])

    def by_table(self) -> list[ShortHashes]:
        return [self.cells[:, i, :size] for i, size in enumerate(self.sizes)]


def shortened(profile: Profile, sample: Hashes) -> ShortHashes:
    """A table's sample as `Samples` takes it. One whose dataset has been deleted has no rows."""
    factors = np.array([*map(_factor, (profile.target, *profile.columns))])
    return _halved(sample) * factors[:, None]


class _Keys:
    """A set of short hashes. Their first bits rule out most that are not in it."""

    def __init__(self, values: ShortHashes) -> None:
        self._values, self._sorted = values, False
        self._shift = np.uint32(32 - max(18, len(values).bit_length() + 3))
        self._prefixes = np.zeros(2**32 >> int(self._shift), np.bool_)
        self._prefixes[values >> self._shift] = True

    def may_hold(self, values: ShortHashes) -> Flags:
        return self._prefixes.take(values >> self._shift)

    def hold(self, values: ShortHashes) -> Flags:
        if not self._sorted:
            self._values, self._sorted = ascending(self._values), True
        held = self.may_hold(values)
        held[held] = find(values[held], self._values)[1]
        return held


class Screen:
    """A table's side of the questions, each worked out once for all stacks."""

    def __init__(self, table: Hashed) -> None:
        self._table = table
        self._terms = cache(lambda old, name: _halved(table.cells(name)) * _factor(old))
        self._keys = cache(lambda *columns: _Keys(self._sums(columns)))
        self._reread = cache(self._other_readings)
        self._chance = cache(lambda *names: table.unlabelled_collision(names))

    def suspects(self, earlier: Samples, shared: dict[str, str]) -> Flags:
        """By table. `shared` has the present name of each earlier column that has one."""
        table = self._table
        own = np.array([column.fingerprint for column in table.columns.values()], np.uint64)
        intact = np.isin(earlier.fingerprints, own).sum(axis=1)
        suspects: Flags = (earlier.n_rows == table.n_rows) & (2 * intact > len(shared))
        alike = (earlier.n_rows == table.n_rows) & (
            earlier.label_collision == table.label_collision
        )
        suspects |= alike & (earlier.sizes == 0) & bool(shared)  # It may have had other types.
        if not shared or not earlier.sizes.any():
            return suspects
        names = shared | {earlier.names[0]: table.target}
        if not shared.keys() >= set(earlier.key):
            key = [old for old in earlier.key if old in shared] or list(shared)
            everyone = np.arange(len(suspects))
            suspects |= self._found(earlier, everyone, names, [earlier.names[0], *key]) > 0
        return suspects | self._rewritten(earlier, names) | self._retyped(earlier, names)

    def _retyped(self, earlier: Samples, names: dict[str, str]) -> Flags:
        """Whether other readings of a column have many sampled cells that it lacks as it is."""
        suspects = np.zeros(len(earlier.sizes), np.bool_)
        for i, old in enumerate(earlier.names[:_COLUMNS_REREAD]):
            if old not in names:
                continue
            first = earlier.cells[i, :, :_CELLS_TO_EXPECT]
            strange = (first != 0) & ~self._keys((old, names[old])).may_hold(first)
            if (enough := strange.sum(axis=1) >= LEAST_ROWS).any():
                found = self._reread(old, names[old]).hold(first[enough]) & strange[enough]
                suspects[enough] |= found.sum(axis=1) >= LEAST_ROWS
        return suspects

    def _rewritten(self, earlier: Samples, names: dict[str, str]) -> Flags:
        """Whether far more rows are found without the columns whose values are new than with."""
        least = np.minimum(1, self._table.n_rows / earlier.n_rows) / 2
        first = earlier.cells[:, :, : min(int(_CELLS_TO_EXPECT / least.min()), SAMPLE_ROWS)]
        held = np.zeros(first.shape, np.bool_)
        shared = np.array([i > 0 and old in names for i, old in enumerate(earlier.names)])
        for i in np.flatnonzero(shared):
            old = earlier.names[i]
            held[i] = self._keys((old, names[old])).may_hold(first[i])
        present = first != 0
        kept = shared & ((held & present).sum(axis=2) >= least * present.sum(axis=2)).T
        telling, doubtful = kept & ~earlier.serial, shared & ~kept & earlier.varied
        alike: dict[bytes, list[int]] = {}
        for i in np.flatnonzero(telling.sum(axis=1) >= np.maximum(doubtful.sum(axis=1), 1)):
            alike.setdefault(kept[i].tobytes() + telling[i].tobytes(), []).append(int(i))

        suspects = np.zeros(len(least), np.bool_)
        for tables in map(np.array, alike.values()):
            columns = [earlier.names[i] for i in np.flatnonzero(kept[tables[0]])]
            if (found := self._found(earlier, tables, names, columns)).max() < LEAST_ROWS:
                continue
            found -= self._found(earlier, tables, names, list(names))
            others = [names[earlier.names[i]] for i in np.flatnonzero(telling[tables[0]])]
            if found.max() >= LEAST_ROWS:
                rivals = self._table.n_rows if len(others) == len(columns) else 1
                unlikely = rare(found, earlier.sizes[tables], self._chance(*others) * rivals)
                suspects[tables] = (found >= LEAST_ROWS) & unlikely
        return suspects

    def _found(
        self, earlier: Samples, tables: NDArray[np.intp], names: dict[str, str], columns: list[str]
    ) -> NDArray[np.intp]:
        """By table, the sampled rows that agree with some row in these columns."""
        keys, wanted = earlier.sums[tables], set(columns)
        for cells, old in zip(earlier.cells, earlier.names, strict=True):
            if old not in wanted:
                keys -= cells[tables]
        found = self._keys(*((old, names[old]) for old in columns)).hold(keys)
        found &= np.arange(keys.shape[1]) < earlier.sizes[tables, None]
        return np.asarray(np.count_nonzero(found, axis=1))

    def _other_readings(self, old: str, name: str) -> _Keys:
        return _Keys(_halved(np.concatenate(self._table.sampled_readings(name))) * _factor(old))

    def _sums(self, columns: Iterable[tuple[str, str]]) -> ShortHashes:
        sums = np.zeros(self._table.n_rows, np.uint32)
        for old, name in columns:
            sums += self._terms(old, name)
        return sums


def _halved(hashes: Hashes) -> ShortHashes:
    return (hashes >> np.uint64(32)).astype(np.uint32)


@lru_cache(4096)
def _factor(name: str) -> np.uint32:
    return np.uint32(xxh32_intdigest(name.encode(errors="replace")) | 1)
