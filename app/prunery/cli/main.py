"""The `prunery` command. A subcommand is imported only when it runs, so `--help` is instant."""

import atexit
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from prunery.cli.terminal import inert, worded
from prunery.errors import PruneryError

COMMANDS = {
    "tune": ("prunery.cli.tune", "Tune a tree on a file, and write its report."),
    "predict": ("prunery.cli.predict", "Predict a file's rows, as CSV on standard output."),
    "evidence": ("prunery.cli.evidence", "Print a run's out-of-fold metrics or predictions."),
    "pick": ("prunery.cli.editing", "Freeze one step of a run's pruning path."),
    "node": ("prunery.cli.editing", "Show a node's rows, and the splits that came next best."),
    "edit": ("prunery.cli.editing", "Prune a node, force its split or let it grow."),
    "test": ("prunery.cli.models", "Open a model's test, or score it on fresh rows."),
    "refit": ("prunery.cli.models", "Grow a model again on all of its rows."),
    "alias": ("prunery.cli.models", "Point an alias at a model."),
    "leaves": ("prunery.cli.models", "Print a model's leaves as CSV."),
    "export": ("prunery.cli.models", "Write a model as data, rules, a drawing or code."),
    "drift": ("prunery.cli.monitor", "Compare a model's traffic with its training rows."),
    "monitor": ("prunery.cli.monitor", "Check a live model on a new file, spending no test."),
    "serve": ("prunery.cli.serve", "Run the API and the web pages."),
    "worker": ("prunery.cli.serve", "Run a worker that takes tuning jobs from the broker."),
    "migrate": ("prunery.cli.serve", "Bring the database to the current schema."),
    "demo": ("prunery.cli.demo", "Upload, tune and predict on a sample table."),
}
"""By name: the module that holds a command of that name, and its line in `--help`."""

_EXIT_CODES = {"RunFailed": 3, "Unreachable": 4, "Busy": 4}


class _LazyGroup(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> None:
        """Once all else has ended, skip the fifth of a second that unloading libraries takes."""
        codes: list[int] = []
        atexit.register(_leave, codes)  # The first to be registered is the last to run.
        try:
            self.main(*args, **kwargs)
        except SystemExit as ending:
            codes += [ending.code] if isinstance(ending.code, int) else []
            raise

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(COMMANDS[cmd_name][0]), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PruneryError as error:
            click.echo(f"Error: {inert(worded(str(error), error.remedies))}", err=True)
            ctx.exit(_EXIT_CODES.get(type(error).__name__, 1))
        except BrokenPipeError:
            raise  # A reader such as `head` has all that it wants, and click ends quietly.
        except OSError as error:
            raise click.ClickException(f"Cannot read or write: {error}.") from error
        except UnicodeEncodeError as error:
            raise click.ClickException(
                f"{error.object[error.start : error.end]!a} cannot be written as {error.encoding}. "
                "Check the arguments, and that the terminal uses UTF-8."
            ) from error
        except KeyboardInterrupt as interrupt:
            for note in getattr(interrupt, "__notes__", ()):
                click.echo(note, err=True)
            ctx.exit(128 + signal.SIGINT)


def _leave(codes: list[int]) -> None:
    for code in codes:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(code)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="prunery", prog_name="prunery")
def main() -> None:
    """Tune decision trees honestly and fast.

    Start with: prunery tune FILE --target COLUMN
    """
