"""A finished run, as text for a terminal."""

import shutil
import textwrap

import click
import polars as pl

from prunery import Run
from prunery.cli.terminal import inert, worded, write
from prunery.exports.text import NOTES
from prunery.metrics import METRICS
from prunery.model.rules import show
from prunery.replies.datasets import DatasetView
from prunery.report import wording
from prunery.results.evidence import Evidence, Slice
from prunery.results.testing import HoldoutResult
from prunery.serving.answers import csv_rows
from prunery.text import number

_RULES_SHOWN = 20


def summary(dataset: DatasetView, run: Run, report: str | None) -> str:
    """The rules come first, so that the verdict is what stays on the screen."""
    result = run.result
    assert result is not None
    left_out = [f"Left out {show(name)}: {why}." for name, why in result.left_out.items()]
    notes = [*dataset.notes, *result.notes, *left_out]
    findings = [f"{wording.FINDINGS[f.code]}. {f.message}" for f in result.diagnosis]
    if result.test.status == "sealed":
        findings.append(
            "The test is sealed. If this run wins, repeat it with --open-test, or run "
            f"`prunery test {run.model_id}`."
        )
    elif not result.test.pristine and result.test.status != "none" and result.test.message:
        findings.append(worded(result.test.cause or result.test.message, result.test.remedies))
    places = {"Run": run.id, "Model": run.model_id, "Report": report}
    sections = {
        "Notes": _bullets(notes),
        "Rules": textwrap.indent(_first_rules(run.model.rules()), "  "),
        "Result": verdict(run),
        "Diagnosis": _bullets(findings),
        "Saved": "\n".join(f"  {name:<10} {place}" for name, place in places.items() if place),
    }
    return "\n\n".join(
        f"{click.style(title, bold=True)}\n{inert(body)}"
        for title, body in sections.items()
        if body
    )


def verdict(run: Run) -> str:
    """The headline and the figures behind it."""
    result = run.result
    assert result is not None
    metric = METRICS[result.scoring]
    lines = [
        _wrapped(wording.headline(result, run.spec)),
        _wrapped(f"Scores are {metric.label} ({metric.direction}).") + "\n",
        *(f"  {f.title:<10} {f.value:<11} {f.detail}" for f in wording.figures(result)),
    ]
    return "\n".join(lines)


def scores(test: HoldoutResult) -> str:
    """One look at test rows."""
    lines = [_wrapped(test.message or "")]
    if test.scoring and test.score is not None:
        metric = METRICS[test.scoring]
        interval = (
            f", with a 95% interval of {metric.interval(test.interval)}" if test.interval else ""
        )
        lines.append(f"\n  It has {metric.label} of {metric.score(test.score)}{interval}.")
        if (rival := test.comparison) and rival.score is not None:
            lines.append(f"  {rival.model_id} has {metric.score(rival.score)} on the same rows.")
    return "\n".join([*lines, "", figures(test.evidence)] if test.evidence else lines)


def figures(evidence: Evidence) -> str:
    """Each metric with its 95% interval, for all rows and then for each slice."""
    parts: dict[str, Evidence | Slice] = {"All": evidence}
    for slicing in evidence.slices:
        parts |= {f"{slicing.column} = {group.value}": group for group in slicing.groups}
    lines = []
    for title, part in parts.items():
        lines.append(f"  {title} ({part.rows:,} rows)")
        for name, value in part.metrics.items():
            ends = " to ".join(map(number, part.intervals.get(name, ())))
            lines.append(f"    {name:<34} {number(value):>10}   {ends}".rstrip())
    return "\n".join(lines)


def print_csv(table: pl.DataFrame) -> None:
    write(csv_rows([pl.Series([name]) for name in table.columns]) + csv_rows(table.get_columns()))


def _first_rules(rules: str) -> str:
    rules, _, notes = rules.partition(NOTES)
    blocks = rules.rstrip().split("\n\n")
    if (more := len(blocks) - _RULES_SHOWN) > 0:
        blocks[_RULES_SHOWN:] = [f"… and {more:,} more. See the report, or tune with --max-leaves."]
    sentences = [_wrapped(note.removeprefix("- "), "- ") for note in notes.splitlines()]
    return "\n\n".join([*blocks, "\n".join(sentences)]).rstrip()


def _bullets(sentences: list[str]) -> str:
    return "\n".join(_wrapped(sentence, "  - ") for sentence in sentences)


def _wrapped(text: str, lead: str = "  ") -> str:
    width = min(shutil.get_terminal_size().columns, 100)
    indent = " " * len(lead)
    return textwrap.fill(
        text,
        width,
        initial_indent=lead,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
