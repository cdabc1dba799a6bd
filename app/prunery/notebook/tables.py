"""Results as polars DataFrames."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from pydantic import BaseModel

from prunery.arrays import Floats
from prunery.model.rules import label_text
from prunery.results.leaves import Leaf
from prunery.spec import Label
from prunery.tables.cells import series_of


def frame_of(records: Sequence[BaseModel]) -> pl.DataFrame:
    """A row for each record. A tree's parameters, and an interval's ends, get a column each."""
    rows = [record.model_dump() for record in records]
    for row in rows:
        row |= row.pop("params", {})
        if "interval" in row:
            row["low"], row["high"] = row.pop("interval") or (None, None)
    return from_rows(rows)


def leaf_frame(leaves: Sequence[Leaf], classes: Sequence[Label] | None) -> pl.DataFrame:
    """Each class has a column of its observed rows, and one of its served probability."""
    names = list(map(label_text, classes or ()))
    rows = [leaf.model_dump(exclude={"threshold"}, exclude_none=True) for leaf in leaves]
    for row in rows:
        value = row.pop("value")
        row |= zip((f"rows_{name}" for name in names), row.pop("counts", ()), strict=False)
        if names:
            row |= zip((f"probability_{name}" for name in names), value, strict=True)
    return from_rows(rows)


def contribution_frame(base_values: Floats, shares: Mapping[str, Any]) -> pl.DataFrame:
    base = "base_value"
    while base in shares:
        base += "_"
    return pl.DataFrame({base: base_values, **shares}).cast(pl.Float64)


def with_labels(predictions: pl.DataFrame, classes: Sequence[Label] | None) -> pl.DataFrame:
    """Out-of-fold predictions, whose labels are text, with each label in its own type."""
    labels = pl.col("truth", "prediction")
    if classes is None:
        return predictions.with_columns(labels.cast(pl.Float64))
    # In CSV, an apostrophe comes before a label that a spreadsheet would run.
    known = {f"{guard}{label_text(label)}": label for guard in ("'", "") for label in classes}
    return predictions.with_columns(
        labels.replace_strict(list(known), series_of([*known.values()]))
    )


def from_rows(rows: Sequence[dict[str, Any]]) -> pl.DataFrame:
    names = dict.fromkeys(name for row in rows for name in row)
    return pl.DataFrame({name: series_of([row.get(name) for row in rows]) for name in names})
