"""A run's report."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from prunery.api.replies import problems, text_reply
from prunery.api.run_view import RunId, views
from prunery.api.services import Service
from prunery.errors import Conflict
from prunery.storage import datasets, models, runs

router = APIRouter(prefix="/v1/runs", tags=["runs"])

_HTML = text_reply("The report.", {"text/html": "<!doctype html>…"})


@router.get("/{run_id}/report", response_class=HTMLResponse, responses=_HTML | problems(404, 409))
def get_report(run_id: RunId, service: Service) -> HTMLResponse:
    """One self-contained HTML file, which works offline: the verdict, charts, tree and rules.

    It shows the test as it stands, and never opens it.
    """
    # Importing Matplotlib would slow every start of the service.
    from prunery.report.document import FinishedRun, plotted_columns, render

    with service.database.reading() as session:
        details = runs.details(session, run_id)
        (run,) = views(session, [runs.get(session, run_id)])
        if run.result is None or details.depth_curve is None or details.cutback is None:
            raise Conflict(f"Run {run_id} has no report: its status is {run.status}.")
        if run.model_id is None:
            raise Conflict(f"The model of {run_id} was deleted. Submit its spec to tune it again.")
        model = models.get(session, run.model_id).frozen
        table = datasets.load(session, run.spec.dataset_id, plotted_columns(model))
        finished = FinishedRun(
            id=run.id,
            model_id=run.model_id,
            dataset_name=datasets.get(session, run.spec.dataset_id).name,
            spec=run.spec,
            result=run.result,
            model=model,
            path=runs.path(session, run_id),
            depth_curve=details.depth_curve,
            cutback=details.cutback,
            training_rows=table.frame[runs.plan(session, run_id).train_rows],
        )
    disposition = f'inline; filename="{run.id}.html"'
    return HTMLResponse(render(finished), headers={"Content-Disposition": disposition})
