"""From a submitted spec to a plan: every default resolved and every row given its place."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from prunery.arrays import Ints, Longs
from prunery.errors import InvalidInput
from prunery.evaluation.copies import first_copies
from prunery.limits import Limits
from prunery.results.tuning import Finding, RowCounts
from prunery.spec import COPIES, ResolvedSpec, RunSpec
from prunery.tables.table import Table
from prunery.tasks import TASKS
from prunery.tuning.planning import checks
from prunery.tuning.planning.defaults import with_defaults
from prunery.tuning.planning.dependence.choice import Dependence
from prunery.tuning.planning.features import choose_features
from prunery.tuning.planning.folds import DROPPED, TEST, Folds, Structure, assign_folds, hold_out
from prunery.tuning.planning.loops import plan_loops
from prunery.tuning.planning.target import with_task
from prunery.tuning.search.grid import Setting, settings_of


@dataclass(frozen=True)
class Plan:
    spec: ResolvedSpec
    folds: Folds
    """(repeats, table rows): a fold number, TEST or DROPPED."""
    left_out: dict[str, str]
    notes: list[str]
    doubts: list[Finding] = field(default_factory=list)
    """For the diagnosis: dependence between rows that the split does not allow for."""
    copies: Longs | None = None
    """Where copies stay together: a code for each training row, which its copies share."""

    @cached_property
    def settings(self) -> list[Setting]:
        return settings_of(self.spec)

    @property
    def columns(self) -> list[str]:
        """The table's columns that tuning reads."""
        return list(dict.fromkeys([*self.spec.features, *self.spec.roles]))

    @property
    def train_rows(self) -> Ints:
        return np.flatnonzero(self.folds[0] >= 0).astype(np.int32)

    @property
    def test_rows(self) -> Ints:
        return np.flatnonzero(self.folds[0] == TEST).astype(np.int32)

    @property
    def row_counts(self) -> RowCounts:
        dropped = np.count_nonzero(self.folds[0] == DROPPED)
        return RowCounts(train=len(self.train_rows), test=len(self.test_rows), dropped=dropped)


def plan_run(request: RunSpec, table: Table, limits: Limits) -> Plan:
    """Choose how to split the rows, reading no label, and plan that. Raises InvalidInput."""
    checks.check_names(request, table)
    dependence = Dependence.of(table, request)
    for chosen, note in dependence.splits(request):
        with suppress(InvalidInput):  # Such as too few groups. Our own choice never fails a run.
            return _plan(chosen, table, limits, dependence, [note])
    return _plan(request, table, limits, dependence, [])


def _plan(
    request: RunSpec, table: Table, limits: Limits, dependence: Dependence, notes: list[str]
) -> Plan:
    """Seal the test rows, then decide all else from the training rows."""
    # All the labels say only how to stratify the test rows, and which cells to refuse.
    provisional = with_task(request, table, [])
    checks.check_cells(provisional, table)
    copies = first_copies(table, request.target) if request.cv.group == COPIES else None
    folds = np.tile(_seal(provisional, table, copies, notes), (request.cv.repeats, 1))
    if not (training := folds[0] >= 0).any():
        raise InvalidInput("No row is left to train on. Check test.fraction, cv.time and weight.")

    train = table.part(table.columns, training)
    spec, left_out = _resolve(request, train, dependence.no_features(request), limits, notes)
    structure = Structure.of(train, spec, None if copies is None else copies[training])
    for repeat, assignment in enumerate(folds):
        assignment[training] = assign_folds(structure, spec.cv.folds, spec.seed + repeat)
    plan_loops(spec, folds[:, training], structure)  # Inner folds may be impossible to assign.
    return Plan(spec, folds, left_out, notes, list(dependence.doubts(spec)), structure.copies)


def _resolve(
    request: RunSpec, train: Table, unfit: dict[str, str], limits: Limits, notes: list[str]
) -> tuple[ResolvedSpec, dict[str, str]]:
    """The spec with every default filled in, and the columns that were left out."""
    request, target = with_task(request, train, notes), train.cells(request.target)
    checks.check_target(request, target)
    task = TASKS[request.task].of(request, target, limits.max_classes)
    features, left_out = choose_features(request, train, unfit)
    settled = task.defaults(request, target, notes) | {"features": features}
    spec = with_defaults(request.model_copy(update=settled), notes)
    checks.check_options(spec, task, limits)
    checks.check_memory(spec, task, len(target), limits)
    return spec, left_out


def _seal(spec: RunSpec, table: Table, copies: Longs | None, notes: list[str]) -> Folds:
    """Each row as TEST, DROPPED, or 0 for training."""
    labelled = table.cells(spec.target).is_not_null().to_numpy()
    rows = table.part(spec.roles, labelled)
    structure = Structure.of(rows, spec, None if copies is None else copies[labelled])
    places = np.full(table.frame.height, DROPPED, np.int16)
    places[labelled] = np.where(hold_out(structure, spec.test), TEST, 0)
    if not labelled.all():
        notes.append(f"Dropped {np.count_nonzero(~labelled)} rows with no {spec.target!r}.")
    for name, fate in (
        (spec.cv.group_column, "are each a group of their own"),
        (spec.cv.time_column, "go with the row above"),
    ):
        if name is not None and (gaps := rows.cells(name).null_count()):
            notes.append(f"{gaps:,} rows with no {name!r} {fate}.")
    for role, name in (("a weight", spec.weight), ("an exposure", spec.exposure)):
        if name is not None:
            weightless = (places != DROPPED) & (table.cells(name).to_numpy() == 0)
            places[weightless] = DROPPED
            if weightless.any():
                notes.append(f"Dropped {np.count_nonzero(weightless)} rows with {role} of 0.")
    return places
