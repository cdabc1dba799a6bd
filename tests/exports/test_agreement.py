"""Every export is run, and must give the predict route's answer on every row."""

import io
import json
import math
import re
import runpy
import sqlite3
import subprocess
import sys
import warnings
from contextlib import closing
from datetime import datetime, time, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import psycopg
import pypmml
import pytest
from psycopg import sql

from prunery.exports.formats import export
from prunery.exports.sql import sql_expression
from prunery.model.frozen import FrozenModel
from prunery.model.predictor import Predictor
from prunery.model.rules import EPOCH
from prunery.tables.values.times import clock
from tests.support import trees
from tests.support.calls import refused
from tests.support.editing import edited_model
from tests.support.servers import program
from tests.support.serving import predict, store

MODELS = {
    **{f"random {seed}": trees.random_model(seed, 60) for seed in range(8)},
    **{f"regression {seed}": trees.random_model(seed, 60, classes=None) for seed in range(8, 12)},
    "number labels": trees.random_model(12, classes=[-1, 0, 7]),
    "fraction labels": trees.random_model(13, classes=[0.1, 2.5]),
    "boolean labels": trees.random_model(14, classes=[False, True]),
    "hostile": trees.random_model(15, 60, trees.HOSTILE_FEATURES, classes=trees.HOSTILE),
    "clashing names": trees.random_model(
        16, 8, [trees.feature(name) for name in ("step0", "predictions", "select")]
    ),
    "times and durations": trees.random_model(19, 60, trees.TIME_FEATURES),
    "root only": trees.random_model(17, 1),
    "root only, regression": trees.random_model(18, 1, classes=None),
    "edited": partial(edited_model, 19, classes=3),
    "edited regression": partial(edited_model, 20, classes=0),
    "300 deep": trees.chain(300),
    "short decimal": trees.frozen([trees.feature("x")], {0: (0, 0.15, False)}, classes=None),
}


class Case(NamedTuple):
    model: FrozenModel
    rows: list
    reply: dict
    export: object


@pytest.fixture(scope="module", params=MODELS)
def case(request, sqlite_service):
    model, client = MODELS[request.param], sqlite_service.client
    model = model() if callable(model) else model
    model_id, rows = store(sqlite_service, model), trees.probing_rows(model, 1000)

    def export(name, **params):
        response = client.get(f"/v1/models/{model_id}/export", params={"format": name} | params)
        assert response.status_code == 200, response.text
        return response.content if name in ("onnx", "mlflow") else response.text

    return Case(model, rows, predict(client, model_id, rows, explain=True), export)


TIMES = (datetime, time, timedelta)


def microseconds(value):
    value = datetime.combine(EPOCH, value) if type(value) is time else value
    return (value if type(value) is timedelta else value - EPOCH) // timedelta(microseconds=1)


def as_text(value):
    return str(value) if type(value) is datetime else clock(microseconds(value))


def span_of(text):
    return pd.Timedelta(text) // pd.Timedelta(microseconds=1)


def test_json(case):
    model = FrozenModel.model_validate_json(case.export("json"))
    leaves = Predictor(model).leaves(trees.typed_frame(model, case.rows))
    assert model == case.model
    assert leaves.tolist() == [each["leaf"] for each in case.reply["explanations"]]


def test_the_manuals_reader_of_the_json(case):
    manual = (Path(__file__).parents[2] / "docs/model-format.md").read_text("utf-8")
    reader, model = {}, json.loads(case.export("json"))
    exec(re.search(r"```python\n(.*)with open", manual, re.DOTALL)[1], reader)
    rows = [
        {k: microseconds(v) if isinstance(v, TIMES) else v for k, v in row.items()}
        for row in case.rows
    ]
    assert [reader["predict"](model, row) for row in rows] == case.reply["predictions"]


def test_python(case, tmp_path):
    (tmp_path / "tree.py").write_text(case.export("python"), encoding="utf-8")
    program = (
        "import json, sys, tree; rows = json.load(sys.stdin)\n"
        "print(json.dumps([[tree.predict(r), [*tree.predict_proba(r).values()]] for r in rows]))"
    )
    without_packages = [sys.executable, "-S", "-c", program]
    rows = json.dumps(case.rows, default=as_text)
    printed = subprocess.check_output(without_packages, input=rows.encode(), cwd=tmp_path)
    predictions, probabilities = zip(*json.loads(printed), strict=True)
    assert list(predictions) == case.reply["predictions"]
    assert list(probabilities) == case.reply.get("probabilities", [[]] * len(case.rows))


def pandas_frames(case):
    """The rows in NumPy's types, where a gap is NaN or NaT; and in pandas' own, where it is NA."""
    plain = trees.typed_frame(case.model, case.rows).to_pandas()
    types = {"number": "Float64", "category": "string", "boolean": "boolean"}
    kinds = {f.name: f.column.type for f in case.model.features}
    nullable = plain.astype({name: types[kind] for name, kind in kinds.items() if kind in types})
    levels = [name for name, kind in kinds.items() if kind == "category"]
    return plain.astype(dict.fromkeys(levels, "category")), nullable


