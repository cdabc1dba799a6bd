"""Growing a chosen tree again, on all the rows."""

import numpy as np

from prunery.control import Control
from prunery.engine.pruning.path import steps_at
from prunery.errors import InvalidInput
from prunery.model.frozen import FrozenModel
from prunery.tables.table import Table
from prunery.tuning.fitting import fit
from prunery.tuning.freeze import freeze
from prunery.tuning.objective import Objective, classes_of
from prunery.tuning.problem import training_rows


def refit(model: FrozenModel, table: Table, control: Control) -> FrozenModel:
    """A model with the same parameters, grown on every row that has a target and some weight."""
    usable = table.cells(model.target.name).is_not_null()
    if model.weight is not None:
        usable &= table.cells(model.weight).fill_null(0) > 0
    classes = classes_of(table.cells(model.target.name).filter(usable)) if model.classes else []
    costs = model.decision.costs if model.decision else None
    if costs is not None and classes != model.classes:
        raise InvalidInput("The table has classes that the model's costs do not cover.")
    positive = model.positive_class if len(classes) == 2 else None
    training = training_rows(
        table,
        usable.to_numpy(),
        features=[feature.name for feature in model.features],
        categorical=[feature.name for feature in model.features if feature.levels is not None],
        target=model.target.name,
        weight=model.weight,
        objective=Objective(
            model.scoring,
            classes,
            None if positive is None else classes.index(positive),
            None if costs is None else np.array(costs),
        ),
        seed=model.seed,
        control=control,
    )
    params = model.params
    fitted = fit(training, np.arange(len(training.target), dtype=np.int32), [params], control)
    schedule, breakpoints = fitted.path(fitted.splits(params), params["pruning_risk"])
    step = steps_at(breakpoints, np.array([params["ccp_alpha"]], float))
    return freeze(training, fitted.cut(schedule.leaf_from > step)[0], params, model.shrinkage)
