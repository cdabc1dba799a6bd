"""The commands that shape a tree by hand: `pick`, `node` and `edit`."""

import json
from typing import TYPE_CHECKING, Any, TextIO

import click

from prunery.cli.options import EXIT_CODES, connect, json_option, model_argument, url_option
from prunery.cli.terminal import inert

if TYPE_CHECKING:
    from prunery.client.handles import Model
    from prunery.results.nodes import Observed


@click.command(epilog=EXIT_CODES)
@click.argument("run")
@click.option("--leaves", type=click.IntRange(1), required=True, help="The step's size.")
@url_option
def pick(run: str, leaves: int, url: str | None) -> None:
    """Freeze one step of RUN's pruning path, and print the new model's id."""
    with connect(url) as client:
        _announce(client.pick_step(run, leaves))


@click.command(epilog=EXIT_CODES)
@model_argument
@click.argument("number", type=click.IntRange(0), default=0)
@json_option
@url_option
def node(model: str, number: int, as_json: bool, url: str | None) -> None:
    """Show a node of MODEL, by default the root: its rows, its split and the runners-up."""
    with connect(url) as client:
        found = client.get_node(model, number)
    if as_json:
        return click.echo(found.model_dump_json(indent=2))
    below = f"Its children are {' and '.join(map(str, found.children))}." if found.children else ""
    lines = [f"Node {number}: {found.rule}", f"{_rows(found)}. {below or 'It is a leaf.'}"]
    for title, options in (("Its split", [found.split]), ("Runners-up", found.runners_up)):
        if shown := list(filter(None, options)):
            lines.append(f"\n{title}, with the share of impurity removed")
            lines += [f"  {o.gain:6.1%}  {o.condition}: {_rows(o.left)}" for o in shown]
    return click.echo(inert("\n".join(lines)))


@click.command(epilog=EXIT_CODES)
@model_argument
@click.argument("number", type=click.IntRange(0), required=False)
@click.option("--prune", is_flag=True, help="Make the node a leaf.")
@click.option("--split", "column", metavar="COLUMN", help="Force a split on this column.")
@click.option("--threshold", metavar="VALUE", help="Values up to this go left.")
@click.option("--level", "levels", metavar="LEVEL", multiple=True, help="It goes left. Repeatable.")
@click.option("--missing", type=click.Choice(["left", "right"]), help="Where a missing value goes.")
@click.option("--grow", is_flag=True, help="Let the node grow, after any --prune or --split.")
@click.option("--edits", "file", type=click.File(), help="A JSON list of edits, in place of those.")
@url_option
def edit(
    model: str,
    number: int | None,
    prune: bool,
    column: str | None,
    threshold: str | None,
    levels: tuple[str, ...],
    missing: str | None,
    grow: bool,
    file: TextIO | None,
    url: str | None,
) -> None:
    """Edit the node NUMBER of MODEL, and print the new model's id.

    \b
    Example:
      prunery edit mdl_0b6e94d1a7c3f258 0 --split age --threshold 65 --grow
    """
    test = {"threshold": _number_or_text(threshold), "levels": levels or None, "missing": missing}
    changes = {
        "prune": prune,
        "split": column is not None and {"column": column} | test,
        "grow": grow,
    }
    edits: list[Any] = [{"node": number, name: each} for name, each in changes.items() if each]
    if column is None and any(each is not None for each in test.values()):
        raise click.UsageError("--threshold, --level and --missing need --split.")
    if file is not None and number is None and not edits:
        edits = _listed(file)
    elif file is not None or number is None or not edits:
        raise click.UsageError("Give a node with --prune, --split or --grow; or else --edits.")
    with connect(url) as client:
        _announce(client.edit_model(model, edits))


def _number_or_text(given: str | None) -> float | str | None:
    try:
        return None if given is None else float(given)
    except ValueError:
        return given


def _listed(file: TextIO) -> list[Any]:
    try:
        edits = json.load(file)
    except ValueError as error:
        raise click.BadParameter(f"it is not JSON: {error}", param_hint="--edits") from error
    return edits if isinstance(edits, list) else [edits]


def _rows(of: "Observed") -> str:
    seen = f", mean {of.mean:.6g}" if of.mean is not None else f", by class {of.counts}"
    return f"{of.rows:,} rows{seen if of.rows else ''}"


def _announce(model: "Model") -> None:
    click.echo(model.id)
    click.echo(f"Leaves: {model.leaves:,}. {model.caveat or 'The run chose this tree.'}", err=True)
