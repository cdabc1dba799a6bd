"""Watching a live model on a new table.

That chooses nothing, so it is no look and spends no later model's test. Two rules keep it from
being a way to peek. Rows of a sealed test are refused. And the ledger notes the rows that a tree
was scored on, so that the same tree's test on them is not pristine.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from prunery.arrays import Flags
from prunery.errors import Call, Conflict, InvalidInput
from prunery.evaluation.drift import Reference, tally_of
from prunery.evaluation.holdout import answers_for, evaluate
from prunery.ledger.history import History, LabelledTable
from prunery.ledger.links import to_bitmap
from prunery.ledger.testing import fit_of
from prunery.model.encoding import encode_table
from prunery.model.frozen import FrozenModel
from prunery.model.novelty import Screen
from prunery.model.predictor import Predictor
from prunery.results.monitoring import Drift, Monitoring
from prunery.storage import aliases, datasets, ledger, models, monitoring
from prunery.storage.database import Database
from prunery.storage.ledger import Fit
from prunery.storage.schema import utc_now
from prunery.tables.convert import match_names
from prunery.tables.table import Table
from prunery.text import counted, quoted

_SCORES = "scoring", "score", "interval", "metrics", "confusion_matrix"
_EVIDENCE = "intervals", "calibration", "leaves", "slices"


def monitor(
    database: Database, ref: str, dataset_id: str, slices: Sequence[str] | None, skip_sealed: bool
) -> Monitoring:
    """A dataset's drift and, if it has labels, the model's scores. It is kept in the history."""
    labelled = rows = None
    with database.reading() as session:
        model = aliases.model(session, ref)
        frozen, target = model.frozen, model.frozen.target.name
        names = [each.column.name for each in datasets.get(session, dataset_id).columns]
        if slices is not None:
            matches = list(match_names(slices, names).values())
            frozen = frozen.model_copy(update={"slices": matches})
        if not _is_among(target, names):
            table = datasets.load(session, dataset_id)
        else:
            labelled, fit = LabelledTable(session, dataset_id, target), fit_of(session, model)
            table, answers = labelled.table, answers_for(frozen, labelled.table)
            trained = answers.usable & labelled.trained_on(session, fit)
            sealed = _sealed(session, labelled, fit, answers.usable & ~trained)
            rows = answers.usable & ~trained & ~sealed

    figures: dict[str, Any] = {}
    if labelled is None or rows is None or not answers.usable.any():
        words = f"It has no labels in {quoted(target)}, and so no scores."
    else:
        if sealed.any() and not skip_sealed:
            raise _refusal(model.id, dataset_id, int(sealed.sum()), others=bool(rows.any()))
        answers.require_known(frozen.classes)
        figures = {"rows_trained_on": int(trained.sum()), "rows_sealed": int(sealed.sum())}
        words = "No labelled row is left to score, without those that are trained on or sealed."
        if rows.any():
            scores = evaluate(frozen, table, answers, rows, fit.group_column)
            assert scores.evidence is not None
            figures |= {name: getattr(scores, name) for name in _SCORES}
            figures |= {name: getattr(scores.evidence, name) for name in _EVIDENCE}
            figures["rows_scored"] = scores.rows
            words = (
                f"The scores are of {counted(int(rows.sum()), 'labelled row')} new to the model."
            )
    drift = _drift(frozen, table)
    drift.message += f" {words}"
    about = {"model_id": model.id, "dataset_id": dataset_id, "created_at": utc_now()}
    result = Monitoring(**dict(drift), **about, **figures)

    with database.writing() as session:
        models.get(session, model.id)
        if labelled and rows is not None and rows.any():
            labelled.remember(session)
            ledger.note_monitored(session, model.digest, labelled.id, to_bitmap(rows))
        return monitoring.keep(session, result)


def _is_among(name: str, names: Sequence[str]) -> bool:
    with suppress(InvalidInput):
        return bool(match_names([name], names))
    return False


def _drift(model: FrozenModel, table: Table) -> Drift:
    predictor = Predictor(model)
    values = encode_table(table, predictor.required)
    tally = tally_of(predictor.route(values), Screen(predictor.required).oddities(values))
    return Reference(model).drift(tally)


def _sealed(session: Session, labelled: LabelledTable, fit: Fit, rows: Flags) -> Flags:
    """Those in any model's sealed test. This model's own counts even if another has spent it."""
    sealed = History(session, labelled).sealed(rows)
    own = ledger.model_test(session, fit.model_id)
    if own is None or own.status in ("sealed", "spent"):
        if fit.test_rows is not None:
            sealed |= labelled.links.within(session, fit.table_id, fit.test_rows)
        elif fit.test_dataset_id == labelled.dataset.id:
            sealed[:] = True
    return np.asarray(sealed & rows)


def _refusal(model_id: str, dataset_id: str, sealed: int, others: bool) -> Conflict:
    arguments = {"ref": model_id, "dataset_id": dataset_id, "skip_sealed": True}
    purpose = "score the other rows" if others else "see its drift alone"
    return Conflict(
        f"Dataset {dataset_id} has {counted(sealed, 'row')} of a test that has not been opened, "
        "and scores on them would be a look. Open that test first.",
        Call("monitor_model", arguments, purpose),
    )
