"""Real databases and real services for all tests."""

import os
from contextlib import ExitStack, closing

import pytest

from prunery.settings import Settings
from prunery.storage.database import Database
from prunery.storage.migrate import migrate
from tests.support.deployment import Deployment
from tests.support.servers import Postgres, Redis

pytest.register_assert_rewrite("tests.support.calls")


def pytest_configure():
    for name in [name for name in os.environ if name.startswith("PRUNERY_")]:
        del os.environ[name]


def pytest_make_parametrize_id(val, argname):
    """Packed files hold the time, and parallel workers must agree on each test's name."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_skips_in_ci((yield))


def _no_skips_in_ci(report):
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"In CI a skip is a failure: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def postgres():
    """Shared, so a test that stops Postgres starts its own."""
    with Postgres() as server:
        yield server


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/prunery.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def database(database_url):
    """A migrated database of each kind."""
    with closing(Database(Settings(database_url=database_url))) as database:
        migrate(database)
        yield database


@pytest.fixture(scope="session")
def sqlite_service(tmp_path_factory):
    """`prunery serve` as it comes. Tests share it and its ledger, so each brings its own rows."""
    with Deployment(tmp_path_factory.mktemp("sqlite")) as deployment:
        yield deployment.serve()


@pytest.fixture(scope="session")
def postgres_service(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("postgres")
    with Deployment(folder, database_url=postgres.new_database()) as deployment:
        yield deployment.serve()


@pytest.fixture(params=["sqlite", "postgres"])
def service(request):
    """The shared service on each database."""
    return request.getfixturevalue(f"{request.param}_service")


@pytest.fixture
def client(service):
    return service.client


@pytest.fixture
def deploy(tmp_path_factory):
    """Makes private deployments: `deploy(api_keys="k").serve()`. None may leave a process."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            Deployment(tmp_path_factory.mktemp("deployment"), **settings)
        )
