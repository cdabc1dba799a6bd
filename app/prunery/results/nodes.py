"""A node of a model, and the other ways in which its training rows could be split."""

from typing import Annotated

from pydantic import BaseModel

from prunery.results.leaves import Counts, Mean
from prunery.spec import Label, doc
from prunery.spec.edits import Split


class Observed(BaseModel):
    """Some training rows."""

    rows: Annotated[int, doc("How many there are.", 21)]
    counts: Counts = None
    mean: Mean = None


class SplitOption(BaseModel):
    """A split of a node's rows."""

    column: Annotated[str, doc("The column that it tests.", "tenure")]
    condition: Annotated[str, doc("What sends a row to the left.", "tenure <= 16.5")]
    split: Annotated[
        Split, doc("The same, as an edit takes it.", {"column": "tenure", "threshold": 16.5})
    ]
    gain: Annotated[float, doc("The share of the node's impurity that it removes.", 0.11)]
    left: Annotated[Observed, doc("The rows that go left.", {"rows": 12})]
    right: Annotated[Observed, doc("The others.", {"rows": 9})]


class NodeDetails(Observed):
    """A node, on the rows that its model was grown on."""

    node: Annotated[int, doc("Its number, as in explanations and exports.", 0)]
    depth: Annotated[int, doc("0 for the root.", 0)]
    rule: Annotated[str, doc("What takes a row to it.", "always")]
    value: Annotated[
        list[float] | float, doc("As a leaf: each class's probability, or the number.", [0.3, 0.7])
    ]
    prediction: Annotated[Label, doc("As a leaf: the label, or the number.", "Yes")]
    children: Annotated[list[int], doc("Left, then right. A leaf has none.", [1, 2])]
    split: Annotated[SplitOption | None, doc("Its own split.", None)]
    runners_up: Annotated[
        list[SplitOption], doc("The best split on each of the 5 next-best columns.", [])
    ]
