"""A plan's training rows, encoded and sorted once for all of its growth settings."""

from dataclasses import dataclass, field

from prunery.arrays import Longs
from prunery.builders.grower import Tops
from prunery.builders.training import Training, training_rows
from prunery.control import Control
from prunery.tables.table import Table
from prunery.tasks import TASKS
from prunery.tuning.planning.folds import Structure
from prunery.tuning.planning.loops import CVLoops, FoldSet, plan_loops
from prunery.tuning.planning.plan import Plan


@dataclass(frozen=True)
class Problem:
    plan: Plan
    training: Training
    loops: CVLoops
    groups: Longs | None
    """By row, a code that it shares with any rows that must stay with it."""
    tops: dict[FoldSet, Tops] = field(default_factory=dict)
    """What earlier settings grew, for later ones to resume from. No result depends on it."""


def prepare(plan: Plan, table: Table, control: Control) -> Problem:
    spec, rows = plan.spec, plan.folds[0] >= 0
    train = table.part(spec.roles, rows)
    training = training_rows(
        table,
        rows,
        features=spec.features,
        categorical=spec.categorical,
        target=spec.target,
        weight=spec.weight,
        task=TASKS[spec.task].of(spec, train.cells(spec.target)),
        seed=spec.seed,
        control=control,
        exposure=spec.exposure,
        slices=spec.slices,
    )
    structure = Structure.of(train, spec, plan.copies)
    groups = structure.copies if structure.groups is None else structure.groups
    return Problem(plan, training, plan_loops(spec, plan.folds[:, rows], structure), groups)
