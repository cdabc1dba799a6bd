"""The files of statistics packages, which declare their columns' types and labels."""

import io
import re
from collections.abc import Mapping
from typing import Any

import arff
import polars as pl
import pyreadstat

from prunery.errors import InvalidInput
from prunery.tables.cells import Cells, check_bytes, check_shape, series_of, spelt
from prunery.tables.formats.encoding import as_utf8
from prunery.tables.layout.header import cells_under
from prunery.tables.reading import Reading
from prunery.text import named

_READERS: dict[str, Any] = {
    "Stata": pyreadstat.read_dta,
    "SPSS": pyreadstat.read_sav,
    "SPSS portable": pyreadstat.read_por,
    "SAS": pyreadstat.read_sas7bdat,
    "SAS transport": pyreadstat.read_xport,
}
_ATTRIBUTE = r"""(?im)^[ \t]*@attribute[ \t]+('[^'\n]*'|"[^"\n]*"|[^\s{]+)[ \t]*"""


def read_statistical(data: bytes, kind: str, reading: Reading) -> Cells:
    if kind == "ARFF":
        return _read_arff(as_utf8(data, reading).decode(), reading)
    options: dict[str, Any] = {"output_format": "dict"}
    if reading.options.encoding and kind != "SPSS portable":
        options["encoding"] = reading.options.encoding
    try:
        _, about = _READERS[kind](io.BytesIO(data), metadataonly=True, **options)
        check_shape(about.number_rows or 0, about.number_columns, reading.limits)
        values, about = _READERS[kind](io.BytesIO(data), **options)
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
    ) as error:
        raise InvalidInput(
            f"The {kind} file cannot be read, and may be cut short: {error}."
        ) from None
    names = list(values)
    columns = {name: series_of(list(values.pop(name))) for name in names}
    for name, stored in about.readstat_variable_types.items():
        if stored == "float" and columns[name].dtype == pl.Float64:  # so that 0.1 stays 0.1
            columns[name] = columns[name].cast(pl.Float32).cast(pl.String).cast(pl.Float64)
    labels = {n: each for n, each in about.variable_value_labels.items() if n in columns}
    labelled = [name for name in labels if _are_levels(name, columns[name], labels[name], reading)]
    for name in labelled:
        cells = (None if v is None else labels[name].get(v) or spelt(v) for v in columns[name])
        columns[name] = pl.Series(list(cells), dtype=pl.String)
    if coded := [name for name in labels if name not in labelled]:
        reading.notes.append(f"{named(coded)}: kept the codes, since most have no value label.")
    texts = (column for column in columns.values() if column.dtype == pl.String)
    check_bytes(sum(int(t.str.len_bytes().cast(pl.Int64).sum()) for t in texts), reading.limits)
    return cells_under(names, list(columns.values()), reading, nominal=labelled)


def _are_levels(name: str, codes: pl.Series, labels: Mapping[Any, str], reading: Reading) -> bool:
    """Whether the labels name the values, rather than a few special ones such as 99 for refused."""
    column = reading.like_column(name)
    if kind := column.type if column else reading.options.given_types().get(name):
        return kind != "number"
    distinct = codes.drop_nulls().unique().to_list()
    return 2 * sum(code in labels for code in distinct) > len(distinct)


def _read_arff(text: str, reading: Reading) -> Cells:
    # The library has no dates, cuts fractions off integers, and lacks KEEL's ranges and roles.
    text = re.sub(_ATTRIBUTE + r"(?<=\s)(?:date|string)\b.*", r"@attribute \1 string", text)
    text = re.sub(_ATTRIBUTE + r"(?<=\s)(?:integer|real|numeric)\b.*", r"@attribute \1 real", text)
    text = re.sub(_ATTRIBUTE + r"(\{.*\}).*", r"@attribute \1 \2", text)
    text = re.sub(r"(?im)^[ \t]*@(?:(relation)\s.*|inputs?\s.*|outputs?\s.*)", _bare_relation, text)
    try:
        content = arff.loads(text, return_type=arff.DENSE_GEN)
        names, rows = [name for name, _ in content["attributes"]], []
        for row in content["data"]:
            rows.append(row)
            check_shape(len(rows), len(names), reading.limits)
    except (arff.ArffException, ValueError, IndexError, TypeError) as error:
        raise InvalidInput(f"The ARFF file is not valid. {_arff_fault(error)}") from None
    nominal = [name for name, kind in content["attributes"] if isinstance(kind, list)]
    columns = [series_of([row[i] for row in rows]) for i in range(len(names))]
    return cells_under(names, columns, reading, nominal=nominal)


def _bare_relation(line: re.Match[str]) -> str:
    return "@relation table" if line[1] else ""


def _arff_fault(error: Exception) -> str:
    """The library formats its messages with the file's own text, so a % there breaks them."""
    message = getattr(error, "message", None) or "A line cannot be parsed."
    line = getattr(error, "line", -1)
    return re.sub(r",? (at|in) line %d", f" at line {line}" if line > 0 else "", message)[:300]
