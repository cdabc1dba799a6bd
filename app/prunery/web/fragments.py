"""The content of each web page, rendered from the API's own replies. It needs a full key.

Fragments only read. Whatever a page changes, its script changes through the public API.
"""

from typing import Any, get_args

import orjson
from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from prunery.api.replies import Offset
from prunery.api.routes.datasets import get_dataset, list_datasets, list_rows
from prunery.api.routes.runs import list_runs
from prunery.api.run_view import views
from prunery.api.services import Service, Services
from prunery.report.templating import environment
from prunery.storage import models, runs
from prunery.tables.options import ReadOptions
from prunery.tables.table import ColumnType
from prunery.web.ranking import rankings

router = APIRouter(prefix="/fragments", default_response_class=HTMLResponse)
templates = environment("prunery.web", "prunery.report")

_DATASETS_SHOWN = 25
_RUNS_SHOWN = 500
_ROWS_SHOWN = 3


@router.get("/")
def home(service: Service, offset: Offset = 0) -> str:
    return templates.get_template("home.html").render(
        datasets=list_datasets(service, _DATASETS_SHOWN, offset),
        offset=offset,
        options=ReadOptions.model_json_schema()["properties"],
    )


@router.get("/datasets/{dataset_id}/types")
def column_types(dataset_id: str, service: Service) -> str:
    return templates.get_template("types.html").render(
        dataset=get_dataset(dataset_id, service),
        rows=_first_rows(service, dataset_id),
        types=get_args(ColumnType),
    )


@router.get("/datasets/{dataset_id}")
def dataset_page(dataset_id: str, service: Service) -> str:
    dataset = get_dataset(dataset_id, service)
    latest = list_runs(service, dataset_id, limit=_RUNS_SHOWN)
    groups, unranked = rankings(latest.items)
    return templates.get_template("dataset.html").render(
        dataset=dataset,
        rows=_first_rows(service, dataset_id),
        runs=latest,
        groups=groups,
        unranked=unranked,
    )


@router.get("/runs/{run_id}")
def run_page(run_id: str, service: Service) -> str:
    with service.database.reading() as session:
        (run,) = views(session, [runs.get(session, run_id)])
        model = models.get(session, run.model_id).frozen if run.model_id else None
    return templates.get_template("run.html").render(
        run=run,
        result=run.result,
        model=model,
        dataset=get_dataset(run.spec.dataset_id, service),
        example=_first_rows(service, run.spec.dataset_id)[0],
    )


def _first_rows(service: Services, dataset_id: str) -> list[dict[str, Any]]:
    return list(orjson.loads(list_rows(dataset_id, service, _ROWS_SHOWN).body)["items"])
