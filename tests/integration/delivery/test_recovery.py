"""Delivery after restores, failovers, moves and damage. It refuses or repeats, and never skips."""

import asyncio
import json
import subprocess
from datetime import UTC, datetime

import psycopg
import pytest

from questledger.adapters.postgres.migrator import migrate
from questledger.adapters.postgres.repartition import repartition
from questledger.domain.players.commands import Grant
from questledger.domain.ports.delivery import AckAndFetch, Message, WebhookStore
from questledger.domain.ports.feed import Place
from questledger.domain.services.delivery import dispatcher
from questledger.domain.services.delivery.feed import Feed
from questledger.domain.services.delivery.webhooks import NewWebhook, Replay, Webhooks
from tests.support.clusters import Postgres, new_database, postgres_program, sql
from tests.support.delivery import PACK, counted, create, drain, one_in_each, sending, shows, until, write
from tests.support.wired_ledger import code_of, open_stack

pytestmark = pytest.mark.anyio


def copy(source, target, *options):
    dump = subprocess.run([postgres_program("pg_dump"), "-Fc", *options, source], capture_output=True, check=True)
    subprocess.run([postgres_program("pg_restore"), "-d", target], input=dump.stdout, check=True)


def copy_rows(source, target, tables):
    """Replace rows as logical replication does: with no trigger, and no sequence."""
    with psycopg.connect(source) as origin, psycopg.connect(target) as replica:
        replica.execute("SET session_replication_role = replica")
        for table in tables:
            replica.execute(f"DELETE FROM {table}")
            with origin.cursor().copy(f"COPY {table} TO STDOUT") as rows:
                data = b"".join(rows)
            with replica.cursor().copy(f"COPY {table} FROM STDIN") as rows:
                rows.write(data)


def events(log, name):
    return [event for event in map(json.loads, log.read_text().splitlines()) if event["event"] == name]


@pytest.fixture(scope="module")
def primary(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("recovery") / "primary") as primary:
        sql(primary.url, "ALTER SYSTEM SET wal_level = logical")
        primary.kill()
        primary.start()
        yield primary


@pytest.fixture
def primary_url(primary):
    with new_database(primary.url) as url:
        migrate(url)
        yield url


async def test_a_backup_with_a_commit_in_flight_continues_no_cursor_past_that_commit(
    partitioned_url, empty_database_url
):
    async with (
        open_stack(partitioned_url, PACK) as stack,
        await psycopg.AsyncConnection.connect(partitioned_url, autocommit=True) as blocker,
    ):
        await write(stack, players := one_in_each(stack, 4))
        # The commit has numbered its entry when it comes to wait here.
        await blocker.execute("""
            CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
                AS $$ BEGIN PERFORM pg_advisory_xact_lock_shared(7); RETURN NULL; END $$;
            CREATE TRIGGER hold AFTER INSERT ON claim FOR EACH ROW WHEN (NEW.name = 'slow') EXECUTE FUNCTION hold();
            SELECT pg_advisory_lock(7)
        """)
        slow = stack.run(Grant(players[0], {"chip": 1}, idempotency_key="slow"))
        await until(lambda: sql(partitioned_url, "SELECT true FROM pg_locks WHERE objid = 7 AND NOT granted"))
        await write(stack, players[1:], grants=1)
        seqs, without_slow = await drain(stack)
        await asyncio.to_thread(copy, partitioned_url, empty_database_url)
        await blocker.execute("SELECT pg_advisory_unlock(7)")
        await slow
        later, with_slow = await drain(stack, without_slow)

    assert (seqs[players[0]], seqs[players[1]], later) == ([1], [1, 2], {players[0]: [2]})
    async with open_stack(empty_database_url, PACK) as restored:
        await write(restored, players[:1], grants=2)
        assert await code_of(drain(restored, with_slow)) == "feed_cursor_lost"
        assert (await drain(restored, without_slow))[0] == {players[0]: [2, 3]}


