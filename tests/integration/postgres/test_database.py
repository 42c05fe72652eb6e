import asyncio
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from questledger.adapters.postgres.database import Database, load_statements
from questledger.adapters.postgres.embedded.session import embedded_postgres
from questledger.adapters.postgres.migrator import migrate
from questledger.domain.refusals import Refused

pytestmark = pytest.mark.anyio

PGBOUNCER = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")


@asynccontextmanager
async def opened(conninfo, **options):
    database = Database(conninfo, **options)
    await database.open()
    try:
        yield database
    finally:
        await database.close()


async def outage(call):
    with pytest.raises(Refused) as caught:
        await call
    assert caught.value.refusal.code == "store_unavailable"
    assert isinstance(caught.value.__cause__, psycopg.Error)
    return caught.value.refusal


def test_statements_are_read_by_name():
    assert load_statements("ledger")["realm"] == "SELECT secret, test_clock FROM realm"


async def test_fetch_prepares_and_returns_rows_or_none_for_a_command(postgres):
    async with opened(postgres, max_connections=1) as database:
        assert await database.fetch("SELECT %(n)s + 1, %(b)s", {"n": 1, "b": b"\0"}) == [(2, b"\0")]
        assert await database.fetch("SET application_name = 'x'") == []
        assert ("SELECT $1 + 1, $2",) in await database.fetch("SELECT statement FROM pg_prepared_statements")


@pytest.mark.parametrize("error", ["UniqueViolation", "DivisionByZero", "DeadlockDetected", "SerializationFailure"])
async def test_a_statements_own_errors_pass_through(postgres, error):
    kind = getattr(psycopg.errors, error)
    async with opened(postgres) as database:
        with pytest.raises(kind):
            await database.fetch(f"DO $$ BEGIN RAISE SQLSTATE '{kind.sqlstate}'; END $$")


async def test_a_full_disk_is_an_outage(postgres):
    async with opened(postgres) as database:
        refusal = await outage(database.fetch("DO $$ BEGIN RAISE disk_full USING message = 'no space left'; END $$"))

    assert "no space left" in refusal.detail


async def test_a_read_only_connection_is_an_outage_and_is_replaced(empty_database_url):
    async with opened(empty_database_url, max_connections=1) as database:
        await database.fetch("SET default_transaction_read_only = on")

        assert "read-only" in (await outage(database.fetch("CREATE TABLE notes ()"))).detail
        assert await database.fetch("CREATE TABLE notes ()") == []


async def test_a_statement_whose_connection_drops_is_not_retried(database):
    await database.fetch("CREATE SEQUENCE attempts")

    refusal = await outage(database.fetch("SELECT nextval('attempts'), pg_terminate_backend(pg_backend_pid())"))

    assert refusal.facts == {"sent": True}
    assert await database.fetch("SELECT nextval('attempts')") == [(2,)]


async def test_a_borrowed_connection_that_drops_is_an_outage(postgres):
    async def work(database):
        async with database.connection() as connection, connection.transaction():
            await connection.execute("SELECT pg_terminate_backend(pg_backend_pid())")

    async with opened(postgres) as database:
        assert (await outage(work(database))).facts == {"sent": True}


async def test_calls_that_follow_each_other_share_a_connection_which_closes_with_the_pool(postgres):
    async with opened(postgres) as database:
        await asyncio.gather(*(database.fetch("SELECT pg_sleep(0.01)") for _ in range(4)))
        backends = {(await database.fetch("SELECT pg_backend_pid()"))[0] for _ in range(8)}
        async with database.connection() as connection:
            assert backends == {(connection.info.backend_pid,)}

    assert connection.closed


async def test_a_connection_that_is_given_back_goes_to_a_caller_that_waits(postgres):
    async with opened(postgres, max_connections=1) as database:
        assert await asyncio.gather(*(database.fetch("SELECT 1") for _ in range(5))) == [[(1,)]] * 5


