"""A model as an API process holds it, ready to answer."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from msgspec.json import encode

from prunery.arrays import Floats, Ints
from prunery.errors import TooLarge
from prunery.evaluation.drift import Reference
from prunery.limits import Limits
from prunery.model.contributions import Explainer
from prunery.model.frozen import FrozenModel
from prunery.model.leaves import observations
from prunery.model.novelty import Oddity, Screen
from prunery.model.plain import PlainReader
from prunery.model.predictor import Predictor
from prunery.model.rules import Rules, prediction
from prunery.text import abridged

SMALL_BODY_BYTES = 2**20
"""The largest body that is read in the API process itself, which takes a few milliseconds."""

_RULE_BYTES, _RULE_ROWS = 2**23, 40_000


class Answer(NamedTuple):
    values: Floats
    """The encoded (required, rows) matrix."""
    leaves: Ints
    oddities: list[Oddity]
    notes: Sequence[str] = ()
    """Of a file's rows that were skipped or padded."""

    @property
    def warnings(self) -> list[dict[str, Any]]:
        """`InputWarning`s, as plain data."""
        about = {"code": "irregular_rows", "column": "", "rows": 0, "first_rows": []}
        noted = [about | {"message": note} for note in self.notes]
        return noted + [w.model_dump() for each in self.oddities if (w := each.warning())]

    @property
    def cases(self) -> Ints:
        """What each row's explanation depends on: its leaf, or `~leaf` if it lacks a value that
        no training row lacked."""
        cases = self.leaves
        for kind, feature, rows in self.oddities:
            if kind == "missing" and not feature.had_missing:
                cases = np.where(rows, ~self.leaves, cases)
        return cases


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

        self._screen = Screen(self.required)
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

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.predictor)

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.model)

    def _explanation(self, case: int, brief: bool) -> dict[str, Any]:
        """Of one of an answer's `cases`. The rule speaks of unexpected gaps to rows with one."""
        leaf = max(case, ~case)
        clauses = self.rules.clauses(leaf, every_gap=case < 0)
        rule = " and ".join(map(abridged, clauses) if brief else clauses)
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
        return Answer(values, self.predictor.route(values), self._screen.oddities(values))
