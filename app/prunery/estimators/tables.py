"""Typing a frame, by the code that types an uploaded file."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import polars as pl
from pydantic import BaseModel, ValidationError

from prunery.errors import InvalidInput
from prunery.frames import Frame, to_arrow
from prunery.limits import Limits
from prunery.model.frozen import Feature
from prunery.spec.faults import MAX_FAULTS, in_words
from prunery.spec.python import as_json
from prunery.tables.formats.arrow import cells_of
from prunery.tables.options import ReadOptions
from prunery.tables.pipeline import type_cells
from prunery.tables.reading import Reading
from prunery.tables.table import Table

_Shape = TypeVar("_Shape", bound=BaseModel)


def typed(frame: Frame, options: ReadOptions, limits: Limits) -> Table:
    return _typed(frame, Reading(options=options, limits=limits))


def typed_like(
    frame: Frame, features: Sequence[Feature], read: Mapping[str, Any] | None
) -> pl.DataFrame:
    """Just these features, read as they were in training."""
    like = [feature.column for feature in features]
    levels = {
        f.name: list(map(str, f.levels or ())) for f in features if f.column.type == "category"
    }
    reading = Reading(options=read_options(read), limits=Limits(), like=like, levels=levels)
    return _typed(frame, reading).frame


def _typed(frame: Frame, reading: Reading) -> Table:
    return type_cells(cells_of(to_arrow(frame), reading), reading)[0]


def read_options(read: Mapping[str, Any] | None) -> ReadOptions:
    """As in a query, an option that takes a list may be given one value."""
    given = as_json(read or {})
    for name, field in ReadOptions.model_fields.items():
        if isinstance(field.default, list) and isinstance(given.get(name), str):
            given[name] = [given[name]]
    return validated(ReadOptions, given)


def validated(shape: type[_Shape], fields: dict[str, Any]) -> _Shape:
    try:
        return shape.model_validate(fields, extra="forbid")
    except ValidationError as error:
        faults = dict.fromkeys(in_words(e, e["loc"], "The parameters") for e in error.errors())
        raise InvalidInput(" ".join(list(faults)[:MAX_FAULTS])) from None
