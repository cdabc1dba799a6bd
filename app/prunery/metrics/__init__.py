"""The scorings, each as one record. Importing them loads neither Numba nor scikit-learn."""

from prunery.metrics import deviances, labels, numbers, probabilities
from prunery.metrics.record import Metric

__all__ = ["METRICS", "Metric"]

METRICS: dict[str, Metric] = {
    metric.name: metric
    for module in (labels, probabilities, numbers, deviances)
    for metric in module.RECORDS
}
