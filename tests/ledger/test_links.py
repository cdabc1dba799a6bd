"""Among many earlier tables, the ledger finds what it would find in each one alone."""

import numpy as np
import polars as pl
import pytest

from prunery.ledger import catalogue, links
from prunery.ledger.catalogue import Stored
from prunery.ledger.history import LabelledTable
from prunery.ledger.recognition.hashing import Hashed
from prunery.ledger.recognition.matching import NEW, recognise
from prunery.storage import datasets, ledger
from tests.ledger.test_recognition import ALL_EDITS, customers, led, numbered, survey, xor
from tests.support.working import stored


@pytest.fixture
def database_url(tmp_path):
    return f"sqlite:///{tmp_path}/prunery.db"


@pytest.fixture(autouse=True)
def small_stacks(monkeypatch):
    monkeypatch.setattr(catalogue, "_STACK_TABLES", 3)
    monkeypatch.setattr(links, "CATALOGUE", catalogue.Catalogue())


def enter(database, frames):
    for frame in frames:
        dataset_id = stored(database, frame)
        with database.writing() as session:
            LabelledTable(session, dataset_id, "y").remember(session)
    return dataset_id


def reached(database, frame):
    """By earlier table, its rows that the frame has: as found together, and as found one by one."""
    dataset_id = stored(database, frame)
    with database.reading() as session:
        new = LabelledTable(session, dataset_id, "y")
        tables = ledger.candidates(session, "y", new.n_rows)
        together, alone = new.links.reached(session, tables), {}
        for name, table in tables.items():
            earlier = Stored(session, session.get(ledger.SeenTable, name))
            if link := recognise(Hashed(new.table.frame, "y"), earlier):
                origins = range(table.n_rows) if link.origins is None else link.origins
                alone[name] = set(np.asarray(origins).tolist()) - {NEW}
    return {name: set(np.flatnonzero(rows).tolist()) for name, rows in together.items()}, alone


def test_edited_tables_are_found_among_others(database):
    whole = customers(1, 600)
    enter(database, [whole[:400], whole[300:], *(customers(seed, 400) for seed in range(2, 6))])
    deleted = enter(database, [whole[:400].reverse()])
    with database.writing() as session:
        datasets.delete(session, deleted)
    for name, edit in ALL_EDITS.items():
        for rows in (whole[:400].sort("usage"), whole[100:550]):
            together, alone = reached(database, edit(rows))
            assert together == alone, name
            assert alone or name == "all renamed"


@pytest.mark.parametrize("source", [xor, led, survey, numbered(led), customers])
def test_plain_rows_are_judged_table_by_table(database, source):
    whole = source(0, 900)
    for seed in range(1, 5):  # The catalogue grows between one question and the next.
        enter(database, [whole.sample(150 * seed, seed=seed), source(seed, 300)])
        together, alone = reached(database, whole.sample(400, seed=10 + seed, shuffle=True))
        assert together == alone


def test_a_table_that_was_read_with_other_types_is_found(database):
    def shares(seed):
        rng = np.random.default_rng(seed)
        return pl.DataFrame({"share": rng.integers(1, 900, 300) / 10, "y": rng.random(300)})

    enter(database, map(shares, range(5)))
    together, alone = reached(database, shares(2).with_columns(pl.col("share") / 100))
    assert together == alone
    assert len(together) == 1


def test_tables_beyond_the_room_in_memory_are_still_found(database, monkeypatch):
    monkeypatch.setattr(catalogue, "_MAX_BYTES", 1)
    whole = customers(7, 300)
    enter(database, [whole[:100], whole[100:200], whole[200:]])
    together, alone = reached(database, whole)
    assert together == alone
    assert len(together) == 3


def test_overlapping_samples_are_not_loaded_again(database, monkeypatch):
    whole, loaded = customers(8, 2000).drop("id").with_columns(pl.col("usage").round(1)), []
    enter(database, [whole.sample(300, seed=seed) for seed in range(12)])
    dataset_id = stored(database, whole.sample(300, seed=99))
    with database.reading() as session:
        new = LabelledTable(session, dataset_id, "y")
        monkeypatch.setattr(links, "recognise", lambda *arguments: loaded.append(arguments))
        assert len(new.links.reached(session, ledger.candidates(session, "y", 300))) == 12
    assert not loaded
