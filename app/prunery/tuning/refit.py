"""Growing a chosen tree again, on all the rows."""

from prunery.builders import builder_for
from prunery.builders.training import training_rows
from prunery.control import Control
from prunery.model.frozen import FrozenModel
from prunery.tables.table import Table
from prunery.tasks import TASKS
from prunery.tuning.freeze import freeze


def refit(model: FrozenModel, table: Table, control: Control) -> FrozenModel:
    """A model with the same parameters, grown on every row that has a target and some weight."""
    target, params = table.cells(model.target.name), model.params
    usable = target.is_not_null()
    if model.weight is not None:
        usable &= table.cells(model.weight).fill_null(0) > 0
    training = training_rows(
        table,
        usable.to_numpy(),
        features=[feature.name for feature in model.features],
        categorical=[feature.name for feature in model.features if feature.levels is not None],
        target=model.target.name,
        weight=model.weight,
        task=TASKS[model.task].of_model(model, target.filter(usable)),
        seed=model.seed,
        control=control,
    )
    grown = builder_for(params).grow(training, training.all_rows, [params], control)
    return freeze(training, grown.pruned(params), params, model.shrinkage, model.scoring)
