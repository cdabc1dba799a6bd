"""A run's spec, as it is sent and with every default resolved."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, model_validator

from prunery.metrics import METRICS, Metric
from prunery.spec.cutoff import Cutoff
from prunery.spec.fields import Amount, Count, Label, Scoring, Seed, Strict, TaskName, choices, doc
from prunery.spec.params import Grid

Rule = Literal["best", "half_se", "one_se"]
Preset = Literal["rules", "importance", "baseline", "accuracy"]

ROW_ORDER = "$row"
"""As `cv.time`: the file's own order is time order."""
COPIES = "$copies"
"""As `cv.group`: rows that are equal, whatever their target, are a group."""
MOST_SLICES = 20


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
        str | None,
        doc(
            "A column whose equal values always stay on one side, or `$copies` for equal rows. "
            "Left out, it may be chosen from the table; null means none.",
            "patient",
        ),
    ] = None
    time: Annotated[
        str | None,
        doc(
            "A column that orders rows in time, or `$row` for file order. Left out, it may be "
            "chosen from the table; null means none.",
            "date",
        ),
    ] = None

    @property
    def group_column(self) -> str | None:
        return None if self.group == COPIES else self.group

    @property
    def time_column(self) -> str | None:
        return None if self.time == ROW_ORDER else self.time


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
    task: Annotated[TaskName | None, doc("By default, told from the target.", "classification")] = (
        None
    )
    positive_class: Annotated[
        Label | None,
        doc(
            "Of two classes, the one to detect; by default the affirmative one, or else the rarer.",
            "Yes",
        ),
    ] = None
    scoring: Annotated[Scoring | None, doc("What selection maximises.", "f1")] = None
    costs: Annotated[
        dict[str, dict[str, Amount]] | None,
        doc("Cost by true label, then predicted label.", {"Yes": {"No": 5}, "No": {"Yes": 1}}),
    ] = None
    cutoff: Annotated[
        Cutoff | None, doc("Of two classes, where labels turn positive.", {"min_recall": 0.95})
    ] = None
    features: Annotated[
        list[str] | None,
        choices("Columns to use; by default all but identifiers and free text.", ["tenure"]),
    ] = None
    exclude: Annotated[list[str], doc("Columns to leave out.", ["customerID"])] = []
    categorical: Annotated[list[str], doc("Number columns to split as categories.", ["zip"])] = []
    weight: Annotated[str | None, doc("A column of row weights.", "sample_weight")] = None
    exposure: Annotated[
        str | None, doc("The target is a count: predict it per unit of this column.", "years")
    ] = None
    monotone: Annotated[
        dict[str, Literal[-1, 0, 1]],
        doc("Columns with which the prediction may only rise (1) or fall (-1).", {"tenure": -1}),
    ] = {}
    slices: Annotated[
        list[str],
        doc("Columns by which to break the evidence down.", ["gender"], max_length=MOST_SLICES),
    ] = []
    preset: Annotated[Preset | None, doc("A ready grid and selection rule.", "rules")] = None
    grid: Annotated[
        Grid | None, doc("Values to try; `{}` tunes alpha alone.", {"min_samples_leaf": [1, 20]})
    ] = None
    shrinkage: Annotated[
        Literal["auto"] | Amount, doc("Pull of leaves toward their ancestors; 0 for none.", "auto")
    ] = "auto"
    selection: Annotated[Selection, doc("How the tree is picked.", {"rule": "best"})] = Selection()
    ceiling: Annotated[
        bool | None, doc("Also score an ensemble on the folds; on under `accuracy`.", True)
    ] = None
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

    @property
    def roles(self) -> list[str]:
        """The columns that play a part other than a feature's."""
        roles = (self.target, self.weight, self.exposure, self.cv.group_column, self.cv.time_column)
        return [name for name in dict.fromkeys(roles) if name is not None]


class ResolvedSpec(RunSpec):
    """A spec with every default filled in. It can be sent again as it is."""

    task: Annotated[TaskName, doc("The kind of target.", "classification")]
    scoring: Annotated[Scoring, doc("What selection maximises.", "f1")]
    features: Annotated[list[str], doc("The columns that trees may split on.", ["tenure"])]
    grid: Annotated[Grid, doc("The values that are tried.", {"min_samples_leaf": [1, 20]})]
    ceiling: Annotated[bool, doc("Whether an ensemble is scored on the folds.", True)] = False

    @property
    def compares(self) -> bool:
        """Whether there is more to show than greedy trees."""
        return self.ceiling or self.grid.growth != ["greedy"]

    @property
    def metric(self) -> Metric:
        return METRICS[self.scoring]
