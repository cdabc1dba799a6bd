"""A frozen model's test: at the end of its run, or on request, always through the ledger."""

from contextlib import suppress
from functools import cache

import numpy as np
from sqlalchemy.orm import Session

from prunery.arrays import Flags
from prunery.errors import Conflict, InvalidInput, NotFound
from prunery.evaluation.holdout import Rival, answers_for, evaluate, read_answers
from prunery.ledger.history import LabelledTable
from prunery.ledger.links import from_bitmap, to_bitmap
from prunery.ledger.looks import LookRequest, on_fresh_rows, seal, take_look
from prunery.ledger.recognition.hashing import Hashed
from prunery.ledger.recognition.matching import AtHand, recognise
from prunery.model.frozen import FrozenModel
from prunery.results.testing import HoldoutResult
from prunery.storage import aliases, datasets, ledger, models, runs
from prunery.storage.database import Database
from prunery.storage.ledger import Fit
from prunery.storage.schema import Model
from prunery.tables.convert import conform, match_names
from prunery.tables.table import Table
from prunery.tasks.classification import classes_of
from prunery.tuning.planning.folds import TEST
from prunery.tuning.planning.plan import Plan


def check_test_table(plan: Plan, table: Table, test_table: Table) -> None:
    """Refuse a separate test dataset on which the run's model could not be scored."""
    spec, training = plan.spec, plan.folds[0] >= 0
    try:
        conform(test_table, [table.columns[name] for name in spec.features], {})
        target = table.cells(spec.target).filter(training)
        classes = classes_of(target) if spec.task == "classification" else None
        answers = read_answers(
            test_table, table.columns[spec.target], classes, spec.weight, spec.exposure
        )
        answers.require_known(classes)
        its_target = match_names([spec.target], test_table.columns)[spec.target]
        earlier = AtHand(Hashed(table.frame, spec.target))
        if link := recognise(Hashed(test_table.frame, its_target), earlier):
            _require_rows(answers.usable & ~link.among(training))
    except InvalidInput as error:
        raise InvalidInput(f"test.dataset_id cannot serve as the test set. {error}") from error


def enter_table(database: Database, run_id: str, threads: int = 1) -> None:
    """Hash a run's table for the ledger, ahead of the test that would otherwise wait for that."""
    with database.reading() as session:
        spec = runs.get(session, run_id).spec
        if ledger.has_seen(session, spec.dataset_id, spec.target):
            return
        labelled = LabelledTable(session, spec.dataset_id, spec.target, threads)
    with database.writing(durable=False) as session:
        labelled.remember(session)


def settle_run(database: Database, run_id: str, threads: int = 1) -> HoldoutResult:
    """Record what a run's frozen model trained on, and test it if it may be. Safe to repeat."""
    with database.reading() as session:
        if settled := ledger.run_tests(session, [run_id]).get(run_id):
            return settled
        run, places = runs.get(session, run_id), runs.plan(session, run_id).folds[0]
        model, spec = models.get(session, str(run.model_id)), run.spec
        trained = LabelledTable(session, spec.dataset_id, spec.target, threads)
    held_out = places == TEST
    fit = Fit(
        model_id=model.id,
        table_id=trained.id,
        cross_validated=True,
        train_rows=to_bitmap(places >= 0),
        test_rows=to_bitmap(held_out) if held_out.any() else None,
        test_dataset_id=spec.dataset_id if held_out.any() else spec.test.dataset_id,
        group_column=spec.cv.group,
    )
    with database.writing(durable=False) as session:
        trained.remember(session)
        session.merge(fit)
        if fit.test_dataset_id is None:
            result = untested(model.id, "No test rows were held out.")
            return ledger.keep_own_test(session, model.id, result)

    with database.reading() as session:
        model = models.get(session, model.id)
        labelled = trained if held_out.any() else _own_test_table(session, model, fit)
        request = _request(session, model, labelled, own=True)
    if spec.test.evaluate:
        return take_look(database, request, reuse=False)
    return seal(database, request)


def review_sealed(database: Database) -> None:
    """Seal, or find spent, the tests that an older schema holds as sealed."""
    with database.reading() as session:
        model_ids = ledger.sealed_without_seals(session)
    for model_id in model_ids:
        with suppress(Conflict, InvalidInput, NotFound):  # Its dataset or its model has gone.
            seal_own_test(database, model_id)


def seal_own_test(database: Database, model_id: str) -> None:
    with database.reading() as session:
        model = models.get(session, model_id)
        labelled = _own_test_table(session, model, fit_of(session, model))
        request = _request(session, model, labelled, own=True)
    seal(database, request)


