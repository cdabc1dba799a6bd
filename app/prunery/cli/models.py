"""The commands for a model's later life: `test`, `refit`, `alias`, `leaves` and `export`."""

from typing import BinaryIO

import click

from prunery.cli.options import (
    EXIT_CODES,
    Query,
    connect,
    json_option,
    model_argument,
    read_option,
    url_option,
)
from prunery.cli.terminal import inert, write


@click.command(epilog=EXIT_CODES)
@model_argument
@click.argument("file", type=click.File("rb"), required=False)
@click.option("--compare-to", metavar="MODEL", help="Score another model too, in the same look.")
@click.option("--reuse", is_flag=True, help="Score spent rows anyway. That is not pristine.")
@read_option
@json_option
@url_option
def test(
    model: str,
    file: BinaryIO | None,
    compare_to: str | None,
    reuse: bool,
    read: Query,
    as_json: bool,
    url: str | None,
) -> None:
    """Open MODEL's sealed test, or score it on the labelled rows of FILE.

    The ledger records the look. Asking again gives the same result.
    """
    with connect(url) as client:
        dataset_id = client.upload_dataset(file, read=read).id if file else None
        result = client.score_model(model, dataset_id, compare_to, reuse)
    from prunery.cli.summary import scores

    click.echo(result.model_dump_json(indent=2) if as_json else inert(scores(result)))


@click.command(epilog=EXIT_CODES)
@model_argument
@url_option
def refit(model: str, url: str | None) -> None:
    """Grow MODEL again on all of its rows, test rows included, and print the new model's id."""
    with connect(url) as client:
        click.echo(client.refit(model).id)


@click.command(epilog=EXIT_CODES)
@click.argument("name")
@model_argument
@click.option("--force", is_flag=True, help="Move it even if that could break its callers.")
@url_option
def alias(name: str, model: str, force: bool, url: str | None) -> None:
    """Point the alias NAME at MODEL."""
    with connect(url) as client:
        moved = client.set_alias(name, model, force)
    click.echo(f"{moved.name} points at {moved.model_id}.")


@click.command(epilog=EXIT_CODES)
@model_argument
@url_option
def leaves(model: str, url: str | None) -> None:
    """Print MODEL's leaves as CSV: each rule, what was observed and what is served."""
    with connect(url) as client:
        table = client.get_model(model).leaf_table()
    from prunery.cli.summary import print_csv

    print_csv(table)


@click.command(epilog=EXIT_CODES)
@model_argument
@click.option(
    "--format",
    "form",
    metavar="FORMAT",
    default="json",
    help="json (default), rules, svg, dot, python, sql, onnx, pmml or mlflow.",
)
@click.option("--dialect", metavar="NAME", help="For sql; sqlite by default.")
@url_option
def export(model: str, form: str, dialect: str | None, url: str | None) -> None:
    """Write MODEL to standard output, as data, rules, a drawing or code."""
    with connect(url) as client:
        content = client.export_model(model, form, dialect)
    write(content)
