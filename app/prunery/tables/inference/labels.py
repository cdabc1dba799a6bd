"""Cleaning a column of categories: its gaps, and its several spellings of one label."""

from collections import Counter, defaultdict

import polars as pl

from prunery.tables.cells import as_text
from prunery.tables.inference.state import Inference
from prunery.tables.table import Column
from prunery.tables.values.labels import folded, respelt, tidied, tidy
from prunery.tables.values.missing import NEVER_LABELS, label_gaps
from prunery.text import listed, named, quoted

_MOST_LABELS = 50_000
"""A column with more holds identifiers or prose, whose spellings are not compared."""


def type_labels(state: Inference, name: str) -> None:
    text = as_text(state.cells.columns[name])
    # A column's start often shows that it has too many labels.
    written = text.head(2 * _MOST_LABELS).unique().drop_nulls()
    if len(written) <= _MOST_LABELS < len(text) / 2:
        written = text.unique().drop_nulls()
    if is_prose := len(written) > _MOST_LABELS:
        text = tidied(text)
        written = text.filter(text.is_in([*NEVER_LABELS, "NA", ""])).unique()
    labels = {cell: tidy(cell) for cell in written.to_list()}
    gaps = _gaps(state, name, set(labels.values()))
    merges, keep_case = ({}, False) if is_prose else _merges(state, name, text, labels, gaps)
    final = {**merges, **dict.fromkeys(["", *gaps])}
    values = respelt(text, {cell: final.get(label, label) for cell, label in labels.items()})
    if values.null_count() == len(values):
        state.remark(name, "no values")
    column = Column(name=name, type="category", missing=tuple(gaps), keep_case=keep_case)
    state.typed[name] = column, values


def _gaps(state: Inference, name: str, labels: set[str]) -> list[str]:
    if name in state.given_missing:
        return sorted(set(state.given_missing[name]) - {""})
    gaps = sorted(label_gaps(labels))
    if gaps:
        advice = "To keep such a label, set `missing=COLUMN:`."
        state.remark(name, f"read {named(gaps)} as missing", advice)
    if "NA" in labels and "NA" not in gaps:
        advice = "If it means missing, set `missing=NA`."
        state.remark(name, 'kept "NA" as a category, since it is among codes', advice)
    return gaps


def _merges(
    state: Inference, name: str, text: pl.Series, labels: dict[str, str], gaps: list[str]
) -> tuple[dict[str, str], bool]:
    """The spellings to replace by commoner ones, and whether case tells labels apart."""
    distinct = sorted(set(labels.values()) - {"", *gaps})
    keep_case = name in state.options.keep_case
    groups = _spelling_groups(distinct, keep_case)
    if len(groups) == len(distinct):
        return {}, keep_case
    # Case has a meaning if it is all that tells labels apart (AA, Aa, aa), or in an alphabet.
    letters = sum(len(group) > 1 and len(group[0]) == 1 for group in groups)
    if not keep_case and (len(groups[0][0]) <= 2 if len(groups) == 1 else letters > 5):
        example = named(next(group for group in groups if len(group) > 1))
        state.remark(name, f"kept {example} apart, since case seems to tell its labels apart")
        keep_case, groups = True, _spelling_groups(distinct, keep_case=True)
    counts: Counter[str] = Counter()
    for cell, count in text.drop_nulls().alias("cell").value_counts().iter_rows():
        counts[labels[cell]] += count
    ranked = [sorted(g, key=lambda label: (-counts[label], len(label), label)) for g in groups]
    if merges := {rare: usual for usual, *others in ranked for rare in others}:
        pairs = listed(f"{quoted(rare)} as {quoted(usual)}" for rare, usual in merges.items())
        state.remark(name, f"read {pairs}", "If case matters, set `keep_case=COLUMN`.")
    return merges, keep_case


def _spelling_groups(labels: list[str], keep_case: bool) -> list[list[str]]:
    groups = defaultdict(list)
    for label in labels:
        groups[folded(label, keep_case)].append(label)
    return list(groups.values())
