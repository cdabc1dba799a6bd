"""Findings about how well the tree fits, and what would change that."""

import math
from collections.abc import Iterator

from prunery.evaluation.diagnosis.case import Case, clearly_better
from prunery.evaluation.diagnosis.probes import ranking
from prunery.results.tuning import Finding

_WIDE_GAP = 0.08
_SHALLOW = 3
_READABLE = 6
_LOOSEST = {"min_samples_leaf": 1, "min_samples_split": 2, "max_depth": 1, "max_leaf_nodes": 2}
"""Values beyond which there is nothing to try. For other parameters it is 0."""


def healthy(case: Case) -> Finding:
    steady = ", and scores about as well on held-out folds as on its own rows"
    return Finding(
        code="healthy_peak",
        message="The tree clearly beats a constant prediction, with "
        f"{case.against(case.estimate, case.result.baseline_score)}"
        f"{'' if _has_gap(case) else steady}.",
    )


def signal(case: Case) -> Iterator[Finding]:
    """A limit that holds the tree back, or else why it does no better than a constant."""
    best, pruned = case.result.alternatives["best"], case.result.post_pruned
    held_back, scores = clearly_better(pruned, best), case.against(pruned.cv_score, best.cv_score)
    stops_on_gain = max(case.spec.grid.min_impurity_decrease) > 0 or (
        best.params.growth == "greedy" and (best.params.max_leaf_nodes or 0) >= pruned.leaves
    )
    if held_back and stops_on_gain:
        yield Finding(
            code="horizon",
            message=f"Growing fully and then pruning gives {scores} for stopping early: some "
            "splits pay off only further down. Drop min_impurity_decrease and max_leaf_nodes "
            "from the grid.",
        )
    elif held_back and not _has_gap(case):
        yield Finding(
            code="underfit",
            message=f"A limit holds the tree back: without it, {pruned.leaves} leaves give "
            f"{scores}. Loosen the limits, unless a small tree matters more.",
        )
    elif not case.beats_baseline:
        yield _no_gain(case)


def _no_gain(case: Case) -> Finding:
    metric, baseline = case.spec.metric, case.result.baseline_score
    verdict = (
        "The tree is not clearly better than a constant prediction, with "
        f"{case.against(case.estimate, baseline)}."
    )
    probe = ranking(case.training, case.folds)
    ranks = f"small trees rank held-out rows with {probe.name} of {probe.score:z.2f}"
    if not probe.beats_chance:
        return Finding(
            code="no_signal",
            message=f"{verdict} And {ranks}, which chance could give. Try more rows, other "
            "features or another kind of model.",
        )
    if metric.best_constant == "positive" and baseline >= metric.perfect:
        advice = (
            f"Flagging every row has perfect {metric.label}, so no tree can do better. Score by f1 "
            "or average_precision, or give costs."
        )
    elif metric.reads == "labels":
        advice = "To tune for that, score by roc_auc_ovr or neg_log_loss, or give costs."
    elif metric.reads == "numbers":
        advice = "Noise or a few large values hide it from this score. More rows may show it."
    else:
        advice = "More rows, or larger leaves, may let this score show it."
    return Finding(
        code="weak_signal", message=f"{verdict} Yet the features carry signal: {ranks}. {advice}"
    )


def _has_gap(case: Case) -> bool:
    selected = case.result.selected
    scale = -case.result.baseline_score if case.spec.metric.sign < 0 else 1.0
    return (selected.train_score - selected.cv_score) / (scale or 1.0) > _WIDE_GAP


def gap(case: Case) -> Iterator[Finding]:
    selected, metric = case.result.selected, case.spec.metric
    # A guided tree's gap is its ensemble's, and pruning does not mend it.
    if selected.leaves == 1 or selected.params.growth == "guided" or not _has_gap(case):
        return
    scores = (
        f"{metric.label} is {metric.score(selected.train_score)} on its own rows but "
        f"{metric.score(selected.cv_score)} on held-out folds"
    )
    if selected.depth <= _SHALLOW:
        yield Finding(
            code="shallow_with_gap",
            message=f"The tree is shallow, yet its {scores}. Look for too few rows, too many noisy "
            "columns, or folds that differ from one another.",
        )
        return
    sentences = [f"The tree's {scores}."]
    if case.split_is_fair:
        sentences.append("Go by the held-out figure.")
    if (smaller := case.result.alternatives["one_se"]).leaves < selected.leaves:
        sentences.append(
            f"The one_se rule would keep {smaller.leaves:,} of its {selected.leaves:,} leaves, for "
            f"{metric.score(smaller.cv_score)}."
        )
    else:
        sentences.append("Larger leaves or more rows would narrow the gap.")
    yield Finding(code="overfit", message=" ".join(sentences))


def pruning(case: Case) -> Iterator[Finding]:
    """A tree that wants every leaf is remembering copies, or has labels with no noise in them."""
    result = case.result
    best, whole = result.alternatives["best"], result.unconstrained
    nearly_whole = best.leaves >= max(20, 0.6 * whole.leaves) and not clearly_better(best, whole)
    greedy = best.params.growth == "greedy"
    if not (greedy and nearly_whole) or case.spec.grid.ccp_alpha == [0] or not case.beats_baseline:
        return
    if case.doubts and result.duplicate_rows:
        cause = f"{result.duplicate_rows:,} training rows are duplicates, which rewards memory."
    elif case.skill >= 0.9:
        cause = "The labels have little noise: check that they were not computed from the features."
    else:
        return
    yield Finding(code="alpha_at_minimum", message=f"The data barely wanted pruning. {cause}")


def grid_edges(case: Case) -> Iterator[Finding]:
    best = case.result.alternatives["best"]
    for name, values in case.spec.grid:
        value = getattr(best.params, name)
        if not isinstance(value, int | float) or values == "path" or len(values) < 2:
            continue
        numbers = [
            math.inf if each is None else each for each in values if not isinstance(each, str)
        ]
        at_edge = value in (min(numbers), max(numbers)) and value != _LOOSEST.get(name, 0)
        others = (each for each in case.candidates if getattr(each.params, name) != value)
        rival = next(others, None)
        if at_edge and best.leaves > 1 and (rival is None or clearly_better(best, rival)):
            yield Finding(
                code="grid_edge",
                message=f"The best {name}, {value}, is at the edge of the values tried, and the "
                "score was still rising. Extend the grid past it.",
            )


def readability(case: Case) -> Iterator[Finding]:
    if (depth := case.result.selected.depth) > _READABLE:
        yield Finding(
            code="too_deep_to_read",
            message=f"At depth {depth} the longest rules are hard to follow. If people must read "
            "them, use the rules preset.",
        )
