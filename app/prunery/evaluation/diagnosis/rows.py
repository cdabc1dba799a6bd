"""Findings about the training rows, whatever tree is grown on them."""

from collections.abc import Iterator

import numpy as np

from prunery.evaluation.diagnosis.case import Case
from prunery.results.tuning import Finding


def dependence(case: Case) -> Iterator[Finding]:
    yield from case.doubts
    if not case.doubts and case.drift:
        yield Finding(
            code="row_order_drift",
            message=f"The target drifts down the file: position explains {case.drift:.0%} of it "
            "beyond what the features do, so a random split may flatter the model. If the rows "
            'are in time order, set cv.time to "$row". If they come in batches, set cv.group.',
        )


def rare_classes(case: Case) -> Iterator[Finding]:
    classes = case.training.task.classes
    sizes = np.bincount(case.training.target.astype(np.intp)) if classes else np.empty(0)
    rare = np.flatnonzero(
        (sizes < case.spec.cv.folds) | ((sizes < 20) & (sizes < 0.02 * sizes.max(initial=0)))
    )
    if len(rare):
        named = ", ".join(f"{classes[k]!r} ({sizes[k]})" for k in rare[:10])
        more = f" and {len(rare) - 10} more" if len(rare) > 10 else ""
        yield Finding(
            code="rare_class",
            message=f"Too few training rows to learn or to score reliably: {named}{more}. Collect "
            "more of them, or merge them into another class.",
        )
