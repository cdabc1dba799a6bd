"""Each kind of file that is easy to misread or to refuse, through HTTP."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import uuid
from contextlib import closing
from datetime import datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import tritonclient.http as triton
from tritonclient.utils import np_to_triton_dtype

from prunery.tables.formats.archives import zstd
from tests.support import trees
from tests.support.calls import ok, refused, tune, upload
from tests.support.reading import parquet_of, workbook, written, zipped
from tests.support.serving import store

TABLE = "n,y\n1,p\n2,q\n3,p\n"
ROWS = {"n": [1, 2, 3], "y": ["p", "q", "p"]}
ANSWERS = "".join(f"{20 + i},{'Yes' if i % 2 else 'No'}\n" for i in range(6))
SURVEY = {"age": list(range(20, 26)), "drives": ["No", "Yes"] * 3}
GROUPS = [(g, f"{g}{i}", n + i) for g, n in [("N", 10), ("S", 20), ("E", 5)] for i in range(3)]


@pytest.fixture
def service(sqlite_service):
    return sqlite_service


def uploaded(client, content, **options):
    """The columns as lists, and the notes."""
    dataset = ok(client.post("/v1/datasets", content=content, params=options))
    rows = ok(client.get(f"/v1/datasets/{dataset['id']}/rows"))["items"]
    return {name: [row[name] for row in rows] for name in rows[0]}, " ".join(dataset["notes"])


def tarred(name, text):
    def write(out):
        member = tarfile.TarInfo(name)
        member.size = len(text)
        with tarfile.open(fileobj=out, mode="w:gz") as archive:
            archive.addfile(member, io.BytesIO(text.encode()))

    return written(write)


def subtotalled(label):
    lines = ["region,shop,sales"]
    for at in (0, 3, 6):
        group = GROUPS[at : at + 3]
        lines += [",".join(map(str, row)) for row in group]
        lines.append(f"{label.format(group[0][0])},{sum(row[2] for row in group)}")
    return "\n".join([*lines, "Grand Total,,114\n"])


def in_code_page(page, *words):
    text = f"{words[0]};n\n" + "".join(f"{word};1\n" for word in words[1:])
    return text.encode(page), {words[0]: list(words[1:]), "n": [1] * (len(words) - 1)}, ""


READ = {
    "spaces, then a tab": (
        '1.5  8\t"blue van"\n2.5  6\t"red car"\n',
        {"column_1": [1.5, 2.5], "column_2": [8, 6], "column_3": ["blue van", "red car"]},
        "spaces",
    ),
    "uneven tabs": ("n\ty\n1\t\tp\n2\tq\n3\tp\n", ROWS, ""),
    "aligned, with spaces in cells": (
        "n  home team  y\n1  North End  p\n2  South      q\n3  West Side  p\n",
        {"n": [1, 2, 3], "home team": ["North End", "South", "West Side"], "y": ROWS["y"]},
        "spaces",
    ),
    "an address of two lines": (
        'n,y\n1,"1 High St\nBath, UK"\n2,none\n',
        {"n": [1, 2], "y": ["1 High St\nBath, UK", "none"]},
        "",
    ),
    "times of day": (
        "t,y\n9:05,p\n8:15 PM,q\n23:59:59.5,p\n",
        {"t": ["09:05:00", "20:15:00", "23:59:59.5"], "y": ROWS["y"]},
        "",
    ),
    "durations": (
        "t\n29:02:00\n-1 days +23:00:00\nPT1H30M\n2h 5m\n1:23.5\n",
        {"t": ["29:02:00", "-01:00:00", "01:30:00", "02:05:00", "00:01:23.5"]},
        "",
    ),
    "race results": ("t\n59:30\n1:02:10\n", {"t": ["00:59:30", "01:02:10"]}, "minutes and sec"),
    "decimal codes": ("dx\n008.45\n038.1\n038.10\n", {"dx": ["008.45", "038.1", "038.10"]}, "text"),
    "padded measures": (
        "t\n" + "".join(f"{i + 0.5:05}\n" for i in range(30)),
        {"t": [i + 0.5 for i in range(30)]},
        "",
    ),
    "percentages and padded codes": (
        workbook({"A": "0.0%", "B": "00000"}, Data=[["r", "zip"], [0.07, 2134], [0.125, 10001]]),
        {"r": [7, 12.5], "zip": ["02134", "10001"]},
        "dropped the %",
    ),
    "merged cells": (
        workbook(
            merges=["A1:C1", "A3:A4", "B5:C5"],
            Data=[["Title"], ["site", "a", "b"], ["north", 1, 2], [None, 3, 4], ["south", 5]],
        ),
        {"site": ["north", "north", "south"], "a": [1, 3, 5], "b": [2, 4, 5]},
        "title",
    ),
    "int96": (
        parquet_of(
            {"d": [datetime.min, datetime(9999, 12, 31)]}, use_deprecated_int96_timestamps=True
        ),
        {"d": ["0001-01-01T00:00:00", "9999-12-31T00:00:00"]},
        "",
    ),
    "a second header": (
        "id,a,b\n,Response,Response\n1,Yes,No\n2,No,No\n3,Yes,Yes\n",
        {"id": [1, 2, 3], "a": ["Yes", "No", "Yes"], "b": ["No", "No", "Yes"]},
        "Skipped row 2",
    ),
    "Orange's types": (
        "age\tdrives\ncontinuous\tdiscrete\n\tclass\n" + ANSWERS.replace(",", "\t"),
        SURVEY,
        "Skipped row 3",
    ),
    "Qualtrics' questions": (
        'age,drives\nYour age?,Drive?\n"{""Id"":""Q1""}","{""Id"":""Q2""}"\n' + ANSWERS,
        SURVEY,
        "Skipped row 3",
    ),
    "the header twice": ("n,y\n" + TABLE, ROWS, "repeated"),
    "None as a class": ("n,y\nNone,None\n1,Mild\n", {"n": [None, 1], "y": ["None", "Mild"]}, ""),
    "Namibia": ("c,n\nNA,1\nZA,NA\nKE,2\n", {"c": ["NA", "ZA", "KE"], "n": [1, None, 2]}, "codes"),
    "NA as a gap": ("s,n\nM,\nNA,1\nF,2\n", {"s": ["M", None, "F"], "n": [None, 1, 2]}, "missing"),
    "an escaped quote": ('n,t\n1,"12\\" pipe"\n2,"b"\n', {"n": [1, 2], "t": ['12" pipe', "b"]}, ""),
    "an escaped comma": ("t,n\na\\, b,1\nc,2\n", {"t": ["a, b", "c"], "n": [1, 2]}, "escapes"),
    "Windows paths": ('t,n\n"C:\\",1\nD:\\a\\,2\n', {"t": ["C:\\", "D:\\a\\"], "n": [1, 2]}, ""),
    "bare totals": (
        "n,m,y\n1,2,p\n2,4,q\n3,6,p\n,,\n6,12,\n",
        {"n": [1, 2, 3], "m": [2, 4, 6], "y": ROWS["y"]},
        "totals on line 6",
    ),
    "filler": ("n;y;;,,\n1;p;;\n2;q;;,,\n3;p;;\n;;;,,\n;;;,,\n", ROWS, "blank"),
    **{
        f"subtotals called {label}": (
            subtotalled(label),
            dict(
                zip(["region", "shop", "sales"], map(list, zip(*GROUPS, strict=True)), strict=True)
            ),
            "4 rows of totals",
        )
        for label in ("{} Total,", "{},Subtotal", "Total for {},")
    },
    "cp1250": in_code_page("cp1250", "odpowiedź", "Łódź", "Kraków", "Poznań"),
    "cp1251": in_code_page("cp1251", "город", "Москва", "Казань"),
    "cp1253": in_code_page("cp1253", "πόλη", "Αθήνα", "Πάτρα"),
    "gbk": in_code_page("gbk", "城市", "北京", "上海", "广州"),
    "shift_jis": in_code_page("shift_jis", "都市", "東京", "大阪", "名古屋"),
    **{word: in_code_page("cp1252", "x", word) for word in ("Bodø", "Peña", "Hélène", "größe")},
    "one undefined byte": (b"t\nW\x81\nRen\xe9 \x80\n", {"t": ["W\ufffd", "René €"]}, "line 2"),
    "one byte that is not UTF-8": (
        "t\nOrléans\nKöln\n".encode() + b"Ren\xe9\n",
        {"t": ["Orléans", "Köln", "Ren\ufffd"]},
        "line 4",
    ),
    "long decimal ids": (
        parquet_of({"id": pa.array([Decimal(10**19 + i) for i in (1, 2)], pa.decimal128(20))}),
        {"id": [str(10**19 + 1), str(10**19 + 2)]},
        "text",
    ),
    "zip": (
        zipped({"d/t.csv": TABLE, "__MACOSX/d/._t.csv": "x", "README.txt": "x"}),
        ROWS,
        "t.csv",
    ),
    "a workbook in a zip": (
        zipped({"t.xlsx": workbook(Data=[["n", "y"], *zip(*ROWS.values(), strict=True)])}),
        ROWS,
        "t.xlsx",
    ),
    "tar": (tarred("t.csv", TABLE), ROWS, "t.csv"),
    **{pack.__name__: (pack.compress(TABLE.encode()), ROWS, "") for pack in (bz2, lzma, zstd)},
    "ARFF": (
        "% a note\n@RELATION a b\n@attribute 'n m' integer [0, 9]\n@attribute y {1,'2 b'}\n"
        "@attribute d date yyyy-MM-dd\n@data\n1.5,1,2024-01-31\n{1 '2 b', 2 ?}\n",
        {"n m": [1.5, 0], "y": ["1", "2 b"], "d": ["2024-01-31T00:00:00", None]},
        "",
    ),
    "Parquet's rarer types": (
        parquet_of(
            {
                "id": pa.array([uuid.UUID(int=255).bytes], pa.uuid()),
                "raw": [b"\xff\x00"],
                "text": [b"abc"],
                "at": [datetime(2024, 1, 1, 5, 30, tzinfo=timezone(timedelta(hours=5.5)))],
                "price": [Decimal("1.25")],
            },
            use_dictionary=False,
            column_encoding={"price": "BYTE_STREAM_SPLIT"},
        ),
        {
            "id": [str(uuid.UUID(int=255))],
            "raw": ["ff00"],
            "text": ["abc"],
            "at": ["2024-01-01T00:00:00"],
            "price": [1.25],
        },
        "",
    ),
    "pandas' periods": (
        pd.DataFrame(
            periods := {
                length: pd.period_range("2024-05-15", periods=2, freq=length)
                for length in ("D", "W", "W-WED", "M", "Q", "Q-MAR", "Y", "Y-JUN", "h")
            }
        ).to_parquet(),
        {name: [each.start_time.isoformat() for each in cells] for name, cells in periods.items()},
        "",
    ),
    "many footnotes": (
        TABLE + "\n" + "".join(f"Note {i}, a, b\n" for i in range(30)),
        ROWS,
        "30 rem",
    ),
    "notes around a sheet": (
        workbook(
            Data=[
                ["Some notes"],
                ["more", "notes", None, "here"],
                ["y", "z", "n"],
                *([y, "k", n] for n, y in zip(*ROWS.values(), strict=True)),
                ["closing"],
                [None, None, "at the", "end"],
            ]
        ),
        {"y": ROWS["y"], "z": ["k"] * 3, "n": ROWS["n"]},
        "2 remarks",
    ),
    "titled sections": ("North,\nn,y\n1,p\n2,q\n,\nSouth,\nn,y\n3,p\n", ROWS, "title of a section"),
    "a repeated name": ("y,y\n1,2\n", {"y": [1], "y_2": [2]}, "y_2"),
    "short rows": (
        "n,y,z\n1,p\n2,q,5\n3,p\n",
        ROWS | {"z": [None, 5, None]},
        "Padded 2",
    ),
}


@pytest.mark.parametrize("kind", READ)
def test_it_is_read(client, kind):
    content, expected, note = READ[kind]
    columns, notes = uploaded(client, content)
    assert columns == expected
    assert note in notes


ASKED = {
    "a quote that eats rows": (
        'n\ty\n1\t"good start\n2\tplain\n3\tthe end"\n',
        "line 2",
        {"quoting": "none"},
        {"n": [1, 2, 3], "y": ['"good start', "plain", 'the end"']},
    ),
    "a row that may be a header": (
        "age,drives\n,Response\n" + ANSWERS,
        "Row 2",
        {"first_row": "3"},
        SURVEY,
    ),
    "a title among the rows": (
        "x,y\n" + "".join(f"{i}.5,k\n" for i in range(3)) + "South,\n9.5,k\n",
        "line 5, which may be a title",
        {"last_row": "4"},
        {"x": [0.5, 1.5, 2.5], "y": ["k"] * 3},
    ),
    "a second table": (
        "a,b\n1,2\n3,4\n\nLater,\nc,d\n5,6\n",
        "Another table seems to start on line 6",
        {"header_row": "6"},
        {"c": [5], "d": [6]},
    ),
    "several tables": (
        zipped({"a.csv": "x\n1\n", "b.csv": TABLE}),
        '"a.csv", "b.csv"',
        {"member": "b.csv"},
        ROWS,
    ),
    "a last line cut short": (
        "n,y,z\n1,p,5\n2,q",
        "Line 3",
        {"ragged_rows": "skip"},
        {"n": [1], "y": ["p"], "z": [5]},
    ),
    "a row that lacks a middle cell": (
        "n,m,y\n1,2,p\n2,q\n",
        "Line 3",
        {"ragged_rows": "skip"},
        {"n": [1], "m": [2], "y": ["p"]},
    ),
}


@pytest.mark.parametrize("kind", ASKED)
def test_it_is_refused_with_the_option_that_settles_it(client, kind):
    content, cause, option, expected = ASKED[kind]
    reply = client.post("/v1/datasets", content=content)
    assert cause in refused(reply, 422)
    assert option in [{each["option"]: each["value"]} for each in reply.json()["remedies"]]
    assert uploaded(client, content, **option)[0] == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a   b  team\n1   2  North End\n2      South\n3 1 West Side\n", "lined up with spaces"),
        (gzip.compress(b"X\n\0\0\0\3\0\4"), "R data"),
        (b"SQLite format 3\0", "SQLite"),
        (b"\x80\x04\x95", "pickle"),
        (zipped({"README.md": "x"}), "no table"),
        (b"<stata_dta><header>", "Stata"),
        ("@relation t\n@attribute a {p}\n@data\n100%\n", "ARFF"),
    ],
    ids=lambda value: "",
)
def test_a_refusal_names_the_real_cause(client, content, cause):
    detail = refused(client.post("/v1/datasets", content=content), 422)
    assert cause in detail
    assert "encoding" not in detail


def model_of(client, content, target):
    return tune(client, upload(client, content), target)["model_id"]


def send(client, model_id, content, **params):
    return client.post(f"/v1/models/{model_id}/predict", content=content, params=params)


def answers(client, model_id, content, **params):
    return ok(send(client, model_id, content, **params))["predictions"]


def test_a_file_without_a_header_is_lined_up_with_or_without_its_target(client):
    rows = (f"{i % 10 // 5},{i % 10}.5,{i % 3}.25,id{i}\n" for i in range(60))
    model_id = model_of(client, "".join(rows), "column_1")
    assert answers(client, model_id, "7.5,1.25,a\n1.5,9.25,b\n") == [1, 0]
    assert answers(client, model_id, "0,7.5,1.25,a\n") == [1]
    assert answers(client, model_id, "column_2\n7.5\n") == [1]
    for content in "7.5,1.25\n", "0,0,7.5,1.25,a\n", "7.5,1.25,a,\n":
        assert "no header" in refused(send(client, model_id, content), 422)


def test_percentages_are_read_alike_from_a_workbook_and_from_mlflows_bodies(client):
    rows = (f"{i % 10}0%,{'hi' if i % 10 > 4 else 'lo'}\n" for i in range(60))
    model_id = model_of(client, "rate,y\n" + "".join(rows), "y")
    for content in (
        workbook({"A": "0%"}, Data=[["rate"], [0.2], [0.8]]),
        json.dumps({"dataframe_split": {"columns": ["rate"], "data": [[20], [80]]}}),
        json.dumps({"dataframe_records": [{"rate": 20}, {"rate": 80}], "params": {}}),
        json.dumps({"inputs": {"rate": [20, 80]}}),
    ):
        assert answers(client, model_id, content) == ["lo", "hi"]


@pytest.mark.parametrize(("kind", "hours"), [("time", 24), ("duration", 72)])
def test_times_are_split_in_order(client, kind, hours):
    minutes = np.random.default_rng(hours).integers(0, hours * 60, 300).tolist()
    rows = (f"{m // 60}:{m % 60:02},{'late' if m >= 17 * 60 else 'early'}\n" for m in minutes)
    model_id = model_of(client, "t,y\n" + "".join(rows), "y")
    body = json.dumps({"rows": [{"t": "09:00:00"}, {"t": "23:00:00"}]})
    for params in {}, {"keep": "t"}:
        reply = ok(send(client, model_id, body, explain=True, **params))
        assert reply["predictions"] == ["early", "late"]
        assert reply["explanations"][0]["rule"].startswith(("t <= 16:", "t <= 17:0"))
    assert ("cannot be read" in send(client, model_id, "t\n30:00\n").text) == (kind == "time")


def test_a_time_can_order_the_folds(client):
    rows = (f"{i // 6}:{i % 6}0,{i % 7},{i % 7 > 2}\n" for i in range(140))
    run = tune(client, upload(client, "t,n,y\n" + "".join(rows)), "y", cv={"time": "t"})
    assert run["result"]["test"]["score"] == 1


def test_a_time_is_no_target_until_it_is_seconds_or_labels(client):
    content = "x,t\n" + "".join(f"{i},{i}:30\n" for i in range(40))
    spec = {"dataset_id": upload(client, content), "target": "t"}
    assert "seconds" in refused(client.post("/v1/runs", json=spec), 422)
    assert uploaded(client, content, types="t:number")[0]["t"][:2] == [1800, 5400]


def leaves(client, model_id, content):
    return [e["leaf"] for e in ok(send(client, model_id, content, explain=True))["explanations"]]


def test_a_stored_model_reads_its_columns_as_it_did(service, client):
    def stored(feature, test):
        return store(service, trees.frozen([feature], {0: (0, test, False)}))

    labels = stored(trees.feature("x", "category", ["1 day, 5:00:00", "20:15", "9:05"]), [0, 1])
    assert leaves(client, labels, "x\n20:15\n9:05\n") == [1, 2]
    assert leaves(client, labels, parquet_of({"x": [time(20, 15), time(9, 5)]})) == [1, 2]
    assert leaves(client, labels, workbook(Data=[["x"], [timedelta(hours=29)]])) == [1]
    numbers = stored(trees.feature("x"), 0.5)
    assert leaves(client, numbers, workbook({"A": "0%"}, Data=[["x"], [0.2], [0.8]])) == [1, 2]
    assert leaves(client, numbers, parquet_of({"x": [timedelta(0), timedelta(0, 1)]})) == [1, 2]
    assert leaves(client, numbers, "x\n000.25\n008.45\n") == [1, 2]
    for level in "Łódź", "Łódź".encode("cp1250").decode("cp1252"):
        garbled = stored(trees.feature("x", "category", ["a", level]), [1])
        assert leaves(client, garbled, "x\nŁódź\na\n".encode("cp1250")) == [1, 2]


@pytest.mark.parametrize("binary", [True, False])
def test_narrow_and_long_numbers_in_tensors_find_their_side_and_level(service, binary):
    ids = [2**53 + 1, 2**53 + 2]
    cases = [
        (trees.feature("x"), 0.8, np.float32([0.8, 0.81])),
        (trees.feature("x", levels=[0.1, 0.2]), [0], np.float32([0.1, 0.2])),
        (trees.feature("x", "category", ["0.1", "a"]), [0], np.float32([0.1, 0.2])),
        (trees.feature("x", "category", list(map(str, ids))), [0], np.int64(ids)),
    ]
    with closing(triton.InferenceServerClient(f"127.0.0.1:{service.port}")) as server:
        for feature, test, values in cases:
            model = trees.frozen([feature], {0: (0, test, False)}, classes=None)
            tensor = triton.InferInput("x", [2], np_to_triton_dtype(values.dtype))
            reply = server.infer(
                store(service, model), [tensor.set_data_from_numpy(values, binary)]
            )
            assert reply.as_numpy("predictions").reshape(2, 1).tolist() == model.nodes.value[1:]


@pytest.mark.parametrize("rows", [1, 200])
def test_a_repeated_key_is_refused_on_the_quick_path_too(service, client, rows):
    model_id = store(service, trees.chain(1))
    for last in '"amount": 1, "amount": 9', '"amount": 1, "at": 1, "\\u0061mount" : 9':
        body = '{"rows": [' + '{"amount": 1, "at": "9:00"}, ' * (rows - 1) + "{" + last + "}]}"
        for params in {}, {"keep": "amount"}:
            assert "twice" in refused(send(client, model_id, body, **params), 422)


def test_a_repeated_name_that_a_model_needs_must_have_been_repeated_in_training(service, client):
    assert "amount" in refused(
        send(client, store(service, trees.chain(1)), "amount,amount\n1,2\n"), 422
    )
    rows = (f"{i % 7},{i % 10},{i % 10 // 5}\n" for i in range(60))
    model_id = model_of(client, "x,x,y\n" + "".join(rows), "y")
    assert answers(client, model_id, "x,x\n9,1\n1,9\n") == [0, 1]


def test_upload_and_prediction_see_the_same_rows(service, client):
    content = "amount,b\n1,2\n,\n\n3,4\n,\n"
    reply = ok(send(client, store(service, trees.chain(1)), content))
    assert len(reply["predictions"]) == len(uploaded(client, content)[0]["amount"]) == 2
    assert [warning["code"] for warning in reply["warnings"]] == ["irregular_rows"]
