"""What held-out rows show of a model, beyond its score.

Counts are of rows. Rates, shares and means follow the row weights. A row's outcome is its number,
or whether it is of the positive class, or with more classes whether its label was right.
"""

from typing import Annotated

from pydantic import BaseModel

from prunery.spec import Label, doc

Interval = tuple[float, float]

Rows = Annotated[int, doc("Its rows.", 563)]
Intervals = Annotated[dict[str, Interval], doc("Their 95% intervals.", {"recall": [0.52, 0.57]})]
Thresholds = Annotated[
    list[float | None],
    doc("The least probability that is flagged at each point; null flags no row.", [None, 0.6]),
]


class RocCurve(BaseModel):
    """Up to 200 points, by falling threshold."""

    thresholds: Thresholds
    false_positive_rate: Annotated[list[float], doc("Share of negatives flagged.", [0.0, 0.07])]
    true_positive_rate: Annotated[list[float], doc("Share of positives flagged.", [0.0, 0.41])]


class PrecisionRecallCurve(BaseModel):
    """Up to 200 points, by falling threshold."""

    thresholds: Thresholds
    precision: Annotated[list[float], doc("Share of the flagged that are positive.", [1.0, 0.68])]
    recall: Annotated[list[float], doc("Share of positives flagged.", [0.0, 0.41])]


class Outcomes(BaseModel):
    """What was predicted for some rows, and what happened."""

    rows: Rows
    predicted: Annotated[float, doc("The mean probability or number that they were given.", 0.66)]
    observed: Annotated[float, doc("Their mean outcome.", 0.64)]
    interval: Annotated[Interval | None, doc("Its 95% interval.", [0.6, 0.68])]


class Band(Outcomes):
    """The rows whose predictions are from `lowest` to `highest`, both included."""

    lowest: Annotated[float, doc("The lowest prediction in the band.", 0.61)]
    highest: Annotated[float, doc("The highest.", 0.7)]


class GainsBand(Band):
    """About a tenth of the rows. Equal predictions are never parted, so bands may be fewer."""

    lift: Annotated[float, doc("Its mean outcome over that of all rows.", 2.4)]
    cumulative_share: Annotated[float, doc("Share of rows in this band and those above.", 0.1)]
    cumulative_gain: Annotated[float, doc("Their share of all the outcomes.", 0.24)]
    cumulative_lift: Annotated[float, doc("That gain over that share.", 2.4)]


class LeafOutcomes(Outcomes):
    """The rows that reach one leaf."""

    leaf: Annotated[int, doc("The leaf's node number.", 7)]


class Slice(BaseModel):
    """The rows that share a value, or a range of values."""

    value: Annotated[Label | None, doc("The value, or a range in words; null is missing.", "F")]
    rows: Rows
    metrics: Annotated[
        dict[str, float], doc("The scoring and rates, where defined.", {"selection_rate": 0.21})
    ]
    intervals: Intervals


class Slicing(BaseModel):
    """The evidence by the values of one column."""

    column: Annotated[str, doc("The column.", "gender")]
    groups: Annotated[list[Slice], doc("Up to 30 values, and then the others together.", [])]
    differences: Annotated[
        dict[str, float],
        doc("By metric, the highest group's less the lowest's.", {"selection_rate": 0.02}),
    ]
    selection_ratio: Annotated[
        float | None, doc("Of two classes: the lowest selection rate over the highest.", 0.91)
    ]


class Evidence(BaseModel):
    """Every metric with its interval, and the curves and tables behind them."""

    rows: Annotated[int, doc("Predictions that it rests on.", 5634)]
    metrics: Annotated[dict[str, float], doc("Scores and rates by name.", {"recall": 0.55})]
    intervals: Intervals
    roc: Annotated[RocCurve | None, doc("For two classes.", None)] = None
    precision_recall: Annotated[PrecisionRecallCurve | None, doc("For two classes.", None)] = None
    gains: Annotated[
        list[GainsBand], doc("Highest first. For two classes, or numbers from 0 up.", [])
    ] = []
    calibration: Annotated[
        list[Band], doc("Lowest first: by tenths of probability, or of the rows for numbers.", [])
    ]
    leaves: Annotated[list[LeafOutcomes], doc("The 200 largest, highest prediction first.", [])]
    slices: Annotated[list[Slicing], doc("One for each column in `slices`.", [])]
