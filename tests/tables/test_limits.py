"""Files past a limit, and files made to hurt, are refused without harm to the caller."""

import bz2
import gzip
import io
import json
import lzma
import subprocess
import sys
from contextlib import contextmanager

import openpyxl
import polars as pl
import pytest

from prunery.errors import NoSpace, TooLarge
from prunery.scratch import scratch_folder
from prunery.tables import isolation
from tests.support.reading import read, workbook, zipped

FRAME = pl.DataFrame({"a": [1, 2, 3], "b": [4, 5, 6], "c": [7, 8, 9]})


def parquet(frame):
    out = io.BytesIO()
    frame.write_parquet(out)
    return out.getvalue()


def test_a_table_at_its_limits_is_read():
    limits = {"max_rows": 3, "max_columns": 3, "max_cells": 9}
    assert read(FRAME.write_csv(), limits).frame.shape == (3, 3)


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        (FRAME.write_csv(), {"max_rows": 2}),
        (FRAME.write_csv(), {"max_columns": 2}),
        (FRAME.write_csv(), {"max_body_bytes": 10}),
        (FRAME.write_ndjson(), {"max_cells": 8}),
        (FRAME.write_ndjson() + "{never parsed", {"max_rows": 2}),
        (parquet(FRAME), {"max_rows": 2}),
        (workbook(Data=[FRAME.columns, *FRAME.rows()]), {"max_columns": 2}),
        (workbook(Data=[["a"], *[["x" * 999]] * 2000]), {"max_body_bytes": 50_000}),
        (gzip.compress(b"a\n" + b"1\n" * 10**6), {"max_body_bytes": 10**5}),
        (bz2.compress(b"a\n" + b"1\n" * 10**5), {"max_body_bytes": 10**5}),
        (lzma.compress(b"a\n" + b"1\n" * 10**5), {"max_body_bytes": 10**5}),
        (zipped({"t.csv": b"a\n" + b"1\n" * 10**5}), {"max_body_bytes": 10**5}),
        ("@relation t\n@attribute a real\n@data\n1\n2\n3\n", {"max_rows": 2}),
        (parquet(pl.DataFrame({"a": ["x" * 999] * 2000})), {"max_body_bytes": 10**5}),
        (json.dumps([{f"k{i}": 1} for i in range(1000)]), {"max_cells": 10**5}),
        ('[{"a": {"b": {"c": [1]}}}]', {"max_json_depth": 3}),
        ("[" * 10**5, {"max_json_depth": 32}),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_past_a_limit_the_setting_is_named(content, limit):
    with pytest.raises(TooLarge, match=f"PRUNERY_{next(iter(limit)).upper()}"):
        read(content, limit)


@pytest.mark.parametrize("cell", ["XFD1048576", "CV1000000"])
def test_a_far_cell_cannot_take_the_memory(cell):
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active[cell] = "x"
    book.save(out)
    with pytest.raises(TooLarge, match="cell far from the table"):
        read(out.getvalue(), {"max_read_memory_bytes": 2**31})


def test_a_slow_file_is_given_up():
    endless = gzip.compress(b'{"a": 1}\n' * 10**6) * 19
    with pytest.raises(TooLarge, match="PRUNERY_MAX_READ_SECONDS"):
        read(endless, {"max_read_seconds": 1})


def test_a_large_file_comes_back_whole():
    rows = 2**24 // 20
    frame = pl.select(n=pl.int_range(rows) + 0.5, label=pl.lit("a long enough label"))
    assert read(frame.write_csv()).frame.equals(frame)


def test_json_too_long_to_parse_on_the_spot_comes_back_whole():
    frame = pl.select(n=pl.int_range(100_000) + 0.5)
    assert read(frame.write_ndjson()).frame.equals(frame)


def test_the_widest_table():
    header = ",".join(f"c{i}" for i in range(10_000))
    row = ",".join(["1.5", "x", "$2", "true"] * 2500)
    assert read(f"{header}\n{row}\n{row}\n").frame.row(1) == (1.5, "x", 2, True) * 2500


def test_records_with_keys_of_their_own_are_refused_before_they_are_padded():
    content = json.dumps([{f"k{i}": 1} for i in range(50_000)])
    with pytest.raises(TooLarge, match="PRUNERY_MAX_COLUMNS"):
        read(content, {"max_read_memory_bytes": 2**31, "max_read_seconds": 20})


def test_a_full_disk_is_not_blamed_on_the_file(monkeypatch):
    @contextmanager
    def full_folder():
        with scratch_folder() as folder:
            (folder / "typed").symlink_to("/dev/full")
            yield folder

    monkeypatch.setattr(isolation, "scratch_folder", full_folder)
    with pytest.raises(NoSpace, match="TMPDIR"):
        read(parquet(FRAME))


def test_the_light_modules_import_no_reader():
    code = "import sys, prunery.tables.options; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"chardet", "clevercsv", "python_calamine", "prunery.tables.reader"} & set(loaded)
