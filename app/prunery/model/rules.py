"""The one description of a split, and of the simplified rule that leads to a node."""

import json
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from math import inf

from prunery.model.frozen import Feature, FrozenModel
from prunery.spec import Label
from prunery.tables.values.times import clock
from prunery.text import UNSHOWABLE

EPOCH = datetime(1970, 1, 1)
_as_json = json.JSONEncoder(ensure_ascii=False).encode

Mark = Callable[[str], str]
"""Applied to each name and level in a rule: `str` for data, or `isolated` for display."""


@dataclass(frozen=True)
class Condition:
    """The values of one column that pass.

    A value passes if it is in (`above`, `at_most`], in `among` (where given) and not in `barred`.
    Bounds are in the tree's own numbers, and both sets hold positions in the feature's levels.
    """

    feature: Feature
    missing: bool
    """Whether a missing value passes."""
    above: float = -inf
    at_most: float = inf
    among: frozenset[int] | None = None
    barred: frozenset[int] = frozenset()

    def __and__(self, other: "Condition") -> "Condition":
        barred = self.barred | other.barred
        lists = [among for among in (self.among, other.among) if among is not None]
        return Condition(
            self.feature,
            self.missing and other.missing,
            max(self.above, other.above),
            min(self.at_most, other.at_most),
            frozenset.intersection(*lists) - barred if lists else None,
            frozenset() if lists else barred,
        )

    @property
    def passes_no_value(self) -> bool:
        return self.above >= self.at_most or self.among == frozenset()

    @property
    def passes_any_value(self) -> bool:
        return (self.above, self.at_most) == (-inf, inf) and self.among is None and not self.barred

    @property
    def levels(self) -> list[str | float]:
        """The levels that `among` or `barred` lists, ascending."""
        known = self.feature.levels or []
        return [known[i] for i in sorted(self.among or self.barred)]

    def text(self, mark: Mark = str) -> str:
        name = mark(show(self.feature.name))
        if self.passes_no_value:
            return f"{name} is missing" if self.missing else "never"
        if self.passes_any_value:
            return f"{name} is not missing"
        if self.levels:
            listed = ", ".join(mark(literal(level)) for level in self.levels)
            if len(self.levels) == 1:
                text = f"{name} {'=' if self.among else '!='} {listed}"
            else:
                text = f"{name} {'in' if self.among else 'not in'} {{{listed}}}"
        elif self.feature.column.type == "boolean":
            text = f"{name} = {literal(self.at_most == inf)}"
        elif self.at_most == inf:
            text = f"{name} > {self.bound(self.above)}"
        else:
            lower = "" if self.above == -inf else f"{self.bound(self.above)} < "
            text = f"{lower}{name} <= {self.bound(self.at_most)}"
        return f"{text} or missing" if self.missing else text

    def bound(self, threshold: float) -> str:
        """A threshold in the column's own terms, with every digit that the model uses."""
        if self.feature.column.type == "datetime":
            return str(EPOCH + timedelta(microseconds=threshold)).removesuffix(" 00:00:00")
        if self.feature.column.type in ("time", "duration"):
            return clock(threshold)
        return literal(threshold)


def sides(model: FrozenModel, node: int) -> tuple[Condition, Condition]:
    """What takes a row from a split to its left child, and what takes it to its right."""
    nodes = model.nodes
    index, levels, missing_left = nodes.feature[node], nodes.levels[node], nodes.missing_left[node]
    assert index is not None, "a leaf has no sides"
    feature = model.features[index]
    if levels is not None:
        return (
            Condition(feature, missing_left, among=frozenset(levels)),
            Condition(feature, not missing_left, barred=frozenset(levels)),
        )
    threshold = inf if (given := nodes.threshold[node]) is None else given
    return (
        Condition(feature, missing_left, at_most=threshold),
        Condition(feature, not missing_left, above=threshold),
    )


def walk(model: FrozenModel) -> Iterator[tuple[int, int]]:
    """Each node with its depth: a parent, then its left branch, then its right."""
    pending = [(0, 0)]
    while pending:
        node, depth = pending.pop()
        yield node, depth
        if (left := model.nodes.left[node]) is not None:
            pending += [(left + 1, depth + 1), (left, depth + 1)]


