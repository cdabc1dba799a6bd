"""Predictions written as JSON, CSV or Parquet, a block of rows at a time."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple, cast

import numpy as np
import polars as pl
from msgspec.json import encode

from prunery.arrays import Ints
from prunery.model.rules import label_text, prediction
from prunery.serving.served import Answer, ServedModel
from prunery.spec import Label

_BLOCK_CELLS = 2**15
_EXPLANATION = ["leaf", "rule", "support"]
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^[+-]?[0-9][0-9.,]*([eE][+-]?[0-9]+)?$"


Headers = dict[str, str]
_JSON = {"content-type": "application/json"}


Format = Literal["json", "csv", "parquet"]
PARQUET = "application/vnd.apache.parquet"
_ACCEPTED = re.compile(r"application/(json)|text/(csv)|application/[\w.-]*(parquet)")


@lru_cache(maxsize=64)
def preferred(accept: str) -> Format:
    """The first format that an Accept header names."""
    found = _ACCEPTED.search(accept.lower())
    return cast(Format, found[found.lastindex or 0] if found else "json")


class Reply(NamedTuple):
    parts: Iterable[bytes]
    headers: Headers = _JSON
    answer: Answer | None = None
    """To be counted as traffic, once the reply is whole."""


class Extras(NamedTuple):
    """What a reply has besides predictions."""

    explain: bool = False
    contributions: bool = False
    kept: pl.DataFrame | None = None


def as_json(served: ServedModel, answer: Answer, extras: Extras) -> Iterator[bytes]:
    """The parts of a `Predictions` object."""
    yield served.opening_json + b',"predictions":['
    yield from joined(served, served.prediction_json, answer.leaves)
    if served.model.classes is not None:
        yield b'],"probabilities":['
        yield from joined(served, served.probabilities_json, answer.leaves)
    if extras.explain:
        yield b'],"explanations":['
        brief = served.must_abridge(cases := answer.cases)
        yield from joined(served, lambda case: served.explanation_json(case, brief), cases)
    if extras.contributions:
        yield from _contributions_json(served, answer)
    yield b'],"warnings":' + (encode(answer.warnings) if answer.oddities or answer.notes else b"[]")
    if extras.kept is not None:
        yield b',"kept":' + extras.kept.select(pl.all().implode()).write_ndjson().encode().rstrip()
    yield b"}"


def joined(served: ServedModel, encoded: Callable[[int], bytes], leaves: Ints) -> Iterator[bytes]:
    """Each row's item of a JSON array, with commas between."""
    step = _BLOCK_CELLS // served.width + 1
    for start in range(0, len(leaves), step):
        if start:
            yield b","
        yield b",".join(map(encoded, leaves[start : start + step].tolist()))


def _contributions_json(served: ServedModel, answer: Answer) -> Iterator[bytes]:
    explainer = served.explainer
    base: Any = explainer.base_value
    if base is None:
        base = explainer.base_values(answer.leaves).tolist()
    yield b'],"base_value":%s,"contributions":[' % encode(base)
    if not served.required:
        yield from joined(served, lambda _: b"{}", answer.leaves)
        return
    for rows in _blocks(len(answer.leaves), len(served.required)):
        shares = explainer.of_encoded(answer.values[:, rows]).shares
        yield b"," * (rows.start > 0) + shares.write_json().encode()[1:-1]


def as_csv(served: ServedModel, answer: Answer, extras: Extras) -> Iterator[bytes]:
    """The parts of a CSV file in which a spreadsheet will run nothing."""
    for number, table in enumerate(_tables(served, answer, extras, label_text)):
        if number == 0:
            yield csv_rows([pl.Series([name]) for name in table.columns])
        yield csv_rows(table.get_columns())


def as_parquet(served: ServedModel, answer: Answer, extras: Extras) -> Iterator[bytes]:
    """The columns of the CSV file, with their types, and with text as it is."""
    file = io.BytesIO()
    pl.concat(_tables(served, answer, extras, lambda label: label)).write_parquet(file)
    yield file.getvalue()


def _tables(
    served: ServedModel, answer: Answer, extras: Extras, written: Callable[[Label], Label]
) -> Iterator[pl.DataFrame]:
    """At least one block of rows, if only an empty one."""
    cases = answer.cases if extras.explain else answer.leaves
    lowest = cases.min(initial=0)
    reached = np.flatnonzero(np.bincount(cases - lowest)) + lowest
    by_case = _leaf_columns(served, np.maximum(reached, ~reached), written)
    if extras.explain:
        brief = served.must_abridge(cases)
        explanations = [served.explanation(case, brief) for case in reached.tolist()]
        by_case |= {name: pl.Series([each[name] for each in explanations]) for name in _EXPLANATION}
    by_case_table = pl.DataFrame(by_case)
    kept = [] if extras.kept is None else extras.kept.get_columns()
    for rows in _blocks(len(cases), served.width + extras.contributions * len(served.required)):
        own = by_case_table[np.searchsorted(reached, cases[rows])].to_dict()
        if extras.contributions:
            base_values, shares = served.explainer.of_encoded(answer.values[:, rows])
            own["base_value"] = pl.Series(base_values)
            own |= {f"contribution_{column.name}": column for column in shares}
        echoed: dict[str, pl.Series] = {}
        for column in kept:
            name = column.name
            while name in own or name in echoed:
                name = f"input_{name}"
            echoed[name] = column[rows]
        yield pl.DataFrame(echoed | own)


def _blocks(rows: int, width: int) -> Iterator[slice]:
    step = _BLOCK_CELLS // width + 1
    return (slice(start, start + step) for start in range(0, max(rows, 1), step))


def _leaf_columns(
    served: ServedModel, leaves: Any, written: Callable[[Label], Label]
) -> dict[str, pl.Series]:
    model = served.model
    labels = [written(prediction(model, leaf)) for leaf in leaves.tolist()]
    kind = pl.Series(list(map(written, model.classes or [0.5])), strict=False).dtype
    columns = {"prediction": pl.Series(labels, dtype=kind, strict=False)}
    for index, label in enumerate(model.classes or []):
        columns[f"probability_{label_text(label)}"] = pl.Series(
            served.predictor.values[leaves, index]
        )
    return columns


def csv_rows(columns: list[pl.Series]) -> bytes:
    """Rows in which text that could be taken for a formula starts with an apostrophe."""
    frame = pl.DataFrame({str(i): column for i, column in enumerate(columns)})
    text = pl.col(pl.String)
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    safe = pl.when(risky).then(text.str.replace("^", "'")).otherwise(text)
    return frame.with_columns(safe).write_csv(include_header=False).encode()
