"""The scikit-learn estimators."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from prunery.arrays import Floats
from prunery.estimators.base import TunedTree
from prunery.estimators.fitting import Job
from prunery.frames import Frame
from prunery.model.encoding import positions
from prunery.spec import Grid, Label
from prunery.spec.run import CrossValidation, Preset, Selection

Fields = Mapping[str, Any] | None
Columns = Sequence[str] | None


class PruneryClassifier(ClassifierMixin, TunedTree):  # type: ignore[misc]
    """A classification tree, whose limits and pruning are chosen by nested cross-validation.

    The parameters are the spec's fields, and None leaves one at its default. `cv` may also be a
    number of folds. `read` holds reading options, `n_jobs` counts threads (by default, every
    core), and `progress` turns the bar of a long fit on or off.

    Fitted, it has `result_` with the estimate and the diagnosis, `model_`, the resolved `spec_`,
    `classes_` and `feature_importances_`.
    """

    _task = "classification"

    def __init__(
        self,
        *,
        preset: Preset | None = None,
        scoring: str | None = None,
        positive_class: Label | None = None,
        costs: Mapping[Any, Mapping[Any, float]] | None = None,
        cutoff: Fields = None,
        features: Columns = None,
        exclude: Columns = None,
        categorical: Columns = None,
        weight: str | None = None,
        monotone: Mapping[str, int] | None = None,
        grid: Grid | Fields = None,
        shrinkage: Literal["auto"] | float | None = None,
        selection: Selection | Fields = None,
        cv: CrossValidation | int | Fields = None,
        slices: Columns = None,
        ceiling: bool | None = None,
        seed: int | None = None,
        read: Fields = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.__dict__.update(_parameters(locals()))

    def predict_proba(self, X: Frame) -> Floats:
        """Each row's probabilities, in the order of `classes_`."""
        leaves = self.apply(X)
        return self._probabilities.take(leaves, axis=0)

    def _answers_by_node(self, job: Job) -> NDArray[Any]:
        """The labels are given back as `y` had them, in scikit-learn's order."""
        model = self.model_
        codes = positions(job.table.cells(model.target.name), model.classes or [])
        found, first_rows = np.unique(codes, return_index=True)
        labels = job.y[first_rows[found >= 0]]
        order = np.argsort(labels) if len(set(map(type, labels))) == 1 else np.arange(len(labels))
        self.classes_, self._probabilities = labels[order], model.predictor.values[:, order]
        return labels.take(model.predictor.labels)


class PruneryRegressor(RegressorMixin, TunedTree):  # type: ignore[misc]
    """A regression tree, whose limits and pruning are chosen by nested cross-validation.

    The parameters are the spec's fields, and None leaves one at its default. `cv` may also be a
    number of folds. `read` holds reading options, `n_jobs` counts threads (by default, every
    core), and `progress` turns the bar of a long fit on or off.

    Fitted, it has `result_` with the estimate and the diagnosis, `model_`, the resolved `spec_`
    and `feature_importances_`.
    """

    _task = "regression"

    def __init__(
        self,
        *,
        preset: Preset | None = None,
        scoring: str | None = None,
        exposure: str | None = None,
        features: Columns = None,
        exclude: Columns = None,
        categorical: Columns = None,
        weight: str | None = None,
        monotone: Mapping[str, int] | None = None,
        grid: Grid | Fields = None,
        shrinkage: Literal["auto"] | float | None = None,
        selection: Selection | Fields = None,
        cv: CrossValidation | int | Fields = None,
        slices: Columns = None,
        ceiling: bool | None = None,
        seed: int | None = None,
        read: Fields = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.__dict__.update(_parameters(locals()))


def _parameters(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name != "self"}
