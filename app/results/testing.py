"""What a look at test rows gives."""

from typing import Annotated, Literal

from pydantic import BaseModel

from app.results.tuning import TuningResult
from app.spec import Label, doc


class ConfusionMatrix(BaseModel):
    """Test rows by true label (rows) and predicted label (columns)."""

    labels: Annotated[list[Label], doc("The order of rows and columns.", ["No", "Yes"])]
    counts: Annotated[list[list[int]], doc("Row counts.", [[930, 105], [188, 186]])]


class HoldoutResult(BaseModel):
    """The state of a model's test, with its scores once evaluated."""

    status: Annotated[
        Literal["evaluated", "sealed", "spent", "none"], doc("The ledger's verdict.", "evaluated")
    ]
    message: Annotated[str | None, doc("What the status means, and the ways on.", None)] = None
    score: Annotated[float | None, doc("Score under the run's scoring.", 0.792)] = None
    interval: Annotated[tuple[float, float] | None, doc("Its 95% interval.", [0.77, 0.81])] = None
    metrics: Annotated[dict[str, float], doc("Other scores, by name.", {"f1": 0.56})] = {}
    confusion_matrix: Annotated[ConfusionMatrix | None, doc("For classification.", None)] = None
    look: Annotated[int | None, doc("1 for the first look at these rows.", 1)] = None
    pristine: Annotated[bool | None, doc("No choice has depended on these rows.", True)] = None
    overlap: Annotated[float | None, doc("Share of test rows opened before.", 0.0)] = None


class RunResult(TuningResult):
    """The result of a run that succeeded."""

    test: Annotated[HoldoutResult, doc("The test.", {"status": "sealed"})]
