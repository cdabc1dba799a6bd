"""Finding a column that names a subject with several rows, such as a patient with visits."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from prunery.arrays import Flags, Floats, Longs
from prunery.evaluation.copies import Hashes, could_be_names, is_numbering
from prunery.tables.table import Table
from prunery.tuning.planning.names import NAMED_LIKE_AN_ID, words_of

_BEINGS = (
    "subject|subj|patient|participant|person|individual|respondent|child|infant|mother|student|"
    "pupil|customer|cust|client|user|member|employee|worker|player|athlete|speaker|donor|borrower|"
    "household|animal|mouse|rat|chick|cow|pig|dog|bird|litter|specimen"
)
_THINGS = "account|case|device|machine|engine|unit|session|family|firm|company|vehicle|policy|loan"
_TAG = "id|no|nr|nbr|num|number|code|key|name|ref|uuid"
_A_SUBJECT = re.compile(
    rf"(^| )({_BEINGS}|{_THINGS}) ?({_TAG})$|^id ({_BEINGS}|{_THINGS})$|^({_BEINGS})$"
    r"|^(id|uuid|[psu]id|ptid|mrn|u?subjid)$"
)
_AN_ATTRIBUTE = re.compile(
    r"\b(zip|zipcode|post|postal|postcode|country|nation|state|province|county|city|town|region|"
    r"district|area|neighbou?rhood|location|type|category|class|status|level|grade|brand|make|"
    r"age|year|yr|quarter|month|week|day|date|hour|minute|time|period|count|size|price|amount|"
    r"score|total|weight|height|income|population|duration)s?\b"
)
"""Places, kinds and measures. New rows will share their values, so a tree may learn them."""

_HEAD = 3_000
_MOST_COLUMNS = 60
_MOST_PAIRS = 500
_FEWEST_PAIRS = 10
_REPEATED = 0.05
"""The share of rows that must have an earlier row's subject."""
_SOME, _MANY = 10, 20
"""Numbers of subjects."""


class _Evidence(IntEnum):
    NONE = 0
    WEAK = 1
    STRONG = 2


NONE, WEAK, STRONG = _Evidence


class Subject(NamedTuple):
    column: str
    number: int
    """Of subjects."""
    certain: bool


def find_subject(table: Table, barred: set[str]) -> Subject | None:
    """The likeliest subject column, by its name or by how the first rows are laid out."""
    names = [name for name in table.columns if name not in barred]
    head = _Head([table.cells(name).head(_HEAD) for name in names[:_MOST_COLUMNS]])
    found = []
    for position, name in enumerate(names):
        words = words_of(name)
        named = bool(_A_SUBJECT.search(words))
        an_id = bool(NAMED_LIKE_AN_ID.search(name)) and not words.endswith("index")
        if named or ((an_id or position < _MOST_COLUMNS) and not _AN_ATTRIBUTE.search(words)):
            column = _Candidate(table.cells(name), head, position)
            if evidence := column.evidence(named, an_id):
                # Of users and their sessions, it is the users that hold both apart.
                breadth = -column.count if named else column.count
                rank = (evidence, named, an_id, column.count >= _MANY, breadth)
                found.append((rank, Subject(name, column.count, evidence is STRONG)))
    return max(found, key=lambda each: each[0])[1] if found else None


@dataclass
class _Head:
    """The first rows of the columns that may describe a subject."""

    columns: list[pl.Series]

    @cached_property
    def hashes(self) -> Hashes:
        return np.array([cells.hash().to_numpy() for cells in self.columns])

    @cached_property
    def agree_by_chance(self) -> Floats:
        shuffled = np.random.default_rng(0).permutation(self.hashes.shape[1])
        return np.asarray((self.hashes == self.hashes[:, shuffled]).mean(axis=1))


