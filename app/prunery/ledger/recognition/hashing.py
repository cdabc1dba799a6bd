"""A table as hashes, from which its rows can be recognised but its cells cannot be read.

Hashes are stored for good, so they rest only on plain arithmetic and XXH3, which is specified.
"""

import copy
import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel
from scipy.special import bdtrc
from xxhash import xxh3_64_intdigest

from prunery.arrays import Flags, Ints, Longs
from prunery.control import Control
from prunery.model.encoding import positions, ranks_of
from prunery.ordering import ascending, stable_order
from prunery.tables.rereading import readings
from prunery.tables.values.labels import name_key

Hashes = NDArray[np.uint64]

ODDS = 1e-6
"""What is less likely than this is not taken for chance."""
LABEL_BITS = np.uint64(24)
SAMPLE_ROWS = 512
_HALF = np.uint64(32)
_ODD = np.uint64(0x9E3779B97F4A7C15)


class ColumnProfile(BaseModel):
    fingerprint: int
    """Of the column's values, each paired with its row's target. Row order does not change it."""
    distinct: int
    collision: float
    """The chance that two rows have the same value."""
    serial: bool
    """Whether it could be a row number or an id, which unrelated tables may well share."""


class Key(BaseModel):
    """The columns by which a table's rows are told apart, beside the target."""

    columns: list[str]
    serial: bool
    """Whether some are serial, so that no row has more than one possible match."""
    collision: float
    """The chance that two rows agree in the target and all these columns that are not serial."""


class Profile(BaseModel):
    target: str
    n_rows: int
    label_collision: float
    columns: dict[str, ColumnProfile]
    """All but the target."""
    key: Key


class Index(NamedTuple):
    """Each row's digest: a hash of its key, whose last LABEL_BITS depend on its target too."""

    digests: Hashes
    """Ascending."""
    positions: Ints
    """The row of each digest. Equal digests are in row order."""


class Hashed:
    """A table's cells as hashes, each worked out when first needed."""

    def __init__(self, frame: pl.DataFrame, target: str, threads: int = 1) -> None:
        self.frame, self.target, self.n_rows = frame, target, frame.height
        self._control = Control(threads).for_columns(frame.height)
        self.names = [name for name in frame.columns if name != target]
        self._cells: dict[str, Hashes] = {}
        self._values: dict[str, NDArray[np.uint32]] = {}
        self._sampled_readings: dict[str, list[Hashes]] = {}
        self._fingerprints: dict[str, list[int]] = {}
        self._indexes: dict[tuple[str, ...], Index] = {}
        self._prefixes: dict[tuple[str, ...], Flags] = {}

    def recall(self, profile: Profile, index: Index) -> None:
        """Take what was worked out when the table was first seen."""
        self.profile, self.columns = profile, profile.columns
        self.label_collision = profile.label_collision
        self._indexes[tuple(profile.key.columns)] = index

    def cells(self, name: str) -> Hashes:
        if name not in self._cells:
            self._cells[name] = _hash_cells(self._column(name))
        return self._cells[name]

    def index(self, names: Sequence[str]) -> Index:
        if (key := tuple(names)) not in self._indexes:
            digests = digest(self.cells(self.target), map(self.cells, names))
            self._indexes[key] = in_order(digests)
        return self._indexes[key]

    def has_any(self, names: Sequence[str], digests: Hashes) -> bool:
        """Whether a row has one of these digests. Their first bits rule most of them out."""
        own, bits = self.index(names).digests, self.n_rows.bit_length() + 4
        if (key := tuple(names)) not in self._prefixes:
            self._prefixes[key] = np.zeros(1 << bits, np.bool_)
            self._prefixes[key][own >> (64 - bits)] = True
        possible = self._prefixes[key][(digests >> (64 - bits)).view(np.int64)]
        return bool(find(digests[possible], own)[1].any())

    def collision(self, names: Sequence[str]) -> float:
        """As `Key.collision`: what repeats show, or what independent columns would give."""
        columns = self.columns
        others = [name for name in names if not columns[name].serial]
        seen = _equal_pairs(self.index(others).digests) / _pairs(self.n_rows)
        expected = math.prod(columns[name].collision for name in others) * self.label_collision
        return max(seen, expected)

    def unlabelled_collision(self, names: Sequence[str]) -> float:
        """The chance that two rows agree in these columns, whatever their targets."""
        return _collision(self.index(names).digests >> LABEL_BITS)

    def holds(self, name: str, cells: Hashes) -> float:
        """The share of these cells, missing ones apart, whose values a column has too."""
        if name not in self._values:  # Half of a hash is enough for a share.
            self._values[name] = ascending((self.cells(name) >> _HALF).astype(np.uint32))
        present = (cells[cells != 0] >> _HALF).astype(np.uint32)
        return float(find(present, self._values[name])[1].mean()) if present.size else 1.0

    def tally_odds(self, name: str) -> float:
        """The chance that another sample has the same count of each value under each label.

        Equal counts are taken once, since they are more likely to be designed than drawn.
        """
        counts = np.unique(np.diff(runs(self.index([name]).digests)[1]))
        return math.sqrt(4 * math.pi * self.n_rows / math.prod(4 * math.pi * counts))

    def relabelled(self, labels: Hashes) -> Self:
        """The table with other hashes for the same classes."""
        other = copy.copy(self)
        other._cells, other._indexes, other._prefixes = self._cells | {self.target: labels}, {}, {}
        return other

    def sample(self) -> Hashes:
        """(the target and then `names`, some rows)"""
        return np.array([self.cells(name)[self._sampled] for name in (self.target, *self.names)])

    def sampled_readings(self, name: str) -> list[Hashes]:
        """A column's sampled cells, ascending, in each of the ways that it could have been read."""
        if name not in self._sampled_readings:
            each = readings(self._column(name).gather(self._sampled))
            self._sampled_readings[name] = [np.sort(_hash_cells(cells)) for cells in each]
        return self._sampled_readings[name]

    def fingerprints(self, name: str) -> list[int]:
        """A column's fingerprint in each of those ways."""
        if name not in self._fingerprints:
            each = readings(self._column(name))
            self._fingerprints[name] = [int(_hash_cells(cells) @ self._labels) for cells in each]
        return self._fingerprints[name]

    @cached_property
    def _sampled(self) -> Longs:
        size = min(self.n_rows, SAMPLE_ROWS)
        return np.random.default_rng(0).choice(self.n_rows, size, replace=False)

    @cached_property
    def _labels(self) -> Hashes:
        """By rank, so that a target recoded in order (No/Yes as 0/1) keeps fingerprints."""
        return _mix(ranks_of(self._column(self.target)).astype(np.uint64)) | np.uint64(1)

    @cached_property
    def label_collision(self) -> float:
        return max(_collision(ascending(self.cells(self.target))), 0.5 ** int(LABEL_BITS))

    @cached_property
    def columns(self) -> dict[str, ColumnProfile]:
        labels = self._labels

        def profile(name: str) -> ColumnProfile:
            ordered = ascending(self.cells(name))
            distinct = 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
            return ColumnProfile(
                fingerprint=int(self.cells(name) @ labels),
                distinct=distinct,
                collision=_collision(ordered),
                serial=distinct == self.n_rows and not _fractional(self._column(name)),
            )

        return dict(zip(self.names, self._control.map(profile, self.names), strict=True))

    @cached_property
    def profile(self) -> Profile:
        names = sorted(self.names, key=name_key)
        others = [name for name in names if not self.columns[name].serial]
        collision = self.collision(others)
        if collision * self.n_rows**2 < ODDS:
            names = others  # Ids add nothing here, and they are often dropped or dealt afresh.
        return Profile(
            target=self.target,
            n_rows=self.n_rows,
            label_collision=self.label_collision,
            columns=self.columns,
            key=Key(columns=names, serial=names != others, collision=collision),
        )

    @property
    def own_index(self) -> Index:
        """On the profile's key."""
        return self.index(self.profile.key.columns)

    def _column(self, name: str) -> pl.Series:
        return self.frame[name].alias("")  # Series methods would take some names for patterns.


