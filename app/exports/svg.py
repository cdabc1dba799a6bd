"""The tree as a drawing that reads from left to right and ends in a table of its leaves.

Each card holds the test that leads to it, so a leaf's rule is the cards on the way there. A
branch is as thick as its share of the rows. Growing downward by one line a leaf keeps a tree of
hundreds of leaves as easy to scroll as a page, and gives long names room.
"""

import heapq
import textwrap
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from app.exports.captions import (
    branch_caption,
    class_colour,
    node_colours,
    outcome,
    percent,
    shorten,
)
from app.model.frozen import FrozenModel
from app.model.rules import Rules, show, walk

_FONT = 12
_LINE = 15
_MARGIN = 16
_PADDING = 8
_BRANCH_LENGTH = 34
_THICKEST = 22
_BAR = 110
_LINE_ROOM = 28
"""Characters on one line of a card."""
_LEGEND_CLASSES = 40
_INK, _MUTED, _FAINT = "#1c2430", "#566170", "#d5d9df"


@dataclass
class _Card:
    node: int
    heading: str
    lines: list[str]
    x: float
    y: float = 0
    """The card's middle."""

    @property
    def right(self) -> float:
        return self.x + max(map(_width, [self.heading, *self.lines])) + 2 * _PADDING

    @property
    def height(self) -> int:
        return _LINE * (1 + len(self.lines)) + 6


def draw(model: FrozenModel, max_leaves: int = 2000) -> str:
    """An `<svg>` element with no ids, styles or scripts, so that a page can hold many.

    Past `max_leaves`, the branches with the fewest rows are folded, and say what they hold.
    """
    return _Drawing(model, max_leaves).render()


