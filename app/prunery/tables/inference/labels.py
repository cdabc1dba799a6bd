"""Cleaning a column of categories: its gaps, and its several spellings of one label."""

from collections import Counter

import polars as pl

from prunery.tables.cells import as_text
from prunery.tables.inference.state import Findings
from prunery.tables.table import Column
from prunery.tables.values.labels import (
    case_has_meaning,
    distinct_up_to,
    respellings,
    respelt,
    spelling_groups,
    tidied,
    tidy,
)
from prunery.tables.values.missing import NEVER_LABELS, label_gaps, without
from prunery.text import listed, named, quoted

_MOST_LABELS = 50_000
"""A column with more holds identifiers or prose, whose spellings are not compared."""


def type_labels(found: Findings, name: str) -> None:
    text = as_text(found.cells.columns[name])
    written = distinct_up_to(text, _MOST_LABELS)
    if written is None:
        _type_identifiers(found, name, text)
        return
    labels = {cell: tidy(cell) for cell in written.to_list()}
    gaps = _gaps(found, name, set(labels.values()))
    merges, keep_case = _merges(found, name, text, labels, gaps)
    final = {**merges, **dict.fromkeys(["", *gaps])}
    values = respelt(text, {cell: final.get(label, label) for cell, label in labels.items()})
    if values.null_count() == len(values):
        found.remark(name, "no values")
    column = Column(name=name, type="category", missing=tuple(gaps), keep_case=keep_case)
    found.typed[name] = column, values


def _type_identifiers(found: Findings, name: str, text: pl.Series) -> None:
    text = tidied(text)
    suspects = set(text.filter(text.is_in([*NEVER_LABELS, *found.gaps, "NA", ""])).unique())
    gaps = _gaps(found, name, suspects)
    column = Column(name=name, type="category", missing=tuple(gaps))
    found.typed[name] = column, without(text, suspects.intersection(["", *gaps]))


def _gaps(found: Findings, name: str, labels: set[str]) -> list[str]:
    if name in found.given_missing:
        return sorted(set(found.given_missing[name]) - {""})
    gaps = sorted(label_gaps(labels, found.gaps))
    if gaps:
        advice = "To keep such a label, set `missing=COLUMN:`."
        found.remark(name, f"read {named(gaps)} as missing", advice)
    if "NA" in labels and "NA" not in gaps:
        reason = "other columns leave their gaps blank" if "" in found.gaps else "it is among codes"
        advice = "If it means missing, set `missing=NA`."
        found.remark(name, f'kept "NA" as a category, since {reason}', advice)
    return gaps


def _merges(
    found: Findings, name: str, text: pl.Series, labels: dict[str, str], gaps: list[str]
) -> tuple[dict[str, str], bool]:
    """The spellings to replace by commoner ones, and whether case tells labels apart."""
    distinct = sorted(set(labels.values()) - {"", *gaps})
    keep_case = name in found.options.keep_case
    groups = spelling_groups(distinct, keep_case)
    if len(groups) == len(distinct):
        return {}, keep_case
    if not keep_case and case_has_meaning(groups):
        example = next(group for group in groups if len(group) > 1)
        found.remark(
            name, f"kept {named(example)} apart, since case seems to tell its labels apart"
        )
        keep_case, groups = True, spelling_groups(distinct, keep_case=True)
    counts: Counter[str] = Counter()
    for cell, count in text.drop_nulls().alias("cell").value_counts().iter_rows():
        counts[labels[cell]] += count
    if merges := respellings(groups, counts):
        pairs = listed(f"{quoted(rare)} as {quoted(usual)}" for rare, usual in merges.items())
        found.remark(name, f"read {pairs}", "If case matters, set `keep_case=COLUMN`.")
    return merges, keep_case
