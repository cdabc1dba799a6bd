"""One method for each route of the API, under the route's own name."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, RootModel

from prunery.client.bodies import Body, Data, file_name, json_body, table_body
from prunery.client.connection import Connection, Unreachable
from prunery.client.handles import Model, Run
from prunery.errors import InvalidInput
from prunery.replies.common import Page
from prunery.replies.datasets import DatasetView
from prunery.replies.models import AliasView, LookView, ModelSummary
from prunery.replies.predictions import Predictions
from prunery.replies.runs import Status
from prunery.results.leaves import Leaf
from prunery.results.monitoring import Monitoring, TrafficDrift
from prunery.results.nodes import NodeDetails
from prunery.results.testing import HoldoutResult
from prunery.results.tuning import Candidate, DepthCurve, PathStep
from prunery.results.validation import Validation
from prunery.spec import RunSpec
from prunery.spec.edits import Edit

if TYPE_CHECKING:
    import polars as pl

    from prunery.settings import Settings

Read = Mapping[str, Any] | None
"""Reading options, such as `{"decimal": ",", "types": ["zip:category"]}`."""

_Shape = TypeVar("_Shape", bound=BaseModel)


class Routes:
    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        retries: int = 3,
        settings: "Settings | None" = None,
    ) -> None:
        """`url` and `key` default to PRUNERY_URL and PRUNERY_API_KEY.

        With no URL, this process works on the store that `settings` or the environment names.
        """
        self.connection = Connection(url, key, retries, settings)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.connection.place}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()

    # Datasets

    def upload_dataset(self, data: Data, name: str | None = None, read: Read = None) -> DatasetView:
        """Store a frame or a file. An equal table gives the same dataset."""
        query = {"name": name or file_name(data), **(read or {})}
        return self._post(DatasetView, "/v1/datasets", table_body(data), query, safe=True)

    def list_datasets(self, limit: int = 100, offset: int = 0) -> Page[DatasetView]:
        return self._get(Page[DatasetView], "/v1/datasets", limit=limit, offset=offset)

    def get_dataset(self, dataset_id: str) -> DatasetView:
        return self._get(DatasetView, _at("datasets", dataset_id))

    def list_rows(self, dataset_id: str, limit: int = 100, offset: int = 0) -> Page[dict[str, Any]]:
        path = _at("datasets", dataset_id, "rows")
        return self._get(Page[dict[str, Any]], path, limit=limit, offset=offset)

    def delete_dataset(self, dataset_id: str) -> None:
        self.connection.send("DELETE", _at("datasets", dataset_id))

    # Runs

    def start_run(
        self, spec: RunSpec | Mapping[str, Any] | None = None, wait: float = 0, **fields: Any
    ) -> Run:
        """Queue a run, or give the equal one that stands. `fields` are laid over `spec`."""
        given = spec.model_dump(exclude_unset=True) if isinstance(spec, RunSpec) else spec or {}
        reply = self.connection.send(
            "POST", "/v1/runs", None, json_body({**given, **fields}), safe=True
        )
        run = self._parsed(Run, reply)
        run.is_new = reply.status_code == httpx.codes.ACCEPTED
        if self.connection.local and run.is_active:
            self.connection.local.tuner.take_up(run.id)
        return run.refresh(wait) if wait else run

    def list_runs(
        self,
        dataset_id: str | None = None,
        status: Status | None = None,
        limit: int = 100,
        offset: int = 0,
    ) -> Page[Run]:
        query = {"dataset_id": dataset_id, "status": status, "limit": limit, "offset": offset}
        return self._get(Page[Run], "/v1/runs", **query)

    def get_run(self, run_id: str, wait: float = 0) -> Run:
        """The run, as soon as it ends or after `wait` seconds."""
        if self.connection.local and wait:
            self.connection.local.tuner.take_up(run_id)
        return self._get(Run, _at("runs", run_id), wait=wait)

    def cancel_run(self, run_id: str) -> Run:
        return self._post(Run, _at("runs", run_id, "cancel"), safe=True)

    def delete_run(self, run_id: str) -> None:
        self.connection.send("DELETE", _at("runs", run_id))

    def pruning_path(self, run_id: str, limit: int = 1000, offset: int = 0) -> Page[PathStep]:
        return self._get(Page[PathStep], _at("runs", run_id, "path"), limit=limit, offset=offset)

    def candidates(self, run_id: str, limit: int = 1000, offset: int = 0) -> Page[Candidate]:
        path = _at("runs", run_id, "candidates")
        return self._get(Page[Candidate], path, limit=limit, offset=offset)

    def depth_curve(self, run_id: str) -> DepthCurve:
        return self._get(DepthCurve, _at("runs", run_id, "depth-curve"))

    def splits(self, run_id: str) -> "pl.DataFrame":
        """Each `row`, from 0, and its `fold`: a number, `test` or `dropped`."""
        import polars as pl

        content = self.connection.send("GET", _at("runs", run_id, "splits")).content
        return pl.read_csv(content, infer_schema=False).cast({"row": pl.Int64})

    def out_of_fold_predictions(self, run_id: str) -> "pl.DataFrame":
        """Labels are text, as the CSV has them. A run's `out_of_fold` gives them their own type."""
        import polars as pl

        content = self.connection.send("GET", _at("runs", run_id, "predictions")).content
        table = pl.read_csv(content, infer_schema=False)
        numbers = pl.exclude("truth", "prediction").cast(pl.Float64)
        return table.with_columns(numbers).cast(
            {pl.selectors.matches("^(row|fold|repeat)$"): pl.Int64}
        )

    def get_validation(self, run_id: str, slices: Sequence[str] | None = None) -> Validation:
        return self._get(Validation, _at("runs", run_id, "validation"), slices=slices)

    def get_report(self, run_id: str) -> str:
        """One self-contained HTML page."""
        return self.connection.send("GET", _at("runs", run_id, "report")).text

    # Models

    def list_models(self, limit: int = 100, offset: int = 0) -> Page[ModelSummary]:
        return self._get(Page[ModelSummary], "/v1/models", limit=limit, offset=offset)

    def get_model(self, ref: str) -> Model:
        """By its id or an alias."""
        return self._get(Model, _at("models", ref))

    def list_leaves(self, ref: str) -> list[Leaf]:
        return self._get(RootModel[list[Leaf]], _at("models", ref, "leaves")).root

    def delete_model(self, ref: str) -> None:
        self.connection.send("DELETE", _at("models", ref))

    def export_model(self, ref: str, format: str = "json", dialect: str | None = None) -> bytes:
        query = {"format": format, "dialect": dialect}
        return self.connection.send("GET", _at("models", ref, "export"), query).content

    def predict(
        self,
        ref: str,
        data: Data = None,
        *,
        dataset_id: str | None = None,
        explain: bool = False,
        contributions: bool = False,
        keep: Sequence[str] = (),
        read: Read = None,
    ) -> Predictions:
        """Predict for a frame or a file, or else for a stored dataset."""
        query = {"explain": explain, "contributions": contributions, "keep": keep, **(read or {})}
        path, body = _at("models", ref, "predict"), _rows(data)
        return self._post(Predictions, path, body, query | {"dataset_id": dataset_id}, safe=True)

    @contextmanager
    def predict_file(
        self, ref: str, data: Data, media_type: str = "text/csv", read: Read = None, **options: Any
    ) -> Iterator[httpx.Response]:
        """As `predict`, but the reply is a file, to be read in parts with `iter_bytes`."""
        path, query = _at("models", ref, "predict"), {**options, **(read or {})}
        reply = self.connection.send(
            "POST", path, query, _rows(data), accept=media_type, safe=True, stream=True
        )
        with closing(reply):
            try:
                yield reply
            except httpx.TransportError as error:
                raise Unreachable(f"The reply was cut short ({error}).") from error

    # Monitoring

    def get_drift(self, ref: str, days: int = 30) -> TrafficDrift:
        """How the rows that the model has served compare with its training rows."""
        return self._get(TrafficDrift, _at("models", ref, "drift"), days=days)

    def monitor_model(
        self,
        ref: str,
        dataset_id: str,
        slices: Sequence[str] | None = None,
        skip_sealed: bool = False,
    ) -> Monitoring:
        """A dataset's drift and, with labels, the model's scores. It spends no later test."""
        body = json_body({"dataset_id": dataset_id, "slices": slices, "skip_sealed": skip_sealed})
        return self._post(Monitoring, _at("models", ref, "monitor"), body, safe=True)

    def list_monitorings(self, ref: str, limit: int = 100, offset: int = 0) -> Page[Monitoring]:
        path = _at("models", ref, "monitor")
        return self._get(Page[Monitoring], path, limit=limit, offset=offset)

    # Choosing and editing

    def pick_step(self, run_id: str, leaves: int) -> Model:
        """Freeze exactly the step of the run's pruning path that has this many leaves."""
        body = json_body({"leaves": leaves})
        return self._post(Model, _at("runs", run_id, "models"), body, safe=True)

    def get_node(self, ref: str, node: int) -> NodeDetails:
        """A node's training rows, its split, and the best on each of the next-best columns."""
        return self._get(NodeDetails, _at("models", ref, "nodes", node))

    def edit_model(self, ref: str, edits: Sequence[Edit | Mapping[str, Any]]) -> Model:
        """A new model, with the edits applied in order."""
        return self._post(Model, _at("models", ref, "edit"), json_body({"edits": edits}), safe=True)

    # The ledger

    def score_model(
        self,
        ref: str,
        dataset_id: str | None = None,
        compare_to: str | None = None,
        reuse: bool = False,
    ) -> HoldoutResult:
        """Open the model's test, or score it on another dataset. The ledger records the look."""
        body = json_body({"dataset_id": dataset_id, "compare_to": compare_to, "reuse": reuse})
        return self._post(HoldoutResult, _at("models", ref, "test"), body, safe=True)

    def refit(self, ref: str) -> Model:
        """A child model with the same parameters, grown on all rows, test rows included."""
        return self._post(Model, _at("models", ref, "refit"), safe=True)

    def list_looks(
        self,
        target: str | None = None,
        dataset_id: str | None = None,
        model_id: str | None = None,
        limit: int = 100,
        offset: int = 0,
    ) -> Page[LookView]:
        query = {"target": target, "dataset_id": dataset_id, "model_id": model_id}
        return self._get(Page[LookView], "/v1/ledger", **query, limit=limit, offset=offset)

    # Aliases

    def list_aliases(self, limit: int = 100, offset: int = 0) -> Page[AliasView]:
        return self._get(Page[AliasView], "/v1/aliases", limit=limit, offset=offset)

    def set_alias(self, name: str, model_id: str, force: bool = False) -> AliasView:
        """Create or move an alias. A move that could break callers must be forced."""
        body = json_body({"model_id": model_id, "force": force})
        reply = self.connection.send("PUT", _at("aliases", name), None, body, safe=True)
        return self._parsed(AliasView, reply)

    def get_alias(self, name: str) -> AliasView:
        return self._get(AliasView, _at("aliases", name))

    def delete_alias(self, name: str) -> None:
        self.connection.send("DELETE", _at("aliases", name))

    # Operations, and the Open Inference Protocol, whose replies are plain JSON

    def liveness(self) -> Any:
        return self.connection.send("GET", "/healthz").json()

    def readiness(self) -> Any:
        return self.connection.send("GET", "/readyz").json()

    def metrics(self) -> str:
        return self.connection.send("GET", "/metrics").text

    def server_metadata(self) -> Any:
        return self.connection.send("GET", "/v2").json()

    def server_live(self) -> Any:
        return self.connection.send("GET", "/v2/health/live").json()

    def server_ready(self) -> Any:
        return self.connection.send("GET", "/v2/health/ready").json()

    def model_metadata(self, ref: str, version: str | None = None) -> Any:
        return self.connection.send("GET", _versioned(ref, version)).json()

    def model_ready(self, ref: str, version: str | None = None) -> Any:
        return self.connection.send("GET", f"{_versioned(ref, version)}/ready").json()

    def infer(self, ref: str, request: Mapping[str, Any], version: str | None = None) -> Any:
        path = f"{_versioned(ref, version)}/infer"
        return self.connection.send("POST", path, None, json_body(request), safe=True).json()

    def _get(self, shape: type[_Shape], path: str, **query: Any) -> _Shape:
        return self._parsed(shape, self.connection.send("GET", path, query))

    def _post(
        self,
        shape: type[_Shape],
        path: str,
        body: Body | None = None,
        query: Mapping[str, Any] | None = None,
        safe: bool = False,
    ) -> _Shape:
        return self._parsed(shape, self.connection.send("POST", path, query, body, safe=safe))

    def _parsed(self, shape: type[_Shape], reply: httpx.Response) -> _Shape:
        if not reply.headers.get("content-type", "").startswith("application/json"):
            raise Unreachable(f"{self.connection.place} does not answer as Prunery does.")
        return shape.model_validate_json(reply.content, context=self)


def _rows(data: Data) -> Body | None:
    return None if data is None else table_body(data)


def _at(collection: str, name: str, *rest: object) -> str:
    return "/".join(["/v1", collection, _segment(name), *map(str, rest)])


def _versioned(ref: str, version: str | None) -> str:
    return f"/v2/models/{_segment(ref)}" + (f"/versions/{_segment(version)}" if version else "")


def _segment(name: object) -> str:
    if not isinstance(name, str) or not name.strip(".") or "/" in name:
        raise InvalidInput(f"{name!r:.80} is not an id or an alias.")
    return quote(name, safe="")
