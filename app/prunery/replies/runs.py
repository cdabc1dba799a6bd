"""A run as callers see it."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel

from prunery.results.testing import RunResult
from prunery.spec import ResolvedSpec, doc

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]

_TIME = "2027-01-02T09:30:00Z"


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
    spec: Annotated[ResolvedSpec, doc("With every default resolved.", {"target": "Churn"})]
    error: Annotated[str | None, doc("Why it failed.", None)]
    model_id: Annotated[
        str | None, doc("Its model, once frozen and unless deleted.", "mdl_3a90f6b2c81d47e5")
    ]
    result: Annotated[RunResult | None, doc("Null until it has succeeded.", {})]
    engine_version: Annotated[str, doc("The Prunery that accepted it.", "0.1.0")]
    created_at: Annotated[datetime, doc("When it was accepted.", _TIME)]
    started_at: Annotated[datetime | None, doc("When a worker first took it up.", _TIME)]
    finished_at: Annotated[datetime | None, doc("When it ended.", _TIME)]
