"""Growing a chosen tree again: on all the rows, or on those of a fold."""

from prunery.arrays import Flags, Ints
from prunery.builders import builder_for
from prunery.builders.fitted import FittedTree
from prunery.builders.training import Training, training_rows
from prunery.builders.training_set import TrainingSet
from prunery.control import Control
from prunery.evaluation.holdout import answers_for
from prunery.model.frozen import FrozenModel
from prunery.spec import TreeParams
from prunery.tables.table import Table
from prunery.tasks import TASKS
from prunery.tuning.freeze import freeze


def refit(model: FrozenModel, table: Table, control: Control) -> FrozenModel:
    """A model with the same parameters, grown on every row that has a target and some weight."""
    training = training_of(model, table, answers_for(model, table).usable, control)
    fitted = regrow(training, training.all_rows, model.params, control)
    return freeze(training, fitted, model.params, model.shrinkage, model.scoring)


def training_of(model: FrozenModel, table: Table, rows: Flags, control: Control) -> Training:
    """The flagged rows, under the model's features, weights, constraints and decision rule."""
    return training_rows(
        table,
        rows,
        features=[feature.name for feature in model.features],
        categorical=[feature.name for feature in model.features if feature.levels is not None],
        target=model.target.name,
        weight=model.weight,
        task=TASKS[model.task].of_model(model, table.cells(model.target.name).filter(rows)),
        seed=model.seed,
        control=control,
        exposure=model.exposure,
        slices=model.slices,
    )


def regrow(training: Training, rows: Ints, params: TreeParams, control: Control) -> FittedTree:
    """The tree that these parameters give on these rows, alpha included."""
    by_impurity = params.pruning_risk == "impurity" and params.max_leaf_nodes is None
    floor = params.ccp_alpha / 2 if by_impurity and not len(training.task.monotone) else 0.0
    source = TrainingSet(training, rows, control, alpha_floor=floor)
    (grown,) = builder_for(params).trees(source, [params])
    return grown.pruned(params)
