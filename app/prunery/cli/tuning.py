"""What `prunery tune` does: upload, tune with a progress bar, and tell the result."""

import json
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import click
import httpx
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from prunery.cli.client import Query, RunFailed, chunks, connect
from prunery.cli.summary import summary
from prunery.errors import InvalidInput, PruneryError

_POLL = {"wait": 0.25}
_ACTIVE = ("queued", "running")


def tune_file(
    file: BinaryIO,
    read: Query,
    spec: dict[str, Any],
    url: str | None,
    report: Path | None,
    as_json: bool,
) -> None:
    # A run left behind would resume with the next worker, and open its test unseen.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with connect(url, with_worker=True) as api:
        with _progress_bar() as bar:
            dataset = _upload(api, file, read, bar)
            run = _run(api, spec | {"dataset_id": dataset["id"]}, bar)
        if run["status"] != "succeeded":
            if as_json:
                click.echo(json.dumps(run, indent=2))
            raise RunFailed(f"Run {run['id']}: {run['error'] or run['status']}")

        report = (report or Path(f"{run['id']}.html")).absolute()
        failure = None
        try:
            report.write_bytes(api.get(f"/v1/runs/{run['id']}/report").content)
        except OSError as error:
            failure = error.strerror
        written = None if failure else str(report)
        if as_json:
            click.echo(json.dumps(run | {"report": written}, indent=2))
        else:
            rules = api.get(f"/v1/models/{run['model_id']}/export", params={"format": "rules"})
            click.echo(summary(dataset, run, rules.text, written))
        if failure:
            raise InvalidInput(f"Cannot write {report}: {failure}. Give another --report.")


def _progress_bar() -> Progress:
    console = Console(stderr=True)
    columns = TextColumn("{task.description:<10}"), BarColumn(), TaskProgressColumn()
    return Progress(
        *columns,
        TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )


def _upload(api: httpx.Client, file: BinaryIO, read: Query, bar: Progress) -> dict[str, Any]:
    size = os.fstat(file.fileno()).st_size  # A pipe has none.
    body = bar.wrap_file(file, size, description="uploading") if size else file
    query = {"name": click.format_filename(file.name, shorten=True), **read}
    reply = api.post("/v1/datasets", params=query, content=chunks(body))
    dataset: dict[str, Any] = reply.json()
    return dataset


def _run(api: httpx.Client, spec: dict[str, Any], bar: Progress) -> dict[str, Any]:
    """Start a run and wait for its end. Ctrl-C cancels it, unless someone else started it."""
    task = bar.add_task("planning", total=1)
    headers = {"Content-Type": "application/json"}
    started = False
    try:
        with _interrupt_deferred():  # Only the reply tells which run there is to cancel.
            reply = api.post("/v1/runs", content=json.dumps(spec), headers=headers)
            run: dict[str, Any] = reply.json()
            started = reply.status_code == httpx.codes.ACCEPTED
        while run["status"] in _ACTIVE:
            progress = run["progress"]
            bar.update(task, description=progress["stage"], completed=progress["fraction"])
            run = api.get(f"/v1/runs/{run['id']}", params=_POLL).json()
    except KeyboardInterrupt:
        if started:
            with suppress(PruneryError):  # It is too late once the model is frozen.
                api.post(f"/v1/runs/{run['id']}/cancel")
                bar.console.print(f"Cancelled {run['id']}.", highlight=False)
        raise
    return run


@contextmanager
def _interrupt_deferred() -> Iterator[None]:
    """Holds back one Ctrl-C or SIGTERM until the block ends. A second acts at once."""
    caught: list[int] = []

    def defer(number: int, _frame: object) -> None:
        if caught:
            raise KeyboardInterrupt
        caught.append(number)

    handlers = {stop: signal.signal(stop, defer) for stop in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
    if caught:
        raise KeyboardInterrupt
