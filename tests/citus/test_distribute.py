"""`distribute`, and what changes a distributed ledger's shape afterwards: `repartition` and later migrations."""

import asyncio
import shutil
from importlib.resources import files

import psycopg
import pytest

from questledger.adapters.postgres.distribute import distribute
from questledger.adapters.postgres.migrator import migrate
from questledger.adapters.postgres.repartition import repartition
from questledger.domain.players.commands import Grant
from questledger.domain.refusals import Refusal, Refused
from tests.release import test_stored_database as release
from tests.release.records import read_feed
from tests.support.citus import as_superuser, on
from tests.support.clusters import sql
from tests.support.delivery import PACK, counted, create, drain, one_in_each, sending, shows, until, write
from tests.support.release import load, serve
from tests.support.servers import questledger
from tests.support.wired_ledger import open_stack

pytestmark = pytest.mark.anyio

ROWS_BY_SHARD = "SELECT array_agg(result::integer) FROM run_command_on_shards('partition', 'SELECT count(*) FROM %s')"
LATER_MIGRATION = """
ALTER TABLE journal ADD COLUMN note text;
ALTER TABLE webhook_endpoint ADD COLUMN note text;
CREATE INDEX notes ON journal (note);
CREATE TABLE badge (partition integer, player bigint, PRIMARY KEY (player, partition));
CREATE TRIGGER append_only BEFORE DELETE ON badge EXECUTE FUNCTION refuse_change('it is append-only');
CREATE TABLE season (number integer PRIMARY KEY);
INSERT INTO season VALUES (1);
DROP FUNCTION locked_players;
CREATE FUNCTION locked_players(part integer) RETURNS integer LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan
AS $$ BEGIN INSERT INTO badge VALUES (part, 1); RETURN inet_server_port(); END $$;
"""


def test_a_new_ledger_is_distributed_with_progress_and_a_second_run_changes_nothing(cluster):
    with cluster.database() as url:
        first, second = (questledger("distribute", "--database-url", url) for _ in range(2))

        assert (first.returncode, second.returncode) == (0, 0), first.stderr + second.stderr
        assert "Copying journal" in first.stderr and second.stderr == ""
        assert first.stdout == second.stdout and first.stdout.count(": 1 partition\n") == 2


def test_the_released_database_reads_the_same_and_its_webhooks_go_on(tmp_path, cluster, receiver):
    # The webhooks now have other receivers.
    reads = [each for each in release.RECORD["reads"] if each["request"]["path"] != "/v1/webhooks"]
    with cluster.database() as url, release.Receiver() as dead:
        load(url, (receiver, dead))

        distribute(url, 4)

        assert sql(url, "SELECT pg_relation_size('journal')") == 0
        release.assert_verified(url, len(release.RECORD["feed"]))
        with serve(tmp_path, on(cluster.workers[1], url), "--no-worker") as server:
            release.assert_same_replies(server.client, reads + release.RECORD["outcomes"])
            release.assert_same_entries(release.RECORD["feed"], read_feed(server.client)[0])
        with serve(tmp_path, url, "--allow-private-webhooks") as server:
            release.check_backlogs_are_delivered(server.client, {"waiting": receiver, "dead": dead})
            release.check_tallies_catch_up(server.url)


async def test_everything_goes_on_beside_an_interrupted_run_a_whole_one_and_a_repartition(cluster, receiver):
    def interrupt(line):
        if line.startswith("Copying player"):
            raise InterruptedError

    def interrupted_run():
        with pytest.raises(InterruptedError):
            distribute(url, progress=interrupt)

    async def keep_writing():
        nonlocal rounds
        while not stop.is_set():
            results = await stack.run_all([Grant(each, {"iron": 1}, idempotency_key=str(rounds)) for each in players])
            refusals.extend(each for each in results if isinstance(each, Refusal))
            rounds += not any(isinstance(each, Refusal) for each in results)

    players, stop, rounds, refusals = [f"p{n}" for n in range(24)], asyncio.Event(), 0, []
    with cluster.database() as url:
        migrate(url)
        async with sending(url) as stack:
            webhook = await create(stack, receiver)
            await write(stack, players)
            _, cursor = await drain(stack)
            writer = asyncio.create_task(keep_writing())
            for step in (interrupted_run, lambda: distribute(url), lambda: repartition(url, 8)):
                await asyncio.to_thread(step)
                await until(lambda before=rounds: writer.done() or rounds > before + 1)
            stop.set()
            await writer

            await shows(stack, webhook, lag_entries=0)
            expected = {player: list(range(2, rounds + 2)) for player in players}
            assert (await drain(stack, cursor))[0] == expected
            # A move is an outage, after which a webhook sends again what it had not recorded as sent.
            first_seen = {player: list(dict.fromkeys(seqs)) for player, seqs in receiver.accepted.items()}
            assert first_seen == {player: [1, *seqs] for player, seqs in expected.items()}
            assert await counted(stack) == {"register": 24, "grant": 24 * rounds}
            assert await stack.mismatches() == []
        assert [each for each in refusals if each.code not in ("store_unavailable", "commit_unknown")] == []
        assert (sql(url, ROWS_BY_SHARD), list(distribute(url).values())) == ([1] * 8, [4, 4])


async def test_a_later_migration_runs_on_a_distributed_ledger(tmp_path, cluster, coordinator_url):
    folder, worker_url = (
        shutil.copytree(files("questledger.migrations"), tmp_path / "later"),
        on(cluster.workers[0], coordinator_url),
    )
    (folder / "V999__later.sql").write_text(LATER_MIGRATION)
    async with open_stack(coordinator_url, PACK) as stack:
        await write(stack, players := one_in_each(stack, 4))
        with pytest.raises(Refused, match="URL of the coordinator"):
            migrate(worker_url, folder)

        assert migrate(coordinator_url, folder) == ["V999__later"]

        await write(stack, players, grants=1)
    first = sql(coordinator_url, "SELECT id FROM partition_range WHERE first_key = 0")
    assert sql(coordinator_url, f"SELECT locked_players({first})") == cluster.worker_of(coordinator_url, 0).port
    assert sql(worker_url, "SELECT number FROM season") == sql(worker_url, "SELECT count(*) FROM badge") == 1
    with pytest.raises(psycopg.IntegrityError):
        sql(worker_url, "DELETE FROM badge")


def test_a_cluster_that_is_not_ready_is_refused_with_the_fix(cluster):
    def refusal(url):
        done = questledger("distribute", "--database-url", url)
        assert done.returncode == 1
        return done.stderr

    with cluster.database() as url:
        assert f"coordinator, 127.0.0.1:{cluster.coordinator.port}" in refusal(on(cluster.workers[0], url))
        for node, fix in zip(cluster.nodes, ("citus_set_coordinator_host", None, "citus_add_node"), strict=True):
            sql(as_superuser(url), f"SELECT citus_remove_node('127.0.0.1', {node.port})")
            assert fix is None or fix in refusal(url)
        assert sql(url, "SELECT to_regclass('journal')") is None
