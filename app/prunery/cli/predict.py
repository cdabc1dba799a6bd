"""`prunery predict`."""

import json
import sys
from typing import BinaryIO
from urllib.parse import quote

import click

from prunery.cli.client import EXIT_CODES, Query, chunks, connect, read_option, url_option
from prunery.cli.terminal import inert


@click.command(epilog=EXIT_CODES)
@click.argument("model")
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
    if not model.strip("."):
        raise click.BadParameter("give a model's id or an alias", param_hint="MODEL")
    with (
        connect(url, with_worker=False) as api,
        api.stream(
            "POST",
            f"/v1/models/{quote(model, safe='')}/predict",
            params={"keep": list(keep), "explain": explain, **read},
            headers={"Accept": "text/csv"},
            content=chunks(file),
        ) as reply,
    ):
        for warning in json.loads(reply.headers.get("Prunery-Warnings", "[]")):
            click.echo(f"Warning: {inert(warning['message'])}", err=True)
        sys.stdout.buffer.writelines(reply.iter_bytes())
        sys.stdout.buffer.flush()
