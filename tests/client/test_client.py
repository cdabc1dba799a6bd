"""The client, on the local store and against a real service."""

import inspect
import io
import os
import signal
import threading

import numpy as np
import pandas as pd
import pytest

import prunery
from benchmarks.service import free_port
from benchmarks.tables import generated
from prunery.settings import Settings
from prunery.spec import Grid, RunSpec
from prunery.tables.options import ReadOptions
from tests.support.calls import churn, ok, tune, upload
from tests.support.servers import eventually

SEALED = {"evaluate": False}


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    settings = Settings(data_dir=tmp_path_factory.mktemp("local"), api_keys="never given")
    with prunery.Client(settings=settings) as client:
        yield client


@pytest.fixture(scope="module")
def remote(sqlite_service):
    with prunery.Client(sqlite_service.url) as client:
        yield client


@pytest.fixture(params=["local", "remote"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def table(request):
    return churn(list(request.node.name.encode()))


def test_every_route_has_a_method_with_its_parameters(local):
    document = local.connection.send("GET", "/openapi.json").json()
    reading = set(ReadOptions.model_fields)
    for operation in (each for path in document["paths"].values() for each in path.values()):
        method = getattr(local, operation["operationId"].removesuffix("_by_version"))
        taken = set(inspect.signature(method).parameters)
        asked = {each["name"] for each in operation.get("parameters", ()) if each["in"] != "header"}
        assert asked <= taken | (reading if "read" in taken else set()), method


def test_from_a_frame_to_an_alias(either, table, tmp_path):
    frame = table.to_pandas()
    run = either.tune(frame, target="churn", test=SEALED)
    assert run.result.test.status == "sealed"
    assert f"client.score_model(ref={run.model_id!r})" in run.result.test.message
    assert (run.model.predict(frame) == frame["churn"]).mean() > 0.8
    assert run.model.predict_proba(table).shape == (400, 2)
    assert run.result.selected.leaves in run.path()["leaves"]
    assert run.candidates()["cv_score"].is_sorted(descending=True)
    assert (run.splits()["fold"] == "test").sum() == run.result.rows.test
    assert run.depth_curve()["max_depth"].is_sorted()

    assert run.model.test().pristine
    assert run.model.own_test.status == "evaluated"
    assert run.model.evidence().confusion_matrix.drop("truth").to_numpy().sum() == 80
    assert either.list_looks(model_id=run.model_id).total == 1
    child = run.model.refit()
    child.alias("client-churn", force=True)
    assert either.get_model("client-churn").rows == 400
    assert "then churn = Yes" in child.rules()

    either.delete_alias("client-churn")
    either.delete_model(child.id)
    either.delete_run(run.id)
    either.delete_dataset(run.spec.dataset_id)
    with pytest.raises(prunery.NotFound, match=r"call client.list_runs\(\)"):
        run.refresh()


def test_the_client_and_http_give_the_same_run(remote, sqlite_service, table):
    http = sqlite_service.client
    run = tune(http, upload(http, table), "churn", preset="rules")
    again = remote.tune(table.to_pandas(), "churn", preset="rules")
    assert (again.id, again.is_new) == (run["id"], False)
    assert again.model.export() == http.get(f"/v1/models/{run['model_id']}/export").content


def test_the_local_store_is_the_servers_store(sqlite_service, table):
    http = sqlite_service.client
    first = tune(http, upload(http, table), "churn")
    with prunery.Client(settings=Settings(data_dir=sqlite_service.folder / "data")) as client:
        run = client.tune(table, "churn", selection={"max_leaves": 2})
        with pytest.raises(prunery.Conflict, match="reuse=True"):
            run.model.test()
    assert ok(http.get(f"/v1/runs/{run.id}"))["result"]["test"]["spent_by"] == first["model_id"]


def test_every_form_of_a_table_is_one_dataset(local, table, tmp_path):
    table.write_csv(path := tmp_path / "rows.csv")
    forms = [path, str(path), path.read_bytes(), io.StringIO(path.read_text()), table.lazy()]
    forms += [table.to_dicts(), table.to_pandas()]
    assert len({local.upload_dataset(form).id for form in forms}) == 1
    assert local.list_datasets().items[0].name == "rows.csv"


def test_only_the_given_fields_are_sent(local, table):
    grid = Grid(min_samples_leaf=[7])
    first = local.tune(table, "churn", seed=np.int64(3), grid=grid, shrinkage=2.0, test=SEALED)
    child = local.start_run(RunSpec(from_run=first.id, cv={"folds": 3})).wait()
    assert (child.spec.seed, child.spec.shrinkage, child.spec.cv.folds) == (3, 2, 3)
    assert child.spec.grid == first.spec.grid
    assert child.result.test.status == "sealed"


def test_a_categorical_of_numbers_is_split_as_categories(local):
    zips = np.random.default_rng(0).integers(0, 9, 200)
    frame = pd.DataFrame({"zip": pd.Categorical(zips), "odd": zips % 2})
    run = local.tune(frame, "odd")
    assert (run.spec.categorical, run.model.leaves) == (["zip"], 2)
    with pytest.warns(UserWarning, match="never saw"):
        assert run.model.predict([{"zip": 3}, {"zip": 77}])[0] == 1


def test_an_error_has_its_cause_and_remedies_for_python(local):
    rows = "n,y\n" + "".join(f"{i}.5,{i % 2}\n" for i in range(200)) + "oops,1\n7.5,0\n"
    with pytest.raises(prunery.InvalidInput, match="oops") as caught:
        local.upload_dataset(rows.encode())
    assert "pass read={'types': 'n:number'}" in caught.value.__notes__[0]
    assert "URL" not in str(caught.value)
    assert local.upload_dataset(rows.encode(), read={"types": "n:number"}).n_rows == 202


def test_it_tries_again_until_the_service_is_up(deploy):
    deployment = deploy(api_keys="k")
    deployment.start("serve", "--port", str(deployment.port))
    with prunery.Client(deployment.url, "k", retries=10) as client:
        assert client.upload_dataset(churn(1).write_csv().encode()).n_rows == 400
    with prunery.Client(deployment.url, "wrong") as client, pytest.raises(prunery.Denied):
        client.list_runs()
    absent = prunery.Client(f"me:secret@127.0.0.1:{free_port()}", retries=0)
    with absent, pytest.raises(prunery.Unreachable, match=r"from http://127\.0\.0\.1"):
        absent.list_runs()


def test_ctrl_c_cancels_the_run(local):
    dataset = local.upload_dataset(generated(5_000, 20, "continuous", 2).frame.write_csv().encode())

    def interrupt():
        eventually(lambda: local.list_runs(dataset.id, "running").total)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt, match="Cancelled run_"):
        local.tune(dataset, "y", cv={"folds": 50, "repeats": 5})
    assert local.list_runs(dataset.id).items[0].status == "cancelled"


def test_a_local_client_leaves_the_runs_of_others_alone(tmp_path, table):
    settings = Settings(data_dir=tmp_path)
    with prunery.Client(settings=settings) as first:
        slow = {"folds": 50, "repeats": 20}
        left = first.start_run(dataset_id=first.upload_dataset(table).id, target="churn", cv=slow)
    with prunery.Client(settings=settings) as second:
        before = second.get_run(left.id).progress
        assert second.tune(second.get_dataset(left.spec.dataset_id), "churn").result.test.pristine
        assert second.get_run(left.id).progress == before
