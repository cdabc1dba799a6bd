"""Predictions written as JSON or CSV, a block of rows at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from msgspec.json import encode

from prunery.arrays import Ints
from prunery.model.rules import label_text, prediction
from prunery.serving.served import Answer, ServedModel

_BLOCK_CELLS = 2**15
_EXPLANATION = ["leaf", "rule", "support"]
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^[+-]?[0-9][0-9.,]*([eE][+-]?[0-9]+)?$"


Headers = dict[str, str]
_JSON = {"content-type": "application/json"}


class Reply(NamedTuple):
    parts: Iterable[bytes]
    headers: Headers = _JSON


def as_json(
    served: ServedModel, answer: Answer, explain: bool, kept: pl.DataFrame | None = None
) -> Iterator[bytes]:
    """The parts of a `Predictions` object."""
    leaves, warnings, _ = answer
    yield served.opening_json + b',"predictions":['
    yield from joined(served, served.prediction_json, leaves)
    if served.model.classes is not None:
        yield b'],"probabilities":['
        yield from joined(served, served.probabilities_json, leaves)
    if explain:
        yield b'],"explanations":['
        abridged = served.must_abridge(cases := answer.cases)
        yield from joined(served, lambda case: served.explanation_json(case, abridged), cases)
    yield b'],"warnings":' + encode(warnings)
    if kept is not None:
        yield b',"kept":' + kept.select(pl.all().implode()).write_ndjson().encode().rstrip()
    yield b"}"


def joined(served: ServedModel, encoded: Callable[[int], bytes], leaves: Ints) -> Iterator[bytes]:
    """Each row's item of a JSON array, with commas between."""
    step = _BLOCK_CELLS // served.width + 1
    for start in range(0, len(leaves), step):
        if start:
            yield b","
        yield b",".join(map(encoded, leaves[start : start + step].tolist()))


def as_csv(
    served: ServedModel, answer: Answer, explain: bool, kept: pl.DataFrame | None
) -> Iterator[bytes]:
    """The parts of a CSV file in which a spreadsheet will run nothing."""
    cases = answer.cases if explain else answer.leaves
    lowest = cases.min(initial=0)
    reached = np.flatnonzero(np.bincount(cases - lowest)) + lowest
    by_leaf = _leaf_table(served, np.maximum(reached, ~reached))
    if explain:
        abridged = served.must_abridge(cases)
        by_leaf = by_leaf.hstack(
            pl.DataFrame([served.explanation(i, abridged) for i in reached.tolist()], _EXPLANATION)
        )
    echoed = [] if kept is None else kept.get_columns()
    names = [f"input_{c.name}" if c.name in by_leaf.columns else c.name for c in echoed]
    yield csv_rows([pl.Series([name]) for name in (*names, *by_leaf.columns)])
    step = _BLOCK_CELLS // served.width + 1
    for start in range(0, len(cases), step):
        block = by_leaf[np.searchsorted(reached, cases[start : start + step])]
        yield csv_rows([*(column.slice(start, step) for column in echoed), *block])


def _leaf_table(served: ServedModel, leaves: Any) -> pl.DataFrame:
    model, ids = served.model, leaves.tolist()
    columns: dict[str, Any] = {"prediction": [label_text(prediction(model, leaf)) for leaf in ids]}
    for index, label in enumerate(model.classes or []):
        columns[f"probability_{label_text(label)}"] = served.predictor.values[leaves, index]
    return pl.DataFrame(columns)


def csv_rows(columns: list[pl.Series]) -> bytes:
    """Rows in which text that could be taken for a formula starts with an apostrophe."""
    frame = pl.DataFrame({str(i): column for i, column in enumerate(columns)})
    text = pl.col(pl.String)
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    safe = pl.when(risky).then(text.str.replace("^", "'")).otherwise(text)
    return frame.with_columns(safe).write_csv(include_header=False).encode()
