"""Why the database failed, and whether waiting can help."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import exc

from prunery.errors import PruneryError


class Unavailable(PruneryError):
    """The database cannot be used. The driver's words are in `__cause__`, for the log alone."""


class Outage(Unavailable):
    """It may pass by itself. Any other `Unavailable` lasts until someone mends its cause."""


DISK_FULL = "The database's disk is full. Free some space, or delete datasets and runs."

_LASTING = {
    "SQLITE_FULL|^53100": DISK_FULL,
    "SQLITE_READONLY|^25006|is read-only": "The database is read-only, and must not be.",
    "SQLITE_(IOERR|CANTOPEN|PERM)|^58030": (
        "The database cannot read or write its files. Check their permissions, and the room on"
        " their disk."
    ),
    "SQLITE_(CORRUPT|NOTADB)|^XX00[12]": "The database is damaged. Restore it from a backup.",
    "no such table|^42P01": "The database has lost its tables. Restore it, or restart Prunery.",
    "^42501|permission denied for database": "The database's user lacks a needed privilege.",
    "authentication failed|no password supplied|role .* (does not exist|is not permitted)": (
        "The database refuses the user or password. Check PRUNERY_DATABASE_URL and PGPASSWORD."
    ),
    "no pg_hba.conf entry|pg_hba.conf rejects": "The server's pg_hba.conf does not admit Prunery.",
    "database .* does not exist|no such database": (
        "The database in PRUNERY_DATABASE_URL does not exist. Create it, or correct its name."
    ),
    "certificate|does not support SSL": "The database's TLS does not meet the URL's sslmode.",
    "invalid .*(value|port)|could not match": "PRUNERY_DATABASE_URL has an invalid option.",
}
"""By the error's code or, since a refused connection has none, by its text."""
_PASSING = "SQLITE_(BUSY|LOCKED|PROTOCOL)|08|25P03|40|53|55P03|57"
"""How the codes begin."""


@contextmanager
def named_failures() -> Iterator[None]:
    """Raise the database's failures as `Unavailable`. A fault in a statement is left as it is."""
    try:
        yield
    except exc.TimeoutError as error:
        raise Outage("Every connection to the database is busy. Try again shortly.") from error
    except (exc.DBAPIError, sqlite3.Error) as error:
        cause = getattr(error, "orig", error)
        if failure := _failure(error, cause):
            raise failure from cause
        raise
    except exc.StatementError as error:  # A column's type has refused a value.
        if isinstance(error.orig, PruneryError):
            raise error.orig from error.orig.__cause__
        raise


def _failure(error: Exception, cause: Exception) -> Unavailable | None:
    code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)
    evidence = str(cause) if code in (None, "SQLITE_ERROR", "08P01") else str(code)
    for signs, message in _LASTING.items():
        if re.search(signs, evidence):
            return Unavailable(message)
    unreachable = code is None and isinstance(error, exc.OperationalError)
    if (
        unreachable
        or getattr(error, "connection_invalidated", False)
        or re.match(_PASSING, code or "")
    ):
        return Outage("The database is not answering. Try again shortly.")
    return None
