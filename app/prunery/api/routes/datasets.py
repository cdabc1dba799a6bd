"""Uploading, listing and deleting datasets."""

from datetime import datetime
from http import HTTPStatus
from typing import Annotated, Any, Self

import orjson
from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, ConfigDict

from prunery.api.replies import Limit, Offset, Page, problems
from prunery.api.services import Service, Services
from prunery.api.uploads import FILE_CONTENT, Upload, received
from prunery.errors import InvalidInput
from prunery.spec import doc
from prunery.storage import datasets
from prunery.storage.schema import Dataset, page
from prunery.tables.fingerprint import content_hash
from prunery.tables.options import ReadOptions
from prunery.tables.reader import read_table
from prunery.tables.table import ColumnType
from prunery.text import named

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

DatasetId = Annotated[str, Path(description="A dataset's id.", examples=["ds_5f1d8c3a9b7e2046"])]

_READERS = CapacityLimiter(3)
"""Files being read at once, each of which takes a few times its size in memory."""
_MAX_PAGE_CELLS = 2_000_000


class UploadOptions(ReadOptions):
    model_config = ConfigDict(extra="forbid")

    name: Annotated[
        str | None, doc("A name for people; by default the file's.", "churn.csv", max_length=200)
    ] = None


class ColumnView(BaseModel):
    """A column, as it was read."""

    name: Annotated[str, doc("From the header.", "tenure")]
    type: Annotated[ColumnType, doc("Told from all of its values.", "number")]
    missing: Annotated[int, doc("Rows with no value.", 0)]
    distinct: Annotated[int, doc("Different values, not counting missing.", 73)]


class DatasetView(BaseModel):
    """A stored table. It never changes."""

    id: Annotated[str, doc("Equal tables have equal ids.", "ds_5f1d8c3a9b7e2046")]
    name: Annotated[str, doc("A name for people.", "churn.csv")]
    n_rows: Annotated[int, doc("Number of rows.", 7043)]
    columns: Annotated[list[ColumnView], doc("In the file's order.", [])]
    notes: Annotated[list[str], doc("What was detected or skipped.", ["Skipped 2 title rows."])]
    created_at: Annotated[datetime, doc("When it was first uploaded.", "2027-01-02T09:30:00Z")]

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        return cls(
            id=dataset.id,
            name=dataset.name,
            n_rows=dataset.n_rows,
            columns=[
                ColumnView(
                    name=c.column.name, type=c.column.type, missing=c.missing, distinct=c.distinct
                )
                for c in dataset.columns
            ],
            notes=dataset.notes,
            created_at=dataset.created_at,
        )


@router.post(
    "",
    status_code=HTTPStatus.CREATED,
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
    """Store a CSV, TSV, Parquet, JSON, JSON Lines or xlsx file, plain or gzipped.

    Send it as the raw body, or as the multipart field `file`.
    """
    async with received(request) as upload:
        view, is_new = await to_thread.run_sync(_store, service, upload, options, limiter=_READERS)
    response.status_code = HTTPStatus.CREATED if is_new else HTTPStatus.OK
    response.headers["Location"] = f"{router.prefix}/{view.id}"
    return view


def _store(service: Services, upload: Upload, options: UploadOptions) -> tuple[DatasetView, bool]:
    table = read_table(upload.path, options, service.settings)
    name = options.name or (upload.filename or "table")[:200]
    described = datasets.describe(table, content_hash(table), name)
    with service.database.writing() as session:
        dataset, is_new = datasets.add(session, described, table.frame)
    notes = list(table.notes)
    if differing := [
        c.column.name for c in dataset.columns if c.column != table.columns[c.column.name]
    ]:
        notes.append(
            f"This table is stored already, from a file that writes {named(differing)} in another "
            "form, which its models will expect. To use this file's, delete the dataset first."
        )
    return DatasetView.of(dataset).model_copy(update={"notes": notes}), is_new


@router.get("")
def list_datasets(service: Service, limit: Limit = 100, offset: Offset = 0) -> Page[DatasetView]:
    """Datasets, newest first."""
    with service.database.reading() as session:
        found, total = page(session, datasets.newest_first(), limit, offset)
    return Page(items=[DatasetView.of(dataset) for dataset in found], total=total)


@router.get("/{dataset_id}", responses=problems(404))
def get_dataset(dataset_id: DatasetId, service: Service) -> DatasetView:
    """A dataset's columns and notes."""
    with service.database.reading() as session:
        return DatasetView.of(datasets.get(session, dataset_id))


@router.get("/{dataset_id}/rows", response_model=Page[dict[str, Any]], responses=problems(404))
def list_rows(
    dataset_id: DatasetId, service: Service, limit: Limit = 100, offset: Offset = 0
) -> Response:
    """The typed rows, as objects. A missing value is null, and times are in UTC."""
    with service.database.reading() as session:
        dataset = datasets.get(session, dataset_id)
        most = _MAX_PAGE_CELLS // len(dataset.columns)
        if min(limit, dataset.n_rows) > most:
            raise InvalidInput(f"limit: at most {most} rows of so wide a table fit in one reply.")
        rows = datasets.load(session, dataset_id, rows=range(offset, offset + limit)).frame
    body = orjson.dumps({"items": rows.to_dicts(), "total": dataset.n_rows})
    return Response(body, media_type="application/json")


@router.delete("/{dataset_id}", status_code=HTTPStatus.NO_CONTENT, responses=problems(404, 409))
def delete_dataset(dataset_id: DatasetId, service: Service) -> None:
    """Delete a dataset that no run uses. The ledger still remembers any look at its rows."""
    with service.database.writing() as session:
        datasets.delete(session, dataset_id)
