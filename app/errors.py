"""What can go wrong, in the product's terms. Only the API layer maps these to statuses."""


class PruneryError(Exception):
    """A failure whose message is fit for users: it names the cause and the remedy."""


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