async def test_a_cancelled_fetch_gives_its_connection_back(postgres):
    async with opened(postgres, max_connections=1) as database:
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(database.fetch("SELECT pg_sleep(60)"), 0.1)

        assert await database.fetch("SELECT 1") == [(1,)]


async def test_the_pool_refuses_while_the_database_is_down_and_recovers_with_it(tmp_path):
    with ExitStack() as server:
        async with opened(server.enter_context(embedded_postgres(tmp_path))) as database:
            await asyncio.gather(*(database.fetch("SELECT pg_sleep(0.05)") for _ in range(8)))
            server.close()

            refusal = await outage(database.fetch("SELECT 1"))
            assert refusal.facts == {"sent": False}
            assert "No such file" in refusal.detail

            for _ in range(2):
                with embedded_postgres(tmp_path):
                    assert await asyncio.gather(*(database.fetch("SELECT 1") for _ in range(20))) == [[(1,)]] * 20


async def test_a_frozen_server_is_an_outage_but_a_slow_statement_elsewhere_is_not(postgres, tmp_path):
    with embedded_postgres(tmp_path) as conninfo:
        async with opened(conninfo, max_connections=1) as database, opened(postgres) as healthy:
            [(backend,)] = await database.fetch("SELECT pg_backend_pid()")
            frozen = (backend, int((tmp_path / "postgres/cluster/postmaster.pid").read_text().split()[0]))
            slow = asyncio.create_task(healthy.fetch("SELECT 1 FROM pg_sleep(2.4)"))
            for pid in frozen:
                os.kill(pid, signal.SIGSTOP)
            try:
                refusal = await outage(database.fetch("SELECT 1"))
            finally:
                for pid in frozen:
                    os.kill(pid, signal.SIGCONT)

            assert "stopped answering" in refusal.detail
            assert await slow == [(1,)]
            assert await database.fetch("SELECT 1") == [(1,)]


@pytest.fixture
def pgbouncer():
    """A transaction-mode PgBouncer with two connections to a new cluster, and a way to stop that cluster."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name, ExitStack() as server:
        conninfo = server.enter_context(embedded_postgres(Path(name)))
        # PgBouncer will not run as root, so it starts inside the cluster's folder as the cluster's owner.
        cluster = Path(conninfo_to_dict(conninfo)["host"])
        (cluster / "pgbouncer.ini").write_text(
            "[databases]\n* = host=/proc/self/cwd user=questledger\n[pgbouncer]\nunix_socket_dir = /proc/self/cwd\n"
            "listen_port = 6432\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n"
        )
        with subprocess.Popen([PGBOUNCER, "-q", "pgbouncer.ini"], cwd=cluster, user=cluster.stat().st_uid) as process:
            while not (cluster / ".s.PGSQL.6432").exists():
                assert process.poll() is None
                time.sleep(0.01)
            yield make_conninfo(conninfo, port=6432), server.close
            process.kill()


@pytest.mark.skipif(not PGBOUNCER, reason="PgBouncer is not installed")
async def test_it_works_behind_pgbouncer_and_refuses_when_that_loses_its_server(pgbouncer):
    conninfo, stop_server = pgbouncer
    migrate(conninfo)
    assert migrate(conninfo) == []
    async with opened(conninfo) as database:
        rows = await asyncio.gather(*(database.fetch(f"SELECT {n % 5} + %s", (n,)) for n in range(200)))
        assert rows == [[(n % 5 + n,)] for n in range(200)]

        stop_server()

        await outage(asyncio.wait_for(database.fetch("SELECT 1"), 30))


async def test_a_call_is_prepared_again_after_a_rollback_has_dropped_it(database_url):
    async with opened(database_url, max_connections=1) as database:
        await database.fetch("CREATE FUNCTION twice(n integer) RETURNS integer RETURN n * 2", prepare=False)
        assert await database.call("twice", [1]) == [(2,)]
        await database.fetch("SELECT 1")
        async with database.connection() as connection, connection.transaction(force_rollback=True):
            pass
        assert await database.fetch("SELECT name FROM pg_prepared_statements", prepare=False) == []

        assert await database.call("twice", [2]) == [(4,)]
