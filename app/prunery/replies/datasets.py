"""A dataset as callers see it."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel

from prunery.spec import doc

ColumnType = Literal["number", "category", "boolean", "datetime", "time", "duration"]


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
