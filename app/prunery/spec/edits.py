"""Shaping a tree by hand: picking a step of the path, and editing."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, StrictFloat, StrictStr, model_validator

from prunery.spec.fields import Count, Label, Strict, doc

MOST_EDITS = 100


def _optional(description: str, example: Any) -> Any:
    return doc(description, example, exclude_if=lambda value: value is None or value is False)


class Pick(Strict):
    """A step of a run's pruning path."""

    leaves: Annotated[Count, doc("Its number of leaves.", 6)]


class Split(Strict):
    """What sends a row to the left. With `missing: right` alone, any value does."""

    column: Annotated[str, doc("One of the model's features.", "tenure")]
    threshold: Annotated[
        StrictFloat | StrictStr | None,
        _optional("Values up to this: a number, or a date or time as text.", 12),
    ] = None
    levels: Annotated[
        list[Label] | None, _optional("Or these levels of a category.", ["Month-to-month"])
    ] = None
    missing: Annotated[
        Literal["left", "right"] | None,
        _optional("Where a missing value goes; by default, with the larger side.", "right"),
    ] = None

    @model_validator(mode="after")
    def _has_one_test(self) -> Self:
        tests = (self.threshold is not None) + (self.levels is not None)
        if tests > 1 or (tests == 0 and self.missing != "right"):
            raise ValueError("give either threshold or levels")
        return self


class Edit(Strict):
    """One change to one node. Give one of `prune`, `split` and `grow`."""

    node: Annotated[
        int, doc("Its number in the tree as earlier edits left it.", 0, strict=True, ge=0)
    ]
    prune: Annotated[StrictBool, _optional("Make it a leaf.", True)] = False
    split: Annotated[
        Split | None,
        _optional("Put this split and two leaves there.", {"column": "tenure", "threshold": 12}),
    ] = None
    grow: Annotated[StrictBool, _optional("Let the leaves at or below it grow.", False)] = False

    @model_validator(mode="after")
    def _has_one_change(self) -> Self:
        if self.prune + self.grow + (self.split is not None) != 1:
            raise ValueError("give exactly one of prune, split and grow")
        return self


class Edits(Strict):
    """Changes that together give one new model."""

    edits: Annotated[
        list[Edit],
        Field(min_length=1, max_length=MOST_EDITS),
        doc("They apply in order.", [{"node": 3, "prune": True}]),
    ]
