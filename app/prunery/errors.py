"""What can go wrong, in the product's terms. Only the API layer maps these to statuses."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field


def _doc(description: str, example: object) -> Any:
    return Field(description=description, examples=[example])


@dataclass(frozen=True)
class SetOption:
    """A remedy: give a reading option this value."""

    option: Annotated[str, _doc("The option.", "date_format")]
    value: Annotated[str | None, _doc("Null where only the user can know it.", "%d/%m/%Y")]
    purpose: Annotated[str, _doc('What that does, as it would follow "to".', "read the day first")]


@dataclass(frozen=True)
class Call:
    """A remedy: an operation of the service."""

    operation: Annotated[str, _doc("The name of its route.", "cancel_run")]
    arguments: Annotated[dict[str, Any], _doc("Its parameters, by name.", {"run_id": "run_1"})]
    purpose: Annotated[str, _doc('What that does, as it would follow "to".', "stop the run")]


Remedy = SetOption | Call


class PruneryError(Exception):
    """A failure whose message names its cause in words fit for users.

    The `remedies` are data, which the API, the pages and the command line each put in their own
    words. A message therefore never speaks of URLs, flags or buttons.
    """

    def __init__(self, cause: str, *remedies: Remedy) -> None:
        super().__init__(cause)
        self.remedies = remedies


class InvalidInput(PruneryError):
    """A table, spec or row cannot be used as given."""


class TooLarge(PruneryError):
    """Input is past a stated size limit."""


class NotFound(PruneryError):
    """Nothing is stored under the given id or name."""


class Conflict(PruneryError):
    """The request is well formed, but the stored state forbids it."""


class Busy(PruneryError):
    """Too much work is waiting; the same request may succeed later."""


class NoSpace(PruneryError):
    """The disk for temporary files is full."""


class Cancelled(Exception):
    """Work was told to stop before it finished."""
