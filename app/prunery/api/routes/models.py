"""Listing, describing, exporting and deleting models."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Request, Response

from prunery import views
from prunery.api.declarations import Limit, Offset, Ref, problems, query, text_reply
from prunery.api.middleware.policy import Policy
from prunery.api.remedies import advised
from prunery.api.services import Served, Service
from prunery.api.spool import spooled
from prunery.exports.formats import FORMATS, FormatName
from prunery.exports.sql import Dialect
from prunery.replies.common import Page
from prunery.replies.models import ModelSummary, ModelView
from prunery.results.leaves import Leaf
from prunery.serving.orders import Export, ListLeaves
from prunery.storage import aliases, models
from prunery.storage.schema import page

router = APIRouter(prefix="/v1/models", tags=["models"])

_METADATA = Policy("predict").declared()


@router.get("", dependencies=_METADATA)
def list_models(service: Service, limit: Limit = 100, offset: Offset = 0) -> Page[ModelSummary]:
    """Models, newest first."""
    with service.database.reading() as session:
        found, total = page(session, models.newest_first(), limit, offset)
    return Page(items=[ModelSummary.model_validate(model) for model in found], total=total)


@router.get("/{ref}", dependencies=_METADATA, responses=problems(404))
def get_model(ref: Ref, request: Request, service: Service) -> ModelView:
    """A model's columns, classes, decision rule, lineage and test results."""
    with service.database.reading() as session:
        model = models.get(session, aliases.resolve(session, ref))
        served = service.models.get(model.id, session)
        return advised(request, views.model_view(session, model, served.model))


@router.delete("/{ref}", status_code=HTTPStatus.NO_CONTENT, responses=problems(404, 409))
def delete_model(ref: Ref, service: Service) -> None:
    """Delete a model that no alias points at. The ledger still remembers its tests."""
    with service.database.writing() as session:
        aliases.delete_model(session, ref)
    service.models.forget(ref)


@router.get("/{ref}/leaves", response_model=list[Leaf], responses=problems(404))
async def list_leaves(served: Served) -> Response:
    """Each leaf, from left to right: its rule, what it serves and what was observed in it."""
    return await spooled(ListLeaves(), served)


_EXPORTS = text_reply("The file.", {kind.media_type: kind.example for kind in FORMATS.values()})


@router.get("/{ref}/export", response_class=Response, responses=_EXPORTS | problems(404))
async def export_model(
    served: Served,
    name: Annotated[FormatName, query("The form to write.", "rules", alias="format")] = "json",
    dialect: Annotated[Dialect, query("For `sql`.", "postgres")] = "sqlite",
) -> Response:
    """The model as data, rules, a drawing or code. All of them agree with prediction."""
    return await spooled(Export(format=name, dialect=dialect), served)
