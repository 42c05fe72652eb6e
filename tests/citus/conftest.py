"""The suite's database fixtures again, on a Citus coordinator with two workers."""

import pytest

from questledger.adapters.postgres.distribute import distribute
from tests.integration.delivery.conftest import receiver, short_waits  # noqa: F401
from tests.support.citus import MISSING, PROGRAMS, Citus, on


@pytest.fixture(scope="session", autouse=True)
def needs_citus():
    if not PROGRAMS:
        pytest.skip(MISSING)


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with Citus(tmp_path_factory.mktemp("citus") / "cluster", settings=("fsync=off",)) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def distributed_template(cluster):
    with cluster.database() as url:
        distribute(url, 4)
        yield url


@pytest.fixture
def coordinator_url(cluster, distributed_template):
    """A new ledger with four partitions."""
    with cluster.database(distributed_template) as url:
        yield url


@pytest.fixture(params=["coordinator", "worker"])
def database_url(request, cluster, coordinator_url):
    """That ledger, through each kind of node."""
    return coordinator_url if request.param == "coordinator" else on(cluster.workers[0], coordinator_url)


@pytest.fixture
def partitioned_url(database_url):
    return database_url


@pytest.fixture
def either_url(database_url):
    return database_url


def pytest_collection_modifyitems(items):
    """Drop the imported cases that are about another kind of store."""

    def is_for_another_store(item):
        store = item.callspec.params.get("store") if hasattr(item, "callspec") else None
        return item.path.parent.name == "citus" and store in ("memory", "clickhouse")

    items[:] = [item for item in items if not is_for_another_store(item)]
