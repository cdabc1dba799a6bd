"""The tree in Graphviz's DOT language."""

from prunery.exports.captions import branch_caption, node_colours, outcome, percent, shorten
from prunery.model.frozen import FrozenModel
from prunery.model.rules import Rules, show, walk

_ROOM = 60
# Graphviz reads both backslash escapes and HTML entities in a quoted label.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def dot_source(model: FrozenModel) -> str:
    """A split shows its column and each edge the values that take it."""
    nodes, rules, fills = model.nodes, Rules(model), node_colours(model, 0.35)
    lines = [
        "digraph tree {",
        "  ordering=out;",
        '  node [shape=box, style="rounded,filled", color="#566170", fontname=Helvetica];',
        '  edge [color="#566170", fontname=Helvetica, fontsize=11];',
    ]
    for node, _ in walk(model):
        if (left := nodes.left[node]) is not None:
            heading = show(rules.branch(left).feature.name)
        elif nodes.label is None:
            heading = outcome(model, node)
        else:
            heading = f"{outcome(model, node)} ({percent(nodes.value[node][nodes.label[node]])})"
        label = _quoted(shorten(heading, _ROOM), f"{nodes.rows[node]:,} rows")
        lines.append(f'  {node} [label={label}, fillcolor="{fills[node]}"];')
        if node:
            caption = _quoted(branch_caption(rules, node, _ROOM))
            lines.append(f"  {rules.parent[node]} -> {node} [label={caption}];")
    return "\n".join([*lines, "}\n"])


def _quoted(*lines: str) -> str:
    return '"' + "\\n".join(line.translate(_ESCAPES) for line in lines) + '"'
