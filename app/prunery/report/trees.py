"""The report's trees: the chosen one in linked parts, and its neighbours on the path.

A drawing needs a wide screen. So each tree is also an outline, whose lines a browser can wrap on a
phone and break across printed pages.
"""

import heapq
from typing import NamedTuple

from prunery.exports import wording
from prunery.exports.drawing.svg import Drawings
from prunery.model.path_trees import PathTrees
from prunery.model.rules import isolated, leaves
from prunery.report.path import PathView, Zone
from prunery.results.tuning import Candidate, Measured

_PART_LEAVES = 20
_PART_DEPTHS = range(8, 2, -1)
_WHOLE_LEAVES = 40
"""A tree of up to this many leaves is one drawing, if that is no wider than the next."""
_WIDEST = 1450
_PRINTED_LEAVES, _PRINTED_WIDTH = 20, 1000
_PARTS_BYTES = 2_000_000
_OUTLINE_LEAVES = 1000
_STOPS = 24
_STOPS_BYTES = 1_500_000
_RULES = 500
_RULES_BYTES = 250_000


class Answer(NamedTuple):
    """What a leaf serves, and what was observed in it."""

    outcome: str
    colour: str
    probability: str
    observed: str


class Part(NamedTuple):
    """A branch of the chosen tree, small enough to read at once."""

    root: int
    trail: list[int]
    """The roots of the parts that lead here."""
    rule: list[str]
    leaves: int
    svg: str


class Line(NamedTuple):
    """A node of an outline, under the test that leads to it."""

    node: int
    depth: int
    column: str
    values: str
    rows: int
    answer: Answer | None
    folded: int
    """How many leaves below it are left out."""


class Stop(NamedTuple):
    """One position of the slider."""

    tree: Measured
    alpha: float
    zone: Zone
    best: bool
    chosen: bool
    outline: list[Line]
    svg: str | None
    """None if it would be too large, and for the chosen tree, which has parts instead."""


class LeafRule(NamedTuple):
    leaf: int
    clauses: list[str]
    answer: Answer
    rows: int


def parts(drawings: Drawings) -> tuple[list[Part], list[int]]:
    """The parts that fit in a report, most rows first, and the roots of those that do not."""
    rows = drawings.model.nodes.rows
    drawn: list[Part] = []
    pending: list[tuple[int, int, list[int]]] = [(0, 0, [])]
    room = _PARTS_BYTES
    while pending and room > 0:
        _, root, trail = heapq.heappop(pending)
        folded = _folds(drawings, root)
        svg = drawings.draw(root, folded, link="#branch-")
        rule = drawings.rules.clauses(root, isolated)
        drawn.append(Part(root, trail, rule, drawings.leaf_counts[root], svg))
        room -= len(svg.encode()) + sum(map(len, rule))
        for node in folded:
            heapq.heappush(pending, (-rows[node], node, [*trail, root]))
    return drawn, [root for _, root, _ in pending]


def prints_as_drawing(drawings: Drawings) -> bool:
    """Whether the whole drawing can be read on one upright page."""
    return fits(drawings, 0, _PRINTED_LEAVES, _PRINTED_WIDTH)


def stops(
    drawings: Drawings, path: PathView, path_trees: PathTrees, selected: Candidate
) -> list[Stop]:
    """Trees along the path, largest first, as on the chart. A preview shows every leaf."""
    found, room = [], _STOPS_BYTES
    for step in reversed(path.spread(_STOPS, path_trees.model.nodes.left.count(None))):
        tree, zone, best = path[step], path.zone(step), step == path.best
        if step == path.chosen:
            alpha = selected.params.ccp_alpha
            found.append(Stop(selected, alpha, zone, best, True, outline(drawings), None))
        elif room > 0:
            preview = Drawings(path_trees.at(tree.ccp_alpha))
            lines, svg = outline(preview), preview.draw() if fits(preview, 0) else None
            found.append(Stop(tree, path.alpha(step), zone, best, False, lines, svg))
            room -= len(svg or "") + sum(len(line.values) for line in lines)
    return found[::-1]


def outline(drawings: Drawings, root: int = 0, most_leaves: int = _OUTLINE_LEAVES) -> list[Line]:
    """Each node, followed by its branches."""
    nodes, captions = drawings.model.nodes, drawings.captions
    folded, lines, pending = drawings.fold(root, most_leaves), [], [(root, 0)]
    while pending:
        node, depth = pending.pop()
        left = nodes.left[node]
        column, values = (captions.column(node), captions.values(node)) if node else ("", [])
        answer = _answer(drawings, node) if left is None else None
        hidden = drawings.leaf_counts[node] if node in folded else 0
        lines.append(Line(node, depth, column, " ".join(values), nodes.rows[node], answer, hidden))
        if left is not None and not hidden:
            pending += [(left + 1, depth + 1), (left, depth + 1)]
    return lines


def leaf_rules(drawings: Drawings) -> list[LeafRule]:
    """The rules that fit in a report, most rows first."""
    rows = drawings.model.nodes.rows
    found, room = [], _RULES_BYTES
    for leaf in heapq.nlargest(_RULES, leaves(drawings.model), key=rows.__getitem__):
        clauses = [
            drawings.rules.stated(condition).text(isolated)
            for condition in drawings.rules.conditions(leaf).values()
        ]
        found.append(LeafRule(leaf, clauses or ["always"], _answer(drawings, leaf), rows[leaf]))
        if (room := room - sum(map(len, clauses))) < 0:
            break
    return found


def _answer(drawings: Drawings, leaf: int) -> Answer:
    model = drawings.model
    return Answer(
        isolated(wording.outcome(model, leaf)),
        drawings.colours[leaf],
        wording.probability(model, leaf),
        wording.observed(model, leaf),
    )


def fits(drawings: Drawings, root: int, size: int = _WHOLE_LEAVES, width: int = _WIDEST) -> bool:
    return drawings.leaf_counts[root] <= size and drawings.width(root, ()) <= width


def _folds(drawings: Drawings, root: int) -> set[int]:
    """Where a part ends: as deep as it can go before the page would have to shrink its text."""
    if fits(drawings, root):
        return set()
    for depth in _PART_DEPTHS:
        folded = drawings.fold(root, _PART_LEAVES, depth)
        if drawings.width(root, folded) <= _WIDEST:
            break
    return folded
