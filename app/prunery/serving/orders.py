"""Work on a served model that writes a reply to a file. Orders are plain data, to send anywhere."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import polars as pl
import simdjson
from pydantic import BaseModel, ConfigDict, TypeAdapter

from prunery.arrays import Floats
from prunery.evaluation.drift import tally_of
from prunery.exports.formats import FORMATS, FormatName, export
from prunery.exports.sql import Dialect
from prunery.limits import Limits
from prunery.model.encoding import encode, encode_table
from prunery.model.leaves import leaf_table
from prunery.model.plain import NotPlain
from prunery.results.leaves import Leaf
from prunery.results.monitoring import Tally
from prunery.serving import tensor_replies, tensors
from prunery.serving.answers import (
    PARQUET,
    Extras,
    Format,
    Headers,
    Reply,
    as_csv,
    as_json,
    as_parquet,
)
from prunery.serving.served import SMALL_BODY_BYTES, ServedModel
from prunery.spec import doc
from prunery.tables.cells import with_clocks
from prunery.tables.convert import match_names
from prunery.tables.options import ReadOptions
from prunery.tables.reader import read_like
from prunery.tables.table import Table

_PLAIN_BYTES = 2**26
"""Larger JSON goes to the table reader, whose use of memory is capped."""
_SMALL_TREE_NODES = 2000
_SMALL_TOUR = 2**28
_WARNINGS_IN_HEADER = 10
_LEAVES = TypeAdapter(list[Leaf])


class PredictOptions(ReadOptions):
    model_config = ConfigDict(extra="forbid")

    explain: Annotated[bool, doc("Give each row's leaf, rule and support.", True)] = False
    keep: Annotated[
        list[str], doc("Input columns to echo, repeatable.", ["customerID"], default_factory=list)
    ]
    contributions: Annotated[bool, doc("Give each column's Shapley share.", True)] = False
    dataset_id: Annotated[
        str | None, doc("Predict for a stored dataset, and send no body.", "ds_5f1d8c3a9b7e2046")
    ] = None

    @property
    def for_reading(self) -> list[str]:
        """The reading options that are set."""
        return list(self.model_dump(include=set(ReadOptions.model_fields), exclude_defaults=True))


class _OnBody(BaseModel):
    source: Path
    limits: Limits
    """Settings will do: only the limits among them are ever sent."""

    def is_heavy(self, served: ServedModel) -> bool:
        return self.source.stat().st_size > SMALL_BODY_BYTES


class Predict(_OnBody):
    kind: Literal["predict"] = "predict"
    options: PredictOptions
    format: Format
    stored: bool = False
    """`source` holds a stored dataset's rows, as `write_stored` left them."""

    def is_heavy(self, served: ServedModel) -> bool:
        """Contributions take each row through every node."""
        visits = self.options.contributions * len(served.model.nodes.left)
        return super().is_heavy(served) or visits * self.source.stat().st_size > _SMALL_TOUR

    def reply(self, served: ServedModel) -> Reply:
        notes: list[str] = []
        values, kept = self._read(served, notes)
        answer, options = served.predict(values, self.limits)._replace(notes=notes), self.options
        extras = Extras(options.explain, options.contributions, kept)
        if self.format == "json":
            return Reply(as_json(served, answer, extras), answer=answer)
        brief = [w | {"column": w["column"][:100]} for w in answer.warnings[:_WARNINGS_IN_HEADER]]
        headers = {"Prunery-Model-Id": served.id, "Prunery-Warnings": json.dumps(brief)}
        write, media_type = (as_csv, "text/csv") if self.format == "csv" else (as_parquet, PARQUET)
        return Reply(write(served, answer, extras), _typed(media_type) | headers, answer)

    def _read(self, served: ServedModel, notes: list[str]) -> tuple[Floats, pl.DataFrame | None]:
        source, options = self.source, self.options
        if self.stored:
            return np.load(source), pl.read_ipc(source.with_name("kept")) if options.keep else None
        if not (options.keep or options.for_reading) and source.stat().st_size <= _PLAIN_BYTES:
            with suppress(NotPlain):
                return served.plain.rows(source.read_bytes()), None
        columns = [feature.column for feature in served.required]
        keep = list(dict.fromkeys(options.keep))
        trained = [served.model.target, *(feature.column for feature in served.model.features)]
        frame, kept = read_like(
            source, columns, served.text_levels, options, self.limits, keep, trained, notes
        )
        return encode(frame, served.required), kept if keep else None


def write_stored(table: Table, served: ServedModel, keep: list[str], source: Path) -> None:
    """Leave a dataset's rows where a `Predict` in any process can read them."""
    kept = {name: table.frame[match] for name, match in match_names(keep, table.columns).items()}
    kept = {name: with_clocks(cells.alias("")) for name, cells in kept.items()}
    pl.DataFrame(kept).write_ipc(source.with_name("kept"))
    with source.open("wb") as file:
        np.save(file, encode_table(table, served.required))


class Infer(_OnBody):
    kind: Literal["infer"] = "infer"
    ref: str
    header_length: str | None

    def reply(self, served: ServedModel) -> Reply:
        request = tensors.parse(self.source.read_bytes(), self.header_length, simdjson.Parser())
        answer = served.predict(tensors.read_values(served, request), self.limits)
        return tensor_replies.reply(served, self.ref, request, answer)


class _OnTree(BaseModel):
    def is_heavy(self, served: ServedModel) -> bool:
        return len(served.model.nodes.left) > _SMALL_TREE_NODES


class ListLeaves(_OnTree):
    kind: Literal["leaves"] = "leaves"

    def reply(self, served: ServedModel) -> Reply:
        return Reply([_LEAVES.dump_json(leaf_table(served.model), exclude_none=True)])


class Export(_OnTree):
    kind: Literal["export"] = "export"
    format: FormatName
    dialect: Dialect

    def reply(self, served: ServedModel) -> Reply:
        kind = FORMATS[self.format]
        headers = {"Content-Disposition": f'inline; filename="{served.id}.{kind.suffix}"'}
        return Reply(
            [export(served.model, self.format, self.dialect)], _typed(kind.media_type) | headers
        )


Order = Predict | Infer | ListLeaves | Export
Outcome = tuple[Headers, Tally | None]
"""A reply's headers, and the rows that it served."""


def _typed(media_type: str) -> Headers:
    return {"content-type": media_type + "; charset=utf-8" * media_type.startswith("text/")}


def perform(order: Order, served: ServedModel, out: Path) -> Outcome:
    """Write the reply to `out`."""
    reply = order.reply(served)
    with out.open("wb") as file:
        file.writelines(reply.parts)
    answer = reply.answer
    return reply.headers, tally_of(answer.leaves, answer.oddities) if answer else None
