"""Reasons, drift and monitoring, from Python and from the command line."""

import io
import subprocess

import polars as pl
import pytest

from benchmarks.service import PRUNERY
from prunery import Client
from tests.support.calls import churn


@pytest.fixture(scope="module")
def remote(sqlite_service):
    with Client(sqlite_service.url) as client:
        yield client


@pytest.fixture(scope="module")
def model(remote):
    return remote.tune(churn(7180), target="churn", positive_class="Yes").model


def test_from_python(remote, model):
    rows = churn(7181, 150)
    shares = model.contributions(rows.to_pandas())
    assert shares.columns == ["base_value", *model.required]
    stored = model.predict_proba(remote.upload_dataset(rows))
    assert shares.sum_horizontal().to_list() == pytest.approx(stored[:, 1])
    assert model.drift().rows == 300
    assert model.monitor(rows, slices=["contract"]).rows_scored == 150


def test_from_the_command_line(sqlite_service, remote, model, tmp_path):
    def prunery(command, *arguments):
        return subprocess.check_output(
            [PRUNERY, command, model.id, *arguments, "--url", sqlite_service.url], cwd=tmp_path
        )

    churn(7182, 150).write_csv(tmp_path / "may.csv")
    dataset = remote.upload_dataset(tmp_path / "may.csv")
    file = prunery("predict", "--dataset", dataset.id, "--contributions", "--parquet")
    assert "contribution_tenure" in pl.read_parquet(io.BytesIO(file)).columns
    assert b"PSI 0.0" in prunery("drift")
    assert b"contract monthly: " in prunery("monitor", "may.csv", "--slice", "contract")
