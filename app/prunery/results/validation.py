"""What the outer folds' trees show, at no cost of a look at the test."""

from typing import Annotated

from pydantic import BaseModel

from prunery.results.evidence import Evidence, LeafOutcomes
from prunery.results.testing import ConfusionMatrix, Residuals
from prunery.spec import Label, Scoring, doc


class SplitStability(BaseModel):
    """One of the model's top splits, as the folds' trees made it."""

    node: Annotated[int, doc("The split's node number.", 0)]
    depth: Annotated[int, doc("0 for the root.", 0)]
    column: Annotated[str, doc("The column that it splits on.", "tenure")]
    condition: Annotated[str, doc("What sends a row left.", "tenure <= 16.5")]
    agreement: Annotated[
        float, doc("Share of the folds' trees that split on this column at this place.", 0.8)
    ]
    used: Annotated[float, doc("Share that split on it anywhere in their top 3 levels.", 1.0)]
    threshold: Annotated[float | None, doc("The model's threshold, if it has one.", 16.5)]
    thresholds: Annotated[list[float], doc("Those of the trees that agree.", [15.5, 17.5])]
    conditions: Annotated[list[str], doc("And their conditions.", ["tenure <= 15.5"])]


class TreeStability(BaseModel):
    """How far the outer folds' trees agree with the model."""

    trees: Annotated[int, doc("The folds' trees.", 5)]
    splits: Annotated[list[SplitStability], doc("Those of the model's top 3 levels.", [])]


class Validation(Evidence):
    """The evidence of the outer folds' predictions, pooled. No tree saw the rows it predicts."""

    scoring: Annotated[Scoring, doc("The run's scoring.", "accuracy")]
    positive_class: Annotated[Label | None, doc("Of two classes, the one detected.", "Yes")]
    confusion_matrix: Annotated[ConfusionMatrix | None, doc("For classification.", None)]
    residuals: Annotated[Residuals | None, doc("For regression.", None)]
    leaves: Annotated[
        list[LeafOutcomes],
        doc(
            "The model's 200 largest leaves, highest prediction first, on the rows that it was"
            " grown on: the one table here that is not out of fold.",
            [],
        ),
    ]
    stability: Annotated[TreeStability, doc("The top splits.", {"trees": 5})]
