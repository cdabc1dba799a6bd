"""`prunery demo`: the main job from end to end, in a scratch store."""

from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import indent

import click

from prunery.processes import starting_up


@click.command()
def demo() -> None:
    """Upload, tune and predict on scikit-learn's breast cancer table. Nothing is kept."""
    click.echo("Starting Prunery…")
    with TemporaryDirectory(prefix="prunery-demo-") as folder:
        _show(Path(folder))
    click.echo("\nNext: `make serve`, then open http://127.0.0.1:8000 to tune a table of your own.")


def _show(folder: Path) -> None:
    with starting_up():
        import polars as pl
        from sklearn.datasets import load_breast_cancer

        from prunery import Client
        from prunery.cli.summary import verdict
        from prunery.settings import Settings

    data = load_breast_cancer()
    table = pl.DataFrame(data.data, schema=list(map(str, data.feature_names)))
    table = table.with_columns(diagnosis=data.target_names[data.target])
    known, new = table[:-3], table[-3:]

    with Client(settings=Settings(data_dir=folder, database_url=None)) as client:
        _step("Uploading a table", "POST /v1/datasets")
        dataset = client.upload_dataset(known.write_csv().encode())
        click.echo(f"  {dataset.n_rows} rows and {len(dataset.columns)} columns")

        _step("Tuning a tree", "POST /v1/runs")
        run = client.tune(dataset, "diagnosis")
        click.echo(f"  The run {run.status}.\n\n{verdict(run)}")

        _step("Reading its rules", f"GET /v1/models/{run.model_id}/export?format=rules")
        click.echo(indent(run.model.rules().rstrip(), "  "))

        _step("Predicting new rows", f"POST /v1/models/{run.model_id}/predict")
        reply = client.predict(run.model.id, new.drop("diagnosis").write_csv().encode())
    answers = zip(reply.predictions, reply.probabilities or (), new["diagnosis"], strict=True)
    for label, probabilities, truth in answers:
        click.echo(f"  {label}, with probability {max(probabilities):.2f} (truly {truth})")


def _step(title: str, request: str) -> None:
    click.echo(f"\n{click.style(title, bold=True)}  {click.style(request, dim=True)}")
