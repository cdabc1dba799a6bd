"""The tree as plain-text rules, one for each leaf."""

from prunery.exports.wording import footnotes, observed, observed_title, outcome, probability
from prunery.model.frozen import FrozenModel
from prunery.model.rules import Rules, displayed, isolated, leaves

NOTES = "\nNotes\n"
"""What stands between the last rule and the notes."""


def rules_text(model: FrozenModel) -> str:
    """No row satisfies two of these rules, so their order does not matter."""
    rules, nodes = Rules(model), model.nodes
    blocks = []
    for leaf in leaves(model):
        about = f"leaf {leaf}, {nodes.rows[leaf]:,} of {nodes.rows[0]:,} training rows"
        if served := probability(model, leaf):
            about += f", probability {served}"
        if seen := observed(model, leaf):
            about += f", {observed_title(model)} {seen}"
        tests = "\n and ".join(rules.clauses(leaf, isolated))
        verdict = f"{displayed(model.target.name)} = {isolated(outcome(model, leaf))}"
        blocks.append(f"  if {tests}\nthen {verdict}  [{about}]\n")
    notes = "".join(f"- {note}\n" for note in footnotes(model, rules))
    return "\n".join(blocks) + (notes and NOTES + notes)