class _Drawing:
    def __init__(self, model: FrozenModel, max_leaves: int) -> None:
        self.model, self.nodes, self.rules = model, model.nodes, Rules(model)
        self.colours, self.tints = node_colours(model), node_colours(model, 0.2)
        self.splits = _largest_splits(model, max_leaves - 1)
        self.sizes = _leaf_counts(model)
        self.cards = self._lay_out()
        self.ends = [card for card in self.cards.values() if card.node not in self.splits]
        self.outcomes = {end.node: shorten(outcome(model, end.node), 24) for end in self.ends}
        self.target = shorten(show(model.target.name), 24)
        self.lowest, self.highest = min(self.nodes.value)[0], max(self.nodes.value)[0]

        self.table_x = max(card.right for card in self.ends) + 24
        self.bar_x = self.table_x + max(map(_width, [self.target, *self.outcomes.values()])) + 36
        self.rows_x = self.bar_x + _BAR + 60 + _width(f"{self.nodes.rows[0]:,}")
        self.width = self.rows_x + 48 + _MARGIN

    def _lay_out(self) -> dict[int, _Card]:
        """The drawn nodes, parents first: an end takes the next line, a split sits between two."""
        cards = {0: _Card(0, "all rows", [f"{self.nodes.rows[0]:,}"], _MARGIN)}
        bottom = 0.0
        for node, _ in walk(self.model):
            if (parent := self.rules.parent.get(node)) in self.splits:
                name = shorten(show(self.rules.branch(node).feature.name), _LINE_ROOM)
                caption = branch_caption(self.rules, node, 2 * _LINE_ROOM - 8)
                lines = textwrap.wrap(caption, _LINE_ROOM, break_on_hyphens=False)
                cards[node] = _Card(node, name, lines, cards[parent].right + _BRANCH_LENGTH)
        # A card stays inside its branch's lines if every end is as tall as the cards above it.
        tallest = {0: cards[0].height}
        for node, card in cards.items():
            tallest[node] = max(card.height, tallest[self.rules.parent.get(node, 0)] - _LINE)
            if node not in self.splits:
                card.y, bottom = bottom + tallest[node] / 2, bottom + tallest[node] + 6
        for node, card in reversed(cards.items()):
            if left := self.splits.get(node):
                card.y = (cards[left].y + cards[left + 1].y) / 2
        return cards

    def render(self) -> str:
        legend, top = self._legend()
        height = top + 16 + max(card.y + card.height / 2 for card in self.ends) + _MARGIN
        title = f"Decision tree for {show(self.model.target.name)}, {self.sizes[0]:,} leaves"
        return "\n".join([
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{self.width:.0f}" '
            f'height="{height:.0f}" viewBox="0 0 {self.width:.0f} {height:.0f}" role="img" '
            f'aria-label="{escape(title)}" font-family="system-ui, sans-serif" '
            f'font-size="{_FONT}" fill="{_INK}">',
            _box(0, 0, self.width, height, "#fff"),
            *legend,
            *self._headings(top),
            f'<g transform="translate(0 {top + 16})"><g fill="none" stroke-opacity=".55">',
            *(part for node in self.splits for part in self._branches(node)),
            "</g>",
            *map(self._node, self.cards.values()),
            "</g></svg>\n",
        ])  # fmt: skip

    def _legend(self) -> tuple[list[str], int]:
        """The classes' colours, wrapped to the drawing's width, and the height that they take."""
        classes = self.model.classes or []
        if not 0 < len(classes) <= _LEGEND_CLASSES:
            return [], _MARGIN + 8
        parts, x, y = [], float(_MARGIN), _MARGIN + 6
        for index, label in enumerate(classes):
            text = shorten(show(label), 24)
            if x + _width(text) + 16 > self.width - _MARGIN:
                x, y = _MARGIN, y + 20
            parts += [_box(x, y - 6, 12, 12, class_colour(index), 3), _text(x + 16, y, text)]
            x += _width(text) + 30
        return parts, y + 26

    def _headings(self, y: int) -> Iterator[str]:
        bar = "probability" if self.model.classes else "lowest to highest"
        yield _text(self.table_x, y, self.target, _MUTED)
        yield _text(self.bar_x, y, bar, _MUTED)
        yield _text(self.rows_x + 48, y, "training rows", _MUTED, anchor="end")
        yield _box(self.table_x, y + 11, self.rows_x + 48 - self.table_x, 1, _FAINT)

    def _branches(self, node: int) -> Iterator[str]:
        """Two bands that leave a split side by side, each as thick as its share of all rows."""
        start, left = self.cards[node], self.splits[node]
        upper, lower = (
            max(1.2, _THICKEST * self.nodes.rows[child] / self.nodes.rows[0])
            for child in (left, left + 1)
        )
        for child, thickness, offset in ((left, upper, -lower), (left + 1, lower, upper)):
            end, y = self.cards[child], start.y + offset / 2
            bend = (start.right + end.x) / 2
            yield (
                f'<path d="M{start.right:.0f} {y:.1f}C{bend:.0f} {y:.1f} {bend:.0f} {end.y:.1f} '
                f'{end.x:.0f} {end.y:.1f}" stroke="{self.colours[child]}" '
                f'stroke-width="{thickness:.1f}"/>'
            )

    def _node(self, card: _Card) -> str:
        node, top, x = card.node, card.y - card.height / 2, card.x + _PADDING
        lines = enumerate(card.lines, 1)
        return "".join([
            f'<g data-node="{node}"><title>{escape(self._tooltip(node))}</title>',
            _box(card.x, top, card.right - card.x, card.height, self.tints[node], 6),
            _text(x, top + 11, card.heading, _MUTED),
            *(_text(x, top + 11 + _LINE * i, line) for i, line in lines),
            *(() if node in self.splits else self._table_row(card)),
            "</g>",
        ])  # fmt: skip

    def _tooltip(self, node: int) -> str:
        clauses = [shorten(clause, 400) for clause in self.rules.clauses(node)]
        if node in self.splits and node:
            clauses = [shorten(str(self.rules.branch(node)), 400)]
        about = f"node {node}: {outcome(self.model, node)}, {self.nodes.rows[node]:,} rows"
        return f"{about}\n" + "\nand ".join(clauses)

    def _table_row(self, card: _Card) -> Iterator[str]:
        node, y, rows = card.node, card.y, self.nodes.rows[card.node]
        yield (
            f'<path d="M{card.right + 3:.0f} {y:.1f}H{self.table_x - 5:.0f}" stroke="#aab1bb" '
            'stroke-dasharray="1 3"/>'
        )
        yield _text(self.rows_x, y, f"{rows:,}", anchor="end")
        yield _text(self.rows_x + 48, y, percent(rows / self.nodes.rows[0]), _MUTED, anchor="end")
        if self.sizes[node] > 1:
            yield _text(self.table_x, y, f"{self.sizes[node]:,} leaves, folded", _MUTED)
            return
        labels, value = self.nodes.label, self.nodes.value[node]
        colour = self.colours[node] if labels is None else class_colour(labels[node])
        yield _box(self.table_x, y - 6, 12, 12, colour, 3)
        yield _text(self.table_x + 17, y, self.outcomes[node], bold=True)
        yield _box(self.bar_x, y - 5, _BAR, 10, "#eceef1")
        if labels is None:
            share = (value[0] - self.lowest) / (self.highest - self.lowest or 1)
            yield _box(self.bar_x + share * (_BAR - 12), y - 6, 12, 12, colour, 6)
            return
        x = self.bar_x
        for index, share in enumerate(value):
            if share * _BAR >= 0.5:
                yield _box(x, y - 5, share * _BAR, 10, class_colour(index))
            x += share * _BAR
        yield _text(self.bar_x + _BAR + 42, y, percent(value[labels[node]]), anchor="end")


def _largest_splits(model: FrozenModel, count: int) -> dict[int, int]:
    """The left child of each of the `count` splits with the most rows, which form a tree."""
    splits: dict[int, int] = {}
    frontier = [(0, 0)]
    while frontier and len(splits) < count:
        _, node = heapq.heappop(frontier)
        if (left := model.nodes.left[node]) is not None:
            splits[node] = left
            for child in (left, left + 1):
                heapq.heappush(frontier, (-model.nodes.rows[child], child))
    return splits


def _leaf_counts(model: FrozenModel) -> list[int]:
    counts = [1] * len(model.nodes.left)
    for node, left in reversed(list(enumerate(model.nodes.left))):
        if left is not None:
            counts[node] = counts[left] + counts[left + 1]
    return counts


def _width(text: str) -> float:
    """Room enough for text in any usual sans-serif font, which only the viewer can measure."""
    return _FONT * sum(map(_ems, text))


def _ems(character: str) -> float:
    if character in " ,.:;'!|ijlftrI()-/":
        return 0.38
    if character in "mwMW@%…" or unicodedata.east_asian_width(character) in "WF":
        return 1.0
    return 0.63 if character.islower() or character.isdigit() else 0.78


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
