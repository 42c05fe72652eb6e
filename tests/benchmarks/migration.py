"""`questledger migrate` on a database in the layout of release 0.1.0: each step, then a run that is killed and resumed.

The database is the one in tests/release, plus copies of one of its players who has five entries. The copies have
rows of a real size in every table, but the hashes of the original, so `audit verify` would not accept them.
"""

import argparse
import re
import subprocess
import time

from psycopg.conninfo import conninfo_to_dict

from tests.benchmarks.harness import report, workbench
from tests.support.clusters import new_database, sql
from tests.support.release import KEPT_TABLES, applied_migrations, load, row_counts
from tests.support.servers import QUESTLEDGER, environment, eventually, questledger

COPY_PLAYER = """
CREATE TEMPORARY TABLE original AS
SELECT * FROM player p WHERE seq = 5 AND player_id IS NOT NULL
ORDER BY (SELECT count(*) FROM claim WHERE player = p.key) > 0 DESC,
    (SELECT count(*) FROM contract_instance WHERE player = p.key) DESC, key
LIMIT 1;
CREATE TEMPORARY TABLE copy AS
SELECT o.key AS original, hashint8extended(n, 0) & 9223372036854775807 AS key, 'copy-' || n AS player_id
FROM original o, generate_series(1, {players}) n;

INSERT INTO player SELECT c.key, seq, state_seq, c.player_id, head, previous_head, state FROM copy c, original;
INSERT INTO journal (player, seq, hash, body)
SELECT c.key, seq, hash, body FROM copy c JOIN journal ON player = original ORDER BY seq, c.player_id;
INSERT INTO claim SELECT c.key, seq, is_event, name FROM copy c JOIN claim ON player = original;
INSERT INTO contract_instance
SELECT c.key, number, seq, status, pack_version, slot, board_id, template_id, due_at, progress
FROM copy c JOIN contract_instance ON player = original;
INSERT INTO contract_outcome
SELECT c.key, recorded_at, number, seq, granted FROM copy c JOIN contract_outcome ON player = original;
INSERT INTO faction_standing SELECT c.key, standing, faction_id FROM copy c JOIN faction_standing ON player = original;
INSERT INTO reputation_delta
SELECT c.key, recorded_at, requested, seq, position, applied, resulting, contract, faction_id, source_kind, source_id
FROM copy c JOIN reputation_delta ON player = original;
"""
SIZE = "SELECT pg_database_size(current_database())"
# The run is killed during the step that rewrites `contract_instance`.
REWRITING = (
    "SELECT true FROM pg_locks WHERE relation = 'contract_instance'::regclass AND mode = 'AccessExclusiveLock'"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)


def migrate(url, title):
    began = time.perf_counter()
    done = questledger("migrate", "--database-url", url)
    assert done.returncode == 0, done.stderr
    report(title, time.perf_counter() - began, "s")
    for name, seconds in re.findall(r"Applied (\w+) in ([\d.]+) s", done.stderr):
        report(f"  {name}", float(seconds), "s")


def kill_midway(url):
    command = [QUESTLEDGER, "migrate", "--database-url", url]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: process.poll() is not None or sql(url, REWRITING), timeout_s=3600)
            assert process.poll() is None, "the migration ended before it could be killed; use more players"
        finally:
            process.kill()
    print(f"Killed after {applied_migrations(url)[-1]}", flush=True)


def main(arguments):
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--database-url", help="A PostgreSQL server to create databases on. Default: an embedded one.")
    options.add_argument("--players", type=int, default=1_000_000, help="Default: 1,000,000.")
    options = options.parse_args(arguments)
    with workbench(options.database_url) as (_, postgres), new_database(postgres) as released:
        load(released)
        sql(released, COPY_PLAYER.format(players=options.players))
        sql(released, "VACUUM ANALYZE")
        before = row_counts(released)
        assert before["journal"] > 5 * options.players, before
        for table in KEPT_TABLES:
            report(f"Rows in {table}", before[table])
        report("Size before", sql(released, SIZE) / 1e6, "MB")

        with new_database(postgres, conninfo_to_dict(released)["dbname"]) as copy:
            migrate(copy, "`questledger migrate`")
            report("Size after", sql(copy, SIZE) / 1e6, "MB")
            assert row_counts(copy) == before
            steps = applied_migrations(copy)

        kill_midway(released)
        migrate(released, "`questledger migrate`, resumed")
        assert (row_counts(released), applied_migrations(released)) == (before, steps)
        print("Both runs kept every row.")
