from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

import prunery.storage.aliases
import prunery.storage.ledger
import prunery.storage.monitoring  # noqa: F401  Each adds its tables to Base.
from prunery.errors import Conflict
from prunery.settings import Settings
from prunery.storage.database import Database
from prunery.storage.migrate import migrate
from prunery.storage.schema import Base


def differences(database):
    with database.reading() as session:
        return compare_metadata(MigrationContext.configure(session.connection()), Base.metadata)


def test_migrations_match_the_orm(database):
    assert differences(database) == []


def test_several_processes_may_migrate_at_once(deploy, database_url):
    deployment = deploy(database_url=database_url)
    racers = [deployment.start("migrate") for _ in range(4)]
    assert [racer.wait() for racer in racers] == [0] * 4, deployment.log
    with closing(Database(Settings(database_url=database_url))) as database:
        assert differences(database) == []


def test_a_database_from_the_future_is_refused(database):
    with database.writing() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Conflict, match="newer Prunery"):
        migrate(database)
