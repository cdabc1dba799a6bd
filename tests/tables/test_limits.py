"""Files past a limit, and files made to hurt, are refused without harm to the caller."""

import gzip
import io
import json
import random
import subprocess
import sys
from contextlib import suppress

import openpyxl
import polars as pl
import pytest

from prunery.errors import InvalidInput, TooLarge
from tests.support.reading import read, read_as, workbook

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


@pytest.mark.parametrize(
    "content",
    [
        'n,day,note\n1.5,31/01/2024,"a, b"\n$2,01/02/2024 10:00,NA\n3,,true\nTotal,6.5,\n',
        '[{"n": 1.5, "day": "2024-01-31", "note": {"a": [1]}},\n {"n": null, "note": "x"}]',
    ],
)
def test_any_damage_gives_a_table_or_a_refusal(content):
    rng = random.Random(0)
    model = read("n,day,note\n1.5,31/01/2024,a\n")
    tables = 0
    for _ in range(300):
        damaged = bytearray(content.encode())
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(damaged))
            damaged[at : at + rng.choice([0, 1, 9])] = rng.choices(b'",;\n\r\0 {}[]:09e-\xe9', k=1)
        with suppress(InvalidInput):
            tables += read(bytes(damaged)).frame.height > 0
        with suppress(InvalidInput):
            assert read_as(model, bytes(damaged))[0].schema == model.frame.schema
    assert 0 < tables < 300


def test_the_light_modules_import_no_reader():
    code = "import sys, prunery.tables.options; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"chardet", "clevercsv", "python_calamine", "prunery.tables.reader"} & set(loaded)
