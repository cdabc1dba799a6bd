"""What a node answers and what its training rows showed, rounded for reading."""

from prunery.model.frozen import FrozenModel
from prunery.model.leaves import values_from
from prunery.model.rules import Rules, displayed, leaves, prediction, show
from prunery.text import listed

_MOST_DECIMALS = 8


def outcome(model: FrozenModel, node: int) -> str:
    """A node's label, or its number."""
    if model.classes is not None:
        return show(prediction(model, node))
    return _number(model, node, model.nodes.value[node][0])


def probability(model: FrozenModel, node: int) -> str:
    """The served probability of a node's label, and why it wins if another is likelier."""
    if model.nodes.label is None:
        return ""
    share = model.nodes.value[node][model.nodes.label[node]]
    if model.decision is None or not _outvoted(model, node):
        return percent(share)
    threshold, positive = model.decision.threshold, model.positive_class
    if threshold is None or positive is None:
        return f"{percent(share)} (by {_grounds(model)})"
    if prediction(model, node) != positive:
        return f"{percent(share)} (threshold {_threshold(threshold)} for {displayed(positive)})"
    # Rounding must not put the probability at or below the threshold that it passed.
    for decimals in range(_MOST_DECIMALS):
        shown, limit = f"{share:.{decimals}%}", _threshold(threshold, decimals)
        if float(shown[:-1]) > float(limit[:-1]):
            break
    return f"{shown} (threshold {limit})"


def observed(model: FrozenModel, node: int) -> str:
    """How many of a node's training rows have its label, or their mean; if the model knows."""
    nodes = model.nodes
    if nodes.counts is not None and nodes.label is not None:
        return f"{nodes.counts[node][nodes.label[node]]:,} of {nodes.rows[node]:,}"
    mean = nodes.mean[node] if nodes.mean else None
    return "" if mean is None else _number(model, node, mean)


def observed_title(model: FrozenModel) -> str:
    return "observed" if model.classes else "observed mean"


def footnotes(model: FrozenModel, rules: Rules) -> list[str]:
    """What holds for every rule, and so is said once."""
    notes = []
    if model.exposure is not None:
        notes.append(f"Answers are rates per unit of {displayed(model.exposure)}.")
    for direction, never in ((1, "falls"), (-1, "rises")):
        if names := [displayed(name) for name, each in model.monotone.items() if each == direction]:
            what = "The answer"
            if model.positive_class is not None:
                what = f"The probability of {displayed(model.positive_class)}"
            notes.append(f"{what} never {never} with {', '.join(names)}.")
    if model.decision is not None and any(_outvoted(model, leaf) for leaf in leaves(model)):
        threshold, positive = model.decision.threshold, model.positive_class
        notes.append(
            f"Labels follow the {_grounds(model)}, so a label is not always the likeliest class."
            if threshold is None or positive is None
            else f"{displayed(positive)} is predicted wherever its probability is above the "
            f"threshold of {_threshold(threshold)}."
        )
    if values_from(model) == "ensemble":
        notes.append(
            "The tree was grown on an ensemble's predictions for real and made-up rows, and its "
            "answers come from those. Rows and observed figures are real: a leaf may have none."
        )
    elif observed(model, 0) and model.shrinkage and len(model.nodes.left) > 1:
        notes.append(
            "A leaf's answer is shrunk toward those of the branches above it, the more so the "
            "fewer rows they have. Observed figures are not."
        )
    if model.nodes.counts is not None and model.weight is not None:
        notes.append("Probabilities use the rows' weights. Observed counts are of rows.")
    if names := [displayed(f.name) for f in model.required if f.name in rules.gapless]:
        notes.append(
            f"No training row had a gap in {listed(names)}. At a split on such a column, a missing "
            "value goes to the side with more training rows, or to the second of equal sides."
        )
    return notes


def percent(share: float) -> str:
    """A share in whole percent, which never rounds to none or all."""
    if 0 < share <= 0.005 or 0.995 <= share < 1:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


def _number(model: FrozenModel, node: int, value: float) -> str:
    """With the digits that tell the root's branches apart, and every whole one."""
    values, served = model.nodes.value, model.nodes.value[node][0]
    left = model.nodes.left[0]
    spread = abs(values[left][0] / 2 - values[left + 1][0] / 2) if left else 0.0
    spread = spread or abs(served) or 1.0
    finest, first = _exponent(min(spread, abs(served) or spread)), _exponent(value)
    if first >= 15 or max(first, finest) < -6:
        return f"{value:.{min(17, max(4, first - finest + 3))}g}"
    # A spread that is only the error of floating point deserves no digits.
    return f"{value:z,.{max(0, 2 - (finest if first - finest < 13 else first))}f}"


def _exponent(value: float) -> int:
    return int(f"{value:e}".partition("e")[2])


def _threshold(share: float, decimals: int = 0) -> str:
    """To three digits, or to `decimals` if that is finer."""
    decimals = max(decimals, -_exponent(min(share, 1 - share)))
    return f"{100 * share:.{max(1, decimals)}f}".rstrip("0").removesuffix(".") + "%"


def _outvoted(model: FrozenModel, node: int) -> bool:
    labels, shares = model.nodes.label, model.nodes.value[node]
    return labels is not None and shares[labels[node]] < max(shares) - 1e-9


def _grounds(model: FrozenModel) -> str:
    return "costs" if model.decision and model.decision.costs else "class weights"