def test_python_on_frames(case, tmp_path):
    (tmp_path / "tree.py").write_text(case.export("python"), encoding="utf-8")
    tree, (plain, nullable) = runpy.run_path(tmp_path / "tree.py"), pandas_frames(case)
    for frame in (plain, nullable, trees.typed_frame(case.model, case.rows)):
        assert tree["predict"](frame) == case.reply["predictions"]
    rows = [row for _, row in nullable[:30].iterrows()]
    assert list(map(tree["predict"], rows)) == case.reply["predictions"][:30]


def test_python_reads_a_32_bit_number_as_it_was_written(tmp_path):
    model = trees.frozen([trees.feature("x")], {0: (0, 0.8, False)})
    (tmp_path / "tree.py").write_bytes(export(model, "python"))
    leaf = runpy.run_path(tmp_path / "tree.py")["leaf"]
    assert leaf(pd.DataFrame({"x": [0.8, 0.81]}, dtype="float32")) == [1, 2]
    with pytest.raises(ValueError, match="'x' is a number column"):
        leaf({"x": "many"})


@pytest.fixture(scope="module")
def load_mlflow(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        patch.setattr(sys, "path", [*sys.path])
        with warnings.catch_warnings(action="ignore"):  # It warns of its own type hints.
            import mlflow.pyfunc

        def load(archive):
            folder = tmp_path_factory.mktemp("mlflow")
            ZipFile(io.BytesIO(archive)).extractall(folder)
            return mlflow.pyfunc.load_model(folder, suppress_warnings=True)

        yield load


def test_mlflow(case, load_mlflow):
    loaded = load_mlflow(case.export("mlflow"))
    names = [feature.name for feature in case.model.required or case.model.features[:1]]
    assert loaded.metadata.signature.inputs.input_names() == names
    for frame in pandas_frames(case):
        assert loaded.predict(frame).tolist() == case.reply["predictions"]
    if case.model.classes:
        shares = loaded.predict(frame, params={"predict_method": "predict_proba"})
        assert shares.tolist() == case.reply["probabilities"]


def test_mlflow_takes_whole_numbers_and_names_an_absent_column(load_mlflow):
    loaded = load_mlflow(export(trees.chain(3), "mlflow"))
    leaves = loaded.predict(pd.DataFrame({"amount": [0, 2, 9]}), {"predict_method": "leaf"})
    assert leaves.tolist() == [1, 5, 6]
    with pytest.raises(Exception, match=r"missing inputs \['amount'\]"):
        loaded.predict(pd.DataFrame({"other": [1]}))


@pytest.fixture(scope="module")
def pmml4s():
    program("java")
    yield pypmml.Model
    pypmml.Model.close()


def test_pmml(case, pmml4s):
    reader = pmml4s.fromString(case.export("pmml"))
    rows = {"columns": list(case.rows[0]), "data": [[*row.values()] for row in case.rows]}
    scored = json.loads(reader.predict(json.dumps(rows, default=microseconds)))["data"]
    assert [row[0] for row in scored] == case.reply["predictions"]
    assert [row[1:-1] for row in scored] == case.reply.get("probabilities", [[]] * len(scored))
    assert [int(row[-1]) for row in scored] == [e["leaf"] for e in case.reply["explanations"]]


def test_pmml_refuses_a_level_that_xml_cannot_hold(sqlite_service):
    model = trees.frozen([trees.feature("x", "category", ["a\ufffe", "b"])], {0: (0, [0], False)})
    url = f"/v1/models/{store(sqlite_service, model)}/export?format=pmml"
    assert "U+FFFE" in refused(sqlite_service.client.get(url), 422)


def test_sqlite(case):
    names = ", ".join('"' + name.replace('"', '""') + '"' for name in case.rows[0])
    cells = [[as_text(v) if isinstance(v, TIMES) else v for v in r.values()] for r in case.rows]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE t ({names})")
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(cells[0]))})", cells)
        found = database.execute(f"SELECT {case.export('sql')} FROM t ORDER BY rowid").fetchall()
    assert [value for (value,) in found] == case.reply["predictions"]


@pytest.fixture(scope="module")
def connection(postgres):
    with psycopg.connect(postgres.new_database(), autocommit=True) as connection:
        connection.execute("SET TIME ZONE 'Asia/Tokyo'")
        yield connection


