"""A run and a model as the client gives them: the API's fields, and methods that act on them."""

import os
import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, PrivateAttr

from prunery.advice import advice
from prunery.client.bodies import Data
from prunery.errors import Conflict
from prunery.notebook.findings import Findings
from prunery.replies.common import Page
from prunery.replies.datasets import DatasetView
from prunery.replies.models import AliasView, ModelDetails
from prunery.replies.predictions import Predictions
from prunery.replies.runs import RunView
from prunery.results.monitoring import Monitoring, TrafficDrift
from prunery.results.nodes import NodeDetails
from prunery.results.testing import HoldoutResult, RunResult
from prunery.results.tuning import Candidate, DepthCurve
from prunery.results.validation import Validation
from prunery.spec.edits import Edit
from prunery.waiting import progress_bar

if TYPE_CHECKING:
    import polars as pl

    from prunery.client.routes import Read, Routes
    from prunery.estimators.loaded import LoadedModel
    from prunery.notebook.evidence import Evidence

_Item = TypeVar("_Item")
_POLL_SECONDS = 0.5
_PAGE_ITEMS = 10_000


class _Handle(BaseModel):
    _client: "Routes" = PrivateAttr()

    def model_post_init(self, client: Any) -> None:
        self._client = client

    def __str__(self) -> str:
        return repr(self)


class Run(_Handle, RunView, Findings):
    """One tuning job."""

    is_new: bool = Field(False, exclude=True)
    """`start_run` made it, rather than found an equal one."""

    def model_post_init(self, client: Any) -> None:
        super().model_post_init(client)
        _reword(self.result.test if self.result else None)

    def __repr__(self) -> str:
        return f"<Run {self.id}: {self.status}>"

    @property
    def is_active(self) -> bool:
        return self.status in ("queued", "running")

    @cached_property
    def model(self) -> "Model":
        if self.model_id is None:
            raise Conflict(f"Run {self.id} has no model: its status is {self.status}.")
        return self._client.get_model(self.model_id)

    def refresh(self, wait: float = 0) -> Self:
        """Bring the fields up to date, as soon as the run ends or after `wait` seconds."""
        return self._update(self._client.get_run(self.id, wait))

    def wait(self, progress: bool | None = None) -> Self:
        """Wait for the run's end, whatever that is."""
        with progress_bar(progress) as show:
            while self.is_active:
                show(self.progress.stage, self.progress.fraction)
                self.refresh(_POLL_SECONDS)
        return self

    def cancel(self) -> Self:
        return self._update(self._client.cancel_run(self.id))

    def path(self) -> "pl.DataFrame":
        """The selected setting's pruning path, largest tree first."""
        from prunery.notebook.tables import frame_of

        return frame_of(self._all(self._client.pruning_path))

    def out_of_fold(self) -> "pl.DataFrame":
        """Each training `row` as predicted by the tree that was tuned without its `fold`."""
        from prunery.notebook.tables import with_labels

        return with_labels(self._client.out_of_fold_predictions(self.id), self.model.classes)

    def splits(self) -> "pl.DataFrame":
        """Each `row`, from 0, and its `fold`: a number, `test` or `dropped`."""
        return self._client.splits(self.id)

    def pick(self, leaves: int) -> "Model":
        """The step of the pruning path that has this many leaves, as a model of its own."""
        return self._client.pick_step(self.id, leaves)

    def report(self, path: str | os.PathLike[str] | None = None) -> Path:
        """Write the HTML report, by default to RUN_ID.html."""
        file = Path(path or f"{self.id}.html")
        file.write_text(self._client.get_report(self.id), "utf-8")
        return file

    def _repr_html_(self) -> str | None:
        from prunery.notebook.display import verdict_html

        if self.result is None or self.model_id is None:
            return None
        return verdict_html(self.result, self.spec, self.model.download())

    def _result(self) -> RunResult:
        if self.result is None:
            raise Conflict(f"Run {self.id} has no result: its status is {self.status}.")
        return self.result

    def _candidates(self) -> list[Candidate]:
        return self._all(self._client.candidates)

    def _validation(self, slices: Sequence[str] | None) -> Validation:
        return self._client.get_validation(self.id, slices)

    def _depth_curve(self) -> DepthCurve:
        return self._client.depth_curve(self.id)

    def _update(self, latest: "Run") -> Self:
        vars(self).update({name: getattr(latest, name) for name in RunView.model_fields})
        return self

    def _all(self, route: Callable[[str, int, int], Page[_Item]]) -> list[_Item]:
        first = route(self.id, _PAGE_ITEMS, 0)
        offsets = range(_PAGE_ITEMS, first.total, _PAGE_ITEMS)
        return first.items + [i for at in offsets for i in route(self.id, _PAGE_ITEMS, at).items]