def leaves(model: FrozenModel) -> list[int]:
    """The leaves, from left to right."""
    return [node for node, _ in walk(model) if model.nodes.left[node] is None]


def prediction(model: FrozenModel, node: int) -> Label:
    """The label or the number that a node predicts."""
    if model.classes is None or model.nodes.label is None:
        return model.nodes.value[node][0]
    return model.classes[model.nodes.label[node]]


class Rules:
    """The rule of any node of one model, worked out when first asked for."""

    def __init__(self, model: FrozenModel) -> None:
        self._model = model
        self._known: dict[int, dict[str, Condition]] = {0: {}}
        self.parent = {
            left + side: node
            for node, left in enumerate(model.nodes.left)
            if left is not None
            for side in (0, 1)
        }

    def branch(self, node: int) -> Condition:
        """What takes a row to a node from its parent."""
        parent = self.parent[node]
        return sides(self._model, parent)[node != self._model.nodes.left[parent]]

    def conditions(self, node: int) -> dict[str, Condition]:
        """One condition for each column on the way from the root, in the order first met."""
        way = [node]
        while way[-1] not in self._known:
            way.append(self.parent[way[-1]])
        known = self._known[way.pop()]
        for step in reversed(way):
            new = self.branch(step)
            name = new.feature.name
            known = self._known[step] = known | {name: known[name] & new if name in known else new}
        return known

    @cached_property
    def gapless(self) -> set[str]:
        """The columns whose rules need not speak of missing values.

        No training row lacked one, and each split on it sends a gap to the side with more rows.
        """
        model, nodes = self._model, self._model.nodes
        found = {feature.name for feature in model.required if not feature.had_missing}
        for index, left, gap_left in zip(
            nodes.feature, nodes.left, nodes.missing_left, strict=True
        ):
            if index is None or left is None:
                continue
            if gap_left != (nodes.rows[left] > nodes.rows[left + 1]):
                found.discard(model.features[index].name)
        return found

    def stated(self, condition: Condition) -> Condition:
        """A condition as it is read: without the gaps of a column that has none."""
        unsaid = condition.missing and condition.feature.name in self.gapless
        if unsaid and not condition.passes_no_value:
            return replace(condition, missing=False)
        return condition

    def clauses(self, node: int, mark: Mark = str, *, every_gap: bool = False) -> list[str]:
        """The conditions in words, bracketed so that "and" can join them.

        With `every_gap`, they also route the missing values of `gapless` columns.
        """
        conditions = [c if every_gap else self.stated(c) for c in self.conditions(node).values()]
        return [
            f"({c.text(mark)})"
            if c.missing and not c.passes_no_value and len(conditions) > 1
            else c.text(mark)
            for c in conditions
        ] or ["always"]

    def text(self, node: int) -> str:
        """The whole rule on one line.

        A row with every `gapless` column satisfies it exactly when it reaches the node.
        """
        return " and ".join(self.clauses(node))


def literal(value: Label) -> str:
    """A value as JSON writes it, but with whole numbers bare."""
    text = _as_json(value).removesuffix(".0")
    return UNSHOWABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def label_text(label: Label) -> str:
    """A label as a cell of a table has it."""
    return label if isinstance(label, str) else literal(label)


def show(value: Label) -> str:
    """A name or label on one line: as it is spelt, or else in quotes and with escapes."""
    if isinstance(value, str) and value[:1] not in '"' and not UNSHOWABLE.search(value):
        return value
    return literal(value)


def isolated(text: str) -> str:
    """Text between Unicode's invisible isolates, if any of it runs from right to left.

    Otherwise a Hebrew name in `10 < name <= 50` would draw the 50 to its left.
    """
    if text.isascii() or {"R", "AL", "AN"}.isdisjoint(map(unicodedata.bidirectional, text)):
        return text
    return f"\u2068{text}\u2069"


def displayed(value: Label) -> str:
    """A name or label that is safe to set among other words."""
    return isolated(show(value))
