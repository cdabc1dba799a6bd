"""The report's tree drawings: the chosen tree in linked parts, and its neighbours on the path."""

import heapq
from dataclasses import replace
from typing import NamedTuple

from prunery.exports.captions import outcome, shorten
from prunery.exports.svg import Drawings
from prunery.model.path_trees import PathTrees
from prunery.model.rules import leaves
from prunery.report.path import PathView, Zone
from prunery.results.tuning import Candidate, Measured

_PART_LEAVES = 20
_PART_DEPTH = 5
_PART_WIDTH = 1250
_PARTS_BYTES = 2_000_000
_STOPS = 24
_RULES = 500
_RULES_BYTES = 250_000
_CLAUSE_ROOM = 200


class Part(NamedTuple):
    """A branch of the chosen tree, small enough to read at once."""

    root: int
    trail: list[int]
    """The roots of the parts that lead here."""
    rule: list[str]
    leaves: int
    svg: str


class Stop(NamedTuple):
    """One position of the slider."""

    tree: Measured
    alpha: float
    zone: Zone
    best: bool
    svg: str | None
    """None for the chosen tree, which has parts instead."""


class LeafRule(NamedTuple):
    clauses: list[str]
    outcome: str
    colour: str
    probability: float | None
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
        drawn.append(Part(root, trail, _clauses(drawings, root), drawings.leaf_counts[root], svg))
        room -= len(svg.encode())
        for node in folded:
            heapq.heappush(pending, (-rows[node], node, [*trail, root]))
    return drawn, [root for _, root, _ in pending]


def stops(path: PathView, path_trees: PathTrees, selected: Candidate) -> list[Stop]:
    """Trees along the path, largest first, as on the chart."""
    largest = path_trees.model.nodes.left.count(None)
    found = []
    for step in path.spread(_STOPS, largest):
        tree, zone, best = path[step], path.zone(step), step == path.best
        if step == path.chosen:
            found.append(Stop(selected, selected.params.ccp_alpha, zone, best, None))
        else:
            drawings = Drawings(path_trees.at(tree.ccp_alpha))
            svg = drawings.draw(folded=_folds(drawings, 0))
            found.append(Stop(tree, tree.ccp_alpha, zone, best, svg))
    return found


def leaf_rules(drawings: Drawings) -> list[LeafRule]:
    """The rules that fit in a report, most rows first."""
    model, nodes = drawings.model, drawings.model.nodes
    found, room = [], _RULES_BYTES
    for leaf in heapq.nlargest(_RULES, leaves(model), key=nodes.rows.__getitem__):
        clauses = _clauses(drawings, leaf)
        if (room := room - sum(map(len, clauses))) < 0:
            break
        probability = nodes.value[leaf][nodes.label[leaf]] if nodes.label else None
        answer, colour = outcome(model, leaf), drawings.colours[leaf]
        found.append(LeafRule(clauses, answer, colour, probability, nodes.rows[leaf]))
    return found


def _folds(drawings: Drawings, root: int) -> set[int]:
    """Where a part ends: a level sooner if the page would have to shrink its text to fit it."""
    folded = drawings.fold(root, _PART_LEAVES, _PART_DEPTH)
    if folded and drawings.width(root, folded) > _PART_WIDTH:
        return drawings.fold(root, _PART_LEAVES, _PART_DEPTH - 1)
    return folded


def _clauses(drawings: Drawings, node: int) -> list[str]:
    """A node's rule, which speaks of missing values only in columns that had some."""
    return [
        shorten(str(replace(c, missing=c.missing and c.feature.had_missing)), _CLAUSE_ROOM)
        for c in drawings.rules.conditions(node).values()
    ] or ["always"]
