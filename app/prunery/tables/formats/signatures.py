"""What a file is, told from its content alone."""

import re

from prunery.errors import InvalidInput

FORMATS = "CSV, JSON, Parquet, Arrow, Excel, ods, ARFF, Stata, SPSS or SAS"

_HEAD = 2**17
_READ = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](1AY|\x17rE)",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "tar": rb".{257}ustar(\x00|  \x00)",
    "workbook": rb"\xd0\xcf\x11\xe0",
    "Parquet": rb"PAR1[\x00-\x08\x15]",
    "Arrow": rb"ARROW1\x00|FEA1[^\n]{,63}\x00|\xff{4}...\x00",
    "ARFF": rb"(?i)(\xef\xbb\xbf)?(\s*+%[^\r\n]*+)*+\s*+@relation\s",
    "Stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "SPSS": rb"\$FL[23]@",
    "SPSS portable": rb".{,200}SPSS PORT FILE",
    "SAS": rb"\x00{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
}
_REFUSED = {
    "a PDF document": rb"%PDF-",
    "HTML or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml|table)",
    "a 7z, rar, lz4 or compress archive": rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18|\x1f\x9d",
    "an encrypted Parquet file": rb"PARE.*?\x00",
    "a pickle, which could run code if it were read": rb"\x80[\x02-\x05]",
    "R data": rb"RD[ABX][23]\n|X\n\x00\x00\x00",
    "a SQLite database": rb"SQLite format 3\x00",
    "an Access database": rb"\x00\x01\x00\x00Standard ",
    "HDF5 or MATLAB data": rb"\x89HDF|MATLAB \d\.\d MAT",
    "a NumPy array": rb"\x93NUMPY",
    "Avro or ORC": rb"Obj\x01|ORC.{,60}\x00",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
}


def format_of(data: bytes) -> str:
    """A key of `_READ`, or "text". A zip archive is a "workbook" if it has the parts of one."""
    if not data:
        raise InvalidInput(f"The file is empty. Send a table as {FORMATS}.")
    head = data[:_HEAD]
    fitting = (k for k, start in (_READ | _REFUSED).items() if re.match(start, head, re.DOTALL))
    kind = next(fitting, "text")
    if kind in _REFUSED:
        raise InvalidInput(f"The file is {kind}. Save the table as {FORMATS}.")
    return "workbook" if kind == "zip" and _is_workbook(data) else kind


def _is_workbook(data: bytes) -> bool:
    """By the archive's directory, at its end; or by its first part, if the end is lost."""
    part = rb"(xl/workbook\.(xml|bin)|META-INF/manifest\.xml)"
    if b"PK\x05\x06" not in data[-_HEAD:]:
        return data.startswith((b"[Content_Types]", b"docProps/", b"xl/", b"mimetype"), 30)
    return bool(re.search(rb"(?s)PK\x01\x02.{42}" + part, data[-8 * _HEAD :]))