async def test_a_standby_skips_nothing_and_asks_a_cursor_that_is_ahead_to_wait(primary, primary_url, tmp_path):
    async with open_stack(primary_url, PACK) as stack:
        await write(stack, players := one_in_each(stack, 2))
        with Postgres(tmp_path / "standby", standby_of=primary) as standby:
            standby_url = psycopg.conninfo.make_conninfo(primary_url, port=standby.port)

            async def replay():
                sql(standby.url, "SELECT pg_wal_replay_resume()")
                end = sql(primary.url, "SELECT pg_current_wal_flush_lsn()")
                await until(lambda: sql(standby.url, f"SELECT pg_last_wal_replay_lsn() >= '{end}'"))
                sql(standby.url, "SELECT pg_wal_replay_pause()")
                await until(lambda: sql(standby.url, "SELECT pg_get_wal_replay_pause_state() = 'paused'"))

            await replay()
            async with open_stack(standby_url, PACK) as reader:
                _, cursor = await drain(reader)
                for seq, partitions in ((2, 1), (3, 2), (4, 2)):
                    repartition(primary_url, partitions)
                    await write(stack, players, grants=1)
                    _, ahead = await drain(stack)
                    assert await code_of(drain(reader, ahead)) == "store_unavailable"
                    await replay()
                    seqs, cursor = await drain(reader, cursor)
                    assert (seqs, (await drain(reader, ahead))[0]) == ({each: [seq] for each in players}, {})


async def test_a_running_webhook_sends_every_entry_of_a_promoted_standby(
    primary, primary_url, receiver, tmp_path, monkeypatch
):
    monkeypatch.setattr(dispatcher, "LEASE_S", 2)
    with Postgres(tmp_path / "standby", standby_of=primary) as standby:
        standby_url = psycopg.conninfo.make_conninfo(primary_url, port=standby.port)
        hosts = {"host": "127.0.0.1,127.0.0.1", "port": f"{standby.port},{primary.port}"}
        async with sending(
            psycopg.conninfo.make_conninfo(primary_url, **hosts, target_session_attrs="primary")
        ) as stack:
            webhook = await create(stack, receiver, timeout_seconds=30)
            await write(stack, ["p1"])
            await until(receiver.count)
            await until(lambda: sql(standby_url, "SELECT position = 1 FROM webhook_endpoint"))
            sql(standby.url, "ALTER SYSTEM SET primary_conninfo = ''")
            sql(standby.url, "SELECT pg_reload_conf()")
            await until(lambda: not sql(standby.url, "SELECT pid FROM pg_stat_wal_receiver"))
            receiver.answer = lambda entry: receiver.hang(entry) if "iron" in entry["items"] else 200
            await write(stack, ["p1"], grants=2)
            await until(lambda: any(b"iron" in body for _, body in receiver.requests))

            sql(standby.url, "SELECT pg_promote()")
            async with open_stack(standby_url, PACK) as promoted:
                await write(promoted, ["p1"], grants=3, item="chip")
            ours = "datname = current_database() AND pid <> pg_backend_pid()"
            sql(primary_url, f"SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE {ours}")
            receiver.released.set()

            def chips_sent():
                return {entry["seq"] for _, body in receiver.requests if (entry := json.loads(body)).get("deliveries")}

            await until(lambda: chips_sent() == {2, 3, 4})
            await shows(stack, webhook, lag_entries=0, dead=0)


@pytest.mark.parametrize("how", ["logical replication", "rows alone"])
async def test_after_a_move_new_entries_reach_the_feed_webhooks_and_stats(primary, primary_url, receiver, how):
    repartition(primary_url, 2)
    async with sending(primary_url) as stack:
        webhook = await create(stack, receiver)
        await write(stack, players := one_in_each(stack, 2), grants=2)
        _, cursor = await drain(stack)
        await shows(stack, webhook, lag_entries=0)
        await counted(stack)

    with new_database(primary.url) as target:
        copy(primary_url, target, "--schema-only")
        if how == "rows alone":
            tables = sql(target, "SELECT array_agg(tablename::text) FROM pg_tables WHERE schemaname = 'public'")
            copy_rows(primary_url, target, tables)
        else:
            sql(primary_url, "CREATE PUBLICATION move FOR ALL TABLES")
            sql(primary_url, "SELECT pg_create_logical_replication_slot('move', 'pgoutput')")
            options = "create_slot = false"
            sql(target, f"CREATE SUBSCRIPTION move CONNECTION '{primary_url}' PUBLICATION move WITH ({options})")
            await until(lambda: sql(target, "SELECT bool_and(srsubstate IN ('s', 'r')) FROM pg_subscription_rel"), 50)
            sql(target, "DROP SUBSCRIPTION move")

        async with sending(target) as moved:
            await write(moved, players, grants=1)
            assert (await drain(moved, cursor))[0] == {each: [4] for each in players}
            await shows(moved, webhook, lag_entries=0)
            assert receiver.accepted == {each: [1, 2, 3, 4] for each in players}
            assert await counted(moved) == {"register": 2, "grant": 6}


