"""What the classifier and the regressor share."""

import os
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from prunery.arrays import Ints
from prunery.estimators.fitting import Job, job_of, tuned
from prunery.estimators.inputs import FrameReader
from prunery.estimators.loaded import LoadedModel, refusing_as_python
from prunery.estimators.training_rows import TrainingRows
from prunery.frames import Frame, columns_of, has_names
from prunery.notebook.findings import Findings
from prunery.notebook.tables import with_labels
from prunery.results.testing import HoldoutResult, RunResult
from prunery.results.tuning import Candidate, DepthCurve
from prunery.results.validation import Validation
from prunery.settings import load_settings
from prunery.spec import RunSpec, TaskName
from prunery.spec.python import as_json


class TunedTree(Findings, BaseEstimator):  # type: ignore[misc]
    _task: ClassVar[TaskName]

    def fit(self, X: Frame, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Tune and grow a tree on every row. `groups` stay whole within each fold."""
        settings = load_settings()
        threads = settings.threads if self.n_jobs is None else effective_n_jobs(self.n_jobs)
        with refusing_as_python():
            job = job_of(self._fields(), X, y, sample_weight, groups, self.read, settings)
            plan, outcome = tuned(job, settings, threads, self.progress)

        self.spec_, self.model_ = plan.spec, LoadedModel.of(outcome.model)
        self.result_ = RunResult(**dict(outcome.result), test=HoldoutResult(status="none"))
        self.result_.notes = [*job.table.notes, *self.result_.notes]
        self.n_features_in_ = len(job.names)
        self.__dict__.pop("feature_names_in_", None)
        if has_names(X):
            self.feature_names_in_ = np.array(list(columns_of(X)), object)
        shares = outcome.model.feature_importances
        self.feature_importances_ = np.array([shares.get(name, 0.0) for name in job.names])
        self._outcome, self._rows = outcome, TrainingRows(plan, job.table, outcome, threads)
        self._reader = FrameReader(self.model_, job.names, has_names(X), type(self).__name__)
        self._answers = self._answers_by_node(job)
        return self

    def predict(self, X: Frame) -> NDArray[Any]:
        """Each row's label or number."""
        leaves = self.apply(X)
        return self._answers.take(leaves)

    def apply(self, X: Frame) -> Ints:
        """Each row's leaf, by the number that `leaf_table` and the exports give it."""
        route = self._model().predictor.route
        with refusing_as_python():
            return np.concatenate(list(map(route, self._reader.blocks(X))))

    def contributions(self, X: Frame) -> pl.DataFrame:
        """Each row's `base_value`, and the Shapley share of each required column on top of it."""
        return self._model().contributions_of(self._reader.blocks(X))

    def path(self) -> pl.DataFrame:
        """The selected setting's pruning path, largest tree first."""
        check_is_fitted(self)
        return self._outcome.path.clone()

    def out_of_fold(self) -> pl.DataFrame:
        """Each training `row` as predicted by the tree that was tuned without its `fold`."""
        check_is_fitted(self)
        return with_labels(self._rows.predictions(), self.model_.classes)

    def leaf_table(self) -> pl.DataFrame:
        """Each leaf's rule, what its training rows showed, and what it serves."""
        return self._model().leaf_table()

    def rules(self) -> str:
        return self._model().rules()

    def export(self, format: str = "json", dialect: str = "sqlite") -> bytes:
        """The model in any of the service's export formats."""
        return self._model().export(format, dialect)

    def save(
        self, path: str | os.PathLike[str], format: str = "json", dialect: str = "sqlite"
    ) -> None:
        """Write an export. `prunery.load` reads the default format."""
        self._model().save(path, format, dialect)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _repr_html_(self) -> str:
        from prunery.notebook.display import verdict_html

        if not self.__sklearn_is_fitted__():
            return str(estimator_html_repr(self))
        return verdict_html(self.result_, self.spec_, self.model_)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def _fields(self) -> dict[str, Any]:
        """A parameter that is None is left out of the spec, and so takes its default."""
        given = {name: getattr(self, name, None) for name in RunSpec.model_fields}
        fields: dict[str, Any] = as_json({k: v for k, v in given.items() if v is not None})
        if isinstance(fields.get("cv"), int):
            fields["cv"] = {"folds": fields["cv"]}
        return fields | {"task": self._task}

    def _answers_by_node(self, job: Job) -> NDArray[Any]:
        return self.model_.predictor.values[:, 0]

    def _model(self) -> LoadedModel:
        if not self.__sklearn_is_fitted__():  # Asked first, since the check is slow beside one row.
            check_is_fitted(self)
        return self.model_

    def _result(self) -> RunResult:
        check_is_fitted(self)
        return self.result_

    def _candidates(self) -> list[Candidate]:
        check_is_fitted(self)
        return self._outcome.candidates

    def _validation(self, slices: Sequence[str] | None) -> Validation:
        check_is_fitted(self)
        with refusing_as_python():
            return self._rows.validation(slices)

    def _depth_curve(self) -> DepthCurve:
        check_is_fitted(self)
        return self._outcome.depth_curve
