"""The frozen model: plain, versioned JSON that holds all that prediction needs."""

import hashlib
from typing import Literal

from pydantic import BaseModel, ConfigDict

from prunery.spec import Label, Scoring, TaskName, TreeParams
from prunery.tables.table import Column


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Feature(_Frozen):
    """An input column.

    The tree sees a number as itself, a boolean as 0 or 1, a datetime as microseconds since 1970
    (UTC), and a categorical value as its position in `levels`.
    """

    column: Column
    levels: list[str] | list[float] | None = None
    """The ascending values seen in training, if the column is split as categories: text, or
    numbers for a number column named in `categorical`. Empty when the tree does not use it."""
    had_missing: bool = False
    range: tuple[float, float] | None = None
    """The least and greatest training values, as the tree sees them, of a column that it splits
    at thresholds."""

    @property
    def name(self) -> str:
        return self.column.name


class Nodes(_Frozen):
    """The tree, as one list per attribute. Node 0 is the root; children follow their parent.

    A missing value goes left if `missing_left`. Any other goes left if it is one of `levels`
    (categorical features), or else at most `threshold`. A null threshold sends every value left,
    so that the split is on being missing.
    """

    feature: list[int | None]
    """Position in the model's features; null at a leaf."""
    left: list[int | None]
    """The left child; the right child is the next node."""
    threshold: list[float | None]
    levels: list[list[int] | None]
    """Ascending positions in the feature's levels."""
    missing_left: list[bool]
    rows: list[int]
    """Training rows that reached the node."""
    value: list[list[float]]
    """After shrinkage: the probability of each class, or the one predicted number."""
    label: list[int] | None
    """Position in the model's classes of the label that the decision rule gives."""
    counts: list[list[int]] | None = None
    """Observed: how many of the node's `rows` are of each class, whatever their weights."""
    mean: list[float | None] | None = None
    """Observed: the weighted mean target of the node's `rows`, if it has any."""


class Decision(_Frozen):
    """How probabilities become a label. Ties go to the first class."""

    rule: Literal["most_probable", "class_weighted", "least_expected_cost", "threshold"]
    class_weights: list[float] | None = None
    costs: list[list[float]] | None = None
    """By true class, then predicted class."""
    threshold: float | None = None
    """Of two classes, the positive one is predicted when its probability is above this."""


class FrozenModel(_Frozen):
    format: Literal[1] = 1
    task: TaskName
    target: Column
    classes: list[Label] | None = None
    positive_class: Label | None = None
    decision: Decision | None = None
    features: list[Feature]
    nodes: Nodes
    scoring: Scoring
    weight: str | None = None
    """The column of row weights in training, which scoring uses too."""
    exposure: str | None = None
    """If given, the target is a count, and values are rates per unit of this column."""
    monotone: dict[str, int] = {}
    """Columns with which the number, or the positive class's probability, only rises or falls."""
    slices: list[str] = []
    """Columns by which a test's evidence is broken down."""
    params: TreeParams = TreeParams()
    shrinkage: float = 0.0
    seed: int = 0
    feature_importances: dict[str, float] = {}

    @property
    def required(self) -> list[Feature]:
        """The features that the tree splits on, in the order of `features`."""
        used = set(self.nodes.feature)
        return [feature for i, feature in enumerate(self.features) if i in used]

    def digest(self) -> str:
        """Equal for models with identical splits and leaves, however they were reached."""
        names = [None if i is None else self.features[i].name for i in self.nodes.feature]
        levels = [feature.levels for feature in self.required]
        about = repr((self.target.name, self.classes, names, levels))
        tree = self.nodes.model_dump_json(exclude={"feature", "counts", "mean"})
        return hashlib.sha256((about + tree).encode()).hexdigest()
