import sqlite3

import numpy as np
import polars as pl
import pytest

from prunery.storage import datasets
from prunery.storage.database import Outage, Unavailable, sqlite
from prunery.storage.migrate import migrate
from tests.support.working import opened, stored

LARGE = pl.DataFrame(np.random.default_rng(0).random((30_000, 4)))


@pytest.fixture
def database_url(tmp_path):
    return f"sqlite:///{tmp_path}/prunery.db"


@pytest.mark.parametrize("made_by_an_older_release", [False, True])
def test_deleting_gives_the_disk_back(database_url, tmp_path, made_by_an_older_release):
    def size():
        return sum(file.stat().st_size for file in tmp_path.iterdir())

    if made_by_an_older_release:
        (older := sqlite3.connect(tmp_path / "prunery.db")).execute("CREATE TABLE t (a)")
        older.close()
    with opened(database_url) as database:
        migrate(database)
        empty, dataset_id = size(), stored(database, LARGE)
        assert size() > empty + 800_000
        with database.writing() as session:
            datasets.delete(session, dataset_id)
        assert size() <= empty


def test_a_full_disk_is_named_and_is_no_outage(database):
    with database.reading() as session:  # The pool has this one connection.
        session.connection().exec_driver_sql("PRAGMA max_page_count = 1")
    with pytest.raises(Unavailable, match="disk is full") as caught:
        stored(database, LARGE)
    assert not isinstance(caught.value, Outage)


def test_a_damaged_file_is_named(database_url, tmp_path):
    (tmp_path / "prunery.db").write_text("not a database" * 100)
    with opened(database_url) as database, pytest.raises(Unavailable, match="damaged"):
        migrate(database)


def test_an_old_sqlite_is_refused(database_url, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(Unavailable, match=r"3\.35"):
        opened(database_url)


def test_only_a_stuck_writer_makes_it_unready(database, database_url, monkeypatch):
    monkeypatch.setattr(sqlite, "_BRIEF_SECONDS", 0)
    with opened(database_url) as other:
        with other.writing(apart="an upload"):
            database.check()
        with other.writing(), pytest.raises(Outage, match="write lock"):
            database.check()
    database.check()
