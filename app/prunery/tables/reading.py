"""What a file is read with and for, and the notes taken on the way."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from prunery.limits import Limits
from prunery.tables.options import ReadOptions
from prunery.tables.table import Column


class Reading(BaseModel):
    options: ReadOptions
    limits: Limits
    like: Sequence[Column] | None = None
    """A model's columns. Without them, all columns are read and their types inferred."""
    levels: Mapping[str, Sequence[str]] = {}
    keep: Sequence[str] = ()
    max_json_bytes: int | None = None
    """Parsing JSON keeps the GIL, so a process that has other work takes only a little of it."""
    notes: list[str] = []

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
