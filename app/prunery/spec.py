"""The tuning spec: one model for the API, the command line and the web form."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt, model_validator

Label = StrictBool | StrictInt | float | str
Task = Literal["classification", "regression"]
Criterion = Literal["gini", "entropy", "log_loss", "squared_error", "poisson"]
Risk = Literal["impurity", "error"]
Rule = Literal["best", "half_se", "one_se"]
Preset = Literal["rules", "importance", "baseline", "accuracy"]
Scoring = Literal[
    "accuracy",
    "balanced_accuracy",
    "f1",
    "f1_macro",
    "f1_weighted",
    "precision",
    "recall",
    "matthews_corrcoef",
    "neg_cost",
    "roc_auc",
    "roc_auc_ovr",
    "average_precision",
    "neg_log_loss",
    "neg_brier_score",
    "r2",
    "neg_mean_squared_error",
    "neg_root_mean_squared_error",
    "neg_mean_absolute_error",
]

ROW_ORDER = "$row"
"""As `cv.time`: the file's own order is time order."""

Count = Annotated[int, Field(strict=True, ge=1, lt=2**31)]
Share = Annotated[float, Field(strict=True, gt=0, le=1)]
Amount = Annotated[float, Field(strict=True, ge=0, le=1e100)]
Seed = Annotated[int, Field(strict=True, ge=0, lt=2**32)]
ClassWeight = Literal["balanced"] | dict[str, Annotated[float, Field(ge=1e-9, le=1e9)]] | None
MaxFeatures = Count | Share | Literal["sqrt", "log2"] | None


def doc(description: str, example: Any, **constraints: Any) -> Any:
    """Field metadata for the OpenAPI document, where every field has words and an example."""
    return Field(description=description, examples=[example], **constraints)


def _choices(description: str, example: Any) -> Any:
    return doc(description, example, min_length=1)


class Strict(BaseModel):
    """Input in which an unknown field or a non-finite number is a mistake."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Grid(Strict):
    """The values to try for each parameter. Names and meanings are scikit-learn's."""

    criterion: Annotated[
        list[Criterion] | None,
        _choices("Split quality; by default gini or squared_error.", ["gini", "entropy"]),
    ] = None
    max_depth: Annotated[list[Count | None], _choices("Depth limits.", [4, 8, None])] = [None]
    min_samples_split: Annotated[
        list[Annotated[Count, Field(ge=2)] | Share],
        _choices("Fewest rows in a node that splits: a count or a share.", [2, 40]),
    ] = [2]
    min_samples_leaf: Annotated[
        list[Count | Annotated[float, Field(strict=True, gt=0, lt=1)]],
        _choices("Fewest rows in a leaf: a count or a share.", [1, 5, 20]),
    ] = [1]
    min_weight_fraction_leaf: Annotated[
        list[Annotated[Amount, Field(le=0.5)]],
        _choices("Least share of the total weight in a leaf.", [0.0, 0.01]),
    ] = [0.0]
    max_leaf_nodes: Annotated[
        list[Annotated[Count, Field(ge=2)] | None],
        _choices("Most leaves, grown best first.", [15, None]),
    ] = [None]
    min_impurity_decrease: Annotated[
        list[Amount], _choices("Least weighted fall in impurity for a split.", [0.0, 0.001])
    ] = [0.0]
    max_features: Annotated[
        list[MaxFeatures],
        _choices("Columns drawn at each node: a count, a share, sqrt or log2.", ["sqrt", None]),
    ] = [None]
    class_weight: Annotated[
        list[ClassWeight], _choices("None, balanced, or a weight by label.", [None, "balanced"])
    ] = [None]
    pruning_risk: Annotated[
        list[Risk],
        _choices("What pruning minimises: impurity (scikit-learn) or error (rpart).", ["error"]),
    ] = ["impurity"]
    ccp_alpha: Annotated[
        Literal["path"] | Annotated[list[Amount], Field(min_length=1)],
        doc("Alphas to try, or `path` for every step of the pruning path.", "path"),
    ] = "path"


