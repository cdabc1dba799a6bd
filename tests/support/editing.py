"""A run's trees, shaped at random as a user might."""

from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np

from prunery.control import Control
from prunery.editing.edits import Budget, edit
from prunery.editing.steps import freeze_step
from prunery.errors import InvalidInput
from prunery.spec.edits import Edit
from prunery.tuning.refit import training_of
from prunery.tuning.run import run_plan
from tests.support.growing import messy_table, planned, table_of


def varied_table(seed, classes, rows=360):
    """`messy_table`, with a date and a boolean too."""
    rng = np.random.default_rng(seed)
    days = [datetime(2020, 1, 1) + timedelta(int(day)) for day in rng.integers(0, 900, rows)]
    frame = messy_table(seed, rows, classes).frame
    return table_of(**frame.to_dict(), day=days, flag=rng.random(rows) < 0.4)


class Workbench:
    def __init__(self, table, **spec):
        cv = {"folds": 3, "nested": False, "group": None, "time": None}
        plan, self.control = planned(table, **{"grid": {}, "cv": cv} | spec), Control()
        self.table, self.spec, self.outcome = table, plan.spec, run_plan(plan, table, self.control)
        self.model, self.rows = self.outcome.model, table.frame.filter(plan.folds[0] >= 0)
        self.training = training_of(self.model, table, plan.folds[0] >= 0, self.control)

    def pick(self, step):
        trees, path = self.outcome.path_trees, self.outcome.path
        return freeze_step(self.model, self.training, trees, path, step, self.control)

    def edit(self, model, *edits):
        edits = [Edit.model_validate(each) for each in edits]
        return edit(model, self.training, edits, Budget.of(self.spec, model.params), self.control)

    def random_edits(self, seed, count):
        """Each edit that was accepted, with the model that it gave."""
        rng, model = np.random.default_rng(seed), self.model
        for _ in range(count):
            change = {"node": int(rng.integers(len(model.nodes.left)))} | self._change(rng)
            with suppress(InvalidInput):
                model = self.edit(model, change)
                yield change, model

    def _change(self, rng):
        if (kind := rng.choice(["prune", "grow", "split"], p=[0.2, 0.3, 0.5])) != "split":
            return {str(kind): True}
        feature = self.training.features[rng.integers(len(self.training.features))]
        seen = self.rows[feature.name].drop_nulls().sample(2, seed=int(rng.integers(99))).to_list()
        if feature.levels is not None or feature.column.type == "boolean":
            test = {"levels": seen[:1] if feature.levels is None else seen}
        else:
            test = {"threshold": seen[0] if feature.column.type == "number" else str(seen[0])}
        missing = [None, "left", "right"][rng.integers(3)]
        return {"split": {"column": feature.name, "missing": missing} | test}


def edited_model(seed, classes):
    *_, (_, model) = Workbench(varied_table(seed, classes)).random_edits(seed, 25)
    return model
