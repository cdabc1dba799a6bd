"""How the rows that a live model meets compare with those that it was grown on."""

from collections import Counter
from datetime import date, datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel

from prunery.results.evidence import Band, Interval, Intervals, LeafOutcomes, Slicing
from prunery.results.testing import ConfusionMatrix
from prunery.spec import Scoring, doc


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


class Monitoring(Drift):
    """A model on a stored table: its drift and, with labels, its scores."""

    model_id: Annotated[str, doc("The model.", "mdl_3b8e5a1f7c9d2046")]
    dataset_id: Annotated[str, doc("The table.", "ds_91c2e07a4b5d3f68")]
    created_at: Annotated[datetime, doc("When it was first monitored.", "2027-01-02T09:30:00Z")]
    rows_scored: Annotated[int, doc("Labelled rows that the scores are of.", 1850)] = 0
    rows_trained_on: Annotated[int, doc("Those left out since it trained on them.", 0)] = 0
    rows_sealed: Annotated[int, doc("Those left out by `skip_sealed`.", 0)] = 0
    scoring: Annotated[Scoring | None, doc("What `score` measures.", "accuracy")] = None
    score: Annotated[float | None, doc("Null without labels, or where undefined.", 0.78)] = None
    interval: Annotated[Interval | None, doc("Its 95% interval.", [0.76, 0.8])] = None
    metrics: Annotated[dict[str, float], doc("Scores by name.", {"recall": 0.55})] = {}
    intervals: Intervals = {}
    confusion_matrix: Annotated[ConfusionMatrix | None, doc("For classification.", None)] = None
    calibration: Annotated[list[Band], doc("Predicted against observed, in bands.", [])] = []
    leaves: Annotated[
        list[LeafOutcomes], doc("What each of the 200 largest promised, and what happened.", [])
    ] = []
    slices: Annotated[list[Slicing], doc("One for each column in `slices`.", [])] = []
