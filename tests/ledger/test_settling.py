"""Workers settle frozen runs at the same moment, or twice, on each database."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import polars as pl
import pytest
from sqlalchemy import insert, select
from sqlalchemy.exc import IntegrityError

from prunery.control import Control
from prunery.ledger.testing import settle_run
from prunery.limits import Limits
from prunery.spec import RunSpec
from prunery.storage import datasets, ledger, models, runs
from prunery.storage.schema import Base
from prunery.tables.fingerprint import content_hash
from prunery.tables.options import ReadOptions
from prunery.tables.reader import read_table
from prunery.tuning.planning.plan import plan_run
from prunery.tuning.run import run_plan
from tests.support.calls import churn


def frozen_run(database, frame, **spec):
    """The id of a run as a worker leaves it just before the test."""
    table = read_table(frame.write_csv().encode(), ReadOptions(), Limits())
    dataset = datasets.describe(table, content_hash(table), "customers")
    spec = RunSpec(dataset_id=dataset.id, target="churn", grid={}, cv={"nested": False}, **spec)
    plan = plan_run(spec, table, Limits())
    outcome = run_plan(plan, table, Control())
    with database.writing() as session:
        datasets.add(session, dataset, table.frame)
        run, _ = runs.submit(session, plan, max_queued=100)
        runs.freeze(session, run.id, outcome)
    return run.id


def settle_at_once(database, run_ids):
    start = Barrier(len(run_ids))

    def settle(run_id):
        start.wait()
        return settle_run(database, run_id)

    with ThreadPoolExecutor(len(run_ids)) as pool:
        return list(pool.map(settle, run_ids))


def looks(database):
    with database.reading() as session:
        return session.scalars(ledger.newest_first()).all()


@pytest.mark.parametrize("reordered", [False, True])
def test_one_of_20_racing_runs_gets_the_first_look(database, reordered):
    tables = [churn(1).sample(fraction=1, shuffle=True, seed=i * reordered) for i in range(20)]
    run_ids = [frozen_run(database, table, shrinkage=i) for i, table in enumerate(tables)]
    results = settle_at_once(database, run_ids)
    [look] = looks(database)
    assert sorted(result.status for result in results) == ["evaluated"] + ["spent"] * 19
    assert {result.spent_by for result in results} == {None, look.model_id}
    assert [settle_run(database, run_id) for run_id in run_ids] == results


def test_racing_runs_on_unrelated_tables_all_get_one(database):
    results = settle_at_once(database, [frozen_run(database, churn(seed)) for seed in range(8)])
    assert all(result.pristine for result in results)
    assert [look.entry for look in looks(database)] == list(range(8, 0, -1))


def test_workers_that_settle_the_same_run_take_one_look(database):
    results = settle_at_once(database, [frozen_run(database, churn(2))] * 6)
    assert results == [results[0]] * 6
    assert results[0].pristine
    assert len(looks(database)) == 1


def test_the_database_refuses_a_second_first_look(database):
    settle_run(database, frozen_run(database, churn(3)))
    with database.reading() as session:
        first = session.execute(select(ledger.Look.__table__)).one()._asdict()
    for second in (first | {"entry": 2}, first | {"look": 2}):
        with pytest.raises(IntegrityError), database.writing() as session:
            session.execute(insert(ledger.Look), second)


def test_no_cell_value_outlives_the_run_model_and_dataset(database):
    run_id = frozen_run(database, churn(4).with_columns(pl.col("churn", "contract") + " secret"))
    assert "secret" in settle_run(database, run_id).model_dump_json()
    with database.writing() as session:
        runs.end(session, run_id, "succeeded")
        run = runs.get(session, run_id)
        runs.delete(session, run_id)
        models.delete(session, run.model_id)
        datasets.delete(session, run.dataset_id)
    with database.reading() as session:
        kept = {name: session.execute(select(t)).all() for name, t in Base.metadata.tables.items()}
    assert {name for name, rows in kept.items() if rows} == {"seen_tables", "fits", "looks"}
    assert "secret" not in repr([list(row) for rows in kept.values() for row in rows])
