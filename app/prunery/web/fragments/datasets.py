"""The home page, where a file is uploaded, and a dataset's page, where its runs begin."""

from operator import attrgetter
from typing import Any, get_args

from fastapi import APIRouter
from sqlalchemy.orm import Session

from prunery import views
from prunery.spec import ResolvedSpec, RunSpec
from prunery.storage import datasets, runs
from prunery.tables.options import ReadOptions
from prunery.tables.table import ColumnType
from prunery.web.ranking import rankings
from prunery.web.rendering import PAGE_ITEMS, Offset, Store, render

router = APIRouter()

_RUNS_SHOWN = 500
_ROWS_SHOWN = 3
_WITHOUT_CONTROLS = (
    *("positive_class", "costs", "categorical", "shrinkage", "seed"),
    *("cv.folds", "cv.repeats", "test.fraction", "test.seed", "test.dataset_id"),
)
"""Fields that say what a score means, and that the form can keep but not change."""


@router.get("/")
def home(offset: Offset = 0) -> str:
    fields = ReadOptions.model_json_schema()["properties"]
    options = {name: field | field.get("anyOf", [{}])[0] for name, field in fields.items()}
    return render("home/page", offset=offset, options=options)


@router.get("/datasets")
def dataset_list(database: Store, offset: Offset = 0) -> str:
    with database.reading() as session:
        found = views.dataset_page(session, PAGE_ITEMS, offset)
    return render("home/datasets", datasets=found, offset=offset)


@router.get("/datasets/{dataset_id}/types")
def column_types(dataset_id: str, database: Store) -> str:
    with database.reading() as session:
        return render("home/types", **_about(session, dataset_id), types=get_args(ColumnType))


@router.get("/datasets/{dataset_id}")
def dataset_page(dataset_id: str, database: Store, like: str | None = None) -> str:
    """Its form starts from the run `like`, or else from the latest."""
    with database.reading() as session:
        about = _about(session, dataset_id)
        latest = runs.newest_first(dataset_id).limit(1)
        last = runs.get(session, like) if like else session.scalar(latest)
        spec = last.spec if last else None
    return render("dataset/page", **about, last=spec, carried=_carried(spec) if spec else {})


@router.get("/datasets/{dataset_id}/runs")
def run_list(dataset_id: str, database: Store) -> str:
    with database.reading() as session:
        latest = views.run_page(session, dataset_id, None, _RUNS_SHOWN, 0)
    groups, unranked = rankings(latest.items)
    return render("dataset/runs", runs=latest, groups=groups, unranked=unranked)


def first_rows(session: Session, dataset_id: str) -> list[dict[str, Any]]:
    """As JSON would have them."""
    return list(
        views.row_page(session, dataset_id, _ROWS_SHOWN, 0).model_dump(mode="json")["items"]
    )


def _about(session: Session, dataset_id: str) -> dict[str, Any]:
    dataset = views.dataset_view(datasets.get(session, dataset_id))
    return {"dataset": dataset, "rows": first_rows(session, dataset_id)}


def _carried(spec: ResolvedSpec) -> dict[str, Any]:
    usual = RunSpec.model_construct()
    fields = {name: attrgetter(name) for name in _WITHOUT_CONTROLS}
    return {name: of(spec) for name, of in fields.items() if of(spec) != of(usual)}
