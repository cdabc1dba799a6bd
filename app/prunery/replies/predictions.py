"""The reply to a prediction."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel

from prunery.results.leaves import Counts, Mean
from prunery.spec import Label, doc

Code = Literal["unseen_category", "unexpected_missing", "out_of_range", "irregular_rows"]


class InputWarning(BaseModel):
    """Rows that were predicted although training saw nothing like them.

    `irregular_rows` tells instead, by its message alone, of rows that were skipped or padded.
    """

    code: Annotated[Code, doc("What was new.", "unseen_category")]
    column: Annotated[str, doc("The column.", "Contract")]
    rows: Annotated[int, doc("How many rows.", 1)]
    first_rows: Annotated[list[int], doc("The first ten of them, counting from 0.", [4])]
    message: Annotated[str, doc("The same in words.", 'In 1 row, "Contract" has a value…')]


class Explanation(BaseModel):
    """Why a row got its prediction."""

    leaf: Annotated[int, doc("The leaf's node number, as in the exports.", 7)]
    rule: Annotated[str, doc("What takes the row to that leaf.", "tenure <= 5.5")]
    support: Annotated[int, doc("Training rows in the leaf.", 21)]
    counts: Counts = None
    mean: Mean = None


class Predictions(BaseModel):
    """One entry for each row, in order. Fields that do not apply are left out."""

    model_id: Annotated[str, doc("The model that answered.", "mdl_3b8e5a1f7c9d2046")]
    predictions: Annotated[list[Label], doc("Labels, or numbers.", ["No"])]
    classes: Annotated[list[Label] | None, doc("The probabilities' order.", ["No", "Yes"])] = None
    probabilities: Annotated[list[list[float]] | None, doc("By class.", [[0.97, 0.03]])] = None
    positive_class: Annotated[Label | None, doc("Of two classes, the one detected.", "Yes")] = None
    threshold: Annotated[float | None, doc("It is predicted above this probability.", 0.5)] = None
    explanations: Annotated[list[Explanation] | None, doc("With `explain`.", [])] = None
    base_value: Annotated[
        float | list[float] | None,
        doc("With `contributions`: the mean prediction. By row, past two classes.", 0.27),
    ] = None
    contributions: Annotated[
        list[dict[str, float]] | None,
        doc("Each required column's Shapley share, on top of `base_value`.", [{"tenure": -0.24}]),
    ] = None
    kept: Annotated[
        dict[str, list[Any]] | None, doc("The columns named in `keep`.", {"id": ["7590-VHVEG"]})
    ] = None
    warnings: Annotated[list[InputWarning], doc("Values that training never saw.", [])]
