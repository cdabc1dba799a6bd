"""The rules of the queue, on both databases."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from prunery.errors import Cancelled
from prunery.limits import Limits
from prunery.spec import RunSpec
from prunery.storage import datasets, runs, units
from prunery.storage.schema import CONCLUSION
from prunery.tables.options import ReadOptions
from prunery.tables.reader import read_table
from prunery.tuning.planning.plan import plan_run
from tests.support.calls import churn

LONG, EXPIRED = 600, -1


@pytest.fixture
def write(database):
    def transaction(step, *args):
        with database.writing() as session:
            return step(session, *args)

    return transaction


@pytest.fixture
def submit(write):
    table = read_table(churn(660, 60).write_csv().encode(), ReadOptions(), Limits())
    dataset, _ = write(datasets.add, datasets.describe(table, "0" * 64, "churn"), table.frame)

    def submit(searches):
        grid = {"min_samples_leaf": list(range(1, searches + 1))}
        spec = RunSpec(dataset_id=dataset.id, target="churn", grid=grid)
        run, _ = write(runs.submit, plan_run(spec, table, Limits()), 100)
        return run.id

    return submit


def test_racing_workers_take_each_unit_once_and_the_conclusion_last(write, submit):
    run_id = submit(20)

    def work(_):
        taken = []
        while lease := write(units.claim, LONG):
            taken.append(lease.number)
            if lease.number == CONCLUSION:
                assert write(units.results, run_id) == [bytes([n]) for n in range(20)]
            else:
                write(units.finish, lease, bytes([lease.number]))
        return taken

    with ThreadPoolExecutor(6) as pool:
        taken = [number for numbers in pool.map(work, range(6)) for number in numbers]
    assert sorted(taken) == [CONCLUSION, *range(20)]


def test_only_the_latest_holder_may_report(write, submit):
    run_id = submit(1)
    stale = write(units.claim, EXPIRED)
    assert write(units.reap) == [run_id]
    fresh = write(units.claim, LONG)
    assert write(units.reap) == []
    for report, *args in [
        (units.renew, LONG, 0.5),
        (units.finish, b"stale"),
        (units.release,),
        (units.end_run, "stale"),
    ]:
        with pytest.raises(Cancelled):
            write(report, stale, *args)
    write(units.finish, fresh, b"fresh")
    assert write(units.results, run_id) == [b"fresh"]


def test_crashes_count_toward_failure_but_handing_back_does_not(write, submit):
    run_id = submit(1)
    for _ in range(units.MAX_CRASHES):
        write(units.release, write(units.claim, LONG))
        assert write(runs.get, run_id).status == "running"
        write(units.claim, EXPIRED)
        write(units.reap)
    assert write(runs.get, run_id).status == "failed"
    assert write(units.backlog) == (False, False)


def test_runs_take_turns_unless_one_is_preferred(write, submit):
    large = submit(5)
    lease = write(units.claim, LONG)
    small = submit(1)
    write(units.finish, lease, b"result")
    assert write(units.claim, LONG, large).run_id == large
    assert write(units.claim, LONG).run_id == small


def test_cancelling_ends_every_lease(write, submit):
    run_id = submit(2)
    lease = write(units.claim, LONG)
    write(runs.cancel, run_id)
    with pytest.raises(Cancelled):
        write(units.finish, lease, b"late")
    assert write(units.claim, LONG) is None


def test_a_result_of_many_parts_comes_back_whole(write, submit, monkeypatch):
    monkeypatch.setattr(units, "_PART_BYTES", 7)
    run_id, found = submit(2), [bytes(range(100)), bytes(range(14))]
    for result in found:
        write(units.finish, write(units.claim, LONG), result)
    assert write(units.results, run_id) == found


def test_a_worker_first_takes_the_units_that_it_can_resume(write, submit):
    submit(4)
    taken = [write(units.claim, LONG, None, None, [1, 3]).number for _ in range(4)]
    assert taken == [1, 3, 0, 2]