class Model(_Handle, ModelDetails):
    """A frozen tree in the store."""

    own_test: HoldoutResult | None = Field(alias="test")
    """Its own test set, as it stood when the model was fetched or last tested."""

    def model_post_init(self, client: Any) -> None:
        super().model_post_init(client)
        _reword(self.own_test)

    def __repr__(self) -> str:
        return f"<Model {self.id} of {self.target!r}, leaves: {self.leaves}>"

    def predict(self, data: Data, read: "Read" = None) -> NDArray[Any]:
        """Each row's label or number."""
        return np.array(self._answers(data, read).predictions)

    def predict_proba(self, data: Data, read: "Read" = None) -> NDArray[np.float64]:
        """Each row's probabilities, in the order of `classes`."""
        if self.classes is None:
            raise Conflict("A regression tree has no probabilities. Use predict.")
        return np.array(self._answers(data, read).probabilities)

    def contributions(self, data: Data, read: "Read" = None) -> "pl.DataFrame":
        """Each row's `base_value`, and the Shapley share of each required column on top of it."""
        from prunery.notebook.tables import contribution_frame

        answers = self._answers(data, read, contributions=True)
        rows = answers.contributions or []
        shares = {name: [row[name] for row in rows] for name in self.required}
        return contribution_frame(np.zeros(len(rows)) + (answers.base_value or 0.0), shares)

    def drift(self, days: int = 30) -> TrafficDrift:
        """How the rows that it has served compare with its training rows, in all and by day."""
        return self._client.get_drift(self.id, days)

    def monitor(
        self,
        data: Data | DatasetView,
        slices: Sequence[str] | None = None,
        skip_sealed: bool = False,
    ) -> Monitoring:
        """A table's drift and, with labels, the scores on it. This spends no later model's test."""
        return self._client.monitor_model(self.id, str(self._dataset_id(data)), slices, skip_sealed)

    def test(
        self,
        data: Data | DatasetView = None,
        compare_to: "Model | str | None" = None,
        reuse: bool = False,
    ) -> HoldoutResult:
        """Open the model's sealed test, or score it on `data`. The ledger records the look."""
        rival = compare_to.id if isinstance(compare_to, Model) else compare_to
        result = self._client.score_model(self.id, self._dataset_id(data), rival, reuse)
        latest = self._client.get_model(self.id)
        self.own_test, self.tests = latest.own_test, latest.tests
        return result

    def evidence(self, test: HoldoutResult | None = None) -> "Evidence":
        """The evidence in a result of `test`, by default its own test's. This takes no look."""
        from prunery.notebook.evidence import Evidence

        test = test or self.own_test
        if test is None or test.evidence is None:
            raise Conflict(f"Model {self.id} has no evidence from a test. Its run has the folds'.")
        return Evidence(test.evidence, test.confusion_matrix)

    def node(self, number: int = 0) -> NodeDetails:
        """A node's training rows, its split and the runners-up. The root is 0."""
        return self._client.get_node(self.id, number)

    def edit(self, *edits: Edit | dict[str, Any]) -> "Model":
        """A new model, after edits such as `{"node": 3, "prune": True}`."""
        return self._client.edit_model(self.id, edits)

    def refit(self) -> "Model":
        """A child model with the same parameters, grown on all rows, test rows included."""
        return self._client.refit(self.id)

    def alias(self, name: str, force: bool = False) -> AliasView:
        """Point an alias at this model."""
        alias = self._client.set_alias(name, self.id, force)
        self.aliases = sorted({*self.aliases, name})
        return alias

    def download(self) -> "LoadedModel":
        """The model, to predict in this process with no service."""
        from prunery.estimators.loaded import load

        return load(self.export())

    def leaf_table(self) -> "pl.DataFrame":
        """Each leaf's rule, what its training rows showed, and what it serves."""
        from prunery.notebook.tables import leaf_frame

        return leaf_frame(self._client.list_leaves(self.id), self.classes)

    def rules(self) -> str:
        return self.export("rules").decode()

    def export(self, format: str = "json", dialect: str | None = None) -> bytes:
        return self._client.export_model(self.id, format, dialect)

    def save(
        self, path: str | os.PathLike[str], format: str = "json", dialect: str | None = None
    ) -> None:
        """Write an export. `prunery.load` reads the default format."""
        Path(path).write_bytes(self.export(format, dialect))

    def _repr_html_(self) -> str:
        return self.download()._repr_html_()

    def _dataset_id(self, data: Data | DatasetView) -> str | None:
        if data is None:
            return None
        return (data if isinstance(data, DatasetView) else self._client.upload_dataset(data)).id

    def _answers(self, data: Data, read: "Read", contributions: bool = False) -> Predictions:
        rows = {"dataset_id": data.id} if isinstance(data, DatasetView) else {"data": data}
        answers = self._client.predict(self.id, read=read, contributions=contributions, **rows)
        for warning in answers.warnings:
            warnings.warn(warning.message, stacklevel=3)
        return answers


def _reword(test: HoldoutResult | None) -> None:
    if test and test.cause:
        test.message = " ".join([test.cause, *advice(test.remedies)])
