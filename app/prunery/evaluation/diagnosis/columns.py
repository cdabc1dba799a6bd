"""Findings about a column that may give the answer away."""

from collections.abc import Iterator

from prunery.evaluation.diagnosis.case import Case
from prunery.evaluation.diagnosis.probes import share_explained
from prunery.results.tuning import Finding

_FAR_MORE = 1.6
_FEW_VALUES = 10


def leak(case: Case) -> Iterator[Finding]:
    if not case.beats_baseline:
        return
    importances = case.result.feature_importances
    name, share = next(iter(importances.items()))
    # Importance cannot show a leak: it goes to the last split of an XOR, and tied columns share it.
    if found := next((each for each in list(importances)[:3] if _predicts_alone(case, each)), None):
        yield Finding(
            code="possible_leak",
            message=f"{found!r} alone predicts the target almost perfectly. If it would not be "
            "known when the prediction is made, put it in exclude and run again.",
        )
    elif share >= 0.4 and len(case.training.features) >= 4 and _stands_alone(case, name):
        yield Finding(
            code="dominant_feature",
            message=f"{name!r} gives {share:.0%} of the tree's gain, and no other column comes "
            "close in a single split. Check that it is known when the prediction is made; if not, "
            "put it in exclude.",
        )


def _predicts_alone(case: Case, name: str) -> bool:
    """Whether a small tree on this column, or one split, removes nearly all of the impurity."""
    training = case.training
    if case.skill < 0.8:
        return False
    leaves = max(16, 2 * len(training.task.classes))
    small = {"max_leaf_nodes": leaves, "min_samples_leaf": 5}
    if case.skill >= 0.95 and share_explained(training, {name}, **small) >= 0.93:
        return True
    return share_explained(training, {name}, max_depth=1) >= 0.85


def _stands_alone(case: Case, name: str) -> bool:
    """Whether one split on this column gains much, and far more than one split on any other."""
    training, names = case.training, [feature.name for feature in case.training.features]
    stump = {"max_depth": 1, "class_weight": "balanced"}
    own = share_explained(training, {name}, **stump)
    # A flag or a grade, such as sex or education, often leads for good reason.
    few_values = training.columns.distinct[names.index(name)] <= _FEW_VALUES
    if own < (0.5 if few_values else 0.15):
        return False
    return own > _FAR_MORE * share_explained(training, set(names) - {name}, **stump)
