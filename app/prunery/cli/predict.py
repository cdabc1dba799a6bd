"""`prunery predict`."""

import json
import sys
from typing import BinaryIO

import click

from prunery.cli.options import EXIT_CODES, Query, connect, model_argument, read_option, url_option
from prunery.cli.terminal import inert


@click.command(epilog=EXIT_CODES)
@model_argument
@click.argument("file", type=click.File("rb"))
@click.option("--keep", metavar="COLUMN", multiple=True, help="Echo a column. Repeatable.")
@click.option("--explain", is_flag=True, help="Add each row's leaf and rule.")
@read_option
@url_option
def predict(
    model: str, file: BinaryIO, keep: tuple[str, ...], explain: bool, read: Query, url: str | None
) -> None:
    """Predict the rows of FILE, as CSV on standard output.

    MODEL is a model's id or an alias. FILE is in any format that `tune` reads, or - for standard
    input. Warnings go to standard error.

    \b
    Example:
      prunery predict mdl_0b6e94d1a7c3f258 new.csv --keep id > predictions.csv
    """
    with (
        connect(url) as client,
        client.predict_file(model, file, read=read, keep=keep, explain=explain) as reply,
    ):
        for warning in json.loads(reply.headers.get("Prunery-Warnings", "[]")):
            click.echo(f"Warning: {inert(warning['message'])}", err=True)
        sys.stdout.buffer.writelines(reply.iter_bytes())
        sys.stdout.buffer.flush()
