"""The tree as a drawing that reads from left to right and ends in a table of its leaves.

Each card holds the test that leads to it, so a leaf's rule is the cards on the way there. A
branch is as thick as its share of the rows. Growing downward by one line a leaf keeps a tree of
hundreds of leaves as easy to scroll as a page, and gives long names room.
"""

import heapq
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from math import inf

from prunery.exports import wording
from prunery.exports.drawing.captions import Captions
from prunery.exports.drawing.colours import class_colour, node_colours
from prunery.exports.drawing.lettering import ems, shorten, wrap
from prunery.model.frozen import FrozenModel
from prunery.model.rules import Rules, isolated, show

_FONT = 12
_LINE = 15
_MARGIN = 16
_PADDING = 8
_BRANCH_LENGTH = 28
_THICKEST = 22
_BAR = 80
_GUTTER = 16
_LEADER = 24
_FURTHEST_TABLE = 1400
_NEARER_TABLE = 840
"""Where a wider tree has its table. Leaves beyond it have their figures beside them."""
_FURTHEST_DROP = 90
"""How far a split may sit below its first branch, so that a tall tree's root is near the top."""
_LINE_ROOM = 26
"""Characters on one line of a card."""
_CARD_LINES = 12
"""A longer list of levels is set out below the drawing."""
_LEGEND_CLASSES = 40
_INK, _MUTED, _FAINT = "#1c2430", "#566170", "#d5d9df"


@dataclass
class _Card:
    node: int
    heading: list[str]
    lines: list[str]
    x: float
    y: float = 0
    """The card's middle."""

    @cached_property
    def right(self) -> float:
        return self.x + max(map(_width, [*self.heading, *self.lines])) + 2 * _PADDING

    @property
    def height(self) -> int:
        return _LINE * (len(self.heading) + len(self.lines)) + 6


def draw(model: FrozenModel, max_leaves: int = 2000) -> str:
    """The whole tree. Past `max_leaves`, the branches with the fewest rows are folded."""
    drawings = Drawings(model)
    notes = wording.footnotes(model, drawings.rules)
    return drawings.draw(folded=drawings.fold(0, max_leaves), notes=notes)


class Drawings:
    """Draws parts of one tree, each in time proportional to the part."""

    def __init__(self, model: FrozenModel) -> None:
        self.model, self.rules = model, Rules(model)
        self.captions = Captions(model, self.rules)
        self.colours, self.tints = node_colours(model), node_colours(model, 0.2)
        self.lowest, self.highest = min(model.nodes.value)[0], max(model.nodes.value)[0]
        self.leaf_counts = [1] * len(model.nodes.left)
        for node, left in reversed(list(enumerate(model.nodes.left))):
            if left is not None:
                self.leaf_counts[node] = self.leaf_counts[left] + self.leaf_counts[left + 1]

    def fold(self, root: int, max_lines: int, max_depth: float = inf) -> set[int]:
        """The splits to fold so that a branch fits, opening those with the most rows first."""
        nodes, folded, lines = self.model.nodes, set(), 1
        frontier = [(0, root, 0)]
        while frontier:
            _, node, depth = heapq.heappop(frontier)
            if (left := nodes.left[node]) is None:
                continue
            if lines >= max_lines or depth >= max_depth:
                folded.add(node)
                continue
            lines += 1
            for child in (left, left + 1):
                heapq.heappush(frontier, (-nodes.rows[child], child, depth + 1))
        return folded

    def width(self, root: int, folded: Collection[int]) -> float:
        return _Sheet(self, root, folded, "").width

    def draw(
        self, root: int = 0, folded: Collection[int] = (), link: str = "", notes: Sequence[str] = ()
    ) -> str:
        """An `<svg>` element with no ids, styles or scripts, so that a page can hold many.

        A folded split says how many leaves it holds, and links to `link` followed by its number.
        """
        return _Sheet(self, root, folded, link).render(notes)


