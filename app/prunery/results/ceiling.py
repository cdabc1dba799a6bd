"""How a single tree stands against an ensemble, and how each way of growing does by size."""

from typing import Annotated, Literal

from pydantic import BaseModel

from prunery.spec import doc

NextStep = Literal["larger_tree", "another_model", "better_features"]


class Ceiling(BaseModel):
    """An ensemble of boosted trees and a random forest, scored on the run's own folds."""

    score: Annotated[float, doc("Mean score over the folds.", 0.806)]
    se: Annotated[float, doc("Standard error of that mean.", 0.004)]
    gap: Annotated[
        float, doc("That score minus the tree's: its nested one, if the run has it.", 0.012)
    ]
    gap_se: Annotated[float, doc("Standard error of the gap, fold by fold.", 0.003)]
    next_step: Annotated[NextStep, doc("Where a better score is to be had.", "larger_tree")]
