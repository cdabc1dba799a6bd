"""The number formats of a sheet that change what its cells say: 20% for 0.2, and 02134 for 2134.

calamine, which reads the values many times faster than these libraries, gives no formats.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from xml.etree.ElementTree import iterparse

from prunery.tables.cells import spelt

_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_IN_STYLES = re.compile(rb'numFmtId="(9|10)"|formatCode="([^"]*%|00)')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"

Format = tuple[int, int, str]
"""Row and column, from 0, and a format as Excel writes it."""
Formats = Iterator[Format]


def number_formats(data: bytes, sheet: str, rows: int, columns: int) -> list[Format] | None:
    """The formats that matter, or None if they cannot be read, as in xlsb."""
    try:
        formats = _all_formats(data, sheet, rows, columns)
        return None if formats is None else [each for each in formats if _codes(each[2])]
    except MemoryError:
        raise
    except Exception:  # These libraries fail in many ways on files that calamine reads well.
        return None


def _all_formats(data: bytes, sheet: str, rows: int, columns: int) -> Formats | None:
    if not data.startswith(b"PK"):
        return _of_xls(data, sheet)
    archive = zipfile.ZipFile(io.BytesIO(data))
    parts = archive.namelist()
    if "content.xml" in parts:
        return _of_ods(archive, sheet, rows, columns)
    if "xl/workbook.bin" in parts:
        return None
    matters = "xl/styles.xml" in parts and _IN_STYLES.search(archive.read("xl/styles.xml"))
    return _of_xlsx(data, sheet, rows, columns) if matters else iter(())


@lru_cache
def _codes(number_format: str) -> str:
    """A format without its literal text, or "" if it does not matter."""
    codes = _LITERALS.sub("", number_format.partition(";")[0])
    return codes if "%" in codes or re.fullmatch("00+", codes) else ""


def shown(number: float, number_format: str) -> str | float:
    """As CSV would have it, but with all of its digits."""
    if "%" in (codes := _codes(number_format)):
        return f"{spelt(float(Decimal(f'{number:.15g}').scaleb(2)))}%"
    if number >= 0 and number % 1 == 0:
        return f"{number:0{len(codes)}.0f}"
    return number


def _of_xlsx(data: bytes, sheet: str, rows: int, columns: int) -> Formats:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    for row, cells in enumerate(book[sheet].iter_rows(1, rows, 1, columns)):
        yield from ((row, i, c.number_format) for i, c in enumerate(cells) if c.value is not None)


def _of_xls(data: bytes, sheet: str) -> Formats:
    import xlrd

    book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())
    for row, cells in enumerate(book.sheet_by_name(sheet).get_rows()):
        for i, cell in enumerate(cells):
            yield row, i, book.format_map[book.xf_list[cell.xf_index].format_key].format_str or ""


def _of_ods(archive: zipfile.ZipFile, sheet: str, rows: int, columns: int) -> Formats:
    """Each cell says whether it is a percentage, and shows any leading zeros in its text."""
    row, inside = 0, False
    for event, element in iterparse(archive.open("content.xml"), ("start", "end")):
        if (event, element.tag) == ("start", f"{_TABLE}table"):
            inside = element.get(f"{_TABLE}name") == sheet
        elif (event, element.tag) == ("end", f"{_TABLE}table-row"):
            below, left = row + inside * int(element.get(f"{_TABLE}number-rows-repeated", 1)), 0
            for cell in element:
                right = left + int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                text = "".join(cell.itertext()).strip()
                padded = "0" * len(text) if re.fullmatch(r"0\d+", text) else ""
                if code := "0%" if cell.get(_VALUE_TYPE) == "percentage" else padded:
                    for at in range(row, min(below, rows)):
                        yield from ((at, i, code) for i in range(left, min(right, columns)))
                left = right
            row = below
            element.clear()
