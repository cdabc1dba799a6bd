"""What can go wrong, in the product's terms. Only the API layer maps these to statuses."""

from typing import NamedTuple


class SetOption(NamedTuple):
    """A remedy: give a reading option, such as `date_format`, this value."""

    option: str
    value: str | None
    """None where only the user can know it."""
    purpose: str
    """What that does, as it would follow "to": "read the day first"."""


class Call(NamedTuple):
    """A remedy: an operation of the service, by the name of its route."""

    operation: str
    arguments: dict[str, object]
    purpose: str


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


class Cancelled(Exception):
    """Work was told to stop before it finished."""
