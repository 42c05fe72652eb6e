"""The upgrade of the database that release 0.1.0 wrote, when it is interrupted, damaged, or still in use."""

import re
import subprocess

import psycopg
import pytest

from questledger.adapters.postgres.migrator import migrate
from tests.release.records import FILES, hashes_by_player, read_feed, recorded
from tests.support.clusters import sql
from tests.support.release import applied_migrations, load, row_counts, serve
from tests.support.servers import QUESTLEDGER, environment, eventually, questledger

RECORD = recorded("record.json.gz")
WAITING = "SELECT true FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
# As after a move by logical replication, which restarts the sequence: the last entries have positions 1 to 20.
RESTART_POSITIONS = """
SET session_replication_role = replica;
UPDATE journal j SET position = last.place
FROM (
    SELECT position, row_number() OVER (ORDER BY position) AS place
    FROM (SELECT position FROM journal ORDER BY position DESC LIMIT 20) newest
) last
WHERE j.position = last.position;
"""


@pytest.fixture
def url(empty_database_url):
    load(empty_database_url)
    return empty_database_url


def test_an_upgraded_ledger_takes_its_revision_from_the_clock(url):
    began = sql(url, "SELECT floor(extract(epoch FROM now()))")

    migrate(url)

    assert sql(url, "SELECT min(revision) FROM partition") >= began


def test_an_upgrade_that_is_killed_twice_resumes_with_nothing_lost(tmp_path, url):
    before, finished = row_counts(url), []
    # Each lock holds one migration up after its first statements have run.
    for table in ("feed_gap", "claim"):
        with psycopg.connect(url) as obstacle:
            obstacle.execute(f"LOCK TABLE {table} IN ACCESS SHARE MODE")
            with subprocess.Popen([QUESTLEDGER, "migrate", "--database-url", url], env=environment()) as process:
                try:
                    eventually(lambda: sql(url, WAITING), timeout_s=60)
                finally:
                    process.kill()
        eventually(lambda: not sql(url, WAITING))
        finished.append(applied_migrations(url)[-1][:4])

    resumed = migrate(url)

    assert (finished, resumed[0][:4], row_counts(url)) == (["V007", "V010"], "V011", before)
    verified = questledger("audit", "verify", "--database-url", url)
    assert (verified.returncode, f"{len(RECORD['feed']):,} entries" in verified.stdout) == (0, True)
    with serve(tmp_path, url, "--no-worker") as server:
        assert hashes_by_player(read_feed(server.client)[0]) == hashes_by_player(RECORD["feed"])


def test_entries_whose_positions_were_given_out_twice_reach_the_feed_in_order(tmp_path, url):
    sql(url, RESTART_POSITIONS)
    repeated = "SELECT count(*) - count(DISTINCT position) FROM journal"
    assert sql(url, repeated) > 0

    migrate(url)

    assert sql(url, repeated) == 0
    with serve(tmp_path, url, "--no-worker") as server:
        assert hashes_by_player(read_feed(server.client)[0]) == hashes_by_player(RECORD["feed"])


def states_after(connection, statements):
    """The SQLSTATE of each statement, run with a null for each parameter and rolled back."""
    states = {}
    for name, statement in statements.items():
        try:
            with connection.transaction(force_rollback=True):
                if statement.startswith("COPY"):
                    with connection.cursor().copy(statement):
                        pass
                else:
                    connection.execute(re.sub(r"%(\(\w+\))?[sb]", "NULL", statement))
            states[name] = "00000"
        except psycopg.Error as error:
            states[name] = error.sqlstate
    return states


def test_every_write_of_a_process_of_the_release_that_still_runs_fails(url):
    _, *parts = re.split(r"^-- name: (\S+)\n", (FILES / "writes.sql").read_text(), flags=re.MULTILINE)
    writes = dict(zip(parts[::2], parts[1::2], strict=True))
    with psycopg.connect(url, autocommit=True) as old:
        before = states_after(old, writes)

        migrate(url)

        after = states_after(old, writes)
    # These fail whatever the parameters are: an undefined table, column or function.
    undefined = {"42P01", "42703", "42883"}
    assert [name for name in writes if before[name] not in undefined and after[name] in undefined] == list(writes)
    assert len(writes) == 33
