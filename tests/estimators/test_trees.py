"""The estimators, as scikit-learn and its users handle them."""

import io
import os
import signal
import subprocess
import sys
import threading

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import prunery
from benchmarks.tables import generated
from prunery import PruneryClassifier, PruneryRegressor
from prunery.spec import RunSpec
from tests.support.calls import churn, tune, upload
from tests.support.servers import eventually

QUICK = {"preset": "baseline", "cv": {"folds": 3, "nested": False}}
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": (
        "A weight is not a repeated row: the folds and the limits on a leaf's size count rows."
    )
}


@pytest.fixture
def rows():
    frame = churn(7).to_pandas()
    return frame.drop(columns="churn"), frame["churn"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [PruneryClassifier, PruneryRegressor])
def test_scikit_learns_checks(kind):
    results = check_estimator(kind(**QUICK), expected_failed_checks=EXPECTED_FAILURES, on_fail=None)
    assert len(results) > 45
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


def test_every_field_of_the_spec_is_a_parameter():
    supplied = {"dataset_id", "target", "task", "name", "test", "from_run"}
    wanted = RunSpec.model_fields.keys() - supplied
    classifier, regressor = PruneryClassifier().get_params(), PruneryRegressor().get_params()
    assert wanted - classifier.keys() <= {"exposure"}
    assert wanted - regressor.keys() <= {"positive_class", "costs", "cutoff"}


def test_names_are_imported_on_first_use():
    script = (
        "import sys, prunery; assert 'numpy' not in sys.modules;"
        "prunery.load; assert not {'sklearn', 'pandas', 'httpx'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert all(getattr(prunery, name).__name__ == name for name in prunery.__all__)


@pytest.mark.parametrize(
    ("kind", "target"), [(PruneryClassifier, "churn"), (PruneryRegressor, "charges")]
)
def test_the_estimator_the_client_and_http_give_one_tree(sqlite_service, kind, target):
    rng, frame = np.random.default_rng(1), churn(list(target.encode())).to_pandas()
    frame["joined"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 400), "D")
    frame["charges"] += 40 * (frame["joined"] > "2021-03-01") + frame["tenure"]
    frame["score"] = rng.integers(0, 10, 400).astype("float32") / 10
    frame["tenure"] = frame["tenure"].astype("Int64").mask(rng.random(400) < 0.1)
    frame["contract"] = frame["contract"].astype("category").mask(rng.random(400) < 0.1)
    frame["w"] = rng.integers(1, 4, 400)
    spec = {"preset": "rules", "weight": "w", "seed": 5, "cv": {"time": None}}

    tree = kind(**spec).fit(frame.drop(columns=target), frame[target])
    explained = tree.predict(frame) if target == "charges" else tree.predict_proba(frame)[:, 1]
    http, whole = sqlite_service.client, {"test": {"fraction": 0}}
    sent = tune(http, upload(http, frame.to_csv(index=False)), target, **spec, **whole)
    with prunery.Client(sqlite_service.url) as client:
        run = client.tune(frame, target, **spec, **whole)
        assert tree.model_.digest() == run.model.download().digest()
        assert tree.model_.digest() == client.get_model(sent["model_id"]).download().digest()
        assert tree.result_.nested_cv == run.result.nested_cv
        assert tree.predict(frame).tolist() == run.model.predict(frame).tolist()
        assert tree.leaf_table().equals(run.model.leaf_table())
        assert np.allclose(tree.contributions(frame).to_numpy().sum(1), explained)
        assert_frame_equal(tree.contributions(frame), run.model.contributions(frame))
        assert_frame_equal(tree.out_of_fold(), run.out_of_fold(), check_dtypes=False)
        assert tree.evidence("contract").slices.equals(run.evidence(["contract"]).slices)
        assert tree.candidates().equals(run.candidates())
    assert tree.result_.selected.leaves > 2


def test_pandas_polars_and_numpy_give_one_tree(rows):
    x, y = rows
    inputs = [(x, y), (pl.from_pandas(x), pl.from_pandas(y)), (x.to_numpy(), y.tolist())]
    fitted = [PruneryClassifier(**QUICK).fit(*each) for each in inputs]
    assert fitted[0].model_.nodes == fitted[1].model_.nodes == fitted[2].model_.nodes
    assert fitted[0].feature_names_in_.tolist() == ["tenure", "contract", "charges"]
    expected = fitted[0].predict(x).tolist()
    assert fitted[0].predict(x.to_numpy()).tolist() == expected
    assert fitted[0].predict(x[["contract", "tenure"]].assign(extra=1)).tolist() == expected
    assert fitted[2].predict(x).tolist() == expected


