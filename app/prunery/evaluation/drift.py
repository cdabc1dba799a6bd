"""The population stability index (PSI) of some rows against training, with leaves as the bins.

Over b bins, chance alone gives an index of about (b - 1)(1 / rows + 1 / training rows), so a large
tree would always seem to drift. Branches are therefore pooled, smallest first, until that is a
quarter of the first limit. A split that diverges beyond all chance is never pooled away.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.special import xlogy

from prunery.arrays import Flags, Floats, Ints
from prunery.model.frozen import FrozenModel
from prunery.model.novelty import Oddity
from prunery.model.rules import Rules, leaves
from prunery.results.monitoring import ColumnDrift, DivergingSplit, Drift, Tally
from prunery.text import abridged, counted, quoted

LEAST_ROWS = 100
MODERATE, SHIFTED = 0.1, 0.25
_CHANCE = MODERATE / 4
_FALSE_ALARMS = 0.001
_EMPTY_BIN_ROWS = 0.5
_NOTABLE_SHARE = 0.02
_STRANGE_SHARE = 0.25
"""A column with this share of unseen or out-of-range values has shifted, whatever the index."""


def tally_of(reached: Ints, oddities: Iterable[Oddity] = ()) -> Tally:
    counts = np.bincount(reached)
    found = np.flatnonzero(counts)
    tally = Tally(leaves=Counter(dict(zip(found.tolist(), counts[found].tolist(), strict=True))))
    for kind, feature, rows in oddities:
        getattr(tally, kind)[feature.name] += int(np.count_nonzero(rows))
    return tally


class Reference:
    """A model's training rows, as they lie in its tree."""

    def __init__(self, model: FrozenModel) -> None:
        self._model, self._rules = model, Rules(model)
        self._rows = np.array(model.nodes.rows, np.float64)
        self._left = np.array([left or 0 for left in model.nodes.left])
        self._column = np.array([-1 if i is None else i for i in model.nodes.feature])
        splits = np.flatnonzero(self._left)
        self._splits = splits[np.argsort(-self._rows[splits], kind="stable")]
        """Largest first, and so each after its parent."""
        self._order = np.array(leaves(model))
        self._span = np.zeros((len(self._rows), 2), np.intp)
        """Each node's leaves are a slice of `_order`."""
        self._span[self._order] = np.arange(len(self._order))[:, None] + [0, 1]
        for node in splits[::-1]:
            left = self._left[node]
            self._span[node] = self._span[left, 0], self._span[left + 1, 1]

    def drift(self, tally: Tally) -> Drift:
        rows, columns = tally.leaves.total(), _odd_columns(tally)
        odd = {c.column: (c.unseen + c.out_of_range) / max(rows, 1) for c in columns}
        remarks = [_remark(c, odd[c.column]) for c in columns if odd[c.column] >= _NOTABLE_SHARE][
            :3
        ]
        strange = max(odd.values(), default=0) >= _STRANGE_SHARE
        if rows < LEAST_ROWS:
            message = f"Too few rows to judge: {rows}, where it takes {LEAST_ROWS}."
            message = " ".join([message, *remarks])
            return Drift(rows=rows, verdict="too_few_rows", message=message, columns=columns)
        counts = self._by_node(tally)
        surprise = self._surprise(counts)
        opened = self._opened(rows, surprise)
        children = np.concatenate([[0], self._left[opened], self._left[opened] + 1])
        bins = children[~opened[children]]
        psi = _psi(counts[bins], self._rows[bins])
        far, far_psi = self._out_of_range(tally, rows)
        psi, split = psi + far_psi, None
        if psi >= MODERATE:
            column = far if far_psi >= MODERATE else self._most_surprising(surprise, opened)
            split = self._diverging(counts, surprise, column)
        verdict: Any = "shifted" if psi > SHIFTED or strange else "moderate" if split else "stable"
        return Drift(
            rows=rows,
            psi=psi,
            bins=len(bins),
            verdict=verdict,
            message=" ".join([*_words(verdict, psi, rows, split), *remarks]),
            split=split,
            columns=columns,
        )

    def _by_node(self, tally: Tally) -> Floats:
        counts = np.zeros(len(self._rows))
        counts[list(tally.leaves)] = list(tally.leaves.values())
        running: Floats = np.append(0, counts[self._order].cumsum())
        return running[self._span[:, 1]] - running[self._span[:, 0]]

    def _surprise(self, counts: Floats) -> Floats:
        """By node, the G statistic of the side taken against the source of the row."""
        sides = self._left[self._splits] + np.array([[0], [1]])
        table = np.stack([counts[sides], self._rows[sides]])
        margins = table.sum(0), table.sum(1), table.sum((0, 1))[None]
        side, source, whole = (xlogy(each, each).sum(0) for each in margins)
        surprise = np.zeros(len(counts))
        surprise[self._splits] = 2 * (xlogy(table, table).sum((0, 1)) - side - source + whole)
        return surprise

    def _opened(self, rows: int, surprise: Floats) -> Flags:
        """The splits whose sides are told apart."""
        opened = np.zeros(len(surprise), np.bool_)
        opened[self._splits[: max(1, int(_CHANCE / (1 / rows + 1 / self._rows[0])))]] = True
        for node in np.flatnonzero(surprise > 2 * np.log(len(surprise) / _FALSE_ALARMS)).tolist():
            while not opened[node]:
                opened[node], node = True, self._rules.parent[node]
        return opened

    def _out_of_range(self, tally: Tally, rows: int) -> tuple[int, float]:
        """The number column with most such rows, and their part of the index as one more bin.

        A change of unit would otherwise hide in a column that is mostly 0.
        """
        features = enumerate(self._model.features)
        counts = {i: tally.out_of_range[f.name] for i, f in features if f.column.type == "number"}
        far = max(counts, key=counts.__getitem__, default=0)
        if not counts.get(far):
            return far, 0.0
        share, training = counts[far] / rows, _EMPTY_BIN_ROWS / self._rows[0]
        return far, float((share - training) * np.log(share / training))

    def _most_surprising(self, surprise: Floats, opened: Flags) -> int:
        """The column whose splits are, in sum."""
        return int(
            np.bincount(self._column[opened], np.maximum(surprise[opened] - 1, 1e-9)).argmax()
        )

    def _diverging(self, counts: Floats, surprise: Floats, column: int) -> DivergingSplit:
        nodes = np.flatnonzero(self._column == column)
        node = int(nodes[surprise[nodes].argmax()])
        left = int(self._left[node])
        branch = self._rules.branch(left)
        return DivergingSplit(
            node=node,
            column=branch.feature.name,
            condition=abridged(self._rules.stated(branch).text()),
            training_share=self._rows[left] / max(self._rows[node], 1),
            share=counts[left] / max(counts[node], 1),
        )


