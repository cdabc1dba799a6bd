"""A model as an API process holds it, ready to answer."""

from functools import cache, cached_property
from typing import Annotated, Any, Literal

import numpy as np
import orjson
from pydantic import BaseModel

from prunery.arrays import Floats
from prunery.errors import TooLarge
from prunery.limits import Limits
from prunery.model.encoding import UNSEEN
from prunery.model.frozen import FrozenModel
from prunery.model.plain import PlainReader
from prunery.model.predictor import Predictor
from prunery.model.rules import Rules, prediction
from prunery.spec import doc
from prunery.text import counted, quoted

SMALL_BODY_BYTES = 2**20
"""The largest body that is read in the API process itself, which takes a few milliseconds."""

_FIRST_ROWS = 10

Code = Literal["unseen_category", "unexpected_missing"]
_FAULTS: dict[Code, str] = {
    "unseen_category": "a value that training never saw",
    "unexpected_missing": "no value, though every training row had one",
}


class InputWarning(BaseModel):
    """Rows that were predicted although training saw nothing like them."""

    code: Annotated[Code, doc("What was new.", "unseen_category")]
    column: Annotated[str, doc("The column.", "Contract")]
    rows: Annotated[int, doc("How many rows.", 1)]
    first_rows: Annotated[list[int], doc("The first ten of them, counting from 0.", [4])]
    message: Annotated[str, doc("The same in words.", 'In 1 row, "Contract" has a value…')]


class ServedModel:
    """A predictor with its readers, and each leaf's part of a reply, encoded on first use."""

    def __init__(self, model_id: str, model: FrozenModel) -> None:
        self.id, self.model = model_id, model
        self.predictor = Predictor(model)
        self.required = self.predictor.required
        self.positions = np.array(sorted(set(model.nodes.feature) - {None}), np.intp)  # type: ignore[type-var]
        """Of the required features, among all."""
        self.plain = PlainReader(self.required)
        self.text_levels = {
            feature.name: list(map(str, feature.levels or ()))
            for feature in self.required
            if feature.column.type == "category"
        }
        self.width = len(model.nodes.value[0])
        """The numbers in one row's answer."""
        self.last_used = 0.0

        self.prediction_json = cache(lambda leaf: orjson.dumps(prediction(model, leaf)))
        self.probabilities_json = cache(lambda leaf: orjson.dumps(model.nodes.value[leaf]))
        self.shares_json = cache(lambda leaf: orjson.dumps(model.nodes.value[leaf])[1:-1])
        self.explanation_json = cache(lambda leaf: orjson.dumps(self.explanation(leaf)))
        about: dict[str, Any] = {"model_id": model_id}
        if model.classes is not None:
            about["classes"] = model.classes
        if model.positive_class is not None and model.decision is not None:
            about |= {"positive_class": model.positive_class, "threshold": model.decision.threshold}
        self.opening_json = orjson.dumps(about).removesuffix(b"}")

        floors = [-np.inf if feature.levels is None else UNSEEN for feature in self.required]
        self._floors = np.array(floors, np.float64).reshape(-1, 1)
        # The first call loads the compiled kernel, which must not happen on the event loop.
        self.predictor.route(np.empty((len(self.required), 0)))

    @cached_property
    def size(self) -> int:
        """A generous estimate of the bytes held once every leaf has been explained."""
        nodes = self.model.nodes
        listed = sum(len(levels or ()) for levels in nodes.levels)
        known = sum(len(feature.levels or ()) for feature in self.required)
        per_node = 2000 + 80 * self.width
        return 100_000 + per_node * len(nodes.left) + 300 * (listed + known + len(self.required))

    @cached_property
    def rules(self) -> Rules:
        return Rules(self.model)

    def explanation(self, leaf: int) -> dict[str, Any]:
        return {"leaf": leaf, "rule": self.rules.text(leaf), "support": self.model.nodes.rows[leaf]}

    def check_size(self, rows: int, limits: Limits) -> None:
        if rows > (most := min(limits.max_rows, limits.max_cells // self.width)):
            raise TooLarge(f"This model answers at most {most:,} rows at once. Send fewer.")

    def warnings(self, values: Floats) -> list[dict[str, Any]]:
        """The `InputWarning`s, as plain data, for an encoded (required, rows) matrix."""
        ordinary = values > self._floors
        if np.count_nonzero(ordinary) == values.size:
            return []
        found = []
        for i in np.flatnonzero(~ordinary.all(axis=1)):
            feature = self.required[i]
            if feature.levels is not None:
                found += _warning("unseen_category", feature.name, values[i] == UNSEEN)
            if not feature.had_missing:
                found += _warning("unexpected_missing", feature.name, np.isnan(values[i]))
        return found


def _warning(code: Code, column: str, affected: Any) -> list[dict[str, Any]]:
    if not len(rows := np.flatnonzero(affected)):
        return []
    warning = InputWarning(
        code=code,
        column=column,
        rows=len(rows),
        first_rows=rows[:_FIRST_ROWS].tolist(),
        message=f"In {counted(len(rows), 'row')}, {quoted(column)} has {_FAULTS[code]}.",
    )
    return [warning.model_dump()]
