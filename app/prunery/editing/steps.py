"""Any step of a run's pruning path, as a model."""

import math

import numpy as np
import polars as pl

from prunery.builders.training import Training
from prunery.control import Control
from prunery.editing.estimate import estimate, frozen_like, serving
from prunery.editing.structure import structure_of
from prunery.errors import Conflict, InvalidInput
from prunery.model.frozen import FrozenModel
from prunery.model.path_trees import PathTrees
from prunery.tuning.refit import regrow
from prunery.tuning.selection.summary import short_alpha


def step_with(path: pl.DataFrame, leaves: int) -> int:
    sizes = path["leaves"].to_numpy()
    step = int(np.searchsorted(-sizes, -leaves))
    if step == len(sizes) or sizes[step] != leaves:
        near = " and ".join(f"{size:,}" for size in sizes[max(step - 1, 0) : step + 1][::-1])
        raise InvalidInput(f"The pruning path has no tree of {leaves:,} leaves. Nearest: {near}.")
    return step


def alpha_of(path: pl.DataFrame, step: int) -> float:
    """A short alpha that gives just this step."""
    alphas = path["ccp_alpha"]
    return short_alpha(alphas[step], alphas[step + 1] if step + 1 < len(alphas) else math.inf)


def preview(path_trees: PathTrees, path: pl.DataFrame, step: int) -> FrozenModel | None:
    """The step's tree, if it is small enough to have been stored with the run."""
    if path["leaves"][step] > path_trees.model.nodes.left.count(None):
        return None
    return path_trees.at(path["ccp_alpha"][step])


def freeze_step(
    chosen: FrozenModel,
    training: Training,
    path_trees: PathTrees,
    path: pl.DataFrame,
    step: int,
    control: Control,
) -> FrozenModel:
    """`chosen` is the run's own model, whose decision rule every step shares."""
    params = chosen.params.replace(ccp_alpha=alpha_of(path, step))
    like = chosen.model_copy(update={"params": params})
    if stored := preview(path_trees, path, step):
        fitted = estimate(training, structure_of(stored, training), params)
        return serving(frozen_like(like, training, fitted), stored.nodes.value, stored.nodes.label)
    model = frozen_like(like, training, regrow(training, training.all_rows, params, control))
    if model.nodes.left.count(None) != path["leaves"][step]:
        raise Conflict(
            "This version of Prunery grows another tree than the one whose path was stored, so "
            "only the steps that the report previews can be picked. Tune again for the others."
        )
    return model
