"""What several routes declare: their parameters and their documented replies."""

from http import HTTPStatus
from typing import Annotated, Any

from fastapi import Path, Query

from prunery.replies.common import Problem

PROBLEM_JSON = "application/problem+json"


DatasetId = Annotated[str, Path(description="A dataset's id.", examples=["ds_5f1d8c3a9b7e2046"])]
RunId = Annotated[str, Path(description="A run's id.", examples=["run_c47e1b09d2a6f385"])]
Ref = Annotated[str, Path(description="A model's id, or an alias.", examples=["churn"])]
Limit = Annotated[int, Query(description="Most items to give.", examples=[100], ge=1, le=10_000)]
Offset = Annotated[int, Query(description="Items to skip.", examples=[0], ge=0, lt=2**31)]


def query(description: str, example: Any, **constraints: Any) -> Any:
    return Query(description=description, examples=[example], **constraints)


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
        "example": example.model_dump(exclude_none=True, exclude={"cause"}),
    }
    return {"description": example.detail, "content": {PROBLEM_JSON: media}}


def text_reply(description: str, examples: dict[str, Any]) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a route whose success has no model, with an example by media type."""
    content = {kind: {"schema": {}, "example": example} for kind, example in examples.items()}
    return {200: {"description": description, "content": content}}
