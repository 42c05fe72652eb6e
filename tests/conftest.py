"""Databases for tests: one embedded cluster per pytest worker, and a new database for each test that asks."""

import gc
from random import Random
from types import SimpleNamespace

import pytest
from psycopg.conninfo import conninfo_to_dict

from questledger.adapters.postgres.database import Database
from questledger.adapters.postgres.embedded.session import embedded_postgres
from questledger.adapters.postgres.migrator import migrate
from questledger.adapters.postgres.repartition import repartition
from tests.support.clusters import new_database, sql
from tests.support.wired_ledger import open_stack

pytest_plugins = ["tests.support.no_skips"]


def pytest_collection_finish():
    # The imported modules last for the whole run, and each full collection would scan them again.
    gc.freeze()
    gc.set_threshold(20_000, 20, 50)


def pytest_collection_modifyitems(items):
    # The longest tests start first, so that no worker is left with one at the end.
    items.sort(key=lambda item: item.path.parent.name != "torture")


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def seeded_secrets(request):
    """A ledger that a test makes in this process has the same rolls, arms and partitions in every run."""
    seeded = SimpleNamespace(token_bytes=Random(request.node.name).randbytes)
    # The `monkeypatch` fixture would be set up first, so a test's own patches would outlast its other fixtures.
    with pytest.MonkeyPatch.context() as patch:
        for module in ("adapters.postgres.identity", "entrypoints.container.memory"):
            patch.setattr(f"questledger.{module}.secrets", seeded)
        yield


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    """The connection string of this worker's cluster."""
    with embedded_postgres(tmp_path_factory.mktemp("postgres")) as conninfo:
        yield conninfo


@pytest.fixture(scope="session")
def migrated_template(postgres):
    """The name of a migrated database to copy."""
    with new_database(postgres) as conninfo:
        migrate(conninfo)
        yield conninfo_to_dict(conninfo)["dbname"]


@pytest.fixture(scope="session")
def partitioned_template(postgres, migrated_template):
    """The name of a migrated database with four partitions."""
    with new_database(postgres, migrated_template) as conninfo:
        repartition(conninfo, 4)
        yield conninfo_to_dict(conninfo)["dbname"]


@pytest.fixture
def empty_database_url(postgres):
    """A new database with no schema."""
    with new_database(postgres) as conninfo:
        yield conninfo


@pytest.fixture
def database_url(postgres, migrated_template):
    """A new, migrated database."""
    with new_database(postgres, migrated_template) as conninfo:
        yield conninfo


@pytest.fixture
def seeded_url(database_url):
    """A new ledger with a test clock and a fixed secret, for a test that depends on another process's rolls."""
    sql(database_url, "INSERT INTO realm (secret, test_clock) VALUES (sha256('seed'), true)")
    return database_url


@pytest.fixture
def partitioned_url(postgres, partitioned_template):
    """A new, migrated database with four partitions."""
    with new_database(postgres, partitioned_template) as conninfo:
        yield conninfo


@pytest.fixture
async def database(database_url):
    """An open pool on `database_url`."""
    database = Database(database_url)
    await database.open()
    yield database
    await database.close()


@pytest.fixture(params=["memory", "postgres", "partitioned"])
def either_url(request):
    """None for the memory stores, then a new database with one partition, then one with several."""
    fixture = {"postgres": "database_url", "partitioned": "partitioned_url"}.get(request.param)
    return fixture and request.getfixturevalue(fixture)


@pytest.fixture
async def stack(either_url):
    """The ledger on each kind of store, with a test clock."""
    async with open_stack(either_url, test_clock=True) as stack:
        yield stack
