"""What a look at test rows gives."""

from typing import Annotated, Literal

from pydantic import BaseModel

from prunery.errors import Call
from prunery.results.evidence import Evidence, Interval
from prunery.results.tuning import TuningResult
from prunery.spec import Label, Scoring, doc


class ConfusionMatrix(BaseModel):
    """Rows by true label (rows) and predicted label (columns)."""

    labels: Annotated[
        list[Label | None],
        doc(
            "The order of rows and columns. A last label of null pools the labels that training"
            " never saw, and all but the 50 commonest.",
            ["No", "Yes"],
        ),
    ]
    counts: Annotated[list[list[int]], doc("Row counts.", [[930, 105], [188, 186]])]


class ResidualBand(BaseModel):
    """Rows with neighbouring predictions."""

    rows: Annotated[int, doc("Rows in the band.", 206)]
    predicted: Annotated[float, doc("Their mean prediction.", 182_000.0)]
    mean: Annotated[float, doc("Their mean residual.", -1_250.0)]
    sd: Annotated[float, doc("The standard deviation of their residuals.", 48_000.0)]


class Residuals(BaseModel):
    """True values minus predictions, in summary. Each row counts once, whatever its weight."""

    edges: Annotated[
        list[float],
        doc("Edges of a histogram. Its end bins also hold the rows beyond them.", [-5.0, 0.0, 5.0]),
    ]
    counts: Annotated[list[int], doc("Rows in each bin.", [98, 108])]
    bands: Annotated[
        list[ResidualBand], doc("Up to 20, by rising prediction; none under 5 rows.", [])
    ]


class Comparison(BaseModel):
    """A second model, scored on the same rows under the same scoring."""

    model_id: Annotated[str, doc("The second model.", "mdl_0b6e94d1a7c3f258")]
    score: Annotated[float | None, doc("Its score.", 0.781)] = None
    difference: Annotated[float | None, doc("The first model's score minus its score.", 0.011)] = (
        None
    )
    interval: Annotated[
        Interval | None, doc("A paired 95% interval for the difference.", [-0.002, 0.024])
    ] = None


class Scores(BaseModel):
    """The figures of a look. They hold no label or other cell value, so the ledger keeps them."""

    scoring: Annotated[Scoring | None, doc("What `score` measures.", "accuracy")] = None
    score: Annotated[float | None, doc("Null where these rows leave it undefined.", 0.792)] = None
    interval: Annotated[Interval | None, doc("Its 95% interval.", [0.77, 0.81])] = None
    metrics: Annotated[dict[str, float], doc("Scores by name.", {"f1": 0.56})] = {}
    comparison: Annotated[Comparison | None, doc("Given by `compare_to`.", None)] = None
    rows: Annotated[int | None, doc("Rows scored.", 1409)] = None
    rows_trained_on: Annotated[
        int | None, doc("Rows left out because either model trained on them.", 0)
    ] = None
    rows_dropped: Annotated[int | None, doc("Rows left out for no target or weight.", 0)] = None
    look: Annotated[int | None, doc("1 for the first look at these rows.", 1)] = None
    pristine: Annotated[bool | None, doc("No choice has depended on these rows.", True)] = None
    overlap: Annotated[float | None, doc("Share of the rows opened before.", 0.0)] = None


class HoldoutResult(Scores):
    """The state of a model's test, with its scores once evaluated."""

    status: Annotated[
        Literal["evaluated", "sealed", "spent", "none"], doc("The ledger's verdict.", "evaluated")
    ]
    message: Annotated[str | None, doc("What the status means.", "The first look at…")] = None
    cause: Annotated[str | None, doc("With remedies: the message without them.", None)] = None
    remedies: Annotated[list[Call], doc("The ways on, unless it is evaluated.", [])] = []
    dataset_id: Annotated[
        str | None, doc("The dataset that holds the test rows.", "ds_5f1d8c3a9b7e2046")
    ] = None
    spent_by: Annotated[
        str | None, doc("If spent, the model that first used the rows.", "mdl_0b6e94d1a7c3f258")
    ] = None
    confusion_matrix: Annotated[ConfusionMatrix | None, doc("For classification.", None)] = None
    residuals: Annotated[Residuals | None, doc("For regression, from 5 rows.", None)] = None
    evidence: Annotated[Evidence | None, doc("From the same look.", None)] = None


class RunResult(TuningResult):
    """The result of a run that succeeded."""

    test: Annotated[HoldoutResult, doc("The test.", {"status": "sealed"})]
