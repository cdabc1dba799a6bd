"""What tuning finds from the training rows alone. A higher score is always better."""

from typing import Annotated, Literal

from pydantic import BaseModel

from prunery.results.ceiling import Ceiling
from prunery.results.cutoff import OperatingPoint
from prunery.spec import Label, Rule, Scoring, TaskName, TreeParams, doc
from prunery.spec.params import GrowthName

Params = Annotated[TreeParams, doc("Grid values that give this tree.", {"min_samples_leaf": 20})]
Leaves = Annotated[int, doc("Number of leaves.", 9)]
Depth = Annotated[int, doc("Splits on the longest way from the root to a leaf.", 4)]
Shrinkage = Annotated[float, doc("Strength of the pull of leaves toward their ancestors.", 10.0)]

DiagnosisCode = Literal[
    "healthy_peak",
    "alpha_at_minimum",
    "no_signal",
    "weak_signal",
    "overfit",
    "shallow_with_gap",
    "underfit",
    "horizon",
    "too_deep_to_read",
    "grid_edge",
    "possible_leak",
    "dominant_feature",
    "row_order_drift",
    "rare_class",
    "cutoff_not_met",
    "ceiling",
    "repeated_subjects",
    "copied_rows",
    "time_order",
]


class Measured(BaseModel):
    """A tree's size and scores."""

    leaves: Leaves
    depth: Depth
    train_score: Annotated[float, doc("Score on the rows that it was grown on.", 0.803)]
    cv_score: Annotated[float, doc("Mean score over the folds.", 0.797)]
    cv_se: Annotated[float, doc("Standard error of that mean.", 0.004)]


class Candidate(Measured):
    """A tree that selection could pick."""

    params: Params
    shrinkage: Shrinkage


class Unconstrained(Measured):
    """The tree grown with no limit, pruning or shrinkage."""

    gap: Annotated[float, doc("Training score minus CV score.", 0.27)]


class PathStep(Measured):
    """One tree of the pruning path."""

    ccp_alpha: Annotated[float, doc("The alpha from which this tree is optimal.", 0.00104)]
    risk: Annotated[float, doc("The tree's risk R: leaf impurity or error, by row share.", 0.28)]


class DepthPoint(Measured):
    """The unconstrained tree, cut at one depth."""

    max_depth: Annotated[int, doc("The depth limit.", 4)]
    features_used: Annotated[int, doc("Columns that the tree splits on.", 6)]


class DepthCurve(BaseModel):
    """Scores against `max_depth` alone."""

    best_depth: Annotated[int, doc("The limit with the best CV score.", 5)]
    one_se_depth: Annotated[int, doc("The smallest limit within one SE of the best.", 3)]
    items: Annotated[list[DepthPoint], doc("One point per limit, shallowest first.", [])]


class OuterFold(BaseModel):
    """What selection picked without one fold, and how that did on the fold."""

    score: Annotated[float, doc("Score on the fold.", 0.79)]
    baseline_score: Annotated[float | None, doc("The best constant's score there.", 0.735)] = None
    leaves: Leaves
    depth: Depth
    params: Params
    shrinkage: Shrinkage
    threshold: Annotated[float | None, doc("Under `cutoff`, where it cut.", None)] = None


class Stability(BaseModel):
    """How far the outer folds agree with the final choice."""

    min_leaves: Annotated[int, doc("The smallest tree that an outer fold picked.", 6)]
    max_leaves: Annotated[int, doc("The largest tree that an outer fold picked.", 14)]
    agreement: Annotated[
        dict[str, float],
        doc("By tuned parameter, the share of folds with the final value.", {"criterion": 0.8}),
    ]


class NestedCV(BaseModel):
    """An estimate of the whole procedure, selection included. It chooses nothing."""

    score: Annotated[float, doc("Mean score over the outer folds.", 0.794)]
    se: Annotated[float, doc("Standard error of that mean.", 0.005)]
    folds: Annotated[list[OuterFold], doc("Each outer fold, repeat by repeat.", [])]
    stability: Annotated[
        Stability, doc("How stable the choice was.", {"min_leaves": 6, "max_leaves": 14})
    ]


class Finding(BaseModel):
    """One diagnosis."""

    code: Annotated[DiagnosisCode, doc("A stable code.", "healthy_peak")]
    message: Annotated[str, doc("What it means and what to do next.", "The CV score peaks…")]


class RowCounts(BaseModel):
    """Where the rows went."""

    train: Annotated[int, doc("Rows for tuning and growth.", 5634)]
    test: Annotated[int, doc("Rows sealed for the test.", 1409)]
    dropped: Annotated[int, doc("Rows with no target or with zero weight.", 0)]


_TREE = {"leaves": 9, "depth": 4, "cv_score": 0.797}


class TuningResult(BaseModel):
    """Everything that is known once the model is frozen and before the test is opened."""

    rows: Annotated[RowCounts, doc("Row counts.", {"train": 5634, "test": 1409, "dropped": 0})]
    task: Annotated[TaskName, doc("The kind of target.", "classification")]
    scoring: Annotated[Scoring, doc("What every score here measures.", "accuracy")]
    positive_class: Annotated[Label | None, doc("Of two classes, the one detected.", "Yes")]
    left_out: Annotated[
        dict[str, str], doc("Columns left out by default, and why.", {"id": "an identifier"})
    ]
    notes: Annotated[list[str], doc("Defaults that were applied.", ["Dropped 3 rows…"])]
    baseline_score: Annotated[float, doc("CV score of the best constant prediction.", 0.735)]
    selected: Annotated[Candidate, doc("The frozen tree.", _TREE)]
    alternatives: Annotated[dict[Rule, Candidate], doc("Each rule's pick.", {"best": _TREE})]
    unconstrained: Annotated[Unconstrained, doc("The tree with no limits.", _TREE)]
    pre_pruned: Annotated[Candidate, doc("The best tree by early stopping alone.", _TREE)]
    post_pruned: Annotated[Candidate, doc("The best tree by growing, then pruning.", _TREE)]
    nested_cv: Annotated[NestedCV | None, doc("Null unless `cv.nested`.", {"score": 0.794})]
    ceiling: Annotated[Ceiling | None, doc("Null unless `ceiling`.", {"score": 0.806})] = None
    by_size: Annotated[
        dict[GrowthName, list[Measured]],
        doc(
            "With `ceiling` or other growth than greedy: each growth's best trees, by size.",
            {"guided": [_TREE]},
        ),
    ] = {}
    cutoff: Annotated[OperatingPoint | None, doc("Null unless the spec has one.", None)] = None
    feature_importances: Annotated[
        dict[str, float], doc("Share of the fall in impurity, by column used.", {"tenure": 0.6})
    ]
    duplicate_rows: Annotated[int, doc("Training rows that repeat an earlier one.", 0)]
    diagnosis: Annotated[list[Finding], doc("Findings, most pressing first.", [])]
