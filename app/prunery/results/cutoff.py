"""Where a run cut its probabilities, and what new rows can be expected to give there."""

from typing import Annotated

from pydantic import BaseModel

from prunery.results.evidence import Intervals
from prunery.spec import doc


class OperatingPoint(BaseModel):
    """The threshold, and its rates on rows that chose neither it nor the tree.

    Without `cv.nested`, they are those of the predictions that chose it, and may flatter it.
    """

    threshold: Annotated[float, doc("Rows with a probability above this are flagged.", 0.074)]
    met: Annotated[bool, doc("False if the aim of the spec's `cutoff` cannot be met.", True)]
    message: Annotated[str, doc("The same in words.", "Rows are flagged where…")]
    recall: Annotated[float | None, doc("Share of positives flagged: sensitivity.", 0.951)] = None
    specificity: Annotated[float | None, doc("Share of negatives not flagged.", 0.45)] = None
    precision: Annotated[float | None, doc("Share of the flagged that are positive.", 0.38)] = None
    selection_rate: Annotated[float, doc("Share of rows flagged.", 0.66)]
    intervals: Intervals
