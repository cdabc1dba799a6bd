"""Uploading, listing and deleting datasets."""

from http import HTTPStatus
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Request, Response
from msgspec.json import encode
from pydantic import ConfigDict

from prunery import views
from prunery.api.declarations import DatasetId, Limit, Offset, problems
from prunery.api.middleware.policy import Policy
from prunery.api.services import Service, Services
from prunery.api.uploads import FILE_CONTENT, Upload, received
from prunery.replies.common import Page
from prunery.replies.datasets import DatasetView
from prunery.spec import doc
from prunery.storage import datasets
from prunery.tables.fingerprint import content_hash
from prunery.tables.isolation import expect
from prunery.tables.options import ReadOptions
from prunery.tables.reader import read_table
from prunery.text import named

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])


_READERS = CapacityLimiter(3)
"""Files being read at once, each of which takes a few times its size in memory."""


class UploadOptions(ReadOptions):
    model_config = ConfigDict(extra="forbid")

    name: Annotated[
        str | None, doc("A name for people; by default the file's.", "churn.csv", max_length=200)
    ] = None


@router.post(
    "",
    status_code=HTTPStatus.CREATED,
    dependencies=Policy(rows=True).declared(),
    response_description="The table is new.",
    responses={200: {"model": DatasetView, "description": "The table was stored already."}},
    openapi_extra={"requestBody": {"required": True, "content": FILE_CONTENT}},
)
async def upload_dataset(
    options: Annotated[UploadOptions, Query()],
    request: Request,
    response: Response,
    service: Service,
) -> DatasetView:
    """Store CSV, JSON, Parquet, Arrow, Excel, ARFF, Stata, SPSS or SAS, packed or not.

    Send it as the raw body, or as the multipart field `file`.
    """
    await to_thread.run_sync(expect, int(request.headers.get("content-length", 0)))
    async with received(request) as upload:
        view, is_new = await to_thread.run_sync(_store, service, upload, options, limiter=_READERS)
    response.status_code = HTTPStatus.CREATED if is_new else HTTPStatus.OK
    response.headers["Location"] = f"{router.prefix}/{view.id}"
    return view


def _store(service: Services, upload: Upload, options: UploadOptions) -> tuple[DatasetView, bool]:
    table = read_table(upload.path, options, service.settings)
    name = options.name or (upload.filename or "table")[:200]
    described = datasets.describe(table, content_hash(table), name)
    with service.database.writing(apart=described.id) as session:
        dataset, is_new = datasets.add(session, described, table.frame)
    notes = list(table.notes)
    if differing := [
        c.column.name for c in dataset.columns if c.column != table.columns[c.column.name]
    ]:
        notes.append(
            f"This table is stored already, from a file that writes {named(differing)} in another "
            "form, which its models will expect. To use this file's, delete the dataset first."
        )
    return views.dataset_view(dataset).model_copy(update={"notes": notes}), is_new


@router.get("")
def list_datasets(service: Service, limit: Limit = 100, offset: Offset = 0) -> Page[DatasetView]:
    """Datasets, newest first."""
    with service.database.reading() as session:
        return views.dataset_page(session, limit, offset)


@router.get("/{dataset_id}", responses=problems(404))
def get_dataset(dataset_id: DatasetId, service: Service) -> DatasetView:
    """A dataset's columns and notes."""
    with service.database.reading() as session:
        return views.dataset_view(datasets.get(session, dataset_id))


@router.get("/{dataset_id}/rows", response_model=Page[dict[str, Any]], responses=problems(404))
def list_rows(
    dataset_id: DatasetId, service: Service, limit: Limit = 100, offset: Offset = 0
) -> Response:
    """The typed rows, as objects. A missing value is null, and times are in UTC."""
    with service.database.reading() as session:
        rows = views.row_page(session, dataset_id, limit, offset)
    return Response(encode(dict(rows)), media_type="application/json")


@router.delete("/{dataset_id}", status_code=HTTPStatus.NO_CONTENT, responses=problems(404, 409))
def delete_dataset(dataset_id: DatasetId, service: Service) -> None:
    """Delete a dataset that no run uses. The ledger still remembers any look at its rows."""
    with service.database.writing() as session:
        datasets.delete(session, dataset_id)