def _psi(*samples: Floats) -> float:
    shares, training = (np.maximum(rows, _EMPTY_BIN_ROWS) / rows.sum() for rows in samples)
    return float((shares - training) @ np.log(shares / training))


def _odd_columns(tally: Tally) -> list[ColumnDrift]:
    kinds = {kind: counts for kind, counts in tally if kind != "leaves"}
    return [
        ColumnDrift(column=name, **{kind: counts[name] for kind, counts in kinds.items()})
        for name, _ in sum(kinds.values(), Counter[str]()).most_common()
    ]


def _words(verdict: str, psi: float, rows: int, split: DivergingSplit | None) -> list[str]:
    state = {"stable": "are like", "moderate": "differ somewhat from", "shifted": "differ from"}
    words = [f"These {counted(rows, 'row')} {state[verdict]} training's (PSI {psi:.2f})."]
    if split:
        words.append(
            f"They diverge most on {quoted(split.column)}: at node {split.node}, {split.share:.0%} "
            f"have {split.condition}, against {split.training_share:.0%} in training."
        )
    return words


def _remark(column: ColumnDrift, share: float) -> str:
    fault = "a level that training never saw" if column.unseen else "outside training's range"
    return f"In {share:.0%} of rows, {quoted(column.column)} is {fault}."
