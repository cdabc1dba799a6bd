"""The content of each web page, rendered from the API's own views. It needs a full key.

Fragments only read. Whatever a page changes, its script changes through the public API.
"""

from typing import Annotated, Any, get_args

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse
from sqlalchemy.orm import Session

from prunery import views
from prunery.report.templating import environment
from prunery.storage import datasets, models
from prunery.tables.options import ReadOptions
from prunery.tables.table import ColumnType
from prunery.web.ranking import rankings

router = APIRouter(
    prefix="/fragments", include_in_schema=False, default_response_class=HTMLResponse
)
templates = environment("prunery.web", "prunery.report")

_DATASETS_SHOWN = 25
_RUNS_SHOWN = 500
_ROWS_SHOWN = 3


@router.get("/")
def home(request: Request, offset: Annotated[int, Query(ge=0, lt=2**31)] = 0) -> str:
    with request.app.state.database.reading() as session:
        found = views.dataset_page(session, _DATASETS_SHOWN, offset)
    options = ReadOptions.model_json_schema()["properties"]
    return templates.get_template("home.html").render(
        datasets=found, offset=offset, options=options
    )


@router.get("/datasets/{dataset_id}/types")
def column_types(dataset_id: str, request: Request) -> str:
    with request.app.state.database.reading() as session:
        about = _about(session, dataset_id)
    return templates.get_template("types.html").render(about, types=get_args(ColumnType))


@router.get("/datasets/{dataset_id}")
def dataset_page(dataset_id: str, request: Request) -> str:
    with request.app.state.database.reading() as session:
        about = _about(session, dataset_id)
        latest = views.run_page(session, dataset_id, None, _RUNS_SHOWN, 0)
    groups, unranked = rankings(latest.items)
    return templates.get_template("dataset.html").render(
        about, runs=latest, groups=groups, unranked=unranked
    )


@router.get("/runs/{run_id}")
def run_page(run_id: str, request: Request) -> str:
    with request.app.state.database.reading() as session:
        run = views.run_view(session, run_id)
        model = models.get(session, run.model_id).frozen if run.model_id else None
        about = _about(session, run.spec.dataset_id)
    return templates.get_template("run.html").render(
        about, run=run, result=run.result, model=model, example=about["rows"][0]
    )


def _about(session: Session, dataset_id: str) -> dict[str, Any]:
    """The dataset, and its first rows as JSON would have them."""
    rows = views.row_page(session, dataset_id, _ROWS_SHOWN, 0).model_dump(mode="json")["items"]
    return {"dataset": views.dataset_view(datasets.get(session, dataset_id)), "rows": rows}
