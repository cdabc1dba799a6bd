"""Column types and SQL functions that behave alike on SQLite and Postgres."""

import io
from datetime import UTC, datetime
from typing import Any

import polars as pl
from pydantic import TypeAdapter, ValidationError
from sqlalchemy import DateTime, Dialect, Double, LargeBinary, Text, TypeDecorator
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from prunery.errors import Conflict, InvalidInput, TooLarge
from prunery.text import scrubbed

_MAX_BYTES = 500 * 10**6
"""Of one value. Postgres takes under 1 GB, and sends and dumps bytes at twice their size."""


class AnyText(TypeDecorator[str]):
    """Text from anywhere. Postgres refuses NUL, and both refuse lone surrogates."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and scrubbed(value).replace("\0", "\ufffd")


class Bytes(TypeDecorator[bytes]):
    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: bytes | None, dialect: Dialect) -> bytes | None:
        return value and _within_limit(value)


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite would forget the zone."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Document(TypeDecorator[Any]):
    """A value of any type that pydantic knows, as JSON text. Replace it to change it.

    It is read back before it is stored, since JSON writes a number that is not finite as null.
    """

    impl = Text
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape
        self._adapter = TypeAdapter(shape)

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        if value is None:
            return None
        text = _within_limit(self._adapter.dump_json(value))
        try:
            self._adapter.validate_json(text)
        except ValidationError as error:
            if (fault := error.errors()[0])["input"] is None:
                raise not_finite(".".join(map(str, fault["loc"]))) from error
            raise
        return text.decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        try:
            return None if value is None else self._adapter.validate_json(value)
        except ValidationError as error:
            if error.errors()[0]["input"] is not None:
                raise
            raise Conflict(
                "This was stored with a figure that is infinite or undefined, so it cannot be read."
                " Delete the run and its model, and tune again."
            ) from error


def not_finite(field: str) -> InvalidInput:
    return InvalidInput(
        f"The figure {field} came out as infinite or undefined. Rescale the target or the weights,"
        " so that their values are less extreme."
    )


def _within_limit(value: bytes) -> bytes:
    if len(value) > _MAX_BYTES:
        raise TooLarge(
            f"The result takes {len(value):,} bytes, and at most {_MAX_BYTES:,} can be stored."
            " Set selection.max_leaves, or use fewer classes."
        )
    return value


def to_parquet(frame: pl.DataFrame, compress: bool = True) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="lz4" if compress else "uncompressed", statistics=False)
    return buffer.getvalue()


class Clock(FunctionElement[float]):
    """Seconds since 1970 by the database's clock, on which all workers agree."""

    type = Double()
    inherit_cache = True


@compiles(Clock, "sqlite")
def _sqlite_clock(element: Clock, compiler: SQLCompiler, **options: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400)"


@compiles(Clock, "postgresql")
def _postgres_clock(element: Clock, compiler: SQLCompiler, **options: Any) -> str:
    return "date_part('epoch', clock_timestamp())"
