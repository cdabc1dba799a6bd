"""A model as an API process holds it, ready to answer."""

from collections import Counter
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from msgspec.json import encode

from prunery.arrays import Flags, Floats, Ints
from prunery.errors import TooLarge
from prunery.limits import Limits
from prunery.model.encoding import UNSEEN
from prunery.model.frozen import FrozenModel
from prunery.model.leaves import observations
from prunery.model.plain import PlainReader
from prunery.model.predictor import Predictor
from prunery.model.rules import Rules, prediction
from prunery.replies.predictions import Code, InputWarning
from prunery.text import counted, quoted

SMALL_BODY_BYTES = 2**20
"""The largest body that is read in the API process itself, which takes a few milliseconds."""

_FIRST_ROWS = 10
_RULE_BYTES, _RULE_ROWS = 2**23, 40_000
_CLAUSE_LENGTH = 200

_FAULTS: dict[Code, str] = {
    "unseen_category": "a value that training never saw",
    "unexpected_missing": "no value, though every training row had one",
}


class Answer(NamedTuple):
    leaves: Ints
    warnings: list[dict[str, Any]]
    """`InputWarning`s, as plain data."""
    gaps: Flags | None = None
    """The rows that lack a value which no training row lacked."""

    @property
    def cases(self) -> Ints:
        """What each row's explanation depends on: its leaf, or `~leaf` if it is one of `gaps`."""
        return self.leaves if self.gaps is None else np.where(self.gaps, ~self.leaves, self.leaves)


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

        self.prediction_json = cache(lambda leaf: encode(prediction(model, leaf)))
        self.probabilities_json = cache(lambda leaf: encode(model.nodes.value[leaf]))
        self.shares_json = cache(lambda leaf: encode(model.nodes.value[leaf])[1:-1])
        self.explanation = cache(self._explanation)
        self.explanation_json = cache(lambda *which: encode(self.explanation(*which)))
        about: dict[str, Any] = {"model_id": model_id}
        if model.classes is not None:
            about["classes"] = model.classes
        if model.positive_class is not None and model.decision is not None:
            about |= {"positive_class": model.positive_class, "threshold": model.decision.threshold}
        self.opening_json = encode(about).removesuffix(b"}")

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
        per_node = 3000 + 120 * self.width
        return 100_000 + per_node * len(nodes.left) + 300 * (listed + known + len(self.required))

    @cached_property
    def rules(self) -> Rules:
        return Rules(self.model)

    def _explanation(self, case: int, abridged: bool) -> dict[str, Any]:
        """Of one of an answer's `cases`. The rule speaks of unexpected gaps to rows with one."""
        leaf = max(case, ~case)
        clauses = self.rules.clauses(leaf, every_gap=case < 0)
        rule = " and ".join(map(_abridged, clauses) if abridged else clauses)
        about = {"leaf": leaf, "rule": rule, "support": self.model.nodes.rows[leaf]}
        return about | observations(self.model, leaf)

    def must_abridge(self, cases: Ints) -> bool:
        """Whether these rows' whole rules, which can list thousands of levels, are too long."""
        total = 0
        for case, rows in Counter(cases[:_RULE_ROWS].tolist()).items():
            total += rows * len(self.explanation_json(case, False))
            if total > _RULE_BYTES:
                return True
        return len(cases) > _RULE_ROWS

    def predict(self, values: Floats, limits: Limits) -> Answer:
        """The answer to an encoded (required, rows) matrix. Every serving route comes here."""
        if values.shape[1] > (most := min(limits.max_rows, limits.max_cells // self.width)):
            raise TooLarge(f"This model answers at most {most:,} rows at once. Send fewer.")
        gaps = None
        if warnings := self._warnings(values):
            gaps = np.zeros(values.shape[1], np.bool_)
            for feature, cells in zip(self.required, values, strict=True):
                if not feature.had_missing:
                    gaps |= np.isnan(cells)
        return Answer(self.predictor.route(values), warnings, gaps)

    def _warnings(self, values: Floats) -> list[dict[str, Any]]:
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


def _abridged(clause: str) -> str:
    if len(clause) <= _CLAUSE_LENGTH:
        return clause
    return f"{clause[: _CLAUSE_LENGTH - 50]} … {clause[-40:]}"


def _warning(code: Code, column: str, affected: Any) -> list[dict[str, Any]]:
    if not len(rows := np.flatnonzero(affected)):
        return []
    message = f"In {counted(len(rows), 'row')}, {quoted(column)} has {_FAULTS[code]}."
    first = rows[:_FIRST_ROWS].tolist()
    warning = InputWarning(
        code=code, column=column, rows=len(rows), first_rows=first, message=message
    )
    return [warning.model_dump()]
