"""A run's page."""

from fastapi import APIRouter

from prunery import views
from prunery.storage import datasets
from prunery.web.fragments.models import about_model
from prunery.web.rendering import Store, render

router = APIRouter(prefix="/runs/{run_id}")


@router.get("")
def run_page(run_id: str, database: Store) -> str:
    with database.reading() as session:
        run = views.run_view(session, run_id)
        about = {"run": run, "dataset": datasets.get(session, run.spec.dataset_id)}
        if run.result is None:
            return render("run/unfinished", **about)
        of_model = about_model(session, run.model_id) if run.model_id else {"model": None}
        return render("run/page", **(of_model | about), result=run.result)
