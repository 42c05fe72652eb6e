"""Delivery on several partitions, and across a split."""

import asyncio
import random
from collections import Counter

import psycopg
import pytest
from click.testing import CliRunner

from questledger.adapters.postgres import feed as postgres_feed
from questledger.adapters.postgres.database import Database
from questledger.adapters.postgres.repartition import PARTITION_COUNTS, partition_ids, repartition
from questledger.domain.players.commands import Complete, Grant, Issue
from questledger.domain.ports.feed import FeedStore
from questledger.domain.ports.ledger import ContractInstanceStore, JournalStore
from questledger.domain.refusals import STORE_UNAVAILABLE, Refusal
from questledger.domain.services.delivery.feed import Feed
from questledger.domain.services.delivery.webhooks import Replay
from questledger.domain.services.queries.search import PlayerSearch
from questledger.entrypoints.cli.main import main
from tests.support.clusters import sql
from tests.support.delivery import PACK, counted, create, drain, erase, one_in_each, sending, shows, until, write
from tests.support.wired_ledger import code_of, open_stack

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(("limit", "deliveries_only"), [(1, False), (3, False), (8, False), (8, True)])
async def test_a_busy_partition_holds_up_no_other(partitioned_url, limit, deliveries_only):
    async with open_stack(partitioned_url, PACK) as stack:
        feed, players = await stack.get(Feed), one_in_each(stack, 4)
        await write(stack, players[:1], grants=200, item="chip")
        await write(stack, players[1:], grants=20, item="chip")
        seen, cursor = Counter(), None
        for _ in range(8):
            page = await feed.read(cursor, limit, deliveries_only=deliveries_only)
            seen, cursor = seen + Counter(item.player_id for item in page.items), page.next_cursor

    assert seen == dict.fromkeys(players, 2 * limit)


async def test_a_damaged_cursor_of_many_partitions_is_refused_by_name(database_url):
    repartition(database_url, 64)
    async with open_stack(database_url, PACK) as stack:
        feed, rng = await stack.get(Feed), random.Random(7)
        await write(stack, one_in_each(stack, 64))
        seqs, cursor = await drain(stack, limit=50)
        assert (len(seqs), (await feed.read(cursor)).items) == (64, [])
        for _ in range(500):
            at = rng.randrange(len(cursor) + 1)
            noise = "".join(rng.choices("09.-_= \0aZ\u0663", k=rng.choice([0, 1, 1, 4, 3000])))
            if (damaged := cursor[:at] + noise + cursor[at + rng.choice([0, 1, 4]) :]) != cursor:
                assert await code_of(feed.read(damaged)) == "invalid_cursor"


async def test_everything_goes_on_across_splits_beside_running_servers(database_url, receiver):
    players, stop = [f"p{n}" for n in range(24)], asyncio.Event()
    async with sending(database_url) as stack, open_stack(database_url, PACK) as idle:
        webhook = await create(stack, receiver)
        await write(stack, players, grants=1)
        seen, cursor = await drain(stack)
        old_cursor, rounds = cursor, 0

        async def keep_writing():
            nonlocal rounds
            while not stop.is_set():
                grants = [Grant(player, {"iron": 1}, idempotency_key=str(rounds)) for player in players]
                rounds += not any(isinstance(each, Refusal) for each in await stack.run_all(grants))

        writer = asyncio.create_task(keep_writing())
        for count in (2, 16, None):
            if count:
                await asyncio.to_thread(repartition, database_url, count)
                await until(lambda before=rounds: rounds > before + 1)
            else:
                stop.set()
                await writer
            more, cursor = await drain(stack, cursor, limit=1000)
            seen = {player: seen[player] + more[player] for player in players}

        expected = {player: list(range(1, rounds + 3)) for player in players}
        await shows(stack, webhook, lag_entries=0)
        assert seen == receiver.accepted == expected
        assert (await drain(idle, old_cursor))[0] == {player: seqs[2:] for player, seqs in expected.items()}
        assert await counted(stack) == {"register": 24, "grant": 24 * (rounds + 1)}
        assert await stack.mismatches() == []


async def test_old_cursors_dead_messages_and_every_reader_survive_a_split(database_url, receiver):
    receiver.answer = lambda entry: 500 if entry["kind"] == "issue" else 200
    async with sending(database_url) as stack:
        webhook, players = await create(stack, receiver, retry_seconds=()), one_in_each(stack, 4)
        await write(stack, ["gone"])
        _, on_erased = await drain(stack)
        await write(stack, players)
        await erase(stack, "gone")
        issued = await stack.run_all([Issue(player, "escort") for player in players])
        await stack.run(Complete(players[0], issued[0].contract.contract_instance_id))
        await shows(stack, webhook, dead=4, lag_entries=0)
        dead = (await stack.webhooks.dead(webhook.id)).items

    async def journal(stack):
        return len(await (await stack.get(JournalStore)).page(stack.key(players[1]), 0, 9)) == 2

    async def endings(stack):
        contracts = [(stack.key(players[0]), sql(database_url, "SELECT number FROM contract_instance WHERE seq = 3"))]
        return len(await (await stack.get(ContractInstanceStore)).endings(contracts)) == 1

    async def recent(stack):
        return {each.player_id for each in await (await stack.get(PlayerSearch)).recent(9)} == set(players)

    async def entries(stack):
        return (
            all(found := (await (await stack.get(FeedStore)).entries([(stack.key(players[2]), 2)])).values()) and found
        )

    async def erasure(stack):
        return not (await erase(stack, players[3])).replayed

    for count, read in zip(PARTITION_COUNTS[1:], (journal, endings, recent, entries, erasure), strict=False):
        async with open_stack(database_url, PACK) as with_old_layout:
            repartition(database_url, count)
            assert await read(with_old_layout), read.__name__

    receiver.answer = lambda entry: 200
    async with sending(database_url) as stack:
        assert (await drain(stack, on_erased))[0] == (await drain(stack))[0]
        kept = [each for each in dead if each.player_id != players[3]]
        assert (await stack.webhooks.dead(webhook.id)).items == kept
        assert (await stack.webhooks.replay(webhook.id, Replay([kept[0].position]), "test")).queued == 1
        await shows(stack, webhook, dead=2, lag_entries=0)
        assert receiver.accepted[kept[0].player_id][-1] == 2