async def test_a_webhook_and_stats_that_are_ahead_of_the_journal_go_back(
    database_url, empty_database_url, receiver, tmp_path
):
    async with sending(database_url) as stack:
        await write(stack, ["before"])
        webhook = await create(stack, receiver, retry_seconds=())
        await write(stack, ["p1"])
        await asyncio.to_thread(copy, database_url, empty_database_url)
        await shows(stack, webhook, lag_entries=0)
        receiver.answer = lambda entry: 500
        await write(stack, ["p1"], grants=3)
        await shows(stack, webhook, dead=3)
        await counted(stack)
    copy_rows(
        database_url, empty_database_url, ["webhook_endpoint", "webhook_queue", "hourly_stat", "stats_checkpoint"]
    )
    async with open_stack(empty_database_url, PACK) as stack:
        await write(stack, ["p1"], grants=4, item="chip")

    receiver.answer = lambda entry: 200
    async with sending(empty_database_url, audit_log=str(log := tmp_path / "log")) as stack:
        await until(lambda: receiver.count() == 6)
        assert (await stack.webhooks.dead(webhook.id)).items == []
        await stack.webhooks.replay(webhook.id, Replay(), "test")
        await shows(stack, webhook, lag_entries=0, dead=0)
        assert await counted(stack) == {"register": 2, "grant": 4}

    assert receiver.accepted == {"p1": [1, 1, 2, 3, 4, 5]}
    assert len(events(log, "webhook_rewound")) == 1 and events(log, "stats_reset")


async def test_results_from_before_a_failover_acknowledge_no_other_entry(database_url, empty_database_url, receiver):
    """The lease survives on the new primary, where the same position is then given to another entry."""
    async with open_stack(database_url, PACK, allow_private_webhooks=True) as stack:
        store, now = await stack.get(WebhookStore), datetime.now(UTC)
        created = await (await stack.get(Webhooks)).create(NewWebhook(receiver.url), "test")
        lease = await store.claim("holder", 60)
        copy(database_url, empty_database_url)
        lost = (Place(0, 1, 99),)
        queue = AckAndFetch(now, 60, lease.cursor, lost, new_messages=[Message(5, 1, 1, 99, 10)], wants_more=True)
        assert len(await store.ack_and_fetch(created.id, "holder", queue)) == 1

    async with open_stack(empty_database_url, PACK) as stack:
        store = await stack.get(WebhookStore)
        assert await store.ack_and_fetch(created.id, "holder", AckAndFetch(now, 60, lost, lost, done=[(5, 1)])) is None
        assert (await store.claim("next", 60)).cursor == lease.cursor


async def test_an_entry_that_cannot_be_decoded_is_reported_and_stops_nothing(database_url, receiver, tmp_path):
    async with open_stack(database_url, PACK) as stack:
        await write(stack, ["damaged", "whole"], grants=2, item="chip")
        entry = f"WHERE player = {stack.key('damaged')} AND seq = 2"
    sql(database_url, f"SET session_replication_role = replica; UPDATE journal SET body = 'x' || body {entry}")

    async with sending(database_url, audit_log=str(log := tmp_path / "log")) as stack:
        webhook = await create(stack, receiver, start="beginning", deliveries_only=True)
        page = await (await stack.get(Feed)).read(deliveries_only=True)
        await shows(stack, webhook, lag_entries=0, dead=1)

        assert [(item.player_id, item.kind) for item in page.items if item.seq == 2] == [
            ("damaged", "unreadable"),
            ("whole", "grant"),
        ]
        assert receiver.accepted == {"damaged": [3], "whole": [2, 3]}
        assert [(each.seq, each.kind) for each in (await stack.webhooks.dead(webhook.id)).items] == [(2, "unreadable")]
        assert await counted(stack) == {"register": 2, "grant": 3, "unreadable": 1}

        sql(database_url, f"SET session_replication_role = replica; UPDATE journal SET body = substr(body, 2) {entry}")
        await stack.webhooks.replay(webhook.id, Replay(), "test")
        await until(lambda: receiver.accepted["damaged"] == [3, 2])

    assert {event["seq"] for event in events(log, "entry_unreadable")} == {2}
