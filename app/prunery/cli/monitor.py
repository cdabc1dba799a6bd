"""`prunery drift` and `prunery monitor`."""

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
from prunery.cli.terminal import inert
from prunery.metrics import METRICS


@click.command(epilog=EXIT_CODES)
@model_argument
@click.option("--days", default=30, show_default=True, help="Days to cover, today included.")
@json_option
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


@click.command(epilog=EXIT_CODES)
@model_argument
@click.argument("file", type=click.File("rb"))
@click.option("--slice", "slices", metavar="COLUMN", multiple=True, help="Score by its values.")
@click.option("--skip-sealed", is_flag=True, help="Leave out the rows of sealed tests.")
@read_option
@json_option
@url_option
def monitor(
    model: str,
    file: BinaryIO,
    slices: tuple[str, ...],
    skip_sealed: bool,
    read: Query,
    as_json: bool,
    url: str | None,
) -> None:
    """Compare FILE with MODEL's training rows and, if it has labels, score MODEL on it.

    This spends no later model's test. FILE is stored as a dataset.
    """
    with connect(url) as client:
        dataset = client.upload_dataset(file, read=read)
        found = client.monitor_model(model, dataset.id, slices or None, skip_sealed)
    lines = [found.message]
    if found.scoring and found.score is not None:
        metric = METRICS[found.scoring]
        interval = f" (95%: {metric.interval(found.interval)})" if found.interval else ""
        lines.append(f"  {metric.label} {metric.score(found.score)}{interval}")
        for slicing in found.slices:
            lines += [
                f"  {slicing.column} {group.value}: {metric.score(score)} ({group.rows:,} rows)"
                for group in slicing.groups
                if (score := group.metrics.get(found.scoring)) is not None
            ]
    click.echo(found.model_dump_json(indent=2) if as_json else inert("\n".join(lines)))
