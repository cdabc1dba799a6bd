"""The tree in Graphviz's DOT language."""

from prunery.exports.drawing.captions import Captions
from prunery.exports.drawing.colours import node_colours
from prunery.exports.drawing.lettering import wrap
from prunery.exports.wording import footnotes, observed, observed_title, probability
from prunery.model.frozen import FrozenModel
from prunery.model.rules import Rules, walk

_ROOM = 48
_NOTE_ROOM = 100
_LINES_IN_A_STRING = 40
"""Graphviz refuses a string of over 16 kB, but joins any number of them."""
# Graphviz reads both backslash escapes and HTML entities in a quoted label.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def dot_source(model: FrozenModel) -> str:
    """A split shows its column and each edge the values that take it."""
    nodes, rules, fills = model.nodes, Rules(model), node_colours(model, 0.35)
    captions = Captions(model, rules)
    notes = [line for note in footnotes(model, rules) for line in wrap([note], _NOTE_ROOM)]
    lines = [
        "digraph tree {",
        f"  ordering=out; fontname=Helvetica; fontsize=11; label={_quoted(notes or [''])};",
        '  node [shape=box, style="rounded,filled", color="#566170", fontname=Helvetica];',
        '  edge [color="#566170", fontname=Helvetica, fontsize=11];',
    ]
    for node, _ in walk(model):
        if (left := nodes.left[node]) is not None:
            words = wrap([captions.column(left)], _ROOM)
        else:
            words = [captions.outcome(node)]
            if served := probability(model, node):
                words.append(f"probability {served}")
            if seen := observed(model, node):
                words.append(f"{observed_title(model)} {seen}")
        label = _quoted([*words, f"{nodes.rows[node]:,} rows"])
        lines.append(f'  {node} [label={label}, fillcolor="{fills[node]}"];')
        if node:
            caption = _quoted(wrap(captions.values(node), _ROOM))
            lines.append(f"  {rules.parent[node]} -> {node} [label={caption}];")
    return "\n".join([*lines, "}\n"])


def _quoted(lines: list[str]) -> str:
    lines = [line.translate(_ESCAPES) for line in lines]
    strings = (
        "\\n".join(lines[start : start + _LINES_IN_A_STRING])
        for start in range(0, len(lines), _LINES_IN_A_STRING)
    )
    return '"' + '\\n" + "'.join(strings) + '"'
