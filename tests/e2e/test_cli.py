"""`prunery tune` and `prunery predict`, run as a user runs them."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import polars as pl
import pytest

from benchmarks.service import PRUNERY, environment, free_port
from benchmarks.tables import generated
from tests.support.calls import churn, ok, tune, upload
from tests.support.dependent import subjects
from tests.support.deployment import Deployment
from tests.support.servers import eventually
from tests.support.serving import predict

TUNE = ["tune", "churn.csv", "--target", "churn"]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("cli"), api_keys="full", predict_keys="few") as one:
        yield one.serve()


@pytest.fixture
def remote(service):
    """The environment of a user whose service is elsewhere."""
    return environment(url=service.url, api_key="full") | {"no_proxy": "*"}


@pytest.fixture(scope="module")
def model(service):
    return tune(service.client, upload(service.client, churn(800)), "churn")["model_id"]


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch, request):
    """Rows of this test's own, in churn.csv in the working folder."""
    monkeypatch.chdir(tmp_path)
    rows = churn(list(request.node.name.encode()))
    rows.write_csv("churn.csv")
    return rows


def prunery(env, *arguments, code=0, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    done = subprocess.run([PRUNERY, *arguments], env=env, text=True, timeout=300, **streams)
    assert done.returncode == code, done.stderr
    assert "Traceback" not in (done.stderr or "")
    return done


@pytest.mark.parametrize("command", [[], ["tune"], ["predict"]])
def test_help_imports_nothing_heavy(command):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", PRUNERY, *command, "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "polars", "fastapi", "sqlalchemy", "httpx", "tqdm"}
    assert ("Exit codes" if command else "prunery tune FILE") in done.stdout


def test_tune_and_predict_need_no_server(deploy, table, tmp_path):
    alone = deploy(api_keys="not given to the command")
    told = prunery(alone.env, *TUNE)
    saved = dict(line.split() for line in told.stdout.partition("Saved\n")[2].splitlines())
    assert "then churn = Yes" in told.stdout
    assert "first look, pristine" in told.stdout
    assert told.stderr == ""
    assert saved["Report"] == str(tmp_path / f"{saved['Run']}.html")
    assert saved["Model"] in (tmp_path / f"{saved['Run']}.html").read_text()

    answers = pl.read_csv(
        prunery(alone.env, "predict", saved["Model"], "churn.csv").stdout.encode()
    )
    assert (answers["prediction"] == table["churn"]).mean() > 0.8
    eventually(lambda: not alone.processes())


def test_a_running_server_shares_its_store_and_ledger(service, table):
    first = tune(service.client, upload(service.client, table), "churn")
    run = json.loads(prunery(service.env, *TUNE, "--max-leaves", "2", "--json").stdout)
    assert run["result"]["test"]["spent_by"] == first["model_id"]
    del run["report"]
    assert run == ok(service.client.get(f"/v1/runs/{run['id']}"))


def test_flags_override_the_spec_and_a_sealed_run_can_be_opened(remote, tmp_path):
    spec = {"target": "churn", "scoring": "f1", "cv": {"folds": 4, "repeats": 2}}
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    command = ["tune", "churn.csv", "--spec", "spec.json", "--folds", "3", "--exclude", "charges"]
    assert "--open-test" in prunery(remote, *command, "--sealed").stdout

    run = json.loads(prunery(remote, *command, "--open-test", "--json", "--report=r.html").stdout)
    used = run["spec"]
    assert (used["scoring"], used["cv"]["folds"], used["cv"]["repeats"]) == ("f1", 3, 2)
    assert used["features"] == ["tenure", "contract"]
    assert run["result"]["test"]["pristine"]
    assert run["report"] == str(tmp_path / "r.html")


def test_a_subject_is_found_unless_a_flag_turns_that_off(remote):
    pl.DataFrame(subjects()).write_csv("visits.csv")
    command = "tune", "visits.csv", "--target", "y", "--sealed", "--preset", "baseline"
    assert "For new values of k, expect" in prunery(remote, *command).stdout
    run = json.loads(prunery(remote, *command, "--no-group", "--json").stdout)
    assert run["spec"]["cv"]["group"] is None


def test_from_a_sealed_run_to_an_alias(remote, table):
    run = json.loads(prunery(remote, *TUNE, "--sealed", "--json").stdout)
    model = run["model_id"]
    assert "contract = monthly" in prunery(remote, "evidence", run["id"], "--slice=contract").stdout
    assert "95% interval" in prunery(remote, "test", model).stdout
    child = prunery(remote, "refit", model).stdout.strip()
    prunery(remote, "alias", "from-the-shell", child)
    leaves = pl.read_csv(prunery(remote, "leaves", "from-the-shell").stdout.encode())
    assert leaves["rows"].sum() == table.height
    assert "CASE" in prunery(remote, "export", child, "--format=sql").stdout

    other = json.loads(prunery(remote, *TUNE, "--max-leaves=2", "--json").stdout)["model_id"]
    assert f"`prunery test {other} --reuse`" in prunery(remote, "test", other, code=1).stderr


