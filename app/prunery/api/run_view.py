"""A run as callers see it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal

from fastapi import Path
from pydantic import BaseModel
from sqlalchemy.orm import Session

from prunery.results.testing import RunResult
from prunery.spec import RunSpec, doc
from prunery.storage import units
from prunery.storage.ledger import run_tests
from prunery.storage.schema import Run, Status

RunId = Annotated[str, Path(description="A run's id.", examples=["run_c47e1b09d2a6f385"])]

_TIME = "2027-01-02T09:30:00Z"
_SEARCH_SHARE = 0.95


class Progress(BaseModel):
    """How far a run has come."""

    stage: Annotated[
        Literal["queued", "searching", "selecting", "testing", "done", "stopped"],
        doc("What is happening now. A run that failed or was cancelled has `stopped`.", "done"),
    ]
    fraction: Annotated[float, doc("Share of the work that is done, from 0 to 1.", 1.0)]


class RunView(BaseModel):
    """One tuning job."""

    id: Annotated[str, doc("The run's id.", "run_c47e1b09d2a6f385")]
    status: Annotated[Status, doc("The last three are final.", "succeeded")]
    progress: Annotated[Progress, doc("How far it has come.", {"stage": "done", "fraction": 1})]
    spec: Annotated[RunSpec, doc("With every default resolved.", {"target": "Churn"})]
    error: Annotated[str | None, doc("Why it failed.", None)]
    model_id: Annotated[
        str | None, doc("Its model, once frozen and unless deleted.", "mdl_3a90f6b2c81d47e5")
    ]
    result: Annotated[RunResult | None, doc("Null until it has succeeded.", {})]
    engine_version: Annotated[str, doc("The Prunery that accepted it.", "0.1.0")]
    created_at: Annotated[datetime, doc("When it was accepted.", _TIME)]
    started_at: Annotated[datetime | None, doc("When a worker first took it up.", _TIME)]
    finished_at: Annotated[datetime | None, doc("When it ended.", _TIME)]


def views(session: Session, runs: Sequence[Run]) -> list[RunView]:
    running = [run.id for run in runs if run.status == "running"]
    succeeded = [run.id for run in runs if run.status == "succeeded"]
    searched = units.fractions(session, running) if running else {}
    tests = run_tests(session, succeeded) if succeeded else {}
    return [
        RunView(
            id=run.id,
            status=run.status,
            progress=_progress(run, searched.get(run.id, 1.0)),
            spec=run.spec,
            error=run.error,
            model_id=run.model_id,
            result=RunResult(**dict(run.result), test=tests[run.id])
            if run.result and run.id in tests
            else None,
            engine_version=run.engine_version,
            created_at=run.created_at,
            started_at=run.started_at,
            finished_at=run.finished_at,
        )
        for run in runs
    ]


def _progress(run: Run, searched: float) -> Progress:
    match run.status:
        case "queued":
            return Progress(stage="queued", fraction=0)
        case "running" if searched < 1:
            return Progress(stage="searching", fraction=round(_SEARCH_SHARE * searched, 3))
        case "running":
            return Progress(stage="testing" if run.result else "selecting", fraction=_SEARCH_SHARE)
        case "succeeded":
            return Progress(stage="done", fraction=1)
        case _:
            return Progress(stage="stopped", fraction=0)
