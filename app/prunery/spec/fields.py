"""The kinds of value that specs and results hold."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt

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
