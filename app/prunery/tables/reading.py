"""What a file is read with and for, and the notes taken on the way."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from prunery.errors import TooLarge
from prunery.limits import Limits
from prunery.tables.options import ReadOptions
from prunery.tables.table import Column
from prunery.tables.values.labels import name_key


class Reading(BaseModel):
    options: ReadOptions
    limits: Limits
    like: Sequence[Column] | None = None
    """The columns that a model needs. Without them, all are read and their types inferred."""
    levels: Mapping[str, Sequence[str]] = {}
    keep: Sequence[str] = ()
    trained: Sequence[Column] = ()
    """The model's target, and then all of its features, if their file had no header."""
    confined: bool = True
    """Whether this process has caps on memory and time, and no other work."""
    notes: list[str] = []
    row_notes: list[str] = []
    """Those of the notes that tell of rows left out or filled in."""

    @property
    def expected(self) -> list[str]:
        """The names that the header should have; none at upload."""
        return [*(column.name for column in self.like or ()), *self.keep]

    @property
    def as_text(self) -> list[str]:
        """Columns whose spelling matters, even if they look like numbers."""
        if self.like is None:
            return [name for name, kind in self.options.given_types().items() if kind != "number"]
        return [*(c.name for c in self.like if c.type != "number" or c.decimal == ","), *self.keep]

    def like_column(self, name: str) -> Column | None:
        """The model's column that a file's column stands for."""
        key = name_key(name)
        return next((c for c in self.like or () if name_key(c.name) == key), None)

    def note_rows(self, note: str) -> None:
        self.notes.append(note)
        self.row_notes.append(note)

    def confine(self) -> None:
        """Call before work that a small file can make large, or that keeps the GIL."""
        if not self.confined:
            raise TooLarge("The file needs a process of its own.")
