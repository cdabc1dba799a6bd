"""JSON, Parquet and workbooks give the table that CSV gives."""

import gzip
import io
import json
from datetime import date, datetime, timedelta
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest

from prunery.tables.fingerprint import content_hash
from tests.support.reading import notes, read, refusal, values, workbook

NAMES = ["zip", "n", "paid", "day"]
ROWS = [["02134", 1, True, date(2024, 1, 31)], ["10001", 2.5, False, None]]
CSV = "zip,n,paid,day\n02134,1,true,2024-01-31\n10001,2.5,false,\n"
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
PANDAS = pd.DataFrame(RECORDS).assign(day=["2024-01-31", None])


def dumps(value, **options):
    return json.dumps(value, default=str, **options)


def parquet(frame):
    out = io.BytesIO()
    frame.write_parquet(out)
    return out.getvalue()


FILES = {
    "records": dumps(RECORDS),
    "indented utf-16": dumps(RECORDS, indent=2).encode("utf-16"),
    "lines": "\n\n".join(map(dumps, RECORDS)),
    "gzipped lines": gzip.compress("\r\n".join(map(dumps, RECORDS)).encode()),
    "envelope": dumps({"total": 2, "rows": RECORDS}),
    "arrays by name": dumps(PANDAS.to_dict("list")),
    "pandas default": PANDAS.to_json(),
    "pandas split": PANDAS.to_json(orient="split"),
    "parquet": parquet(pl.DataFrame(RECORDS)),
    "gzipped parquet with an index": gzip.compress(PANDAS.set_axis([7, 3]).to_parquet(index=True)),
    "workbook": workbook(Data=[NAMES, *ROWS]),
    "untidy workbook": workbook(
        Notes=[["Read"], ["me"]],
        Data=[["Report"], [], *([None, *row] for row in [NAMES, *ROWS]), [None, "Total", 3.5]],
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_table(name):
    table, expected = read(FILES[name]), read(CSV)
    assert table.frame.rows(named=True) == expected.frame.rows(named=True)
    assert content_hash(table) == content_hash(expected)


def test_json_values():
    late = dumps([{"x": 2}] * 2000 + [{"x": 2.7}])
    assert values(late)["x"][-1] == 2.7
    assert values('[{"x": NaN}, {"x": "2"}, {"x": 1.125}, {}]')["x"] == [None, 2, 1.125, None]
    assert values(dumps([{"x": 2**53 + 1}, {"x": 1}]))["x"] == [str(2**53 + 1), "1"]
    assert values(dumps([{"x": 10**40 + 1}]))["x"] == [str(10**40 + 1)]
    assert values('{"a": {"b": 1}, "c": [1, "x"]}') == {"a.b": [1], "c": ['[1, "x"]']}


def test_objects_within_an_object_are_never_transposed():
    by_column = values('{"a": {"5": 1, "7": 2}, "b": {"5": 3, "7": 4}}')
    by_row = values('{"5": {"a": 1, "b": 3}, "7": {"a": 2, "b": 4}}')
    assert by_column == by_row == {"a": [1, 2], "b": [3, 4]}
    assert "rows or columns" in refusal('{"p": {"a": 1, "b": 3}, "q": {"a": 2, "b": 4}}')


def test_a_json_number_is_never_read_by_a_decimal_comma():
    assert "record 3" in refusal('[{"x": "1,5"}, {"x": "2,5"}, {"x": 1.234}]')


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"x": 1}\n{"x": 2}\n{"x": ', "line 3"),
        ('[\n{"x": 1},\n{"x": 2}', "line 3"),
        ('[{"x": 1}]\n[{"x": 2}]', "line 2"),
        ('// note\n{"x": 1, "y": 2}\n{"x": 3, "y": 4}\n', "line 1"),
        ('[{"x": 1, "x": 2}]', 'key "x" twice'),
        ('[{"x": 1}, [2]]', "Record 2"),
        ('[{"x": "\\ud800"}]', "surrogate"),
        ('{"x": [1, 2], "y": [1]}', "differ in length"),
        ("[]", "no rows"),
        ("[{}]", "no rows"),
    ],
)
def test_damaged_json(content, words):
    assert words in refusal(content)


def test_a_header_in_brackets_is_not_json():
    assert values("[id],[n]\n1,2\n") == {"[id]": [1], "[n]": [2]}


def test_parquet_types():
    moment = datetime(2024, 1, 31, 12)
    frame = pl.DataFrame(
        {
            "narrow": pl.Series([0.1, float("nan")], dtype=pl.Float32),
            "money": [Decimal("1.25"), None],
            "id": [2**60 + 1, 1],
            "zoned": pl.Series([moment, None]).dt.replace_time_zone("Asia/Tokyo"),
            "wait": [timedelta(minutes=1), None],
            "kind": pl.Series([" a", "b"], dtype=pl.Categorical),
            "*": [[1], None],
        }
    )
    first = (0.1, 1.25, str(2**60 + 1), moment.replace(hour=3), timedelta(minutes=1), "a", "[1]")
    assert read(parquet(frame)).frame.rows() == [first, (None, None, "1", None, None, "b", None)]


@pytest.mark.parametrize("name", ["parquet", "workbook"])
def test_a_binary_file_cut_short(name):
    assert "cut short" in refusal(FILES[name][:-30])


def test_sheets():
    book = workbook(Small=[["a", "b"], [1, 2]], Large=[["a", "b"], [3, 4], [5, 6]], Empty=[])
    assert 'Read the sheet "Large"' in notes(book)
    assert values(book, sheet="Small") == {"a": [1], "b": [2]}
    assert '"Small", "Large"' in refusal(book, sheet="Other")
    assert "no rows" in refusal(book, sheet="3")


def test_a_stray_in_a_workbook_is_named_by_its_row():
    rows = [[], ["x", "y"], *([i, 1] for i in range(20)), ["#N/A", 1], [], ["oops", 1]]
    assert '"oops" at row 25' in refusal(workbook(Data=rows))


def test_the_hash_is_fixed_and_tells_tables_apart():
    assert content_hash(read(CSV)).startswith("4dfd7ef0f6a9fd58")
    others = ["x,y\nab,c\nd,e\n", "x,y\na,c\nbd,e\n", "x,y\n1,c\n,e\n", "x,y\n,c\n1,e\n"]
    assert len({content_hash(read(content)) for content in others}) == len(others)
    assert content_hash(read("x,y\n-0.0,1\n")) == content_hash(read("x,y\n0,1.0\n"))
