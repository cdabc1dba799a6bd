"""Shapes and parameters that several routers share."""

from http import HTTPStatus
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Query
from pydantic import BaseModel, ConfigDict

from prunery.spec import doc

PROBLEM_JSON = "application/problem+json"

_Item = TypeVar("_Item")

Limit = Annotated[int, Query(description="Most items to give.", examples=[100], ge=1, le=10_000)]
Offset = Annotated[int, Query(description="Items to skip.", examples=[0], ge=0, lt=2**31)]


class Page(BaseModel, Generic[_Item]):
    """Part of a list."""

    # Pydantic leaves the docstring out of a generic model's schemas.
    model_config = ConfigDict(json_schema_extra={"description": __doc__})

    items: Annotated[list[_Item], doc("Up to `limit` items, from `offset` on.", [])]
    total: Annotated[int, doc("Items in the whole list.", 0)]


class Problem(BaseModel):
    """An error, in the form of RFC 9457."""

    type: Annotated[str, doc("The status says what kind it is.", "about:blank")] = "about:blank"
    title: Annotated[str, doc("The status in words.", "Not Found")]
    status: Annotated[int, doc("The HTTP status.", 404)]
    detail: Annotated[str, doc("The cause and the remedy.", "There is no run 'run_1'…")]
    error: Annotated[
        str | None, doc("Under /v2 only: the detail again, where that protocol expects it.", None)
    ] = None


_MEANINGS = {
    400: "The request is malformed.",
    401: "No key was sent, or it is unknown.",
    403: "This key or caller may not do this.",
    404: "Nothing is stored under that id or name.",
    409: "The stored state forbids this; the detail says why.",
    413: "The request is past a size limit.",
    422: "The input cannot be used as given.",
    429: "Too many runs are waiting. See Retry-After.",
    503: "The database is not answering. See Retry-After.",
}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`. All routes declare 400, 401, 403, 413, 422 and 503 already."""
    return {status: _problem(status) for status in statuses}


def _problem(status: int) -> dict[str, Any]:
    example = Problem(title=HTTPStatus(status).phrase, status=status, detail=_MEANINGS[status])
    media = {
        "schema": {"$ref": "#/components/schemas/Problem"},
        "example": example.model_dump(exclude_none=True),
    }
    return {"description": example.detail, "content": {PROBLEM_JSON: media}}


def text_reply(description: str, examples: dict[str, Any]) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a route whose success has no model, with an example by media type."""
    content = {kind: {"schema": {}, "example": example} for kind, example in examples.items()}
    return {200: {"description": description, "content": content}}
