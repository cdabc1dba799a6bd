"""`prunery demo`: the main job from end to end, over HTTP, in a scratch folder."""

import os
from tempfile import TemporaryDirectory
from textwrap import indent
from typing import TYPE_CHECKING, Any

import click

from prunery.cli.client import connect
from prunery.errors import PruneryError

if TYPE_CHECKING:
    import httpx


@click.command()
def demo() -> None:
    """Upload, tune and predict on scikit-learn's breast cancer table. Nothing is kept."""
    with TemporaryDirectory(prefix="prunery-demo-") as folder:
        os.environ.update(PRUNERY_DATA_DIR=folder, PRUNERY_DATABASE_URL="")
        click.echo("Starting the service…")
        with connect(None, with_worker=True) as client:
            _show(client)
    click.echo("\nNext: `make serve`, then open http://127.0.0.1:8000 to tune a table of your own.")


def _show(client: "httpx.Client") -> None:
    import polars as pl
    from sklearn.datasets import load_breast_cancer

    from prunery.cli.summary import verdict

    def call(method: str, path: str, **request: Any) -> "httpx.Response":
        click.secho(f"\n{method} {path}", bold=True)
        return client.request(method, path, **request)

    data = load_breast_cancer()
    table = pl.DataFrame(data.data, schema=list(map(str, data.feature_names)))
    table = table.with_columns(diagnosis=data.target_names[data.target])
    known, new = table[:-3], table[-3:]

    dataset = call("POST", "/v1/datasets", content=known.write_csv()).json()
    click.echo(f"  {dataset['n_rows']} rows and {len(dataset['columns'])} columns")

    run = call("POST", "/v1/runs", json={"dataset_id": dataset["id"], "target": "diagnosis"}).json()
    click.echo(f"  {run['status']}")
    while True:
        run = call("GET", f"/v1/runs/{run['id']}?wait=10").json()
        click.echo(f"  {run['status']}")
        if run["finished_at"]:
            break
    if run["status"] != "succeeded":
        raise PruneryError(f"The run failed. {run['error']}")
    click.echo(verdict(run))

    model = f"/v1/models/{run['model_id']}"
    click.echo(indent(call("GET", f"{model}/export?format=rules").text.rstrip(), "  "))

    reply = call("POST", f"{model}/predict", json={"rows": new.drop("diagnosis").to_dicts()}).json()
    answers = zip(reply["predictions"], reply["probabilities"], new["diagnosis"], strict=True)
    for label, probabilities, truth in answers:
        click.echo(f"  {label}, with probability {max(probabilities):.2f} (truly {truth})")
