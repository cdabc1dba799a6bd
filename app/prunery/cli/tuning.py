"""What `prunery tune` does: upload, tune with a progress bar, and tell the result."""

import json
import signal
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

import click

from prunery import Client, Run, RunFailed
from prunery.cli.options import Query
from prunery.errors import InvalidInput
from prunery.waiting import in_background, progress_bar


def tune_file(
    client: Client,
    file: BinaryIO,
    read: Query,
    spec: dict[str, Any],
    report: Path | None,
    as_json: bool,
) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it too cancels the run.
    with progress_bar(delay=0) as show:
        show("uploading", 0)
        dataset = client.upload_dataset(file, read=read)
    if client.connection.local:  # Matplotlib can load while the run waits on kernels and the disk.
        in_background(lambda: import_module("prunery.report.document"))
    try:
        run = client.complete_run(spec | {"dataset_id": dataset.id})
    except RunFailed as failed:
        if as_json:
            _print_json(client, failed.run)
        raise

    report = (report or Path(f"{run.id}.html")).absolute()
    try:
        written, failure = str(run.report(report)), None
    except OSError as error:
        written, failure = None, error.strerror
    if as_json:
        _print_json(client, run, report=written)
    else:
        from prunery.cli.summary import summary

        click.echo(summary(dataset, run, written))
    if failure:
        raise InvalidInput(f"Cannot write {report}: {failure}. Give another --report.")


def _print_json(client: Client, run: Run, **more: str | None) -> None:
    as_sent = client.connection.send("GET", f"/v1/runs/{run.id}").json()
    click.echo(json.dumps(as_sent | more, indent=2))