def open_test(
    database: Database, ref: str, dataset_id: str | None, compare_to: str | None, reuse: bool
) -> HoldoutResult:
    """Score a model on its own test set or another dataset. Raises Conflict if that is spent."""
    with database.reading() as session:
        model = aliases.model(session, ref)
        fit = fit_of(session, model)
        rival = None
        if compare_to is not None:
            rival = aliases.model(session, compare_to)
            _require_comparable(model, rival)
        own = dataset_id in (None, fit.test_dataset_id)
        standing = ledger.model_test(session, model.id)
        if own and rival is None and standing and standing.status == "evaluated":
            return standing
        if dataset_id is None:
            labelled = _own_test_table(session, model, fit)
        else:
            labelled = LabelledTable(session, dataset_id, model.outline.target.name)
        request = _request(session, model, labelled, own, rival)
    result = take_look(database, request, reuse)
    if result.status == "spent":
        raise Conflict(str(result.message), *result.remedies)
    return result


def fit_of(session: Session, model: Model) -> Fit:
    if fit := session.get(Fit, model.id):
        return fit
    raise Conflict(f"Model {model.id} is not ready: {model.run_id} has not succeeded. Wait for it.")


def table_of(session: Session, model: Model) -> Table:
    """The table that a model was grown on."""
    try:
        return datasets.load(session, model.dataset_id)
    except NotFound as error:
        raise Conflict(
            f"Model {model.id} was grown on dataset {model.dataset_id}, which has been deleted. "
            "Upload the same table again."
        ) from error


def untested(model_id: str, reason: str) -> HoldoutResult:
    return HoldoutResult(status="none", message=reason, remedies=[on_fresh_rows(model_id)])


def _own_test_table(session: Session, model: Model, fit: Fit) -> LabelledTable:
    if fit.test_dataset_id is None:
        raise Conflict(f"Model {model.id} has no test set of its own.", on_fresh_rows(model.id))
    try:
        return LabelledTable(session, fit.test_dataset_id, model.outline.target.name)
    except NotFound as error:
        raise Conflict(
            f"The test rows of {model.id} were in dataset {fit.test_dataset_id}, which has been "
            "deleted. Upload the same table again.",
            on_fresh_rows(model.id),
        ) from error


def _request(
    session: Session, model: Model, labelled: LabelledTable, own: bool, rival: Model | None = None
) -> LookRequest:
    frozen, fit = model.frozen, fit_of(session, model)
    answers = answers_for(frozen, labelled.table)
    offered = np.ones(labelled.n_rows, np.bool_)
    held_out = fit.test_rows if own else None
    if held_out is not None:
        offered = from_bitmap(held_out, labelled.n_rows)
    else:
        answers.require_known(frozen.classes)
    trained = labelled.trained_on(session, fit)
    if rival is not None:
        trained |= labelled.trained_on(session, fit_of(session, rival))
    usable = offered & answers.usable
    rows = _require_rows(usable & ~trained)
    about = {
        "dataset_id": labelled.dataset.id,
        "rows_trained_on": int(np.count_nonzero(usable & trained)),
        "rows_dropped": int(np.count_nonzero(offered & ~usable)),
    }
    other = Rival(rival.id, rival.frozen) if rival else None

    @cache
    def scores() -> HoldoutResult:
        result = evaluate(frozen, labelled.table, answers, rows, fit.group_column, other)
        return result.model_copy(update=about)

    # A split spends its whole table. Otherwise another test.seed would give a fresh look.
    spends = rows if held_out is None else answers.usable
    return LookRequest(model, rival, labelled, rows, spends, own, scores)


def _require_rows(rows: Flags) -> Flags:
    if not rows.any():
        raise InvalidInput(
            "No row is left to score once those that were trained on are left out. "
            "Use a dataset with fresh labelled rows."
        )
    return rows


def _require_comparable(model: Model, rival: Model) -> None:
    def predicts(frozen: FrozenModel) -> str:
        per = f" per unit of {frozen.exposure!r}" if frozen.exposure else ""
        return f"{frozen.task} of the {frozen.target.type} column {frozen.target.name!r}{per}"

    if rival.id == model.id:
        raise InvalidInput(f"compare_to names {model.id} itself. Name another model.")
    if (first := predicts(model.outline)) != (second := predicts(rival.outline)):
        raise InvalidInput(
            f"compare_to needs a model with the same target: {model.id} is a {first}, but "
            f"{rival.id} is a {second}."
        )
