"""Where predictions miss: the confusion matrix, or the residuals in summary."""

import numpy as np

from prunery.evaluation.evidence.bands import equal_bands
from prunery.evaluation.scored import Scored
from prunery.results.testing import ConfusionMatrix, ResidualBand, Residuals
from prunery.spec import Label

_MATRIX_LABELS = 50
_BANDS = 20
_LEAST_BAND_ROWS = 5
"""The means of a smaller band would all but give its cells away, so it is left out."""


def confusion_matrix(scored: Scored) -> ConfusionMatrix | None:
    labels, truth, predicted = scored.labels, scored.truth, scored.predicted
    if not labels:
        return None
    sizes = np.bincount(truth, minlength=len(labels))
    shown = np.sort(np.argsort(-sizes[: len(labels)], kind="stable")[:_MATRIX_LABELS])
    names: list[Label | None] = [labels[i] for i in shown]
    if len(shown) < len(sizes):
        names.append(None)
    place = np.full(len(sizes), len(shown))
    place[shown] = np.arange(len(shown))
    counts = np.bincount(place[truth] * len(names) + place[predicted], minlength=len(names) ** 2)
    return ConfusionMatrix(labels=names, counts=counts.reshape(len(names), -1).tolist())


def residuals_of(scored: Scored) -> Residuals | None:
    if "neg_mean_squared_error" not in scored.scores or len(scored.truth) < _LEAST_BAND_ROWS:
        return None
    residuals, predicted = scored.truth - scored.predicted, scored.predicted
    # Round edges that span all but the worst 1%. Exact ones would be cell values in disguise.
    least = max(np.quantile(np.abs(residuals), 0.99), 1e-9 * np.abs(predicted).max(), 1e-99) / 12.5
    steps = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10, 20])
    edges = steps[steps >= least][0] * np.arange(-12.5, 13)
    counts, _ = np.histogram(residuals.clip(edges[0], edges[-1]), edges)

    n_bands = np.clip(len(predicted) // (2 * _LEAST_BAND_ROWS), 1, _BANDS)
    band = equal_bands(predicted, np.ones(len(predicted)), n_bands)
    bands = [
        ResidualBand(
            rows=rows.sum(),
            predicted=predicted[rows].mean(),
            mean=residuals[rows].mean(),
            sd=residuals[rows].std(),
        )
        for rows in (band == i for i in range(n_bands))
        if rows.sum() >= _LEAST_BAND_ROWS
    ]
    return Residuals(edges=edges.tolist(), counts=counts.tolist(), bands=bands)