@dataclass
class _Candidate:
    """A column that may name subjects. Each sign is worked out only if it is needed."""

    cells: pl.Series
    head: _Head
    position: int

    def evidence(self, named: bool, an_id: bool) -> _Evidence:
        if not (named or an_id) and not self._laid_out_by_subject():
            return NONE
        filled = len(self.cells) - self.cells.null_count()
        repeats = filled - self.count >= _REPEATED * len(self.cells)
        if not repeats or filled < len(self.cells) / 2 or not could_be_names(self.cells):
            return NONE
        if self.count < _SOME:
            return WEAK if named and self.count >= 4 and self.in_runs else NONE
        return self._by_name(named) if named or an_id else self._by_layout()

    def _by_name(self, named: bool) -> _Evidence:
        supported = self.in_runs or self.regular or len(self.traits) > 0
        if named:
            return STRONG if supported or self.count >= _MANY else WEAK
        if self.count >= _MANY:  # Any other id may be of a kind of thing, such as `plan_id`.
            return STRONG if supported or self._short else WEAK
        return STRONG if self.in_runs and self.regular else NONE

    def _by_layout(self) -> _Evidence:
        many, numbering = self.count >= _MANY, is_numbering(self.cells, self.count)
        if not (numbering or self._balanced or self.cells.is_sorted()):
            return NONE  # More like a measure that some rows share, such as their town's tax.
        if self.regular and len(self.traits):
            return STRONG if many or self.in_runs else WEAK
        if self.regular and self._short:
            return STRONG if many and numbering else WEAK
        if self.regular:  # Such numbers are as likely to be the levels of an experiment.
            return WEAK if self.cells.dtype == pl.String else NONE
        if not many:
            return NONE
        fewest_traits = 1 if numbering and self._short and self.count >= 50 else 2
        return STRONG if self.in_runs and self._own_traits >= fewest_traits else WEAK

    def _laid_out_by_subject(self) -> bool:
        sizes = self._first_sizes
        if not _SOME <= len(sizes) <= len(self._first) - _FEWEST_PAIRS:
            return False
        like_a_category = len(sizes) < _MANY or sizes.max() > 3 * sizes.mean() + 10
        if not could_be_names(self._first) or (like_a_category and not self.in_runs):
            return False
        if not (self._agreement < 0.5).any():
            return False  # Where no other column varies, the rows are copies.
        if self.in_runs:
            return self.regular or self._own_traits > 0
        return len(self.traits) > 0 and (self.regular or (self._own_traits >= 2 and self._short))

    @cached_property
    def _first(self) -> pl.Series:
        return self.cells.head(_HEAD).drop_nulls()

    @cached_property
    def _first_sizes(self) -> Longs:
        return self._first.unique_counts().to_numpy().astype(np.int64)

    @cached_property
    def _sizes(self) -> Longs:
        return self.cells.drop_nulls().unique_counts().to_numpy().astype(np.int64)

    @property
    def count(self) -> int:
        return len(self._sizes)

    @property
    def _short(self) -> bool:
        """There are far more subjects than rows to each, which is not so of a grid's axis."""
        return bool(self.count > 2 * self._sizes.mean())

    @property
    def _balanced(self) -> bool:
        """Subjects have about as many rows each: far more evenly than chance would deal them."""
        mean = self._sizes.mean()
        dispersion = self._sizes.var() / mean  # About 1 by chance, unless sizes are small.
        if mean >= 4 and dispersion <= min(0.6, 1 - 3 * (2 / self.count) ** 0.5):
            return True
        return bool(mean >= 2 and dispersion <= min(0.25, mean / 16))

    @cached_property
    def _pairs(self) -> tuple[Longs, Longs]:
        """Among the first rows, each one that has an earlier row's value, and the nearest such."""
        first = self.cells.head(_HEAD)
        rows = first.is_not_null().arg_true().to_numpy().astype(np.int64)
        hashes = first.hash().to_numpy()
        rows = rows[np.argsort(hashes[rows], kind="stable")]
        same = np.flatnonzero(hashes[rows[1:]] == hashes[rows[:-1]])
        same = same[:: 1 + len(same) // _MOST_PAIRS]
        return rows[same + 1], rows[same]

    @cached_property
    def in_runs(self) -> bool:
        """A value's rows stand together, even if the numbering starts again."""
        first, sizes = self._first, self._first_sizes
        if (repeats := len(first) - len(sizes)) == 0 or sizes.max() > len(first) / 2:
            return False
        runs = len(first.rle())  # A reading that only changes slowly comes back to its values.
        return len(first) - runs >= 0.7 * repeats and runs <= 3 * len(sizes)

    @cached_property
    def _agreement(self) -> Floats:
        """By column, the share of pairs in which it too is equal."""
        later, earlier = self._pairs
        hashes = self.head.hashes
        return np.asarray((hashes[:, later] == hashes[:, earlier]).sum(axis=1) / max(len(later), 1))

    @cached_property
    def traits(self) -> Longs:
        """The other columns that are constant within a subject, and not nearly so throughout."""
        chance = self.head.agree_by_chance
        unlikely = len(self._pairs[0]) * (1 - chance) >= 5
        constant: Flags = (1 - self._agreement <= 0.03 * (1 - chance)) & (chance < 0.9) & unlikely
        return np.setdiff1d(np.flatnonzero(constant), [self.position])

    @cached_property
    def _own_traits(self) -> int:
        """Traits that do not merely follow this column's order, as an age band follows age."""

        def in_order(cells: pl.Series) -> bool:
            if cells.dtype == pl.String:
                return len(cells.rle()) == cells.n_unique()
            return cells.is_sorted() or cells.is_sorted(descending=True)

        order = self.cells.head(_HEAD).arg_sort()
        return sum(not in_order(self.head.columns[i][order].drop_nulls()) for i in self.traits)

    @cached_property
    def regular(self) -> bool:
        """As by design: balanced, or with a column that tells a subject's visits apart."""
        expected = self.head.agree_by_chance * len(self._pairs[0])
        numbers_visits = bool(((self._agreement == 0) & (expected >= 10)).any())
        return self._balanced or (self.in_runs and numbers_visits)
