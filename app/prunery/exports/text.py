"""The tree as plain-text rules, one for each leaf."""

from prunery.exports.captions import percent
from prunery.model.frozen import FrozenModel
from prunery.model.rules import Rules, leaves, prediction, show


def rules_text(model: FrozenModel) -> str:
    """Every row satisfies exactly one of these rules, whatever their order."""
    rules, nodes = Rules(model), model.nodes
    blocks = []
    for leaf in leaves(model):
        about = f"leaf {leaf}, {nodes.rows[leaf]:,} of {nodes.rows[0]:,} training rows"
        if nodes.label is not None:
            about += f", probability {percent(nodes.value[leaf][nodes.label[leaf]])}"
        tests = "\n and ".join(rules.clauses(leaf))
        verdict = f"{show(model.target.name)} = {show(prediction(model, leaf))}"
        blocks.append(f"  if {tests}\nthen {verdict}  [{about}]\n")
    return "\n".join(blocks)
