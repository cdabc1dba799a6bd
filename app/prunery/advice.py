"""Remedies in the words of Python."""

from collections.abc import Iterable
from typing import TypeVar

from prunery.errors import Call, PruneryError, Remedy

_Error = TypeVar("_Error", bound=PruneryError)


def advice(remedies: Iterable[Remedy]) -> list[str]:
    return [f"To {remedy.purpose}, {_code(remedy)}." for remedy in remedies]


def advised(error: _Error) -> _Error:
    """The error, with a note for each remedy. Its message stays the bare cause."""
    for sentence in advice(error.remedies):
        error.add_note(sentence)
    return error


def _code(remedy: Remedy) -> str:
    if not isinstance(remedy, Call):
        return f"pass read={{{remedy.option!r}: {_value(remedy.value)}}}"
    arguments = ", ".join(f"{name}={_value(value)}" for name, value in remedy.arguments.items())
    return f"call client.{remedy.operation}({arguments})"


def _value(value: object) -> str:
    return "..." if value is None else repr(value)
