"""The ledger's rule: rows are opened once, and every look at them is recorded."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy.orm import Session

from prunery.arrays import Flags
from prunery.errors import Call
from prunery.ledger.history import History, LabelledTable
from prunery.ledger.links import from_bitmap, to_bitmap
from prunery.results.testing import HoldoutResult, Scores
from prunery.storage import ledger, models
from prunery.storage.database import Database
from prunery.storage.ledger import Look, ModelTest, Seal, SeenTable
from prunery.storage.schema import Model, Run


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


class _Standing(NamedTuple):
    """How far a new look's rows can be trusted."""

    look: int
    opened: int
    validated: int
    monitored: int
    """Its rows that were scored before, cross-validated on, and used to monitor this tree."""
    completes: bool
    """It only adds the champion's score to a retrained model's pristine look."""


def take_look(database: Database, request: LookRequest, reuse: bool) -> HoldoutResult:
    """The request's result, which nobody sees until its look is on record; or else `spent`."""
    model, rival, labelled, rows = request.model, request.rival, request.labelled, request.rows
    while True:
        with database.reading() as session:
            history, standing = History(session, labelled), None
            # An identical tree that was scored on just these rows has told all there is to tell.
            trees = model.digest, rival.digest if rival else None
            if look := ledger.look_with(session, labelled.id, *trees, to_bitmap(rows)):
                result = ledger.model_test(session, model.id, look.entry)
            elif (spent := not history.unspent(request.spends).any()) and not (
                reuse or _compares_a_retrain(session, request)
            ):
                result = _spent(model.id, labelled.dataset.id, labelled.target, history.spender())
            else:
                standing = _Standing(
                    look=1 + history.looks() if spent else 1,
                    opened=int(history.opened(rows).sum()),
                    validated=int(history.cross_validated(rows).sum()),
                    monitored=int(history.monitored(rows, model).sum()),
                    completes=_completes(session, request),
                )
                result, sealed_rows = None, history.sealed_rows()
        if look and not result:
            result = _with_standing(request.scores(), look)
        elif standing:
            result = _judged(request, standing)
        assert result is not None

        with database.writing(durable=result.status != "spent") as session:
            models.get(session, model.id)
            if standing and not history.is_current(session):
                continue  # Another look came first, and may change the verdict.
            if request.own:
                ledger.keep_own_test(session, model.id, result)
            if standing:
                look = _record(session, request, history.last_entry + 1, result)
                _break_seals(session, sealed_rows, look)
            if look:
                session.merge(ModelTest(model_id=model.id, entry=look.entry, result=result))
            return result


def seal(database: Database, request: LookRequest) -> HoldoutResult:
    """Keep a model's own test for later. It is `spent` if looks have reached all its rows."""
    model_id, labelled = request.model.id, request.labelled
    while True:
        with database.reading() as session:
            history = History(session, labelled)
            if (unspent := history.unspent(request.spends)).any():
                result = _sealed(model_id, labelled.dataset.id)
            else:
                result = _spent(model_id, labelled.dataset.id, labelled.target, history.spender())
        with database.writing(durable=False) as session:
            models.get(session, model_id)
            if history.is_current(session):
                result = ledger.keep_own_test(session, model_id, result)
                if result.status == "sealed":
                    labelled.remember(session)
                    bitmap = to_bitmap(unspent)
                    session.add(Seal(model_id=model_id, table_id=labelled.id, unspent=bitmap))
                return result


def _compares_a_retrain(session: Session, request: LookRequest) -> bool:
    """Whether a rival joins the test that a run with `from_run` has opened."""
    if not (request.own and request.rival):
        return False
    run, own = session.get(Run, request.model.run_id), ledger.model_test(session, request.model.id)
    return bool(run and run.spec.from_run and own and own.status == "evaluated")


