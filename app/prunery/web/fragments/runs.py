"""A run's page."""

from fastapi import APIRouter

from prunery import views
from prunery.exports.drawing.svg import Drawings
from prunery.report.path import PathView
from prunery.report.trees import leaf_rules
from prunery.report.validation import ValidationView
from prunery.storage import datasets, evidence, models, runs
from prunery.web.fragments.models import about_model
from prunery.web.rendering import Store, Threads, render

router = APIRouter(prefix="/runs/{run_id}")

_SPREAD_STOPS, _SMALLEST_STOPS = 20, 12


@router.get("")
def run_page(run_id: str, database: Store) -> str:
    with database.reading() as session:
        run = views.run_view(session, run_id)
        about: dict[str, object] = {
            "run": run,
            "dataset": datasets.get(session, run.spec.dataset_id),
        }
        if run.result is None:
            return render("run/unfinished", **about)
        of_model = about_model(session, run.model_id) if run.model_id else {"model": None}
        path = PathView(runs.path(session, run_id), run.result.selected)
        stops = {*path.spread(_SPREAD_STOPS), *range(path.last + 1)[-_SMALLEST_STOPS:]}
        about |= {"result": run.result, "path": path, "stops": sorted(stops)}
        return render("run/page", **(of_model | about))


@router.get("/evidence")
def run_evidence(run_id: str, database: Store, control: Threads) -> str:
    from prunery.report import validation_charts  # Matplotlib would slow every start.

    found = evidence.validation(database, run_id, control.threads)
    with database.reading() as session:
        run = views.run_view(session, run_id)
        model = models.get(session, str(run.model_id)).frozen
    assert run.result is not None
    return render(
        "run/evidence",
        run=run,
        result=run.result,
        model=model,
        rules=leaf_rules(Drawings(model)),
        validation=ValidationView(found, run.result.test.evidence),
        validation_charts=validation_charts,
    )
