"""Growing a model again on all its rows, with the ledger told what the child has trained on."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from prunery.control import Control
from prunery.editing.estimate import refit_structure
from prunery.evaluation.holdout import answers_for
from prunery.ledger.links import to_bitmap
from prunery.ledger.testing import fit_of, table_of, untested
from prunery.storage import aliases, ledger, models
from prunery.storage.database import Database
from prunery.storage.ledger import Fit
from prunery.storage.schema import Model
from prunery.tuning.refit import refit


def refit_model(database: Database, ref: str, control: Control) -> tuple[str, bool]:
    """The id of a model's refit, and whether it is new. A refit is its own refit."""
    with database.reading() as session:
        parent = aliases.model(session, ref)
        if standing := _refit_of(session, parent):
            return standing, False
        frozen, fit = parent.frozen, fit_of(session, parent)
        table = table_of(session, parent)
    grown = (refit_structure if parent.by_hand else refit)(frozen, table, control)
    rows = answers_for(grown, table).usable

    with database.writing() as session:
        if standing := _refit_of(session, parent):
            return standing, False
        child = models.add(session, grown, parent)
        session.add(
            Fit(
                model_id=child.id,
                table_id=fit.table_id,
                cross_validated=False,
                train_rows=to_bitmap(rows),
                group_column=fit.group_column,
            )
        )
        reason = f"A refit trains on its whole dataset, so go by its parent, {parent.id}."
        ledger.keep_own_test(session, child.id, untested(child.id, reason))
    return child.id, True


def _refit_of(session: Session, model: Model) -> str | None:
    if model.origin == "refit":
        return model.id
    return session.scalar(
        select(Model.id).where(Model.parent_id == model.id, Model.origin == "refit")
    )
