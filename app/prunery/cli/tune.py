"""`prunery tune`: its options. The work is in `tuning`, which `--help` need not import."""

import json
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, BinaryIO, get_args

import click

from prunery.cli.options import EXIT_CODES, Query, connect, read_option, url_option
from prunery.errors import InvalidInput


def _one_of(literal: str) -> Callable[[click.Context, click.Parameter, str | None], str | None]:
    """Checks a value against one of the spec's types, which `--help` need not import."""

    def check(ctx: click.Context, param: click.Parameter, given: str | None) -> str | None:
        choices = click.Choice(get_args(resolve_name(f"prunery.spec.run:{literal}")))
        return None if given is None else str(choices.convert(given, param, ctx))

    return check


def _directions(
    ctx: click.Context, param: click.Parameter, given: tuple[str, ...]
) -> dict[str, int] | None:
    directions = {}
    for name, _, direction in (each.rpartition("=") for each in given):
        if not name or direction not in ("1", "+1", "-1", "0"):
            raise click.BadParameter("write COLUMN=1 for a rise, or COLUMN=-1 for a fall")
        directions[name] = int(direction)
    return directions or None


@click.command(epilog=EXIT_CODES)
@click.argument("file", type=click.File("rb"))
@click.option("--target", metavar="COLUMN", help="The column to predict.")
@click.option("--spec", type=click.File("rb"), help="A run spec in JSON. Flags override it.")
@click.option("--name", help="A name for the run.")
@click.option(
    "--preset",
    callback=_one_of("Preset"),
    metavar="PRESET",
    help="rules (depth up to 5, to read), importance (to 8), baseline (quick) or accuracy "
    "(guided by an ensemble).",
)
@click.option(
    "--scoring",
    callback=_one_of("Scoring"),
    metavar="NAME",
    help="What to tune for, by scikit-learn's name: accuracy, f1, roc_auc, r2 and so on.",
)
@click.option(
    "--task",
    callback=_one_of("TaskName"),
    metavar="TASK",
    help="classification or regression; by default told from the target.",
)
@click.option("--positive-class", metavar="LABEL", help="Of two classes, the one to detect.")
@click.option("--exclude", metavar="COLUMN", multiple=True, help="Leave a column out. Repeatable.")
@click.option(
    "--categorical", metavar="COLUMN", multiple=True, help="Split a number column as categories."
)
@click.option("--weight", metavar="COLUMN", help="A column of row weights.")
@click.option("--exposure", metavar="COLUMN", help="Predict a count per unit of this column.")
@click.option(
    "--monotone",
    callback=_directions,
    metavar="COLUMN=1|-1",
    multiple=True,
    help="The prediction may only rise (1) or fall (-1) with a column. Repeatable.",
)
@click.option("--min-recall", "cutoff__min_recall", type=float, help="Cut for this recall.")
@click.option("--min-precision", "cutoff__min_precision", type=float, help="Or this precision.")
@click.option("--max-flagged", "cutoff__max_flagged", type=float, help="Or to flag this share.")
@click.option("--threshold", "cutoff__threshold", type=float, help="Or at this probability.")
@click.option(
    "--slice", "slices", metavar="COLUMN", multiple=True, help="Break the evidence down by it."
)
@click.option(
    "--rule",
    "selection__rule",
    callback=_one_of("Rule"),
    metavar="RULE",
    help="best, or the smallest tree within ½ or 1 SE of it: half_se (default) or one_se.",
)
@click.option("--max-leaves", "selection__max_leaves", type=int, help="The most leaves allowed.")
@click.option("--max-depth", "selection__max_depth", type=int, help="The most depth allowed.")
@click.option(
    "--growth",
    "grid__growth",
    type=click.Choice(["greedy", "lookahead", "guided"]),
    multiple=True,
    help="A way of growing to try; greedy by default. Repeatable.",
)
@click.option("--ceiling/--no-ceiling", default=None, help="Also score an ensemble, to compare.")
@click.option("--folds", "cv__folds", type=int, help="CV folds; 5 by default.")
@click.option("--group", "cv__group", metavar="COLUMN", help="Keep equal values on one side.")
@click.option("--time", "cv__time", metavar="COLUMN", help="Split in this column's time order.")
@click.option("--no-group", is_flag=True, help="Do not choose --group from the table.")
@click.option("--no-time", is_flag=True, help="Do not choose --time from the table.")
@click.option("--test-fraction", "test__fraction", type=float, help="Held out; 0.2 by default.")
@click.option(
    "--open-test/--sealed",
    "test__evaluate",
    default=None,
    help="The test rows can be opened once. Use --sealed while you explore.",
)
@click.option("--seed", type=int, help="Deals the folds.")
@read_option
@click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Where to write the report; by default RUN_ID.html, here.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the run as JSON, not a summary.")
@url_option
def tune(
    file: BinaryIO,
    spec: BinaryIO | None,
    read: Query,
    report: Path | None,
    as_json: bool,
    url: str | None,
    no_group: bool,
    no_time: bool,
    **flags: Any,
) -> None:
    """Tune a decision tree on FILE, print its rules and write its report.

    FILE is CSV, JSON, Parquet, Arrow, Excel, ARFF, Stata, SPSS or SAS, or - for standard input.

    \b
    Examples:
      prunery tune churn.csv --target Churn
      prunery tune churn.csv --target Churn --preset rules --scoring f1 --sealed
    """
    given = {flag: value for flag, value in flags.items() if value not in (None, ())}
    for name, turned_off in (("group", no_group), ("time", no_time)):
        if turned_off and given.setdefault(f"cv__{name}", None) is not None:
            raise click.UsageError(f"Give --{name} or --no-{name}, not both.")
    fields = _with_flags(_read_spec(spec) if spec else {}, given)
    if not fields.get("target") and not fields.get("from_run"):
        raise click.UsageError("Name the column to predict, with --target or in --spec.")
    if report and not report.parent.is_dir():
        raise click.BadParameter(f"there is no folder {report.parent}", param_hint="--report")

    with connect(url) as client:
        from prunery.cli.tuning import tune_file

        tune_file(client, file, read, fields, report, as_json)


def _read_spec(file: BinaryIO) -> dict[str, Any]:
    try:
        fields = json.load(file)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{file.name} is not valid JSON: {error}.") from error
    if not isinstance(fields, dict):
        raise InvalidInput(f'{file.name} must hold an object, such as {{"target": "Churn"}}.')
    return fields


def _with_flags(fields: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    """Lays the given flags over a spec. The flag `cv__folds` sets the field `folds` of `cv`."""
    if any(flag.startswith("cutoff__") for flag in flags):
        fields["cutoff"] = {}  # It has one field, so a flag replaces it.
    for flag, value in flags.items():
        section, _, name = flag.rpartition("__")
        holder = fields.setdefault(section, {}) if section else fields
        if not isinstance(holder, dict):
            raise InvalidInput(f"In the spec, {section} must be an object.")
        holder[name] = value
    return fields