class Selection(Strict):
    """How one tree is picked from the cross-validated candidates."""

    rule: Annotated[
        Rule, doc("The best mean, or the smallest tree within ½ or 1 SE of it.", "one_se")
    ] = "half_se"
    max_leaves: Annotated[Count | None, doc("Pick among trees of at most this size.", 12)] = None
    max_depth: Annotated[Count | None, doc("Pick among trees of at most this depth.", 5)] = None


class CrossValidation(Strict):
    """How the training rows are dealt into folds."""

    folds: Annotated[int, doc("Number of folds.", 5, ge=2, le=50)] = 5
    nested: Annotated[bool, doc("Estimate the whole procedure by nested CV.", True)] = True
    inner_folds: Annotated[
        int | None,
        doc("Deal each outer training set afresh; by default it keeps its folds.", 5, ge=2, le=50),
    ] = None
    repeats: Annotated[int, doc("Times that the folds are dealt.", 1, ge=1, le=20)] = 1
    group: Annotated[
        str | None, doc("A column whose equal values always stay on one side.", "patient")
    ] = None
    time: Annotated[
        str | None, doc("A column that orders rows in time, or `$row` for file order.", "date")
    ] = None


class Holdout(Strict):
    """The test set: sealed before tuning and evaluated once."""

    fraction: Annotated[float, doc("Share of rows held out; 0 for none.", 0.2, ge=0, lt=1)] = 0.2
    seed: Annotated[Seed, doc("Picks the test rows.", 42)] = 42
    dataset_id: Annotated[
        str | None, doc("A separate test dataset; then every row trains.", "ds_91c2e07a4b5d3f68")
    ] = None
    evaluate: Annotated[bool, doc("False leaves the test set sealed.", True)] = True


class RunSpec(Strict):
    """What to tune and how. Only `dataset_id` and `target` are required."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"dataset_id": "ds_5f1d8c3a9b7e2046", "target": "Churn"}]}
    )

    dataset_id: Annotated[str, doc("The table to learn from.", "ds_5f1d8c3a9b7e2046")] = ""
    target: Annotated[str, doc("The column to predict.", "Churn")] = ""
    name: Annotated[str | None, doc("A name for people.", "first try", max_length=200)] = None
    task: Annotated[Task | None, doc("By default, told from the target.", "classification")] = None
    positive_class: Annotated[
        Label | None, doc("Of two classes, the one to detect; by default the rarer.", "Yes")
    ] = None
    scoring: Annotated[Scoring | None, doc("What selection maximises.", "f1")] = None
    costs: Annotated[
        dict[str, dict[str, Amount]] | None,
        doc("Cost by true label, then predicted label.", {"Yes": {"No": 5}, "No": {"Yes": 1}}),
    ] = None
    features: Annotated[
        list[str] | None,
        _choices("Columns to use; by default all but identifiers and free text.", ["tenure"]),
    ] = None
    exclude: Annotated[list[str], doc("Columns to leave out.", ["customerID"])] = []
    categorical: Annotated[list[str], doc("Number columns to split as categories.", ["zip"])] = []
    weight: Annotated[str | None, doc("A column of row weights.", "exposure")] = None
    preset: Annotated[Preset | None, doc("A ready grid and selection rule.", "rules")] = None
    grid: Annotated[
        Grid | None, doc("Values to try; `{}` tunes alpha alone.", {"min_samples_leaf": [1, 20]})
    ] = None
    shrinkage: Annotated[
        Literal["auto"] | Amount, doc("Pull of leaves toward their ancestors; 0 for none.", "auto")
    ] = "auto"
    selection: Annotated[Selection, doc("How the tree is picked.", {"rule": "best"})] = Selection()
    cv: Annotated[CrossValidation, doc("The folds.", {"folds": 10})] = CrossValidation()
    test: Annotated[Holdout, doc("The test set.", {"evaluate": False})] = Holdout()
    seed: Annotated[Seed, doc("Deals the folds. It never changes the test rows.", 42)] = 42
    from_run: Annotated[
        str | None, doc("Start from this run's resolved spec.", "run_c47e1b09d2a6f385")
    ] = None

    @model_validator(mode="after")
    def _names_its_data(self) -> Self:
        for field in ("dataset_id", "target"):
            if not getattr(self, field) and self.from_run is None:
                raise ValueError(f"{field} is required, unless from_run supplies it")
        return self
