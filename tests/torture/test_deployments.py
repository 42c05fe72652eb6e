"""The same clients and checker, on a failover pair, behind a pooler and on a disk that fills."""

import psycopg
import pytest

from questledger.adapters.postgres.embedded.session import embedded_postgres
from tests.support.clusters import Postgres, SmallDisk, pgbouncer, sql
from tests.support.proxy import Proxy
from tests.support.servers import eventually, questledger
from tests.torture.checker import check
from tests.torture.cluster import Cluster
from tests.torture.evidence import Evidence
from tests.torture.faults import PUBLISH, cuts
from tests.torture.run import run

pytestmark = pytest.mark.slow

FULL = "No space left on device"


def test_promoting_a_synchronous_standby_under_load_loses_nothing(tmp_path):
    def fail_over():
        primary.kill()
        assert sql(standby.url, "SELECT pg_promote()")

    with Postgres(tmp_path / "primary") as primary, Postgres(tmp_path / "standby", standby_of=primary) as standby:
        sql(primary.url, "ALTER SYSTEM SET synchronous_standby_names = '*'")
        sql(primary.url, "SELECT pg_reload_conf()")
        eventually(lambda: sql(primary.url, "SELECT sync_state FROM pg_stat_replication") == "sync")
        # The standby comes first, so that a server has to pass it over.
        hosts = f"127.0.0.1:{standby.port},127.0.0.1:{primary.port}"
        url = f"postgresql://questledger@{hosts}/postgres?target_session_attrs=read-write"
        with Cluster(tmp_path, "--database-url", url, workers=0) as cluster:
            evidence = run(cluster, 2500, [("failover", fail_over)])

    assert check(evidence) == []


def test_the_ledger_the_feed_and_a_publish_work_behind_pgbouncer(tmp_path, database_url):
    # The cuts come between the pooler and PostgreSQL, so it is the pooler that reports them.
    with (
        Proxy(database_url) as proxy,
        pgbouncer(tmp_path / "pgbouncer", proxy.url) as url,
        Cluster(tmp_path, "--database-url", url, workers=0) as cluster,
    ):
        evidence = run(cluster, 2500, [(PUBLISH, None), *cuts(proxy).items()])

    assert (check(evidence), list(evidence.packs)) == ([], [1, 2])


@pytest.fixture
def disk(tmp_path):
    with SmallDisk(tmp_path / "disk") as disk:
        yield disk


def full_disk_refusal(evidence):
    """Wait for a client to be told that the disk is full, and return the code that came with it."""
    return eventually(lambda: next((code for code, detail in evidence.errors_seen.copy() if FULL in detail), None))


def test_a_full_disk_is_named_and_work_goes_on_once_there_is_room(tmp_path, disk):
    evidence, codes = Evidence(), []

    def fill():
        disk.fill()
        codes.append(full_disk_refusal(evidence))
        disk.free()

    with (
        Postgres(disk.path / "postgres") as postgres,
        Cluster(tmp_path, "--database-url", postgres.url, servers=1, workers=0) as cluster,
    ):
        run(cluster, 1500, [("full disk", fill)], evidence=evidence)

    assert (check(evidence), codes) == ([], ["store_unavailable"])


def test_an_embedded_database_that_a_full_disk_stops_comes_back_by_itself(tmp_path, disk):
    evidence, data, commands = Evidence(), disk.path / "data", []

    def fill():
        with embedded_postgres(data) as url:
            disk.fill()
            # With no room for its next log file, PostgreSQL stops, and cannot start again.
            with pytest.raises(psycopg.OperationalError):
                sql(url, "SELECT pg_switch_wal(), pg_logical_emit_message(true, 'a', repeat('a', 25000000))")
        evidence.errors_seen.clear()
        full_disk_refusal(evidence)
        commands.append(questledger("audit", "verify", "--data", data))
        disk.free()

    with Cluster(tmp_path, "--data", data, servers=1, workers=0) as cluster:
        server = cluster.servers[0]
        run(cluster, 1500, [("full disk", fill)], evidence=evidence)

        assert cluster.servers == [server]
    assert check(evidence) == []
    assert [(each.returncode, FULL in each.stderr, "Traceback" in each.stderr) for each in commands] == [
        (1, True, False)
    ]
