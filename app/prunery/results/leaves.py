"""A leaf: what it serves, beside what its training rows showed."""

from typing import Annotated, Literal

from pydantic import BaseModel

from prunery.spec import Label, doc

ValuesFrom = Literal["rows", "ensemble"]
Counts = Annotated[
    list[int] | None, doc("Its training rows of each class, whatever their weights.", [3, 18])
]
Mean = Annotated[float | None, doc("Its training rows' mean target, under their weights.", None)]


class Leaf(BaseModel):
    """A leaf. A model stored without observed figures has neither `counts` nor `mean`."""

    leaf: Annotated[int, doc("Its node number, as in explanations and exports.", 7)]
    rule: Annotated[str, doc("What takes a row to it.", "tenure <= 5.5")]
    rows: Annotated[int, doc("Training rows in it. In a guided tree there may be none.", 21)]
    counts: Counts = None
    mean: Mean = None
    value: Annotated[
        list[float] | float, doc("Served: each class's probability, or the number.", [0.3, 0.7])
    ]
    value_from: Annotated[
        ValuesFrom, doc("What `value` was estimated from. Counts are always of real rows.", "rows")
    ] = "rows"
    prediction: Annotated[Label, doc("Served: the label, or the number.", "Yes")]
    threshold: Annotated[
        float | None, doc("The positive class is predicted above this probability.", 0.5)
    ] = None