async def test_an_interrupted_run_leaves_a_working_ledger_and_the_next_finishes(partitioned_url):
    def interrupt(line):
        if "(2 of 4)" in line:
            raise InterruptedError

    async with open_stack(partitioned_url, PACK) as stack:
        await write(stack, players := one_in_each(stack, 16))
        _, cursor = await drain(stack)
        with pytest.raises(InterruptedError):
            repartition(partitioned_url, 16, interrupt)
        await write(stack, players, grants=1)
        seqs, cursor = await drain(stack, cursor)
        assert (sql(partitioned_url, "SELECT count(*) FROM partition"), seqs) == (7, {each: [2] for each in players})

        assert [repartition(partitioned_url, 16) for _ in range(2)] == [3, 0]

        await write(stack, players, grants=1)
        assert (await drain(stack, cursor))[0] == {each: [3] for each in players}


def test_the_command_shows_progress_and_refuses_a_wrong_count(database_url):
    def run(count):
        return CliRunner().invoke(main, ["repartition", "--database-url", database_url, "--partitions", str(count)])

    done, lower, odd = run(8), run(4), run(12)

    assert (done.exit_code, lower.exit_code, odd.exit_code) == (0, 1, 1)
    assert "journal: 0 rows" in done.output and "has 8 partitions" in done.output
    assert "Ask for 8 or more" in lower.output and "power of two" in odd.output


def test_a_split_knows_every_table_that_has_a_partition(database_url):
    source = sql(database_url, "SELECT prosrc FROM pg_proc WHERE proname = 'split_partition'")
    tables = "SELECT array_agg(table_name::text) FROM information_schema.columns WHERE column_name = 'partition'"
    moved = source.partition("ARRAY '{")[2].partition("}")[0].split(", ")
    assert sorted(sql(database_url, tables)) == sorted([*moved, "feed_gap"])


def test_no_id_is_used_twice_and_each_falls_in_its_own_hash_range(database_url):
    with psycopg.connect(database_url) as connection:
        layouts = [partition_ids(connection, count) for count in PARTITION_COUNTS]
        for ids in layouts:
            hashes = connection.execute("SELECT hashint4(unnest(%s::integer[]))", [ids])
            assert [(hash_ + 2**31) // (2**32 // len(ids)) for (hash_,) in hashes] == list(range(len(ids)))
    assert len({id_ for ids in layouts for id_ in ids}) == sum(PARTITION_COUNTS)


async def test_the_other_partitions_go_on_while_one_cannot_be_reached(partitioned_url, receiver, monkeypatch):
    monkeypatch.setattr(postgres_feed, "_PROBE_EVERY_S", 0.02)
    down, fetch = {sql(partitioned_url, "SELECT id FROM partition WHERE first_key = 0")}, Database.fetch

    async def fetch_unless_down(self, statement, params=None, **options):
        # As a Citus coordinator answers when the node of a shard is down.
        if statement in postgres_feed._SQL.values() and down & set(map(int, str(params[0]).strip("{}").split(","))):
            raise STORE_UNAVAILABLE("connection to the remote node failed", sent=True)
        return await fetch(self, statement, params, **options)

    async with sending(partitioned_url) as stack:
        cut_off, *others = players = one_in_each(stack, 4)
        receiver.answer = lambda entry: 500 if entry["player_id"] == cut_off else 200
        webhook = await create(stack, receiver, retry_seconds=(3600,))
        await write(stack, players)
        await shows(stack, webhook, lag_entries=1, last_error="The receiver answered 500.")
        monkeypatch.setattr(Database, "fetch", fetch_unless_down)
        receiver.answer = lambda entry: 200
        await stack.webhooks.resume(webhook.id, "test")
        await write(stack, players, grants=1)

        seqs, cursor = await drain(stack)
        await until(lambda: receiver.count() == 6)
        assert seqs == receiver.accepted == {player: [1, 2] for player in others}
        assert (await counted(stack))["grant"] >= 3
        assert await code_of((await stack.get(Feed)).read(start="now")) == "store_unavailable"

        poll = asyncio.create_task((await stack.get(Feed)).read(cursor, wait_s=30))
        down.clear()
        assert [(item.player_id, item.seq) for item in (await poll).items] == [(cut_off, 1), (cut_off, 2)]
        await until(lambda: receiver.accepted.get(cut_off) == [1, 2])
        assert await counted(stack) == {"register": 4, "grant": 4}