def test_predictions_are_the_services_own(service, remote, model, table):
    rows = table.with_row_index("id").with_columns(
        contract=pl.col("contract").replace("monthly", "?!")
    )
    command = ["predict", model, "-", "--keep", "id", "--explain"]
    done = prunery(remote | {"PRUNERY_API_KEY": "few"}, *command, input=rows.write_csv())
    answers, expected = (
        pl.read_csv(done.stdout.encode()),
        predict(service.client, model, rows.to_dicts(), explain=True),
    )
    assert answers["id"].to_list() == rows["id"].to_list()
    assert answers["prediction"].to_list() == expected["predictions"]
    assert answers["rule"].to_list() == [each["rule"] for each in expected["explanations"]]
    assert done.stderr == f"Warning: {expected['warnings'][0]['message']}\n"


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ([*TUNE[:3], "chrun"], 1, "Did you mean 'churn'?"),
        ([*TUNE, "--folds", "1"], 1, "cv.folds"),
        ([*TUNE, "--spec", "churn.csv"], 1, "churn.csv is not valid JSON"),
        ([*TUNE, "--read", "types=contract:number"], 1, '"contract"'),
        (["tune", os.devnull, "--target", "churn"], 1, "empty"),
        (["predict", "nobody", "churn.csv"], 1, 'no model or alias "nobody"'),
        (["predict", "nobody", "churn.csv", "--keep", b"\xff"], 1, "UTF-8"),
        (["predict", "nobody", "churn.csv"], 1, "To list the models or list aliases, use the"),
        (["predict", "", "churn.csv"], 2, "MODEL"),
        (TUNE[:2], 2, "--target"),
        (["tune", "absent.csv", "--target", "churn"], 2, "absent.csv"),
        ([*TUNE, "--read", "decimel=,"], 2, "decimal"),
        ([*TUNE, "--report", "absent/report.html"], 2, "no folder absent"),
        ([*TUNE, "--url", ""], 2, "is not an address"),
    ],
)
def test_a_mistake_is_named(remote, arguments, code, words):
    done = prunery(remote, *arguments, code=code)
    assert words in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("", "PRUNERY_API_KEY"),
        ("secret", "PRUNERY_API_KEY"),
        ("secret\nsecret", "line break"),
        ("few", "may only predict"),
    ],
)
def test_a_key_that_will_not_do_is_explained_and_not_shown(remote, key, words):
    complaint = prunery(remote | {"PRUNERY_API_KEY": key}, *TUNE, code=1).stderr
    assert words in complaint
    assert "secret" not in complaint


def test_a_remedy_is_worded_as_a_flag(remote, table):
    table.with_columns(since=pl.lit("01/02/2024")).write_csv("churn.csv")
    complaint = prunery(remote, *TUNE, code=1).stderr
    assert "add --read date_format=%d/%m/%Y." in complaint
    assert "URL" not in complaint


def test_no_service_at_the_address(remote):
    address = f"127.0.0.1:{free_port()}"
    assert address in prunery(remote, *TUNE, "--url", address, code=4).stderr


def test_a_run_that_fails(deploy):
    generated(50_000, 20, "continuous", 2).frame.write_parquet("large.parquet")
    hurried = deploy(unit_timeout_seconds=0.001)
    # With many folds, a unit is sure to last until the first heartbeat.
    slow = "tune", "large.parquet", "--target", "y", "--folds", "50"
    done = prunery(hurried.env, *slow, "--json", code=3)
    assert json.loads(done.stdout)["error"] in done.stderr


def test_a_full_disk(remote, model):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = prunery(remote, "predict", model, "churn.csv", code=1, stdout=full)
    assert "No space left" in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_cancels_the_run(service, remote, stop):
    generated(50_000, 20, "continuous", 2, seed=stop).frame.write_parquet("large.parquet")
    command = [PRUNERY, "tune", "large.parquet", "--target", "y", "--folds", "50"]
    with subprocess.Popen(command, env=remote, stderr=subprocess.PIPE, text=True) as process:
        try:
            (run,) = eventually(lambda: ok(service.client.get("/v1/runs?status=running"))["items"])
        finally:
            process.send_signal(stop)
        assert process.stderr.read() == f"Cancelled {run['id']}.\n"
    assert process.returncode == 130
    assert ok(service.client.get(f"/v1/runs/{run['id']}"))["status"] == "cancelled"


def test_a_terminal_gets_a_progress_bar_and_no_commands_from_the_table(remote, table):
    table.rename({"tenure": "ten\x1b]0;owned\x07ure"}).write_csv("churn.csv")
    screen, terminal = pty.openpty()
    env, shown = remote | {"TERM": "xterm"}, b""
    with subprocess.Popen([PRUNERY, *TUNE], env=env, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        with suppress(OSError):  # How Linux says that the other end has closed.
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert process.returncode == 0
    assert b"uploading" in shown
    assert b"owned" in shown
    assert b"\x1b]" not in shown
