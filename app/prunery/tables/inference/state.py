"""What is known while a table's columns are being typed, shared by the steps that type them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

import polars as pl

from prunery.errors import InvalidInput, SetOption
from prunery.tables.cells import Cells
from prunery.tables.layout.header import is_value
from prunery.tables.options import ReadOptions
from prunery.tables.table import Column, ColumnType
from prunery.tables.values.missing import INFINITE, without
from prunery.tables.values.numbers import is_number
from prunery.tables.values.strays import TYPE_NOUNS, Unread, unread
from prunery.text import counted, named, quoted

_MOST_NOTES = 40
_MOST_SPELLINGS_KEPT = 100


@dataclass
class Inference:
    cells: Cells
    options: ReadOptions
    given_types: dict[str, ColumnType]
    given_missing: dict[str, list[str]]
    typed: dict[str, tuple[Column, pl.Series]] = field(default_factory=dict)
    _remarks: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))

    def remark(self, name: str, fact: str, advice: str = "") -> None:
        """Note a fact about a column. Columns that share a fact share a note."""
        self._remarks[fact, advice].append(name)

    def notes(self) -> list[str]:
        notes = [
            f"{named(names)}: {fact}. {advice}".strip()
            for (fact, advice), names in self._remarks.items()
        ]
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES:] = [f"{counted(len(notes) - _MOST_NOTES, 'more note')} left out."]
        return notes

    def accept(self, column: Column, values: pl.Series, gaps: Collection[str]) -> None:
        """Settle a column of any type but category."""
        if words := sorted(set(gaps) - {""}):
            self.remark(column.name, f"read {named(words)} as missing")
        given = self.given_missing.get(column.name, [])
        extra = {*given, *column.missing} - {""}
        if any(word.lower() in INFINITE for word in words):
            extra |= INFINITE
        if extra:
            column = column.model_copy(update={"missing": tuple(sorted(extra))})
        self.typed[column.name] = column, without(values, given)

    def judge(self, column: Column, text: pl.Series, values: pl.Series) -> bool:
        """Accept a column read from text, refuse it for its strays, or leave it to be labels."""
        name, noun = column.name, TYPE_NOUNS[column.type]
        left = unread(text, values, INFINITE if column.type == "number" else ())
        if left.strays:
            examples = left.examples(text, self.cells)
            if name in self.given_types:
                if values.null_count() == len(values):
                    raise InvalidInput(
                        f"No cell of column {quoted(name)} can be read as {noun}: {examples}.",
                        SetOption("types", f"{name}:category", "keep the column as labels"),
                        SetOption("decimal", None, "read numbers with another decimal mark"),
                        SetOption("date_format", None, "read dates in another form"),
                    )
                self.remark(name, f"read as missing what is not {noun} ({examples})")
                column = column.model_copy(update={"missing": left.strays[:_MOST_SPELLINGS_KEPT]})
            elif _are_slips(left, values):
                raise self._refusal(column, left, examples)
            else:
                self.remark(
                    name,
                    f"read as categories, since not every cell is {noun} ({examples})",
                    f"To read those as missing, set `types=COLUMN:{column.type}`.",
                )
                return False
        self.accept(column, values, left.gaps)
        return True

    def _refusal(self, column: Column, left: Unread, examples: str) -> InvalidInput:
        name, cells, row = column.name, self.cells, left.rows[0]
        cause = (
            f"Column {quoted(name)} has {counted(len(left.rows), 'cell')} that cannot be read as "
            f"{TYPE_NOUNS[column.type]} like the rest: {examples}."
        )
        remedies = [
            SetOption("types", f"{name}:{column.type}", "read such cells as missing"),
            SetOption("types", f"{name}:category", "keep the column as labels"),
        ]
        if cells.has_margins and len(cells.columns) > 1 and not any(map(is_value, cells.row(row))):
            what = "a title, a note or more of the header"
            cause = (
                f"There is no number or date on {cells.place(row)}, which may be {what}. {cause}"
            )
            if row < min(3, cells.height - 1):
                remedies.append(
                    SetOption("first_row", str(cells.places[row + 1]), "start below it")
                )
            else:
                remedies.append(SetOption("last_row", str(cells.places[row - 1]), "stop above it"))
        return InvalidInput(cause, *remedies)


def _are_slips(left: Unread, values: pl.Series) -> bool:
    """Whether strays are mistakes among values, rather than labels like the 3+ after 0, 1 and 2."""
    count = len(left.rows)
    if values.dtype in (pl.Time, pl.Duration) and values.n_unique() <= 10:
        return False
    share = count / (count + len(values) - values.null_count())
    if share <= 0.01 or (count == 1 and share <= 0.25):
        return True
    if values.dtype in (pl.Boolean, pl.Time, pl.Duration):
        return False
    if values.dtype == pl.Datetime:
        return share <= 0.5
    misspelt = sum(map(is_number, left.strays[:100]))
    measured = values.n_unique() + misspelt > 10 or bool((values % 1 != 0).any())
    return measured and (
        share <= 0.1 or len(left.strays) <= 3 or misspelt == len(left.strays[:100])
    )
