"""The parameters of a tree, and a grid of them. Names and meanings are scikit-learn's."""

from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from prunery.spec.fields import Amount, Count, Share, Strict, choices, doc

Criterion = Literal["gini", "entropy", "log_loss", "squared_error", "poisson"]
GrowthName = Literal["greedy", "lookahead", "guided"]
Risk = Literal["impurity", "error"]
ClassWeight = Literal["balanced"] | dict[str, Annotated[float, Field(ge=1e-9, le=1e9)]] | None
MaxFeatures = Count | Share | Literal["sqrt", "log2"] | None


class TreeParams(BaseModel):
    """One value for each name in the grid. The defaults set no limit."""

    # Stored models lack any field that is added later, so its default must mean "as before".
    model_config = ConfigDict(frozen=True)

    growth: Annotated[GrowthName, doc("How the tree is grown.", "greedy")] = "greedy"
    min_samples_leaf: Annotated[int | float, doc("Fewest rows in a leaf.", 20)] = 1
    criterion: Annotated[Criterion | None, doc("Split quality.", "gini")] = None
    min_weight_fraction_leaf: Annotated[float, doc("Least share of weight in a leaf.", 0.0)] = 0.0
    max_features: Annotated[MaxFeatures, doc("Columns drawn at each node.", None)] = None
    class_weight: Annotated[ClassWeight, doc("Weights of the classes.", None)] = None
    max_depth: Annotated[int | None, doc("The depth limit.", None)] = None
    min_samples_split: Annotated[int | float, doc("Fewest rows in a node that splits.", 2)] = 2
    max_leaf_nodes: Annotated[int | None, doc("Most leaves, grown best first.", None)] = None
    min_impurity_decrease: Annotated[float, doc("Least gain of a split.", 0.0)] = 0.0
    pruning_risk: Annotated[Risk, doc("What pruning minimises.", "impurity")] = "impurity"
    ccp_alpha: Annotated[float, doc("The price of a leaf in pruning.", 0.0011)] = 0.0

    def replace(self, **values: object) -> "TreeParams":
        return self.model_copy(update=values)

    def key(self, without: Collection[str]) -> str:
        """The other values. As JSON, since a `max_features` of 1 is a count and 1.0 a share."""
        return self.model_dump_json(exclude=set(without))


class Grid(Strict):
    """The values to try for each parameter. Names and meanings are scikit-learn's."""

    growth: Annotated[
        list[GrowthName],
        choices(
            "Ways to grow: greedy (CART), lookahead (the best tree of each small size), or guided "
            "(on an ensemble's predictions).",
            ["greedy", "guided"],
        ),
    ] = ["greedy"]
    criterion: Annotated[
        list[Criterion] | None,
        choices("Split quality; by default gini or squared_error.", ["gini", "entropy"]),
    ] = None
    max_depth: Annotated[list[Count | None], choices("Depth limits.", [4, 8, None])] = [None]
    min_samples_split: Annotated[
        list[Annotated[Count, Field(ge=2)] | Share],
        choices("Fewest rows in a node that splits: a count or a share.", [2, 40]),
    ] = [2]
    min_samples_leaf: Annotated[
        list[Count | Annotated[float, Field(strict=True, gt=0, lt=1)]],
        choices("Fewest rows in a leaf: a count or a share.", [1, 5, 20]),
    ] = [1]
    min_weight_fraction_leaf: Annotated[
        list[Annotated[Amount, Field(le=0.5)]],
        choices("Least share of the total weight in a leaf.", [0.0, 0.01]),
    ] = [0.0]
    max_leaf_nodes: Annotated[
        list[Annotated[Count, Field(ge=2)] | None],
        choices("Most leaves, grown best first.", [15, None]),
    ] = [None]
    min_impurity_decrease: Annotated[
        list[Amount], choices("Least weighted fall in impurity for a split.", [0.0, 0.001])
    ] = [0.0]
    max_features: Annotated[
        list[MaxFeatures],
        choices("Columns drawn at each node: a count, a share, sqrt or log2.", ["sqrt", None]),
    ] = [None]
    class_weight: Annotated[
        list[ClassWeight], choices("None, balanced, or a weight by label.", [None, "balanced"])
    ] = [None]
    pruning_risk: Annotated[
        list[Risk],
        choices("What pruning minimises: impurity (scikit-learn) or error (rpart).", ["error"]),
    ] = ["impurity"]
    ccp_alpha: Annotated[
        Literal["path"] | Annotated[list[Amount], Field(min_length=1)],
        doc("Alphas to try, or `path` for every step of the pruning path.", "path"),
    ] = "path"
