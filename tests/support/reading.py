"""Reading small files in tests."""

import io
import zipfile

import openpyxl
import pyarrow as pa
import pytest
from pyarrow.parquet import write_table

from prunery.errors import InvalidInput
from prunery.limits import Limits
from prunery.tables.options import ReadOptions
from prunery.tables.reader import read_like, read_table


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def read(content, limits=None, **options):
    return read_table(as_bytes(content), ReadOptions(**options), Limits(**limits or {}))


def values(content, **options):
    """A file's typed columns as lists."""
    return read(content, **options).frame.to_dict(as_series=False)


def notes(content, **options):
    return " ".join(read(content, **options).notes)


def refusal(content, **options):
    """The cause, and then each remedy as `option=value`."""
    with pytest.raises(InvalidInput) as caught:
        read(content, **options)
    remedies = (f"{remedy.option}={remedy.value or ''}" for remedy in caught.value.remedies)
    return " ".join([str(caught.value), *remedies])


def file_of(*cells, delimiter=","):
    """A file whose column `x` holds these cells, beside a column `y` of labels."""
    return "".join(f'"{x}"{delimiter}{y}\n' for x, y in [("x", "y"), *((c, "k") for c in cells)])


def levels_of(table):
    labelled = [name for name, column in table.columns.items() if column.type == "category"]
    return {name: table.cells(name).drop_nulls().unique().sort().to_list() for name in labelled}


def read_as(trained, content, keep=(), **options):
    """A file as a model of all the columns of the table `trained` would read it."""
    columns, given = list(trained.columns.values()), ReadOptions(**options)
    return read_like(as_bytes(content), columns, levels_of(trained), given, Limits(), keep)


def workbook(formats=None, merges=(), **sheets):
    """`formats` holds a number format for each of some columns, by letter."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for letter, code in (formats or {}).items():
            for cell in sheet[letter]:
                cell.number_format = code
        for cells in merges:
            sheet.merge_cells(cells)
    return written(book.save)


def written(write):
    write(out := io.BytesIO())
    return out.getvalue()


def parquet_of(columns, **options):
    return written(lambda out: write_table(pa.table(columns), out, **options))


def zipped(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()
