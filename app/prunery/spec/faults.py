"""Pydantic's complaints, as sentences that name the field and the value."""

from collections.abc import Mapping, Sequence
from typing import Any

MAX_FAULTS = 5


def in_words(fault: Mapping[str, Any], place: Sequence[str | int], whole: str) -> str:
    """`whole` names the thing at fault when its `place` is empty."""
    # Pydantic names the branch of a union as if it were a field.
    field = ".".join(str(step) for step in place if not _is_type_name(step)) or whole
    if fault["type"] == "extra_forbidden":
        return f"{field}: there is no such field. Check its spelling."
    given, message = fault.get("input"), fault["msg"].removeprefix("Value error, ").rstrip(".")
    shown = "" if isinstance(given, dict | list) else f" (got {given!r:.80})"
    return f"{field}: {message}{shown}."


def _is_type_name(step: str | int) -> bool:
    names = ("bool", "int", "float", "str")
    return isinstance(step, str) and (
        step in names or "[" in step or step.startswith("constrained-")
    )
