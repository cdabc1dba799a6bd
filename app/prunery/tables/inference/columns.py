"""Giving each column a type and a written form. A sample proposes, and all the cells decide."""

from collections import defaultdict
from collections.abc import Callable

import polars as pl

from prunery.errors import InvalidInput
from prunery.tables.cells import Cells, as_text
from prunery.tables.inference.dates import type_dates, type_months
from prunery.tables.inference.labels import type_labels
from prunery.tables.inference.numbers import type_numbers
from prunery.tables.inference.state import Inference
from prunery.tables.inference.times import type_times
from prunery.tables.reading import Reading
from prunery.tables.table import DTYPES, Column, ColumnType, Table
from prunery.tables.values.dates import formats_of, parse_dates
from prunery.tables.values.labels import BOOLEAN_WORDS, BOOLEANS, parse_booleans
from prunery.tables.values.missing import PADDING, is_gap, without
from prunery.tables.values.numbers import is_number
from prunery.tables.values.times import is_span, microseconds, parse_spans
from prunery.text import no_such_column

_SAMPLE_SIZE = 40
_OWN_TYPES: dict[pl.DataType, ColumnType | None] = {dtype: kind for kind, dtype in DTYPES.items()}
_OWN_TYPES[pl.String()] = None


def infer_table(cells: Cells, reading: Reading) -> Table:
    options, notes = reading.options, reading.notes
    state = Inference(cells, options, options.given_types(), options.given_missing(cells.columns))
    for option, names in ("types", state.given_types), ("keep_case", options.keep_case):
        for name in names:
            if name not in cells.columns:
                raise InvalidInput(no_such_column(option, name, cells.columns))
    samples = _propose(state)
    type_numbers(state, samples["number"])
    type_dates(state, samples["datetime"])
    type_times(state, samples["time"] | samples["duration"])
    type_months(state, samples["category"])
    for name in samples["boolean"]:
        text, words = cells.columns[name], BOOLEAN_WORDS if name in state.given_types else BOOLEANS
        state.judge(Column(name=name, type="boolean"), text, parse_booleans(text, words))
    for name in cells.columns:
        if name not in state.typed:
            type_labels(state, name)
    columns = {name: state.typed[name][0] for name in cells.columns}
    width = max(column.position for column in columns.values()) if cells.is_headerless else None
    for name in columns if width else cells.repeated & columns.keys():
        origin = {"repeated": name in cells.repeated, "file_width": width}
        columns[name] = columns[name].model_copy(update=origin)
    if options.date_format and not samples["datetime"]:
        notes.append("No column fits `date_format`. To insist, set `types=COLUMN:datetime`.")
    frame = pl.DataFrame([state.typed[name][1].alias(name) for name in cells.columns])
    return Table(frame, columns, notes + state.notes())


def _propose(state: Inference) -> dict[ColumnType, dict[str, list[str]]]:
    """A likely type for each column, with a sample of its text. Settles those that need no more."""
    samples: dict[ColumnType, dict[str, list[str]]] = defaultdict(dict)
    columns = state.cells.columns
    for name, cells in columns.items():
        cells = without(cells, state.given_missing.get(name, []))
        own, given = _OWN_TYPES.get(cells.dtype, "number"), state.given_types.get(name)
        if given == "number" and (seconds := _seconds(cells)) is not None:
            state.accept(Column(name=name, type="number", unit="s"), seconds, ())
            continue
        if (given and given != own) or (not given and cells.null_count() == len(cells)):
            cells, own = as_text(cells), None
        columns[name] = cells
        if own == "number":
            samples[own][name] = []
        elif own:
            state.accept(Column(name=name, type=own), cells, ())
        else:
            sample = _sample(cells)
            kind = given or _likely_type(sample, state.options.date_format)
            if given or kind == "boolean" or name not in state.cells.nominal:
                samples[kind][name] = sample
    return samples


def _seconds(cells: pl.Series) -> pl.Series | None:
    """Times or durations that are asked for as numbers, as a regression's target must be."""
    if cells.dtype == pl.String and _likely_type(_sample(cells), None) == "duration":
        return parse_spans(cells) / 1e6
    return microseconds(cells) / 1e6 if cells.dtype in (pl.Time, pl.Duration) else None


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
    if mostly(is_span):
        return "duration"
    return "boolean" if mostly(lambda cell: cell.lower() in BOOLEANS) else "category"
