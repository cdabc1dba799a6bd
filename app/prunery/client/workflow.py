"""The client: the routes, and the main job as one call."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from prunery.client.bodies import Data, is_file
from prunery.client.handles import Run
from prunery.client.routes import Read, Routes
from prunery.errors import InvalidInput, PruneryError
from prunery.replies.datasets import DatasetView
from prunery.waiting import in_background


class RunFailed(PruneryError):
    """A run failed, or someone cancelled it."""

    def __init__(self, run: Run) -> None:
        super().__init__(f"Run {run.id}: {run.error or run.status}")
        self.run = run


class Client(Routes):
    """Prunery's API in Python: on the local store, or at a URL.

    >>> run = Client().tune(frame, target="Churn", test={"evaluate": False})
    >>> run.model.predict(frame)
    """

    def tune(
        self,
        data: Data | DatasetView = None,
        target: str | None = None,
        *,
        read: Read = None,
        progress: bool | None = None,
        **spec: Any,
    ) -> Run:
        """Upload `data`, tune on it, and give the run once it has succeeded.

        `spec` holds the spec's other fields. Ctrl-C cancels the run.
        """
        if target is not None:
            spec["target"] = target
        if isinstance(data, DatasetView):
            spec["dataset_id"] = data.id
        elif data is not None:
            dataset = self.upload_dataset(data, read=read)
            spec["dataset_id"] = dataset.id
            if not is_file(data) and not spec.get("from_run"):
                from prunery.frames import with_categories

                types = {column.name: column.type for column in dataset.columns}
                spec = with_categories(spec, data, types)
        elif not spec.keys() & {"dataset_id", "from_run"}:
            raise InvalidInput("Give a table to tune on, or dataset_id, or from_run.")
        return self.complete_run(spec, progress)

    def complete_run(self, spec: Mapping[str, Any], progress: bool | None = None) -> Run:
        """Start a run and wait for it to succeed. Ctrl-C cancels it, unless it is another's."""
        starting = in_background(lambda: self.start_run(spec))
        try:
            run = starting.result().wait(progress)
        except KeyboardInterrupt as interrupt:
            # Left behind, it would resume with the next worker, and open its test unseen.
            with suppress(PruneryError):  # It is too late once the model is frozen.
                if (run := starting.result()).is_new:
                    interrupt.add_note(f"Cancelled {run.cancel().id}.")
            raise
        if run.status != "succeeded":
            raise RunFailed(run)
        return run