@pytest.mark.parametrize(
    "labels",
    [
        ["None", "NA", "null"],
        ["1", "01", "10"],
        ["yes", "Yes", "no"],
        [" b", "a ", "C"],
        ["2020-01-01", "2021-01-01", "2022-01-01"],
        [-1, 7, 2**60 + 1],
        [True, False],
    ],
)
def test_labels_come_back_as_they_were_given(labels):
    codes = np.arange(90) % len(labels)
    y = np.array(labels)[codes]
    tree = PruneryClassifier(**QUICK).fit(codes[:, None], y)
    assert tree.classes_.tolist() == sorted(labels)
    assert tree.predict(codes[:, None]).tolist() == y.tolist()
    assert tree.classes_[tree.predict_proba(codes[:, None]).argmax(1)].tolist() == y.tolist()


def test_rows_with_no_label_are_dropped_with_a_note(rows):
    x, y = rows
    tree = PruneryClassifier(**QUICK).fit(x, y.mask(y.index < 10))
    assert (tree.result_.rows.dropped, tree.classes_.tolist()) == (10, ["No", "Yes"])


def test_weights_and_groups_are_never_features(rows):
    x, y = rows
    weights, groups = np.where(y == "Yes", 50.0, 1.0), np.arange(len(y)) // 4
    tree = PruneryClassifier(**QUICK).fit(x, y, sample_weight=weights, groups=groups)
    assert tree.spec_.features == list(x)
    assert (tree.spec_.weight, tree.spec_.cv.group) == ("sample_weight", "groups")
    assert (tree.predict(x) == "Yes").mean() > 0.9
    with config_context(enable_metadata_routing=True):
        routed = PruneryClassifier(**QUICK).set_fit_request(groups=True)
        given = {"cv": GroupKFold(2), "params": {"groups": groups}, "return_estimator": True}
        assert cross_validate(routed, x, y, **given)["estimator"][0].spec_.cv.group == "groups"


def test_in_scikit_learns_tools(rows):
    x, y = rows
    assert cross_val_score(PruneryClassifier(**QUICK), x, y, cv=3, scoring="roc_auc").min() > 0.75
    pipeline = make_pipeline(StandardScaler(), PruneryClassifier(cv=3))
    grid = {"pruneryclassifier__selection": [{"max_leaves": 1}, {"max_leaves": 4}]}
    assert GridSearchCV(pipeline, grid, cv=2).fit(x[["tenure"]], y).best_index_ == 1


def test_it_survives_joblib_and_clone(rows, tmp_path):
    x, y = rows
    tree = PruneryClassifier(costs={"Yes": {"No": 3}, "No": {"Yes": 1}}).fit(x, y)
    joblib.dump(tree, file := io.BytesIO())
    again = joblib.load(io.BytesIO(file.getvalue()))
    assert (again.predict_proba(x) == tree.predict_proba(x)).all()
    assert (again.result_, again.rules()) == (tree.result_, tree.rules())
    assert again.evidence().metrics.equals(tree.evidence().metrics)
    with pytest.raises(prunery.Conflict, match="no training rows"):
        again.out_of_fold()
    with pytest.raises(NotFittedError):
        clone(tree).rules()
    assert clone(tree).fit(x, y).model_ == tree.model_
    tree.save(tmp_path / "tree.json")
    assert (prunery.load(tmp_path / "tree.json").predict(x) == tree.predict(x)).all()


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"preset": "rule"}, "preset: Input should be 'rules'"),
        ({"cv": {"fold": 3}}, "cv.fold: there is no such field"),
        ({"exclude": ["tenur"]}, "Did you mean 'tenure'"),
        ({"read": {"decimel": ","}}, "decimel: there is no such field"),
        ({"read": {"types": "contract:number"}}, "pass read={'types': 'contract:category'}"),
    ],
)
def test_a_mistake_is_named(rows, parameters, words):
    with pytest.raises(prunery.InvalidInput, match=words) as caught:
        PruneryClassifier(**parameters).fit(*rows)
    assert isinstance(caught.value, ValueError)


def test_a_long_fit_shows_progress_and_ctrl_c_stops_it(monkeypatch):
    frame = generated(20_000, 10, "continuous", 0).frame
    monkeypatch.setattr(sys, "stderr", shown := io.StringIO())

    def interrupt():
        eventually(lambda: "tuning" in shown.getvalue(), seconds=120)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt).start()
    tree = PruneryRegressor(cv={"folds": 20, "repeats": 5}, progress=True, n_jobs=1)
    with pytest.raises(KeyboardInterrupt):
        tree.fit(frame.drop("y"), frame["y"])
    eventually(lambda: "prunery" not in [thread.name for thread in threading.enumerate()])
    assert not hasattr(tree, "model_")
