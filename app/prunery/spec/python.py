"""A spec as people write it in Python."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel


def as_json(value: Any) -> Any:
    """Plain data, from NumPy's numbers, ranges, arrays and the spec's own classes.

    A field that was not given stays out, since for some fields null means another thing.
    """
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_unset=True)
    if isinstance(value, Mapping):
        return {_key(as_json(key)): as_json(each) for key, each in value.items()}
    if hasattr(value, "tolist"):
        return as_json(value.tolist())
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(map(as_json, value))
    return value


def _key(label: object) -> str:
    return str(label).lower() if isinstance(label, bool) else str(label)
