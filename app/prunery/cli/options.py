"""What several commands share: their options, their client and their exit codes."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from prunery import Client

EXIT_CODES = """\b
Exit codes:
  0    done
  1    the input was refused, or a file could not be written
  2    the command line is wrong
  3    the run failed or was cancelled
  4    the service is unreachable, busy or failing; try again later
  130  interrupted"""

Query = dict[str, list[str]]


def _pairs(_ctx: click.Context, _param: click.Parameter, given: tuple[str, ...]) -> Query:
    if wrong := [pair for pair in given if "=" not in pair]:
        raise click.BadParameter(f"write {wrong[0]!r} as NAME=VALUE, as in delimiter=';'")
    if not given:
        return {}
    from prunery.tables.options import ReadOptions

    query: Query = {}
    for name, _, value in (pair.partition("=") for pair in given):
        if name not in ReadOptions.model_fields:
            raise click.BadParameter(
                f"{name!r} is not one of {', '.join(ReadOptions.model_fields)}"
            )
        query.setdefault(name, []).append(value)
    return query


def _address(_ctx: click.Context, _param: click.Parameter, given: str | None) -> str | None:
    from prunery.client.connection import address
    from prunery.errors import InvalidInput

    try:
        return None if given is None else address(given)
    except InvalidInput as error:
        raise click.BadParameter(str(error)) from error


def _ref(_ctx: click.Context, _param: click.Parameter, given: str) -> str:
    if not given.strip("."):
        raise click.BadParameter("give a model's id or an alias")
    return given


model_argument = click.argument("model", callback=_ref)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the whole reply.")
read_option = click.option(
    "--read",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_pairs,
    help="Override a guess in reading the file, as in decimal=, or types=zip:category. Repeatable.",
)
url_option = click.option(
    "--url",
    metavar="URL",
    envvar="PRUNERY_URL",
    show_envvar=True,
    callback=_address,
    help="A running service, with its key in PRUNERY_API_KEY. By default, the local store.",
)


def connect(url: str | None) -> "Client":
    from prunery.processes import starting_up

    with starting_up():
        from prunery import Client

        return Client(url)
