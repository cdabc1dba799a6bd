"""Where the probabilities of two classes are cut into labels."""

from typing import Annotated, Any, Self

from pydantic import model_validator

from prunery.spec.fields import Strict, doc


def _share(description: str, example: float, **bounds: float) -> Any:
    return doc(description, example, strict=True, exclude_if=lambda value: value is None, **bounds)


class Cutoff(Strict):
    """A threshold, or the aim by which one is chosen. Give one field."""

    threshold: Annotated[
        float | None, _share("Flag rows whose probability is above this.", 0.2, ge=0, lt=1)
    ] = None
    min_recall: Annotated[
        float | None, _share("Flag at least this share of the positives.", 0.95, gt=0, le=1)
    ] = None
    min_precision: Annotated[
        float | None, _share("At least this share of the flagged are positive.", 0.8, gt=0, le=1)
    ] = None
    max_flagged: Annotated[
        float | None, _share("Flag at most this share of the rows.", 0.1, gt=0, le=1)
    ] = None

    @model_validator(mode="after")
    def _has_one_field(self) -> Self:
        if len(self.model_dump()) != 1:
            raise ValueError(f"give exactly one of {', '.join(type(self).model_fields)}")
        return self

    @property
    def aim(self) -> tuple[str, float]:
        """The field that was given, and its value."""
        return next(iter(self.model_dump().items()))
