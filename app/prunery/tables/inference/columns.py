"""Giving each column a type and a written form. A sample proposes, and all the cells decide."""

from collections import defaultdict
from collections.abc import Callable, Mapping

import polars as pl

from prunery.errors import InvalidInput
from prunery.tables.cells import Cells, as_text
from prunery.tables.inference.dates import type_dates, type_months
from prunery.tables.inference.labels import type_labels
from prunery.tables.inference.numbers import type_numbers
from prunery.tables.inference.state import Findings
from prunery.tables.options import ReadOptions
from prunery.tables.table import DTYPES, Column, ColumnType, Table
from prunery.tables.values.dates import formats_of, parse_dates
from prunery.tables.values.labels import BOOLEAN_WORDS, BOOLEANS, parse_booleans
from prunery.tables.values.missing import PADDING, is_gap, without
from prunery.tables.values.numbers import is_number
from prunery.tables.values.stacking import stacked
from prunery.text import no_such_column

_SAMPLE_SIZE = 40


def infer_table(cells: Cells, options: ReadOptions, notes: list[str]) -> Table:
    found = Findings(cells, options, options.given_types(), options.given_missing(cells.columns))
    for option, names in ("types", found.given_types), ("keep_case", options.keep_case):
        for name in names:
            if name not in cells.columns:
                raise InvalidInput(no_such_column(option, name, cells.columns))
    samples = _propose(found)
    type_numbers(found, samples["number"])
    type_dates(found, samples["datetime"])
    type_months(found, samples["category"])
    _type_booleans(found, samples["boolean"])
    # Labels come last, because the other columns show how this file writes a gap.
    for name in cells.columns:
        if name not in found.typed:
            type_labels(found, name)
    columns = {name: found.typed[name][0] for name in cells.columns}
    if options.date_format and not samples["datetime"]:
        notes.append("No column fits `date_format`. To insist, set `types=COLUMN:datetime`.")
    frame = pl.DataFrame([found.typed[name][1].alias(name) for name in cells.columns])
    return Table(frame, columns, notes + found.notes())


def _propose(found: Findings) -> dict[ColumnType, dict[str, list[str]]]:
    """A likely type for each column, with a sample of its text. Settles those that need no more."""
    samples: dict[ColumnType, dict[str, list[str]]] = defaultdict(dict)
    columns = found.cells.columns
    for name, cells in columns.items():
        cells = without(cells, found.given_missing.get(name, []))
        own, given = _own_type(cells), found.given_types.get(name)
        if (given and given != own) or (not given and cells.null_count() == len(cells)):
            cells, own = as_text(cells), None
        columns[name] = cells
        if own in ("boolean", "datetime"):
            found.accept(Column(name=name, type=own), cells, found.cells.gaps_in(name))
        elif own:
            samples[own][name] = []
        else:
            sample = _sample(cells)
            samples[given or _likely_type(sample, found.options.date_format)][name] = sample
    return samples


def _own_type(cells: pl.Series) -> ColumnType | None:
    """The type of a column that is not text."""
    if cells.dtype == pl.String:
        return None
    return next((kind for kind, dtype in DTYPES.items() if cells.dtype == dtype), "number")


def _sample(text: pl.Series) -> list[str]:
    """Some distinct cells from all over the column, stripped, and none of them a gap."""

    def spread(cells: pl.Series) -> list[str]:
        picked = dict.fromkeys(cells.gather_every(len(cells) // _SAMPLE_SIZE + 1).to_list())
        return [cell.strip(PADDING) for cell in picked if cell and not is_gap(cell)]

    return spread(text) or spread(text.unique(maintain_order=True))


def _likely_type(sample: list[str], date_format: str | None) -> ColumnType:
    def mostly(fits: Callable[[str], object]) -> bool:
        return 2 * sum(bool(fits(cell)) for cell in sample) >= len(sample) > 0

    if date_format and sample:
        dates = parse_dates(pl.Series(sample), date_format)
        if 2 * dates.null_count() < len(sample):
            return "datetime"
    if mostly(is_number):
        return "number"
    if mostly(formats_of):
        return "datetime"
    return "boolean" if mostly(lambda cell: cell.lower() in BOOLEANS) else "category"


def _type_booleans(found: Findings, samples: Mapping[str, list[str]]) -> None:
    texts = [found.cells.columns[name] for name in samples]
    parsed = stacked(lambda text: parse_booleans(text, BOOLEANS), texts)
    for name, text, values in zip(samples, texts, parsed, strict=True):
        if name in found.given_types:
            values = parse_booleans(text, BOOLEAN_WORDS)
        found.judge(Column(name=name, type="boolean"), text, values)
