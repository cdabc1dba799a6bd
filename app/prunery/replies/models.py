"""A model, its aliases and its looks at test rows, as callers see them."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict

from prunery.replies.datasets import ColumnType
from prunery.results.testing import HoldoutResult, Scores
from prunery.results.tuning import Depth, Leaves, Params, Shrinkage
from prunery.spec import Label, Scoring, TaskName, doc
from prunery.spec.edits import Edit

Origin = Literal["tuned", "picked", "edited", "refit"]

_ID = "mdl_3b8e5a1f7c9d2046"


class ModelSummary(BaseModel):
    """A frozen tree and its lineage. It outlives the run, dataset and parent that it names."""

    model_config = ConfigDict(from_attributes=True)

    id: Annotated[str, doc("It never changes.", _ID)]
    name: Annotated[str | None, doc("Its run's name.", "first try")]
    task: Annotated[TaskName, doc("The kind of target.", "classification")]
    target: Annotated[str, doc("The column that it predicts.", "Churn")]
    leaves: Leaves
    run_id: Annotated[str, doc("The run that chose its parameters.", "run_c47e1b09d2a6f385")]
    dataset_id: Annotated[str, doc("The table that it was grown on.", "ds_5f1d8c3a9b7e2046")]
    parent_id: Annotated[str | None, doc("The model that it was made from.", None)]
    origin: Annotated[Origin, doc("How: by its run, or else from its parent.", "tuned")]
    engine_version: Annotated[str, doc("The version that grew it.", "0.1.0")]
    created_at: Annotated[datetime, doc("When it was frozen.", "2027-01-02T09:30:00Z")]


class FeatureView(BaseModel):
    """A column that the tree was offered."""

    name: Annotated[str, doc("As in the training table.", "Contract")]
    type: Annotated[ColumnType, doc("How its values are read.", "category")]
    required: Annotated[bool, doc("The tree uses it, so each row must have it.", True)]
    levels: Annotated[
        list[str] | list[float] | None,
        doc("The training values of a required column that is split as categories.", ["One year"]),
    ]
    had_missing: Annotated[bool, doc("Some training rows had no value.", False)]


class DecisionView(BaseModel):
    """How probabilities become a label. Ties go to the first class."""

    model_config = ConfigDict(from_attributes=True)

    rule: Annotated[
        Literal["most_probable", "class_weighted", "least_expected_cost", "threshold"],
        doc("How the label is chosen.", "most_probable"),
    ]
    class_weights: Annotated[list[float] | None, doc("They multiply the probabilities.", [1, 3])]
    costs: Annotated[
        list[list[float]] | None, doc("By true, then predicted class.", [[0, 1], [5, 0]])
    ]
    threshold: Annotated[float | None, doc("The positive class is predicted above it.", 0.5)]


class ModelDetails(ModelSummary):
    """All but the field `test`, which in the library is a method."""

    edits: Annotated[list[Edit], doc("If it is edited, what was done to its parent.", [])]
    caveat: Annotated[
        str | None, doc("For a tree that was picked or edited: what can judge it.", None)
    ]
    aliases: Annotated[list[str], doc("The aliases that point at it.", ["churn"])]
    features: Annotated[list[FeatureView], doc("In the order of a 2-D tensor's columns.", [])]
    required: Annotated[list[str], doc("The columns that each row must have.", ["Contract"])]
    classes: Annotated[list[Label] | None, doc("The probabilities' order.", ["No", "Yes"])]
    positive_class: Annotated[Label | None, doc("Of two classes, the one detected.", "Yes")]
    decision: Annotated[DecisionView | None, doc("For classes.", {"rule": "most_probable"})]
    depth: Depth
    rows: Annotated[int, doc("Rows that it was grown on.", 5634)]
    scoring: Annotated[Scoring, doc("What it was tuned for.", "accuracy")]
    exposure: Annotated[str | None, doc("Predictions are rates per unit of it.", None)]
    monotone: Annotated[dict[str, int], doc("The constraints that it keeps.", {"tenure": -1})]
    params: Params
    shrinkage: Shrinkage
    feature_importances: Annotated[
        dict[str, float], doc("Share of the fall in impurity, by column used.", {"Contract": 0.6})
    ]
    tests: Annotated[list[HoldoutResult], doc("Every evaluation of it, oldest first.", [])]


class ModelView(ModelDetails):
    """All that a caller needs to know of a model."""

    test: Annotated[HoldoutResult | None, doc("Its own test set.", {"status": "sealed"})]


class MoveView(BaseModel):
    """One setting of an alias."""

    model_config = ConfigDict(from_attributes=True)

    model_id: Annotated[str, doc("Where it was pointed.", _ID)]
    forced: Annotated[bool, doc("The move failed the compatibility check.", False)]
    moved_at: Annotated[datetime, doc("When.", "2027-01-02T09:30:00Z")]


class AliasView(BaseModel):
    """A name that stands for a model wherever an id can."""

    model_config = ConfigDict(from_attributes=True)

    name: Annotated[str, doc("The alias.", "churn")]
    model_id: Annotated[str, doc("Where it points now.", _ID)]
    history: Annotated[list[MoveView], doc("Every setting, newest first.", [])]


class LookView(BaseModel):
    """One look at test rows. It outlives the model, run and dataset that it names."""

    id: Annotated[int, doc("Entries count from 1, in the order of their looks.", 7)]
    created_at: Annotated[datetime, doc("When the look was taken.", "2027-01-02T09:30:00Z")]
    model_id: Annotated[str, doc("The model that was scored.", _ID)]
    run_id: Annotated[str, doc("The run that chose it.", "run_c47e1b09d2a6f385")]
    dataset_id: Annotated[str, doc("The dataset that held the rows.", "ds_5f1d8c3a9b7e2046")]
    data_fingerprint: Annotated[str, doc("A SHA-256 of that typed table.", "5f1d8c3a9b7e2046…")]
    target: Annotated[str, doc("The column that was predicted.", "Churn")]
    engine_version: Annotated[str, doc("The version that scored it.", "0.1.0")]
    look: Annotated[int, doc("1 for the first look at these rows.", 1)]
    result: Annotated[Scores, doc("What the look showed.", {"score": 0.792, "pristine": True})]
