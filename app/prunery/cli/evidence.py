"""`prunery evidence`."""

import click

from prunery.cli.options import EXIT_CODES, connect, json_option, url_option
from prunery.cli.terminal import inert


@click.command(epilog=EXIT_CODES)
@click.argument("run")
@click.option("--slice", "slices", metavar="COLUMN", multiple=True, help="Break down by a column.")
@click.option("--predictions", is_flag=True, help="Print each row's prediction instead, as CSV.")
@json_option
@url_option
def evidence(
    run: str, slices: tuple[str, ...], predictions: bool, as_json: bool, url: str | None
) -> None:
    """Print the metrics of RUN's out-of-fold predictions. The test stays sealed."""
    with connect(url) as client:
        from prunery.cli.summary import figures, print_csv

        if predictions:
            return print_csv(client.out_of_fold_predictions(run))
        found = client.get_validation(run, slices or None)
    return click.echo(found.model_dump_json(indent=2) if as_json else inert(figures(found)))
