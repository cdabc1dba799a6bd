"""`prunery predict`."""

import json
import sys
from typing import Any, BinaryIO

import click

from prunery.cli.options import EXIT_CODES, Query, connect, model_argument, read_option, url_option
from prunery.cli.terminal import inert


@click.command(epilog=EXIT_CODES)
@model_argument
@click.argument("file", type=click.File("rb"), required=False)
@click.option("--dataset", "dataset_id", metavar="ID", help="A stored dataset, in place of FILE.")
@click.option("--keep", metavar="COLUMN", multiple=True, help="Echo a column. Repeatable.")
@click.option("--explain", is_flag=True, help="Add each row's leaf and rule.")
@click.option("--contributions", is_flag=True, help="Add each column's share of the prediction.")
@click.option("--parquet", is_flag=True, help="Write Parquet, not CSV.")
@read_option
@url_option
def predict(
    model: str, file: BinaryIO | None, parquet: bool, read: Query, url: str | None, **options: Any
) -> None:
    """Predict the rows of FILE, as CSV on standard output.

    MODEL is a model's id or an alias. FILE is in any format that `tune` reads, or - for standard
    input. Warnings go to standard error.

    \b
    Example:
      prunery predict mdl_0b6e94d1a7c3f258 new.csv --keep id > predictions.csv
    """
    if (file is None) == (options["dataset_id"] is None):
        raise click.UsageError("Give either FILE or --dataset.")
    media_type = "application/vnd.apache.parquet" if parquet else "text/csv"
    with (
        connect(url) as client,
        client.predict_file(model, file, media_type, read, **options) as reply,
    ):
        for warning in json.loads(reply.headers.get("Prunery-Warnings", "[]")):
            click.echo(f"Warning: {inert(warning['message'])}", err=True)
        sys.stdout.buffer.writelines(reply.iter_bytes())
        sys.stdout.buffer.flush()
