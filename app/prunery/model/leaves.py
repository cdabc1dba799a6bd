"""The table of a model's leaves."""

from typing import Any

from prunery.model.frozen import FrozenModel
from prunery.model.rules import Rules, leaves, prediction
from prunery.results.leaves import Leaf, ValuesFrom


def observations(model: FrozenModel, node: int) -> dict[str, Any]:
    """A node's `counts` or its `mean`, whichever the model has."""
    lists = {"counts": model.nodes.counts, "mean": model.nodes.mean}
    return {name: values[node] for name, values in lists.items() if values is not None}


def values_from(model: FrozenModel) -> ValuesFrom:
    """A tree of one leaf gives the rows' best constant, however it was grown."""
    return "ensemble" if model.params.growth == "guided" and model.nodes.left[0] else "rows"


def leaf_table(model: FrozenModel) -> list[Leaf]:
    """Every leaf, from left to right."""
    rules, nodes = Rules(model), model.nodes
    return [
        Leaf(
            leaf=leaf,
            rule=rules.text(leaf),
            rows=nodes.rows[leaf],
            value=nodes.value[leaf] if model.classes else nodes.value[leaf][0],
            value_from=values_from(model),
            prediction=prediction(model, leaf),
            threshold=model.decision.threshold if model.decision else None,
            **observations(model, leaf),
        )
        for leaf in leaves(model)
    ]
