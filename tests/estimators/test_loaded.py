"""A loaded model reads a frame as the service reads the same rows, by whichever way it takes."""

import datetime as dt
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import prunery
from prunery.limits import Limits
from prunery.tables.options import ReadOptions
from prunery.tables.reader import read_like

ROWS = 600


def mixed(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "tenths": rng.integers(0, 6, ROWS) * 2 / 10,
            "count": rng.integers(0, 9, ROWS),
            "zip": pd.Categorical(rng.choice([101, 202, 303, 404], ROWS)),
            "colour": rng.choice(["red", "green", "blue"], ROWS),
            "flag": rng.random(ROWS) < 0.5,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 60, ROWS), "D"),
        }
    )
    signals = frame["count"] > 4, frame["zip"] == 202, frame["colour"] == "red", frame["flag"]
    return frame, 5 * frame["tenths"] + sum(signals) + (frame["day"].dt.month == 2)


@pytest.fixture(scope="module")
def model():
    fitted = prunery.PruneryRegressor(grid={}, cv={"nested": False, "time": None}).fit(*mixed(0))
    assert len(fitted.model_.required) == 6
    return prunery.load(fitted.export())


def as_served(model, frame):
    columns = [feature.column for feature in model.required]
    levels = {"colour": ["blue", "green", "red"]}
    table, _ = read_like(
        frame.to_csv(index=False).encode(), columns, levels, ReadOptions(), Limits()
    )
    return model.predictor.leaves(table).tolist()


FORMS = {
    "pandas": lambda frame: frame,
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda frame: frame.astype(object),
    "text": lambda frame: frame.astype(str),
    "categories": lambda frame: frame.astype("category"),
    "float32": lambda frame: frame.astype({"tenths": "float32"}),
    "zoned": lambda frame: frame.assign(
        day=frame["day"].dt.tz_localize("UTC").dt.tz_convert("CET")
    ),
    "periods": lambda frame: frame.assign(day=frame["day"].dt.to_period("D")),
    "renamed": lambda frame: frame.rename(columns=str.upper).iloc[:, ::-1],
    "polars": pl.from_pandas,
    "polars32": lambda frame: pl.from_pandas(frame).cast({"tenths": pl.Float32, "day": pl.Date}),
    "records": lambda frame: frame.to_dict("records"),
    "lists": lambda frame: frame.to_dict("list"),
    "array": lambda frame: frame.to_numpy(),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_a_frame_reaches_the_services_leaves(model, form):
    rng, (frame, _) = np.random.default_rng(2), mixed(1)
    frame["tenths"] = rng.integers(0, 11, ROWS) / 10  # Half of them lie on a threshold.
    frame["colour"] = rng.choice(["red", "green", "blue", "RED ", "mauve"], ROWS)
    frame["zip"] = rng.choice([101, 202, 303, 999], ROWS)
    frame = frame.mask(rng.random(frame.shape) < 0.05)
    expected = as_served(model, frame)
    assert model.apply(form(frame)).tolist() == expected
    for row in range(25):
        assert model.apply(form(frame[row : row + 1])).tolist() == [expected[row]]


def test_many_rows_and_none(model):
    frame, _ = mixed(3)
    assert (model.predict(pd.concat([frame] * 100)) == np.tile(model.predict(frame), 100)).all()
    assert model.predict(frame[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda frame: frame.rename(columns={"count": "cuont"}), 'no column "count".*"cuont"'),
        (lambda frame: frame.assign(count=np.inf), '"count"'),
        (lambda frame: frame.assign(count="many"), '"many"'),
        (lambda frame: frame.assign(day=dt.time(9)), '"day"'),
        (lambda frame: frame.to_numpy()[:, 1:], "5 features"),
        (lambda frame: frame.iloc[0], "two dimensions"),
        (lambda frame: frame.iloc[0].to_dict(), "list of records"),
        (lambda frame: pd.concat([frame, frame["count"]], axis=1), "More than one column"),
    ],
)
def test_rows_that_cannot_be_read_are_refused(model, change, words):
    with pytest.raises(prunery.InvalidInput, match=words):
        model.predict(change(mixed(4)[0]))


def test_a_stored_model_loads_and_other_files_do_not(model):
    stored = prunery.load(Path(__file__).parents[1] / "format1" / "model.json")
    gaps = {feature.name: [None] for feature in stored.required}
    assert stored.predict(gaps)[0] in stored.classes
    with pytest.raises(prunery.InvalidInput, match="format `json`"):
        prunery.load(model.export("rules"))
