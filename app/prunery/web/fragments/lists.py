"""The pages that list models, aliases and the ledger's looks."""

from typing import Literal

from fastapi import APIRouter
from sqlalchemy import select

from prunery.storage import aliases, ledger, models
from prunery.storage.schema import Dataset, Model, page
from prunery.web.rendering import PAGE_ITEMS, Offset, Store, render

router = APIRouter()


@router.get("/lists/models")
def model_list(database: Store, run_id: str | None = None, offset: Offset = 0) -> str:
    query = models.newest_first().where(*([Model.run_id == run_id] if run_id else []))
    with database.reading() as session:
        found, total = page(session, query, PAGE_ITEMS, offset)
        rows = [
            (model, aliases.names_of(session, model.id), ledger.model_test(session, model.id))
            for model in found
        ]
        return render("lists/models", rows=rows, total=total, offset=offset, run_id=run_id)


@router.get("/lists/aliases")
def alias_list(database: Store, offset: Offset = 0) -> str:
    with database.reading() as session:
        found, total = page(session, aliases.by_name(), PAGE_ITEMS, offset)
        rows = [(alias, models.get(session, alias.model_id)) for alias in found]
        return render("lists/aliases", rows=rows, total=total, offset=offset)


@router.get("/lists/ledger")
def look_list(database: Store, offset: Offset = 0) -> str:
    with database.reading() as session:
        looks, total = page(session, ledger.newest_first(), PAGE_ITEMS, offset)
        model_ids = select(Model.id).where(Model.id.in_(look.model_id for look in looks))
        seen = Dataset.id.in_(look.table.dataset_id for look in looks)
        return render(
            "lists/ledger",
            looks=looks,
            total=total,
            offset=offset,
            standing=set(session.scalars(model_ids)),
            names=dict(session.execute(select(Dataset.id, Dataset.name).where(seen)).all()),
        )


@router.get("/{name}")
def list_page(name: Literal["models", "aliases", "ledger"], offset: Offset = 0) -> str:
    return render("lists/page", name=name, offset=offset)
