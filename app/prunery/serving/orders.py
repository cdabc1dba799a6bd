"""Work on a served model that writes a reply to a file. Orders are plain data, to send anywhere."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import polars as pl
import simdjson
from pydantic import BaseModel, ConfigDict, TypeAdapter

from prunery.arrays import Floats
from prunery.exports.formats import FORMATS, FormatName, export
from prunery.exports.sql import Dialect
from prunery.limits import Limits
from prunery.model.encoding import encode
from prunery.model.leaves import leaf_table
from prunery.model.plain import NotPlain
from prunery.results.leaves import Leaf
from prunery.serving import tensor_replies, tensors
from prunery.serving.answers import Headers as Headers
from prunery.serving.answers import Reply, as_csv, as_json
from prunery.serving.served import SMALL_BODY_BYTES, ServedModel
from prunery.spec import doc
from prunery.tables.options import ReadOptions
from prunery.tables.reader import read_like

_PLAIN_BYTES = 2**26
"""Larger JSON goes to the table reader, whose use of memory is capped."""
_SMALL_TREE_NODES = 2000
_WARNINGS_IN_HEADER = 10
_LEAVES = TypeAdapter(list[Leaf])


class PredictOptions(ReadOptions):
    model_config = ConfigDict(extra="forbid")

    explain: Annotated[bool, doc("Give each row's leaf, rule and support.", True)] = False
    keep: Annotated[
        list[str], doc("Input columns to echo, repeatable.", ["customerID"], default_factory=list)
    ]


class _OnBody(BaseModel):
    source: Path
    limits: Limits
    """Settings will do: only the limits among them are ever sent."""

    def is_heavy(self, served: ServedModel) -> bool:
        return self.source.stat().st_size > SMALL_BODY_BYTES


class Predict(_OnBody):
    kind: Literal["predict"] = "predict"
    options: PredictOptions
    csv: bool

    def reply(self, served: ServedModel) -> Reply:
        values, kept = self._read(served)
        answer, explain = served.predict(values, self.limits), self.options.explain
        if not self.csv:
            return Reply(as_json(served, answer, explain, kept))
        brief = [w | {"column": w["column"][:100]} for w in answer.warnings[:_WARNINGS_IN_HEADER]]
        headers = {"Prunery-Model-Id": served.id, "Prunery-Warnings": json.dumps(brief)}
        return Reply(as_csv(served, answer, explain, kept), _typed("text/csv") | headers)

    def _read(self, served: ServedModel) -> tuple[Floats, pl.DataFrame | None]:
        source, options = self.source, self.options
        unchanged = options.model_dump(exclude={"explain"}, exclude_defaults=True) == {}
        if unchanged and source.stat().st_size <= _PLAIN_BYTES:
            with suppress(NotPlain):
                return served.plain.rows(source.read_bytes()), None
        columns = [feature.column for feature in served.required]
        keep = list(dict.fromkeys(options.keep))
        frame, kept = read_like(source, columns, served.text_levels, options, self.limits, keep)
        return encode(frame, served.required), kept if keep else None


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


def _typed(media_type: str) -> Headers:
    return {"content-type": media_type + "; charset=utf-8" * media_type.startswith("text/")}


def perform(order: Order, served: ServedModel, out: Path) -> Headers:
    """Write the reply to `out`, and give its headers."""
    reply = order.reply(served)
    with out.open("wb") as file:
        file.writelines(reply.parts)
    return reply.headers
