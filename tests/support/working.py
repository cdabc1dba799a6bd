"""Datasets and runs on a database, with no service around it."""

from contextlib import closing

from prunery.limits import Limits
from prunery.settings import Settings
from prunery.spec import RunSpec
from prunery.storage import datasets, runs
from prunery.storage.database import Database
from prunery.tables.fingerprint import content_hash
from prunery.tables.options import ReadOptions
from prunery.tables.reader import read_table
from prunery.tuning.planning.plan import plan_run
from prunery_workers.work import Worker


def opened(url):
    return closing(Database(Settings(database_url=url)))


def stored(database, frame):
    """The id of a frame, once it is read as an upload is and stored."""
    table = read_table(frame.write_csv().encode(), ReadOptions(), Limits())
    dataset = datasets.describe(table, content_hash(table), "table")
    with database.writing() as session:
        return datasets.add(session, dataset, table.frame)[0].id


def queued(database, frame, target="churn", **spec):
    spec = RunSpec(dataset_id=stored(database, frame), target=target, **spec)
    with database.writing() as session:
        plan = plan_run(spec, datasets.load(session, spec.dataset_id), Limits())
        return runs.submit(session, plan, max_queued=100)[0].id


def worked(url, run_id):
    """A run, after a worker in this process has done all that it can."""
    with closing(Worker(Settings(database_url=url, threads=1), guest=True)) as worker:
        worker.only = {run_id}
        worker.work()
    with opened(url) as database, database.reading() as session:
        return runs.get(session, run_id)
