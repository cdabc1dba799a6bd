"""A file is recognised when its columns are read with other types than at its first look."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from prunery.ledger.recognition.hashing import Hashed
from prunery.ledger.recognition.matching import AtHand, recognise
from tests.support.calls import tune, upload
from tests.support.reading import read

SPELLINGS = {
    "time": lambda n: f"{n // 60 % 24:02}:{n % 60:02}",
    "12 hours": lambda n: f"{n // 60 % 12 + 1}:{n % 60:02} PM",
    "duration": lambda n: str(timedelta(minutes=n)),
    "decimal code": lambda n: f"{n / 10:06}".removesuffix(".0"),
}


class Deleted(AtHand):
    def load(self, names):
        return None


class Sampled(AtHand):
    def sample(self):
        return self.table.sample()


def file_of(seed, spell):
    rng = np.random.default_rng(seed)
    columns = {
        "x": [spell(int(n)) for n in rng.integers(0, 4000, 400)],
        "n": rng.integers(0, 5, 400),
    }
    return pl.DataFrame(columns | {"y": rng.choice(["in", "out"], 400)}).write_csv()


def origins(now, before):
    links = (recognise(Hashed(now, "y"), kind(Hashed(before, "y"))) for kind in (Sampled, Deleted))
    (found,) = {link and link.found.sum() for link in links}
    return found


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_column_of_another_type(name):
    content, other = (file_of(seed, SPELLINGS[name]) for seed in (0, 1))
    kind = "number" if name == "decimal code" else "category"
    before, now = read(content, types=[f"x:{kind}"]).frame, read(content).frame
    assert before.schema != now.schema
    assert origins(now, before) == 400
    assert kind == "number" or origins(before, now) == 400
    assert origins(read(other).frame, before) is None


def test_percentages_and_seconds():
    before = read(file_of(0, lambda n: n / 10_000)).frame
    assert origins(read(file_of(0, lambda n: f"{n / 100}%")).frame, before) == 400
    before = read(file_of(0, lambda n: n * 60)).frame
    assert origins(read(file_of(0, SPELLINGS["duration"])).frame, before) == 400


@pytest.mark.parametrize("change", ["none", "deleted", "more rows"])
def test_a_look_is_not_forgotten(sqlite_service, change):
    client, content = sqlite_service.client, file_of(len(change), SPELLINGS["time"])
    first = upload(client, content, types="x:category")
    run = tune(client, first, "y", features=["n"])
    if change == "deleted":
        for url in f"runs/{run['id']}", f"datasets/{first}":
            client.delete(f"/v1/{url}").raise_for_status()
    again = tune(client, upload(client, content + "09:00,1,in\n" * (change == "more rows")), "y")
    assert run["result"]["test"]["pristine"]
    test = again["result"]["test"]
    assert test["overlap"] > 0.1 if change == "more rows" else test["status"] == "spent"
