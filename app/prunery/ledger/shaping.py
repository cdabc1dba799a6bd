"""Models that a user picks or edits. Each learns from its parent's rows, and shares its test."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from prunery.builders.training import Training
from prunery.control import Control
from prunery.editing.edits import Budget, edit
from prunery.editing.steps import freeze_step, preview, step_with
from prunery.errors import Conflict
from prunery.ledger.links import from_bitmap
from prunery.ledger.testing import fit_of, seal_own_test, table_of, untested
from prunery.model.frozen import FrozenModel
from prunery.spec.edits import Edit
from prunery.storage import aliases, ledger, models, runs
from prunery.storage.database import Database
from prunery.storage.ledger import Fit
from prunery.storage.schema import Model, Origin, Run
from prunery.tuning.refit import training_of


def pick_step(database: Database, run_id: str, leaves: int, control: Control) -> tuple[str, bool]:
    """The id of the model that is this step of a run's path, and whether it is new."""
    with database.reading() as session:
        chosen = _model_of(session, run_id)
        if leaves == chosen.leaves:
            return chosen.id, False
        frozen = _frozen_step(session, chosen, leaves, control)
    return _keep(database, chosen, frozen, "picked", [])


def preview_step(database: Database, run_id: str, leaves: int, control: Control) -> FrozenModel:
    """The tree that `pick_step` would keep. Only a large one needs the rows."""
    with database.reading() as session:
        chosen, path = _model_of(session, run_id), runs.path(session, run_id)
        stored = preview(runs.path_trees(session, run_id), path, step_with(path, leaves))
        return stored or _frozen_step(session, chosen, leaves, control)


def edit_model(
    database: Database, ref: str, edits: Sequence[Edit], control: Control
) -> tuple[str, bool]:
    """The id of the model that the edits give, and whether it is new."""
    with database.reading() as session:
        parent = aliases.model(session, ref)
        if (run := session.get(Run, parent.run_id)) is None:
            raise Conflict(
                f"Model {parent.id} cannot be edited: {parent.run_id}, whose constraints an edit "
                "must keep, has been deleted. Tune it again."
            )
        training, budget = (
            _training(session, parent, control),
            Budget.of(run.spec, parent.frozen.params),
        )
    edited = edit(parent.frozen, training, edits, budget, control)
    return _keep(database, parent, edited, "edited", edits)


def with_training(database: Database, ref: str, control: Control) -> tuple[FrozenModel, Training]:
    with database.reading() as session:
        model = aliases.model(session, ref)
        return model.frozen, _training(session, model, control)


def _model_of(session: Session, run_id: str) -> Model:
    runs.details(session, run_id)
    if (model_id := runs.get(session, run_id).model_id) is None:
        raise Conflict(f"The model of {run_id} was deleted. Submit its spec to tune it again.")
    return models.get(session, model_id)


def _frozen_step(session: Session, chosen: Model, leaves: int, control: Control) -> FrozenModel:
    path, path_trees = runs.path(session, chosen.run_id), runs.path_trees(session, chosen.run_id)
    step = step_with(path, leaves)
    training = _training(session, chosen, control)
    return freeze_step(chosen.frozen, training, path_trees, path, step, control)


def _training(session: Session, model: Model, control: Control) -> Training:
    """The rows that the ledger has the model down as trained on, and so no test row."""
    fit, table = fit_of(session, model), table_of(session, model)
    rows = from_bitmap(fit.train_rows, table.frame.height)
    return training_of(model.frozen, table, rows, control)


def _keep(
    database: Database, parent: Model, frozen: FrozenModel, origin: Origin, edits: Sequence[Edit]
) -> tuple[str, bool]:
    """The same request gives the same model again."""
    same = Model.parent_id == parent.id, Model.origin == origin, Model.digest == frozen.digest()
    with database.writing() as session:
        standing = session.scalar(select(Model).where(*same))
        child, fit = (
            standing or models.add(session, frozen, parent, origin, edits),
            fit_of(session, parent),
        )
        if standing is None:
            shared = {column.name: getattr(fit, column.name) for column in Fit.__table__.columns}
            session.add(Fit(**shared | {"model_id": child.id, "cross_validated": False}))
        if fit.test_dataset_id is None:
            reason = "No test rows were held out from its parent."
            ledger.keep_own_test(session, child.id, untested(child.id, reason))
        settled = ledger.model_test(session, child.id)
    if not settled:
        seal_own_test(database, child.id)
    return child.id, standing is None
