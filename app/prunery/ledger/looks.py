"""The ledger's rule: rows are opened once, and every look at them is recorded."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from prunery.arrays import Flags
from prunery.errors import Call
from prunery.ledger.history import History, LabelledTable, to_bitmap
from prunery.results.testing import HoldoutResult, Scores
from prunery.storage import ledger, models
from prunery.storage.database import Database
from prunery.storage.ledger import Look, ModelTest
from prunery.storage.schema import Model

_ATTEMPTS = 1_000


@dataclass(frozen=True)
class LookRequest:
    """A model, and the rows that it is to be scored on."""

    model: Model
    rival: Model | None
    labelled: LabelledTable
    rows: Flags
    spends: Flags
    """The rows that a look would spend. If all are spent already, it is not a first look."""
    own: bool
    """Whether this is the test set that the model's run held out."""
    scores: Callable[[], HoldoutResult]
    """Worked out at the first call."""


def take_look(database: Database, request: LookRequest, reuse: bool) -> HoldoutResult:
    """The request's result, which nobody sees until its look is on record; or else `spent`."""
    for _ in range(_ATTEMPTS):
        with database.reading() as session:
            history = request.labelled.history(session)
            look = _same_look(request, history)
            shown = look and ledger.model_test(session, request.model.id, look.entry)
        if look is not None:
            result = shown or _with_standing(request.scores(), look)
        elif history.spent[request.spends].all() and not reuse:
            return _spent(request, history)
        else:
            result = _judged(request, history)
        try:
            with database.writing() as session:
                entry = look.entry if look else _record(session, request, history, result)
                models.get(session, request.model.id)
                session.merge(ModelTest(model_id=request.model.id, entry=entry, result=result))
                if request.own:
                    ledger.keep_own_test(session, request.model, result)
            return result
        except IntegrityError:
            continue  # Another look came first, and may change the verdict.
    raise RuntimeError("The ledger refused every attempt to record a look.")


def _same_look(request: LookRequest, history: History) -> Look | None:
    """The look in which an identical tree was scored on just these rows. It tells nothing new."""
    same = request.labelled.id, request.model.digest, to_bitmap(request.rows)
    rival = request.rival.digest if request.rival else None
    alike = (look for look in history.looks if (look.table_id, look.tree, look.rows) == same)
    return next((look for look in alike if look.rival_tree == rival), None)


def _with_standing(result: HoldoutResult, look: Look) -> HoldoutResult:
    standing = look.scores.model_dump(include={"look", "pristine", "overlap"})
    message = (
        f"This tree is identical to that of {look.model_id}, so it shares that model's result "
        "and no new look was taken."
    )
    return result.model_copy(update=standing | {"message": message})


def _spent(request: LookRequest, history: History) -> HoldoutResult:
    own = [look for look in history.looks if look.table_id == request.labelled.id]
    look = own[0] if own else history.looks[0]
    where = "" if own else f", as part of dataset {look.table.dataset_id}"
    ref = request.model.id
    reuse = Call("score_model", {"ref": ref, "reuse": True}, "take a look that is not pristine")
    return HoldoutResult(
        status="spent",
        dataset_id=request.labelled.dataset.id,
        spent_by=look.model_id,
        message=(
            f"The test of these rows for {request.labelled.target!r} was opened by {look.model_id}"
            f"{where}. Rely on the nested-CV estimate."
        ),
        remedies=[on_fresh_rows(ref), reuse],
    )


def on_fresh_rows(model_id: str) -> Call:
    return Call("score_model", {"ref": model_id, "dataset_id": None}, "score it on fresh rows")


def _judged(request: LookRequest, history: History) -> HoldoutResult:
    """The request's scores, with how far they can be trusted."""
    look, scores = 1, request.scores()
    if history.spent[request.spends].all():
        look += max(earlier.look for earlier in history.looks)
    overlap = float(np.mean(history.opened[request.rows]))
    validated = np.count_nonzero(history.cross_validated[request.rows])
    doubts = {
        f"this is look {look} at these rows": look > 1,
        f"{np.count_nonzero(history.opened[request.rows])} of its rows were opened before": overlap,
        f"another run cross-validated on {validated} of its rows": validated,
    }
    reasons = [reason for reason, holds in doubts.items() if holds]
    message = "The first look at these rows, taken after the model was frozen."
    if reasons:
        message = f"Not pristine, so the score may flatter the model: {'; '.join(reasons)}."
    if request.own and request.rival and scores.rows_trained_on:
        message += (
            " Leaving out the rows that were trained on can change the mix of the rest, so go by"
            " the difference between the models, and not by either score."
        )
    if scores.score is None:
        message += f" These rows leave {scores.scoring} undefined: see the other metrics."
    standing = {"look": look, "overlap": overlap, "pristine": not reasons, "message": message}
    return scores.model_copy(update=standing)


def _record(session: Session, request: LookRequest, history: History, result: HoldoutResult) -> int:
    request.labelled.remember(session)
    look = Look(
        entry=history.last_entry + 1,
        table_id=request.labelled.id,
        look=result.look,
        model_id=request.model.id,
        run_id=request.model.run_id,
        tree=request.model.digest,
        rival_tree=request.rival.digest if request.rival else None,
        rows=to_bitmap(request.rows),
        scores=Scores.model_validate(result.model_dump()),
    )
    session.add(look)
    session.flush()
    return look.entry
