"""Aliases: names that callers use, and that can be moved from one model to another."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import StrictBool

from prunery.api.declarations import Limit, Offset, problems
from prunery.api.services import Service
from prunery.replies.common import Page
from prunery.replies.models import AliasView
from prunery.spec import Strict, doc
from prunery.storage import aliases
from prunery.storage.schema import page

router = APIRouter(prefix="/v1/aliases", tags=["aliases"])

Name = Annotated[str, Path(description="The alias.", examples=["churn"])]


class AliasTarget(Strict):
    """Where an alias is to point."""

    model_id: Annotated[str, doc("A model's id, or another alias, to copy it.", "mdl_3b8e5a1f")]
    force: Annotated[StrictBool, doc("Move it even if that could break callers.", False)] = False


@router.get("")
def list_aliases(service: Service, limit: Limit = 100, offset: Offset = 0) -> Page[AliasView]:
    """Aliases, by name."""
    with service.database.reading() as session:
        found, total = page(session, aliases.by_name(), limit, offset)
        return Page(items=[AliasView.model_validate(alias) for alias in found], total=total)


@router.put("/{name}", responses=problems(404, 409))
def set_alias(name: Name, target: AliasTarget, service: Service) -> AliasView:
    """Create or move an alias. Every API process follows within a second.

    A move that could break callers is refused with the reasons, unless it is forced.
    """
    with service.database.writing() as session:
        view = AliasView.model_validate(aliases.point(session, name, target.model_id, target.force))
    service.models.renew(name)
    return view


@router.get("/{name}", responses=problems(404))
def get_alias(name: Name, service: Service) -> AliasView:
    """Where an alias points, and where it pointed before."""
    with service.database.reading() as session:
        return AliasView.model_validate(aliases.get(session, name))


@router.delete("/{name}", status_code=HTTPStatus.NO_CONTENT, responses=problems(404))
def delete_alias(name: Name, service: Service) -> None:
    """Delete an alias and its history. The model stays."""
    with service.database.writing() as session:
        aliases.delete(session, name)
    service.models.forget(name)
