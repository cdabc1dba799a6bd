"""Lists and errors, as every route gives them."""

from typing import Annotated, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from prunery.errors import Remedy
from prunery.spec import doc

_Item = TypeVar("_Item")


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
    cause: Annotated[str, doc("The detail without its advice on HTTP.", "There is no run…")] = ""
    remedies: Annotated[list[Remedy], doc("That advice, as data.", [])] = []
    error: Annotated[
        str | None, doc("Under /v2 only: the detail again, where that protocol expects it.", None)
    ] = None
