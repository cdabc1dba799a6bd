"""`prunery drift` and `prunery monitor`."""

import click

from prunery.cli.options import EXIT_CODES, connect, model_argument, url_option
from prunery.cli.terminal import inert

_json_option = click.option("--json", "as_json", is_flag=True, help="Print the whole reply.")


@click.command(epilog=EXIT_CODES)
@model_argument
@click.option("--days", default=30, show_default=True, help="Days to cover, today included.")
@_json_option
@url_option
def drift(model: str, days: int, as_json: bool, url: str | None) -> None:
    """Compare the rows that MODEL has served with its training rows.

    MODEL is a model's id or an alias.
    """
    with connect(url) as client:
        found = client.get_drift(model, days)
    lines = [found.message]
    for day in found.days:
        psi = "too few" if day.psi is None else f"PSI {day.psi:.2f}"
        lines.append(f"  {day.day} {day.rows:>12,} rows  {psi}")
    click.echo(found.model_dump_json(indent=2) if as_json else inert("\n".join(lines)))
