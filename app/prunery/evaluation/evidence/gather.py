"""All the evidence of some scored rows."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from prunery.evaluation.evidence import bands, curves
from prunery.evaluation.evidence.figures import figures_of
from prunery.evaluation.evidence.slices import slicing
from prunery.evaluation.scored import Scored
from prunery.results.evidence import Evidence


@np.errstate(all="ignore")  # A figure that overflows is left out.
def evidence_of(scored: Scored, slices: Iterable[pl.Series], leaves: Scored) -> Evidence:
    """`slices` are named columns of the same rows. `leaves` are rows that one tree predicted."""
    figures = figures_of(scored)
    roc, precision_recall = curves.add_ranking(figures, scored)
    return Evidence(
        rows=len(scored.truth),
        metrics=figures.metrics,
        intervals=figures.intervals,
        roc=roc,
        precision_recall=precision_recall,
        gains=bands.gains(scored),
        calibration=bands.calibration(scored),
        leaves=bands.by_leaf(leaves),
        slices=[slicing(scored, cells) for cells in slices],
    )