def _completes(session: Session, request: LookRequest) -> bool:
    """The first rival, if it is an earlier model of another table, was not picked for its score."""
    model, rival = request.model, request.rival
    if rival is None or not _compares_a_retrain(session, request):
        return False
    own, tests = ledger.model_tests(session, model.id)
    untouched = own and own.pristine and not any(test.comparison for test in tests)
    earlier = rival.created_at < model.created_at and rival.dataset_id != model.dataset_id
    return bool(untouched and earlier)


def _break_seals(session: Session, sealed_rows: dict[str, Flags], look: Look) -> None:
    """Spend these rows of the tables that have sealed tests."""
    for held in ledger.seals(session, sealed_rows) if sealed_rows else ():
        reached = sealed_rows[held.table_id]
        if (unspent := from_bitmap(held.unspent, len(reached)) & ~reached).any():
            held.unspent = to_bitmap(unspent)
        else:
            table = session.get_one(SeenTable, held.table_id)
            result = _spent(held.model_id, table.dataset_id, table.target, look)
            ledger.keep_own_test(session, held.model_id, result)


def _with_standing(result: HoldoutResult, look: Look) -> HoldoutResult:
    standing = look.scores.model_dump(include={"look", "pristine", "overlap"})
    message = (
        f"This tree is identical to that of {look.model_id}, so it shares that model's result "
        "and no new look was taken."
    )
    return result.model_copy(update=standing | {"message": message})


def _sealed(model_id: str, dataset_id: str) -> HoldoutResult:
    return HoldoutResult(
        status="sealed",
        dataset_id=dataset_id,
        message="The test set has not been opened for this model. Compare runs by nested CV.",
        remedies=[Call("score_model", {"ref": model_id}, "open it if this one wins")],
    )


def _spent(model_id: str, dataset_id: str, target: str, look: Look) -> HoldoutResult:
    theirs = look.table.dataset_id
    where = "" if theirs == dataset_id else f", as part of dataset {theirs}"
    reuse = Call("score_model", {"ref": model_id, "reuse": True}, "score it on them anyway")
    return HoldoutResult(
        status="spent",
        dataset_id=dataset_id,
        spent_by=look.model_id,
        message=(
            f"The test of these rows for {target!r} was opened by {look.model_id}{where}, so a "
            "further look is not pristine. Rely on the nested-CV estimate, if the run chose "
            "the tree."
        ),
        remedies=[on_fresh_rows(model_id), reuse],
    )


def on_fresh_rows(model_id: str) -> Call:
    return Call("score_model", {"ref": model_id, "dataset_id": None}, "score it on fresh rows")


def _judged(request: LookRequest, standing: _Standing) -> HoldoutResult:
    """The request's scores, with how far they can be trusted."""
    (look, opened, validated, monitored, completes), scores = standing, request.scores()
    doubts = {
        f"this is look {look} at these rows": look > 1 and not completes,
        f"{opened} of its rows were opened before": opened and not completes,
        f"another run cross-validated on {validated} of its rows": validated,
        f"this tree was monitored on {monitored} of its rows": monitored,
    }
    reasons = [reason for reason, holds in doubts.items() if holds]
    message = "The first look at these rows, taken after the model was frozen."
    if completes:
        message = (
            "The first comparison on these rows, of two models frozen before they were opened."
        )
    if reasons:
        message = f"Not pristine, so the score may flatter the model: {'; '.join(reasons)}."
    if request.own and request.rival and scores.rows_trained_on:
        message += (
            " Leaving out the rows that were trained on can change the mix of the rest, so go by"
            " the difference between the models, and not by either score."
        )
    if scores.score is None:
        message += f" These rows leave {scores.scoring} undefined: see the other metrics."
    overlap = opened / int(request.rows.sum())
    verdict = {"look": look, "overlap": overlap, "pristine": not reasons, "message": message}
    return scores.model_copy(update=verdict)


def _record(session: Session, request: LookRequest, entry: int, result: HoldoutResult) -> Look:
    request.labelled.remember(session)
    look = Look(
        entry=entry,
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
    return look