def digest(labels: Hashes, columns: Iterable[Hashes]) -> Hashes:
    """Rows' digests (see `Index`), from their hashed cells."""
    keys = np.zeros(len(labels), np.uint64)
    for cells in columns:
        keys *= _ODD
        keys += cells
    check = _mix(keys ^ labels) >> (np.uint64(64) - LABEL_BITS)
    return _mix(keys) << LABEL_BITS | check


def runs(ordered: NDArray[Any]) -> tuple[NDArray[Any], Longs]:
    """The distinct values of a sorted array, and the bounds of their runs (one more than them)."""
    bounds = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    return ordered[bounds[:-1]], bounds


def find(values: NDArray[Any], ordered: NDArray[Any]) -> tuple[Longs, Flags]:
    """Where each value first is in a sorted array, and whether it is there at all."""
    at = np.minimum(np.searchsorted(ordered, values), len(ordered) - 1)
    return at, ordered[at] == values


def in_order(digests: Hashes) -> Index:
    order = stable_order(digests.view(np.int64) ^ np.iinfo(np.int64).min)
    return Index(digests[order], order.astype(np.int32))


def rare(successes: ArrayLike, trials: ArrayLike, chance: ArrayLike) -> Flags:
    """Whether so many successes are too many to put down to chance."""
    return np.asarray(bdtrc(np.subtract(successes, 1), trials, np.minimum(chance, 1)) < ODDS)


def _hash_cells(cells: pl.Series) -> Hashes:
    """Equal for values that one table could have in two spellings. A missing cell hashes as 0."""
    if cells.dtype == pl.String:
        distinct = cells.drop_nulls().unique()
        texts = map(str.encode, distinct.str.to_lowercase().to_list())
        hashes = np.array([*map(xxh3_64_intdigest, texts), 0], np.uint64)
        return hashes[positions(cells, distinct)]
    numbers = cells.to_numpy() if cells.dtype == pl.Float64 else cells.cast(pl.Int64).to_numpy()
    # Spreadsheets and CSV parsers change a fraction's last digits, so only about seven count.
    with np.errstate(over="ignore"):
        rounded = np.where(numbers == np.rint(numbers), numbers, numbers.astype(np.float32))
    hashes = _mix((rounded + 0.0).view(np.uint64))
    if cells.has_nulls():
        hashes[np.isnan(numbers)] = 0
    return hashes


def _mix(values: Hashes) -> Hashes:
    """A one-to-one scramble, in which each bit of the result depends on all bits of the value."""
    mixed = values + _ODD
    for _ in range(2):
        mixed ^= mixed >> _HALF
        mixed *= _ODD
    mixed ^= mixed >> np.uint64(29)
    return mixed


def _fractional(cells: pl.Series) -> bool:
    return cells.dtype == pl.Float64 and bool((cells != cells.floor()).any())


def _pairs(n: int) -> int:
    return max(n * (n - 1) // 2, 1)


def _equal_pairs(ordered: Hashes) -> int:
    sizes = np.diff(runs(ordered)[1])
    return int(sizes @ (sizes - 1)) // 2


def _collision(ordered: Hashes) -> float:
    """With one equal pair added, so that few rows never make a match look impossible."""
    return (_equal_pairs(ordered) + 1) / (_pairs(len(ordered)) + 1)