class _Sheet:
    """One drawing: its layout, then its markup."""

    def __init__(self, tree: Drawings, root: int, folded: Collection[int], link: str) -> None:
        self.tree, self.root, self.folded, self.link = tree, root, folded, link
        self.model, self.nodes, self.rules = tree.model, tree.model.nodes, tree.rules
        self.splits: dict[int, int] = {}
        self.long_lists: list[list[str]] = []
        self.cards = self._lay_out()
        self.ends = [card for card in self.cards.values() if card.node not in self.splits]
        self.outcomes = {end.node: self._outcome(end.node) for end in self.ends}
        self.target = isolated(shorten(show(self.model.target.name), 24))

        reach = max(card.right for card in self.ends) + _LEADER
        self.table_x = reach if reach <= _FURTHEST_TABLE else _NEARER_TABLE
        self.bar_x = self.table_x + max(map(_width, [self.target, *self.outcomes.values()])) + 36
        self.columns: list[tuple[str, dict[int, str], float]] = []
        """The table's figures: a heading, each end's text, and where the texts end."""
        self.table_end = self.bar_x + _BAR
        for heading, cells in self._figures():
            self.table_end += _GUTTER + max(map(_width, [heading, *cells.values()]))
            self.columns.append((heading, cells, self.table_end))
        self.width = self.table_end + reach - self.table_x + _MARGIN

    def _figures(self) -> Iterator[tuple[str, dict[int, str]]]:
        model, rows = self.model, self.nodes.rows
        ends = [end.node for end in self.ends]
        leaves = [node for node in ends if node not in self.folded]
        sizes = {node: f"{rows[node]:,}" for node in ends}
        seen = {node: wording.observed(model, node) for node in leaves}
        if model.classes:
            yield "", {node: wording.probability(model, node) for node in leaves}
        if self.nodes.counts is not None:
            yield wording.observed_title(model), sizes | seen
        else:
            if self.nodes.mean is not None:
                yield wording.observed_title(model), seen
            yield "rows", sizes
        yield "share", {node: wording.percent(rows[node] / rows[0]) for node in ends}

    def _lay_out(self) -> dict[int, _Card]:
        """The drawn nodes, parents first: an end takes the next line, a split sits between two."""
        cards: dict[int, _Card] = {}
        bottom = 0.0
        pending: list[tuple[int, float, int]] = [(self.root, _MARGIN, 0)]
        while pending:
            node, x, headroom = pending.pop()
            card = cards[node] = _Card(node, *self._words(node), x)
            # Ends are made tall enough for a tall card above them to stay inside its own lines.
            height = max(card.height, headroom)
            left = self.nodes.left[node]
            if left is None or node in self.folded:
                card.y, bottom = bottom + height / 2, bottom + height + 6
            else:
                self.splits[node] = left
                x = card.right + _BRANCH_LENGTH
                pending += [(left + 1, x, height - _LINE), (left, x, height - _LINE)]
        for node, left in reversed(self.splits.items()):
            upper, lower = cards[left].y, cards[left + 1].y
            cards[node].y = upper + min((lower - upper) / 2, _FURTHEST_DROP)
        return cards

    def _outcome(self, node: int) -> str:
        if node not in self.folded:
            return self.tree.captions.outcome(node)
        leaves = f"{self.tree.leaf_counts[node]:,} leaves"
        return f"Open {leaves} ›" if self.link else leaves

    def _words(self, node: int) -> tuple[list[str], list[str]]:
        if node == 0:
            return ["training rows"], [f"{self.nodes.rows[0]:,}"]
        name, values = self.tree.captions.column(node), self.tree.captions.values(node)
        if len(lines := wrap(values, _LINE_ROOM)) > _CARD_LINES:
            title = f"{len(self.long_lists) + 1}"
            self.long_lists.append([f"List {title}, of {name}:", *values])
            lines = [f"in list {title}, below"]
        return wrap([name], _LINE_ROOM), lines

    def render(self, notes: Sequence[str]) -> str:
        legend, top = self._legend()
        bottom = top + 16 + max(card.y + card.height / 2 for card in self.ends)
        footer = self._footer([*self.long_lists, *([note] for note in notes)])
        height = bottom + _LINE * (len(footer) + bool(footer)) + _MARGIN
        title = f"Decision tree for {show(self.model.target.name)}"
        return "\n".join([
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{self.width:.0f}" '
            f'height="{height:.0f}" viewBox="0 0 {self.width:.0f} {height:.0f}" role="group" '
            f'aria-label="{escape(title)}" font-family="system-ui, sans-serif" '
            f'font-size="{_FONT}" fill="{_INK}">',
            _box(0, 0, self.width, height, "#fff"),
            *legend,
            *self._headings(top),
            f'<g transform="translate(0 {top + 16})"><g fill="none" stroke-opacity=".55">',
            *(part for node in self.splits for part in self._branches(node)),
            "</g>",
            *map(self._node, self.cards.values()),
            "</g>",
            *(
                _text(_MARGIN, bottom + _LINE * (i + 1.5), line, _MUTED)
                for i, line in enumerate(footer)
            ),
            "</svg>\n",
        ])  # fmt: skip

    def _footer(self, paragraphs: list[list[str]]) -> list[str]:
        lines = []
        for phrases in paragraphs:
            text = " ".join(phrases)
            room = 0.95 * (self.width - 2 * _MARGIN) * len(text) / _width(text)
            lines += wrap(phrases, int(room))
        return lines

    def _legend(self) -> tuple[list[str], int]:
        """The classes' colours, wrapped to the drawing's width, and the height that they take."""
        classes = self.model.classes or []
        if not 0 < len(classes) <= _LEGEND_CLASSES:
            return [], _MARGIN + 8
        parts, x, y = [], float(_MARGIN), _MARGIN + 6
        for index, label in enumerate(classes):
            text = self.tree.captions.label(label)
            if x + _width(text) + 16 > self.width - _MARGIN:
                x, y = _MARGIN, y + 20
            parts += [_box(x, y - 6, 12, 12, class_colour(index), 3), _text(x + 16, y, text)]
            x += _width(text) + 30
        return parts, y + 26

    def _headings(self, y: int) -> Iterator[str]:
        bar = "probability" if self.model.classes else "low to high"
        yield _text(self.table_x, y, self.target, _MUTED)
        yield _text(self.bar_x, y, bar, _MUTED)
        for heading, _, x in self.columns:
            yield _text(x, y, heading, _MUTED, anchor="end")
        yield _box(self.table_x, y + 11, self.table_end - self.table_x, 1, _FAINT)

    def _branches(self, node: int) -> Iterator[str]:
        """Two bands that leave a split side by side, each as thick as its share of the rows."""
        start, left = self.cards[node], self.splits[node]
        upper, lower = (
            max(1.2, _THICKEST * self.nodes.rows[child] / (self.nodes.rows[self.root] or 1))
            for child in (left, left + 1)
        )
        for child, thickness, offset in ((left, upper, -lower), (left + 1, lower, upper)):
            end, y = self.cards[child], start.y + offset / 2
            bend = (start.right + end.x) / 2
            yield (
                f'<path d="M{start.right:.0f} {y:.1f}C{bend:.0f} {y:.1f} {bend:.0f} {end.y:.1f} '
                f'{end.x:.0f} {end.y:.1f}" stroke="{self.tree.colours[child]}" '
                f'stroke-width="{thickness:.1f}"/>'
            )

    def _node(self, card: _Card) -> str:
        node, top, x = card.node, card.y - card.height / 2, card.x + _PADDING
        size = card.right - card.x, card.height
        parts = [f"<title>{escape(self._tooltip(node))}</title>"]
        if node in self.folded:
            parts.append(_box(card.x + 3, top + 3, *size, self.tree.colours[node], 6))
        parts.append(_box(card.x, top, *size, self.tree.tints[node], 6))
        for i, line in enumerate([*card.heading, *card.lines]):
            parts.append(_text(x, top + 11 + _LINE * i, line, _MUTED * (i < len(card.heading))))
        if node not in self.splits:
            shift = max(0, card.right + _LEADER - self.table_x)
            parts.append(
                f'<path d="M{card.right + 5:.0f} {card.y:.1f}H{self.table_x + shift - 5:.0f}" '
                f'stroke="#aab1bb" stroke-dasharray="1 3"/><g transform="translate({shift:.0f})">'
            )
            parts += [*self._table_row(node, card.y), "</g>"]
        if node in self.folded and self.link:
            parts = [f'<a href="{escape(self.link)}{node}">', *parts, "</a>"]
        return f'<g data-node="{node}">{"".join(parts)}</g>'

    def _tooltip(self, node: int) -> str:
        if node in self.splits and node != self.root:
            clauses = [self.rules.stated(self.rules.branch(node)).text(isolated)]
        else:
            clauses = self.rules.clauses(node, isolated)
        about = f"node {node}: {self.tree.captions.outcome(node)}, {self.nodes.rows[node]:,} rows"
        return f"{about}\n" + "\nand ".join(shorten(clause, 400) for clause in clauses)

    def _table_row(self, node: int, y: float) -> Iterator[str]:
        for _, cells, x in self.columns:
            if node in cells:
                yield _text(x, y, cells[node], anchor="end")
        labels, value = self.nodes.label, self.nodes.value[node]
        colour = self.tree.colours[node] if labels is None else class_colour(labels[node])
        if node in self.folded:
            yield _text(self.table_x, y, self.outcomes[node], _MUTED)
        else:
            yield _box(self.table_x, y - 6, 12, 12, colour, 3)
            yield _text(self.table_x + 17, y, self.outcomes[node], bold=True)
        yield _box(self.bar_x, y - 5, _BAR, 10, "#eceef1")
        if labels is None:
            low, high = self.tree.lowest / 2, self.tree.highest / 2  # Halves cannot overflow.
            share = (value[0] / 2 - low) / (high - low or 1)
            yield _box(self.bar_x + share * (_BAR - 12), y - 6, 12, 12, colour, 6)
            return
        x = self.bar_x
        for index, share in enumerate(value):
            if share * _BAR >= 0.5:
                yield _box(x, y - 5, share * _BAR, 10, class_colour(index))
            x += share * _BAR


def _width(text: str) -> float:
    return _FONT * ems(text)


def _box(x: float, y: float, width: float, height: float, fill: str, radius: int = 0) -> str:
    rounded = f' rx="{radius}"' if radius else ""
    size = f'width="{width:.1f}" height="{height:.0f}"'
    return f'<rect x="{x:.1f}" y="{y:.1f}" {size} fill="{fill}"{rounded}/>'


def _text(
    x: float, y: float, text: str, fill: str = "", *, anchor: str = "", bold: bool = False
) -> str:
    """Text whose middle is at height `y`."""
    options = {"fill": fill, "text-anchor": anchor, "font-weight": "600" if bold else ""}
    style = "".join(f' {name}="{value}"' for name, value in options.items() if value)
    return f'<text x="{x:.0f}" y="{y + 4:.0f}"{style}>{escape(text)}</text>'
