"""The command line's way to the API, at a given address or in a private service."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, BinaryIO
from urllib.parse import urlsplit

import click

from prunery.errors import PruneryError

if TYPE_CHECKING:
    import httpx

KEY_VARIABLE = "PRUNERY_API_KEY"
EXIT_CODES = """\b
Exit codes:
  0    done
  1    the input was refused, or a file could not be written
  2    the command line is wrong
  3    the run failed or was cancelled
  4    the service is unreachable, busy or failing; try again later
  130  interrupted"""

_CHUNK_BYTES = 2**20

Query = dict[str, list[str]]


class RunFailed(click.ClickException):
    exit_code = 3


class Unreachable(click.ClickException):
    exit_code = 4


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
    if given is None:
        return None
    url = given if "://" in given else f"http://{given}"
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname:
            return url.rstrip("/").removesuffix("/v1")
    raise click.BadParameter(f"{given!r} is not an address such as http://127.0.0.1:8000")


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
    help=f"A running service, with its key in {KEY_VARIABLE}. By default, the local store.",
)


@contextmanager
def connect(url: str | None, *, with_worker: bool) -> Iterator["httpx.Client"]:
    """A client that raises the service's own words for any reply but a success."""
    import httpx

    remote = url is not None
    with ExitStack() as stack:
        if url is None:
            from prunery.cli.serve import private_service

            url, key = stack.enter_context(private_service(with_worker))
        else:
            key = os.environ.get(KEY_VARIABLE, "").strip()
        if not key.isprintable():
            raise PruneryError(f"{KEY_VARIABLE} holds a line break or the like. Give it one key.")
        try:
            with httpx.Client(
                base_url=url,
                headers={b"Authorization": f"Bearer {key}".encode()} if key else None,
                timeout=httpx.Timeout(None, connect=10),
                event_hooks={"response": [_raise_for_problem]},
                trust_env=remote,  # A proxy must never see the private service's traffic.
            ) as client:
                yield client
        except httpx.InvalidURL as error:
            raise click.BadParameter(str(error), param_hint="--url") from error
        except httpx.TransportError as error:
            raise Unreachable(
                f"No answer from {url} ({error}). Check --url, or leave it out to work locally."
            ) from error


def chunks(file: BinaryIO) -> Iterator[bytes]:
    """A file or pipe as a streamed body."""
    while chunk := file.read(_CHUNK_BYTES):
        yield chunk


def _raise_for_problem(response: "httpx.Response") -> None:
    status = response.status_code
    if response.is_success:
        return
    if not response.headers.get("content-type", "").startswith("application/problem+json"):
        raise Unreachable(
            f"{response.url} answered {status}, and not as Prunery does. Check --url."
        )
    from prunery.replies.common import Problem

    problem = Problem.model_validate_json(response.read())
    cause = problem.cause or problem.detail
    if status == 401:
        cause = f"The service needs a key that it knows. Put one in {KEY_VARIABLE}."
    raise Unreachable(cause) if status >= 429 else PruneryError(cause, *problem.remedies)
