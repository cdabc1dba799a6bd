"""From a submitted spec to a plan: every default resolved and every row given its place."""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from prunery.arrays import Ints
from prunery.errors import InvalidInput
from prunery.limits import Limits
from prunery.spec import ROW_ORDER, Grid, RunSpec
from prunery.tables.table import Table
from prunery.tuning.objective import classes_of, objective_of
from prunery.tuning.packing import pack, unpack
from prunery.tuning.planning import checks
from prunery.tuning.planning.defaults import with_defaults, with_task
from prunery.tuning.planning.features import choose_features
from prunery.tuning.planning.folds import DROPPED, TEST, Folds, Structure, deal, hold_out
from prunery.tuning.planning.schemes import plan_contests
from prunery.tuning.search.grid import settings_of


@dataclass(frozen=True)
class Plan:
    spec: RunSpec
    folds: Folds
    """(repeats, table rows): a fold number, TEST or DROPPED."""
    left_out: dict[str, str]
    notes: list[str]

    @property
    def grid(self) -> Grid:
        assert self.spec.grid is not None
        return self.spec.grid

    @property
    def units(self) -> int:
        return len(settings_of(self.grid))

    @property
    def columns(self) -> list[str]:
        """The table's columns that tuning reads."""
        return list(dict.fromkeys([*(self.spec.features or ()), *roles_of(self.spec)]))

    @property
    def train_rows(self) -> Ints:
        return np.flatnonzero(self.folds[0] >= 0).astype(np.int32)

    @property
    def test_rows(self) -> Ints:
        return np.flatnonzero(self.folds[0] == TEST).astype(np.int32)

    def to_bytes(self) -> bytes:
        return zlib.compress(pack(self), level=1)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return unpack(zlib.decompress(data), cls)


def plan_run(spec: RunSpec, table: Table, limits: Limits) -> Plan:
    """Seal the test rows, then decide all else from the training rows. Raises InvalidInput."""
    notes: list[str] = []
    checks.check_names(spec, table)
    spec = with_task(spec, table, notes)
    checks.check_cells(spec, table)

    folds = np.tile(_seal(spec, table, notes), (spec.cv.repeats, 1))
    training = folds[0] >= 0
    train = table.part(table.columns, training)
    if not training.any():
        raise InvalidInput("No row is left to train on. Check test.fraction, cv.time and weight.")
    target = train.cells(spec.target)
    checks.check_target(spec, target, limits)
    classes = classes_of(target) if spec.task == "classification" else []
    features, left_out = choose_features(spec, train)
    spec = with_defaults(spec.model_copy(update={"features": features}), target, classes, notes)
    plan = Plan(spec, folds, left_out, notes)

    checks.check_options(spec, classes, limits)
    checks.check_memory(spec, len(target), len(classes), limits)
    objective = objective_of(spec, classes)
    for class_weight in plan.grid.class_weight:
        objective.class_weights(class_weight, np.ones(len(classes)))

    structure = Structure.of(train, spec)
    for repeat, dealing in enumerate(folds):
        dealing[training] = deal(structure, spec.cv.folds, spec.seed + repeat)
    plan_contests(spec, folds[:, training], structure)  # Inner folds may be impossible to deal.
    return plan


def _seal(spec: RunSpec, table: Table, notes: list[str]) -> Folds:
    """Each row as TEST, DROPPED, or 0 for training."""
    labelled = table.cells(spec.target).is_not_null().to_numpy()
    structure = Structure.of(table.part(roles_of(spec), labelled), spec)
    places = np.full(table.frame.height, DROPPED, np.int16)
    places[labelled] = np.where(hold_out(structure, spec.test), TEST, 0)
    if not labelled.all():
        notes.append(f"Dropped {np.count_nonzero(~labelled)} rows with no {spec.target!r}.")
    if spec.weight is not None:
        weightless = labelled & (table.cells(spec.weight).to_numpy() == 0)
        places[weightless] = DROPPED
        if weightless.any():
            notes.append(f"Dropped {np.count_nonzero(weightless)} rows with a weight of 0.")
    return places


def roles_of(spec: RunSpec) -> list[str]:
    """The columns that play a part other than a feature's."""
    time = None if spec.cv.time == ROW_ORDER else spec.cv.time
    roles = (spec.target, spec.weight, spec.cv.group, time)
    return [name for name in dict.fromkeys(roles) if name is not None]
