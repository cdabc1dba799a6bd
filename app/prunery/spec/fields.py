"""The kinds of value that specs and results hold."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    StrictBool,
    StrictInt,
    model_validator,
)

from prunery.metrics import METRICS

Label = StrictBool | StrictInt | float | str
TaskName = Literal["classification", "regression"]
if TYPE_CHECKING:
    Scoring = str
else:
    Scoring = Literal[*METRICS]

Count = Annotated[int, Field(strict=True, ge=1, lt=2**31)]
Share = Annotated[float, Field(strict=True, gt=0, le=1)]
Amount = Annotated[float, Field(strict=True, ge=0, le=1e100)]
Seed = Annotated[int, Field(strict=True, ge=0, lt=2**32)]


def doc(description: str, example: Any, **constraints: Any) -> Any:
    """Field metadata for the OpenAPI document, where every field has words and an example."""
    return Field(description=description, examples=[example], **constraints)


def choices(description: str, example: Any) -> Any:
    return doc(description, example, min_length=1)


class Strict(BaseModel):
    """Input in which an unknown field or a non-finite number is a mistake."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> Any:
        """Each list or mapping reports only its first fault: a million would take gigabytes."""
        pending: list[Any] = [schema := handler(source)]
        while pending:
            part = pending.pop()
            if isinstance(part, dict) and part.get("type") in ("list", "dict"):
                part["fail_fast"] = True
            inner = part.values() if isinstance(part, dict) else part
            pending += [each for each in inner if isinstance(each, dict | list | tuple)]
        return schema

    @model_validator(mode="before")
    @classmethod
    def _few_unknown_fields(cls, given: Any) -> Any:
        """Likewise, a few unknown fields are enough to report."""
        most = len(cls.model_fields) + 5
        if isinstance(given, dict) and len(given) > most:
            return dict(islice(given.items(), most))
        return given