@pytest.mark.parametrize("time_type", ["timestamp", "timestamptz"])
def test_postgres(case, connection, time_type):
    types = {"number": "float8", "category": "text", "boolean": "bool", "datetime": time_type}
    types |= {"time": "time", "duration": "interval"}
    columns = sql.SQL(", ").join(
        sql.Identifier(f.name)
        + sql.SQL(" int8" if f.name == "serial" else f" {types[f.column.type]}")
        for f in case.model.features
    )
    with connection.transaction(force_rollback=True), connection.cursor() as cursor:
        cursor.execute(sql.SQL("CREATE TABLE t (position int, {})").format(columns))
        with cursor.copy("COPY t FROM STDIN") as copy:
            for i, row in enumerate(case.rows):
                copy.write_row([i, *(f"{v}Z" if type(v) is datetime else v for v in row.values())])
        cursor.execute(f"SELECT {case.export('sql', dialect='postgres')} FROM t ORDER BY position")
        assert [value for (value,) in cursor] == case.reply["predictions"]


def test_postgres_reads_a_real_as_it_was_written(connection):
    model = trees.frozen([trees.feature("x")], {0: (0, 0.8, False)}, classes=None)
    rows = "(VALUES (CAST(0.8 AS real)), (CAST(0.81 AS real))) AS t (x)"
    found = connection.execute(f"SELECT {sql_expression(model, 'postgres')} FROM {rows}")
    assert [[value] for (value,) in found] == model.nodes.value[1:]


def test_onnx(case):
    exported = case.export("onnx")
    onnx.checker.check_model(exported, full_check=True)
    session = onnxruntime.InferenceSession(exported)
    frame = trees.typed_frame(case.model, case.rows)
    inputs = {}
    for given in session.get_inputs():
        cells = frame[given.name]
        text = given.type == "tensor(string)"
        cells = cells.fill_null("") if text else cells.to_physical().cast(float)
        cells = cells / 1000 if frame[given.name].dtype == pl.Time else cells
        inputs[given.name] = cells.to_numpy().reshape(-1, 1)
    expected = [case.reply[key] for key in ("predictions", "probabilities") if key in case.reply]
    assert [output.tolist() for output in session.run(None, inputs)] == expected


TEXT = r'"(?:[^"\\]|\\.)*"'
CLAUSE = re.compile(
    rf"(?:(?P<above>[^<\"]+) < )?(?P<name>{TEXT}|.+?) "
    r"(?P<operator>is not|is|not in|in|<=|>|!=|=) (?P<operand>.+?)(?P<or_missing> or missing)?"
)


def holds(clause, row):
    """Read a clause as a person would."""
    if clause in ("always", "never"):
        return clause == "always"
    above, name, operator, operand, or_missing = CLAUSE.fullmatch(
        clause[1:-1] if clause.startswith("(") else clause
    ).groups()
    value = row[json.loads(name) if name.startswith('"') else name]
    if operand == "missing":
        return (value is None) == (operator == "is")
    if value is None:
        return bool(or_missing)
    read = datetime.fromisoformat if isinstance(value, datetime) else json.loads
    if isinstance(value, time | timedelta):
        read, value = span_of, microseconds(value)
    value = float(value) if type(value) is int else value
    if operator in ("<=", ">"):
        return (value <= read(operand)) == (operator == "<=") and (not above or read(above) < value)
    listed = json.loads(f"[{operand[1:-1] if 'in' in operator else operand}]")
    return (value in listed) == (operator in ("in", "="))


def test_each_row_satisfies_its_own_printed_rule_and_no_other(case):
    printed = re.findall(r"^  if (.*?)\nthen .*?\[leaf (\d+),", case.export("rules"), re.M | re.S)
    rules = {int(leaf): clauses.split("\n and ") for clauses, leaf in printed}
    whole = [feature.name for feature in case.model.required if not feature.had_missing]
    for row, explanation in zip(case.rows[:150], case.reply["explanations"], strict=False):
        met = [leaf for leaf, rule in rules.items() if all(holds(c, row) for c in rule)]
        assert all(holds(clause, row) for clause in explanation["rule"].split(" and "))
        if all(row[name] is not None for name in whole):
            assert met == [explanation["leaf"]]
            assert explanation["rule"] == " and ".join(rules[met[0]])
        else:
            assert met in ([], [explanation["leaf"]])


def test_sqlite_reads_every_number_exactly():
    rng = np.random.default_rng(0)
    numbers = [*rng.normal(size=15_000), *rng.normal(size=15_000).round(9), 5e-324, 1.7e308]
    numbers += [math.ldexp(rng.random(), int(power)) for power in rng.integers(-1060, 1020, 10_000)]
    model = trees.random_model(0, 1, classes=None)
    with closing(sqlite3.connect(":memory:")) as database:
        for number in map(float, numbers):
            model.nodes.value[0][0] = number
            query = f"SELECT {sql_expression(model, 'sqlite')}"
            assert database.execute(query).fetchone() == (number,)


def test_sqlite_refuses_a_table_that_lacks_a_column():
    with (
        closing(sqlite3.connect(":memory:")) as database,
        pytest.raises(sqlite3.OperationalError, match="no such column: amount"),
    ):
        database.execute(f"SELECT {sql_expression(trees.chain(1), 'sqlite')} FROM (SELECT 1 AS x)")
