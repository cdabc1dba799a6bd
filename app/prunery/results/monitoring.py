"""How the rows that a live model meets compare with those that it was grown on."""

from collections import Counter
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import BaseModel

from prunery.spec import doc


class Tally(BaseModel):
    """Counts of rows. It holds no cell value."""

    leaves: Counter[int] = Counter()
    missing: Counter[str] = Counter()
    """By column, as are the next two."""
    unseen: Counter[str] = Counter()
    out_of_range: Counter[str] = Counter()

    def add(self, other: "Tally") -> Self:
        for name, counts in self:
            counts.update(getattr(other, name))
        return self


class ColumnDrift(BaseModel):
    """What was odd about one column."""

    column: Annotated[str, doc("A column that the tree uses.", "income")]
    missing: Annotated[int, doc("Rows with no value.", 3)]
    unseen: Annotated[int, doc("Rows with a level that training never saw.", 0)]
    out_of_range: Annotated[int, doc("Rows far outside training's range.", 1840)]


class DivergingSplit(BaseModel):
    """The split at which the rows part from training's the most."""

    node: Annotated[int, doc("Its node number, as in the exports.", 0)]
    column: Annotated[str, doc("The column that it tests.", "income")]
    condition: Annotated[str, doc("What sends a row to the left.", "income <= 41500")]
    training_share: Annotated[float, doc("Of the training rows here, those that went left.", 0.46)]
    share: Annotated[float, doc("Of these rows here, those that went left.", 0.01)]


class Drift(BaseModel):
    """Some rows against the training rows, by the leaves that they reach."""

    rows: Annotated[int, doc("The rows counted.", 1850)]
    psi: Annotated[
        float | None, doc("The population stability index. Null under 100 rows.", 2.31)
    ] = None
    bins: Annotated[
        int | None, doc("Leaves compared. Branches too thin to judge count as one.", 12)
    ] = None
    verdict: Annotated[
        Literal["too_few_rows", "stable", "moderate", "shifted"],
        doc("By `psi`: stable under 0.1, and shifted over 0.25.", "shifted"),
    ]
    message: Annotated[str, doc("The same in words.", "The rows have shifted from training's…")]
    split: Annotated[DivergingSplit | None, doc("Null unless `psi` is 0.1 or more.", {})] = None
    columns: Annotated[list[ColumnDrift], doc("Those with odd values, most first.", [])] = []


class DayDrift(Drift):
    """One day's traffic."""

    day: Annotated[date, doc("In UTC.", "2027-01-02")]


class TrafficDrift(Drift):
    """The traffic that a model has served: over the whole period, and by day."""

    model_id: Annotated[str, doc("The model.", "mdl_3b8e5a1f7c9d2046")]
    days: Annotated[list[DayDrift], doc("Those with traffic, oldest first.", [])]
