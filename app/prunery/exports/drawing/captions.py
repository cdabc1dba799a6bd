"""The words on a drawing's branches."""

import re
from math import inf

from prunery.exports.drawing.lettering import abbreviations
from prunery.exports.wording import outcome
from prunery.model.frozen import Feature, FrozenModel
from prunery.model.rules import Condition, Rules, isolated, literal, show
from prunery.spec import Label

_NAME_ROOM = 96
_LABEL_ROOM = 32
_SHORT_LIST = 72
"""Characters up to which a list of levels is never replaced by a reference to the other side."""
_MISTAKABLE = re.compile(r"[,，、،]|(^| or )missing$|^(not missing|any other|the other \d)")


class Captions:
    """Captions speak of the values seen in training. Only a rule covers every possible value."""

    def __init__(self, model: FrozenModel, rules: Rules) -> None:
        self._model, self._rules = model, rules
        self._names = abbreviations((show(f.name) for f in model.features), _NAME_ROOM)
        self._labels = abbreviations(map(show, model.classes or []), _LABEL_ROOM)
        self._levels: dict[str, list[str]] = {}

    def label(self, label: Label) -> str:
        return isolated(self._labels[show(label)])

    def outcome(self, node: int) -> str:
        text = outcome(self._model, node)
        return isolated(self._labels.get(text, text))

    def column(self, node: int) -> str:
        """The name of the column whose value leads to a node."""
        return isolated(self._names[show(self._rules.branch(node).feature.name)])

    def values(self, node: int) -> list[str]:
        """Which of that column's values lead to the node, as phrases for spaces to join."""
        branch, merged = self._rules.branch(node), self._merged(node)
        if merged.passes_no_value:
            return ["missing"]
        if branch.passes_any_value:
            return ["not missing"]
        if branch.feature.levels is not None:
            phrases = self._listing(node)
        elif branch.feature.column.type == "boolean":
            phrases = [show(branch.at_most == inf)]
        elif branch.at_most < inf:
            phrases = [f"≤ {branch.bound(branch.at_most)}"]
        else:
            phrases = [f"> {branch.bound(branch.above)}"]
        return [*phrases, "or missing"] if self._rules.stated(merged).missing else phrases

    def _listing(self, node: int) -> list[str]:
        """One side of a split always names every level, so that any row can be followed."""
        left = self._model.nodes.left[self._rules.parent[node]] or 0
        own, other = self._passing(node), self._passing(2 * left + 1 - node)
        longer = len(own) > len(other) or (len(own) == len(other) and node != left)
        if longer and other and len(own) > 2 and sum(map(len, own)) + 2 * len(own) > _SHORT_LIST:
            return [f"the other {len(own):,} levels"]
        return [f"{level}," for level in own[:-1]] + own[-1:] or ["any other"]

    def _passing(self, node: int) -> list[str]:
        merged = self._merged(node)
        names = self._level_names(merged.feature)
        if merged.passes_no_value:
            return []
        passing = merged.among or set(range(len(names))) - merged.barred
        return [names[i] for i in sorted(passing)]

    def _level_names(self, feature: Feature) -> list[str]:
        if feature.name not in self._levels:
            texts = [
                literal(level) if _MISTAKABLE.search(str(level)) else show(level)
                for level in feature.levels or ()
            ]
            short = abbreviations(texts, _NAME_ROOM)
            self._levels[feature.name] = [isolated(short[text]) for text in texts]
        return self._levels[feature.name]

    def _merged(self, node: int) -> Condition:
        return self._rules.conditions(node)[self._rules.branch(node).feature.name]
