"""A table of every column type gives the same rows, and the same predictions, in every format."""

import bz2
import json
from contextlib import closing
from datetime import datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import tritonclient.http as triton
import xlwt
from tritonclient.utils import np_to_triton_dtype

from prunery.tables.fingerprint import content_hash
from tests.support.calls import ok, tune, upload
from tests.support.reading import read, workbook, written, zipped

LABELS = ["Orléans", "a, b", 'say "hi"', "東京", "None"]


def table_of(seed, rows=150):
    """The target counts the columns that are high, so a tree needs them all."""
    rng = np.random.default_rng(seed)
    seconds = rng.integers(0, 86_400, (3, rows)).tolist()
    frame = pl.DataFrame(
        {
            "amount": rng.integers(-30, 30, rows) / 10,
            "items": rng.integers(0, 100, rows).astype(float),
            "label": rng.choice(LABELS, rows),
            "zip": rng.choice(["00501", "02134", "10001"], rows),
            "member": rng.random(rows) < 0.5,
            "joined": [datetime(2020, 1, 1) + timedelta(seconds=s * 999) for s in seconds[0]],
            "opens": [time(s // 3600, s // 60 % 60, s % 60) for s in seconds[1]],
            "wait": [timedelta(seconds=s * 3) for s in seconds[2]],
        }
    )
    high = pl.sum_horizontal(pl.all().rank("dense") * 2 > pl.all().n_unique())
    gaps = [
        pl.when(pl.Series(rng.random(rows) > 0.1)).then(name).alias(name)
        for name in ("amount", "label", "joined", "opens", "wait")
    ]
    return frame.with_columns(*gaps, y=high.cast(float))


def records(frame):
    return json.loads(json.dumps(frame.to_dicts(), default=str))


def csv(frame, **options):
    return pl.DataFrame(records(frame)).write_csv(**options)


def xls(frame):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    codes = {"joined": "yyyy-mm-dd hh:mm:ss", "opens": "hh:mm:ss", "wait": "[h]:mm:ss"}
    for i, name in enumerate(frame.columns):
        style = xlwt.easyxf(num_format_str=codes.get(name, "General"))
        for row, cell in enumerate([name, *frame[name]]):
            sheet.write(row, i, cell / timedelta(1) if type(cell) is timedelta else cell, style)
    return written(book.save)


def arff(frame):
    def cell(value):
        return "?" if value is None else json.dumps(value, ensure_ascii=False)

    kinds = {
        "label": "{" + ",".join(map(cell, LABELS)) + "}",
        "amount": "numeric",
        "joined": "date",
    }
    lines = [f"@attribute {name} {kinds.get(name, 'string')}" for name in frame.columns]
    rows = (",".join(map(cell, row.values())) for row in records(frame))
    return "\n".join(["@relation t", *lines, "@data", *rows])


def statistical(write, frame, path, **options):
    """These have value labels for levels, and no type for booleans or durations."""
    codes = {label: code for code, label in enumerate(LABELS)}
    rows = pl.DataFrame(records(frame))
    frame = frame.with_columns(rows["wait"], rows["member"].cast(str), rows["opens"])
    if write is not pyreadstat.write_xport:
        options["variable_value_labels"] = {"label": dict(enumerate(LABELS))}
        frame = frame.with_columns(pl.col("label").replace_strict(codes, default=None))
    write(frame, str(path), **options)
    return path.read_bytes()


FORMATS = {
    "csv": lambda frame, _: csv(frame),
    "european": lambda frame, _: csv(frame, separator=";", decimal_comma=True).encode("utf-16"),
    "pandas csv, zipped": lambda frame, _: zipped({"t.csv": frame.to_pandas().to_csv()}),
    "tsv, bz2": lambda frame, _: bz2.compress(csv(frame, separator="\t").encode()),
    "json": lambda frame, _: json.dumps({"rows": records(frame)}),
    "json lines": lambda frame, _: "\n".join(map(json.dumps, records(frame))),
    "parquet": lambda frame, _: written(frame.cast({"amount": pl.Float32}).write_parquet),
    "arrow": lambda frame, _: written(frame.cast({"label": pl.Categorical}).write_ipc),
    "arrow stream": lambda frame, _: written(frame.write_ipc_stream),
    "xlsx": lambda frame, _: workbook(Data=[frame.columns, *frame.rows()]),
    "xls": lambda frame, _: xls(frame),
    "ods": lambda frame, _: written(
        lambda out: pd.DataFrame(records(frame)).to_excel(out, engine="odf", index=False)
    ),
    "arff": lambda frame, _: arff(frame),
    "stata": lambda frame, path: statistical(pyreadstat.write_dta, frame, path),
    "spss": lambda frame, path: statistical(pyreadstat.write_sav, frame, path, compress=True),
    "sas": lambda frame, path: statistical(pyreadstat.write_xport, frame, path),
}


@pytest.mark.parametrize("name", FORMATS)
def test_the_rows_are_the_same(name, tmp_path):
    for seed in range(3):
        frame = table_of(seed, 30)
        table = read(FORMATS[name](frame, tmp_path / "file"))
        assert table.frame.to_dicts() == frame.to_dicts()
        assert content_hash(table) == content_hash(read(csv(frame)))


@pytest.fixture(scope="module")
def trained(sqlite_service):
    """A tree grown in full on one form, a table, and the leaf of each of its rows."""
    client, frame = sqlite_service.client, table_of(7)
    grid = {"ccp_alpha": [0], "min_samples_leaf": [1], "max_depth": [12]}
    run = tune(
        client, upload(client, written(frame.write_parquet)), "y", task="regression", grid=grid
    )
    url = f"/v1/models/{run['model_id']}"
    assert len({f["name"] for f in ok(client.get(url))["features"] if f["required"]}) == 8
    other = table_of(8, 60)
    return run["model_id"], other, ok(client.post(f"{url}/predict", content=csv(other)))


@pytest.mark.parametrize("name", FORMATS)
def test_the_predictions_are_the_same(sqlite_service, trained, name, tmp_path):
    model_id, frame, expected = trained
    content = FORMATS[name](frame, tmp_path / "file")
    reply = ok(sqlite_service.client.post(f"/v1/models/{model_id}/predict", content=content))
    assert reply == expected


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize(
    ("fraction", "whole"),
    [
        ("f8", "i8"),
        ("f4", "u8"),
        ("f2", "i4"),
        *(("f4", t) for t in ("u4", "i2", "u2", "i1", "u1")),
    ],
)
def test_so_are_those_from_tensors(sqlite_service, trained, binary, fraction, whole):
    model_id, frame, expected = trained
    if fraction == "f2" and not binary:
        fraction = "f4"  # The client sends FP16 only as binary.
    rows = pl.DataFrame(records(frame.drop("y")))
    types = {"amount": fraction, "items": whole, "member": bool}
    inputs = []
    for cells in rows:
        cells = cells.fill_null("") if cells.dtype == pl.String else cells
        values = cells.to_numpy().astype(types.get(cells.name, object))
        tensor = triton.InferInput(cells.name, [len(values)], np_to_triton_dtype(values.dtype))
        inputs.append(tensor.set_data_from_numpy(values, binary_data=binary))
    with closing(triton.InferenceServerClient(f"127.0.0.1:{sqlite_service.port}")) as server:
        found = server.infer(model_id, inputs).as_numpy("predictions")
    assert found.ravel().tolist() == expected["predictions"]
