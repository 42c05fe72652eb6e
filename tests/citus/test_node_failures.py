"""A worker that is down, and shards that move while they take commands."""

import asyncio
import signal
from collections import defaultdict
from datetime import timedelta
from uuid import uuid4

import psycopg
import pytest

from questledger.adapters.packs import parse_pack
from questledger.adapters.postgres.repartition import repartition
from questledger.domain.players.commands import Grant, Issue
from questledger.domain.ports.ledger import PlayerStore, Writer
from questledger.domain.refusals import Refusal, Refused
from questledger.domain.services.queries.search import PlayerSearch
from tests.support.citus import as_superuser, on
from tests.support.delivery import PACK, create, drain, erase, one_in_each, sending, until, write
from tests.support.servers import questledger
from tests.support.wired_ledger import code_of, codes, open_stack

pytestmark = pytest.mark.anyio

TIMED = PACK + "  dash: {time_limit: PT1H}\n"
PLACES = "SELECT shardid, nodeport FROM citus_shards WHERE table_name = 'partition'::regclass"
MOVE = "SELECT citus_move_shard_placement(%s, '127.0.0.1', %s, '127.0.0.1', %s, %s)"
RETRIED = {"store_unavailable", "commit_unknown"}


async def test_the_other_players_go_on_while_a_worker_is_down(cluster, coordinator_url, receiver):
    url = coordinator_url
    async with sending(url, test_clock=True) as stack:
        await stack.packs.publish(parse_pack(TIMED), "test")
        await create(stack, receiver)
        await write(stack, players := one_in_each(stack, 4))
        await stack.run_all([Issue(player, "dash") for player in players])
        await until(lambda: receiver.count() == 8)
        (_, now), (_, cursor) = await stack.queries.rules_and_time(), await drain(stack)
    async with open_stack(url, PACK, test_clock=True) as stack:
        await (await stack.get(PlayerStore)).set_test_now(now + timedelta(hours=2))
    # The one with the first partition.
    down = cluster.worker_of(url, 0)
    cut_off = [player for player in players if cluster.worker_of(url, stack.key(player)) is down]
    others = sorted({*players} - {*cut_off})

    down.kill()
    try:
        # It starts only now. The third entry of each player is the expiry.
        async with sending(url, test_clock=True) as stack:
            await (await stack.get(Writer)).probe()
            await until(lambda: all(receiver.accepted[player] == [1, 2, 3] for player in others))
            grants = [Grant(player, {"iron": 1}, idempotency_key="k") for player in (*others, *cut_off)]
            results = codes(await stack.run_all(grants))
            assert results == ["ok", "ok", "store_unavailable", "store_unavailable"]
            assert (await stack.queries.player(others[0])).items == {"iron": 1}
            assert await code_of(stack.queries.player(cut_off[0])) == "store_unavailable"
            assert await (await stack.get(PlayerSearch)).search("p", "", 9) == others
            assert (
                await code_of(stack.packs.publish(parse_pack(PACK.replace("3", "4") + TIMED[len(PACK) :]), "test"))
                == "store_unavailable"
            )
            assert questledger("keys", "create", "new", "--role", "read_only", "--database-url", url).returncode == 0
            seqs, cursor = await drain(stack, cursor)
            assert seqs == {player: [3, 4] for player in others}
            await erase(stack, others[1])

            down.start()

            await until(lambda: all(receiver.accepted[player] == [1, 2, 3] for player in cut_off))
            assert codes(await stack.run_all(grants[2:])) == ["ok", "ok"]
            assert (await drain(stack, cursor))[0] == {None: [5]} | {player: [3, 4] for player in cut_off}
            assert (len(await stack.packs.versions()), await stack.mismatches()) == (2, [])
    finally:
        if down.process.poll() is not None:
            down.start()


async def test_calls_to_a_worker_that_accepts_no_connection_leave_the_pool_to_the_others(cluster, coordinator_url):
    repartition(coordinator_url, 32)
    silent = cluster.worker_of(coordinator_url, 0)
    async with open_stack(coordinator_url, PACK) as stack:
        await write(stack, players := one_in_each(stack, 32))
        cut_off = [player for player in players if cluster.worker_of(coordinator_url, stack.key(player)) is silent]

    async def wanted_answers():
        results = await stack.run_all([Grant(player, {"iron": 1}, idempotency_key=uuid4().hex) for player in players])
        return codes(results) == ["store_unavailable" if player in cut_off else "ok" for player in players]

    silent.process.send_signal(signal.SIGSTOP)
    try:
        async with open_stack(coordinator_url, PACK) as stack:
            await until(wanted_answers, timeout_s=60)
            assert [await wanted_answers() for _ in range(3)] == [True] * 3
            silent.process.send_signal(signal.SIGCONT)
            cut_off.clear()
            await until(wanted_answers)
    finally:
        silent.process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("mode", ["force_logical", "block_writes"])
async def test_racing_writers_and_a_follower_lose_nothing_while_shards_move(cluster, coordinator_url, mode):
    def move_all():
        with psycopg.connect(as_superuser(coordinator_url), autocommit=True) as connection:
            for shard, port in connection.execute(PLACES).fetchall():
                (other,) = {each.port for each in cluster.workers} - {port}
                connection.execute(MOVE, (shard, port, other, mode))

    async def keep_writing(stack, name):
        rounds, is_whole = 0, False
        while not (moving.done() and is_whole):
            grants = [Grant(player, {"iron": 1}, idempotency_key=f"{name}{rounds}") for player in players]
            results = await stack.run_all(grants)
            refusals.extend(each for each in results if isinstance(each, Refusal) and each.code not in RETRIED)
            rounds += (is_whole := {*codes(results)} == {"ok"})
        return rounds

    async def follow():
        cursor, is_last = None, False
        while not is_last:
            is_last = writers.done()
            try:
                seqs, cursor = await drain(two, cursor)
                for player in seqs:
                    seen[player] += seqs[player]
                assert await two.mismatches() == []
            except Refused as refused:
                assert refused.refusal.code in RETRIED
                is_last = False

    async with (
        open_stack(coordinator_url, PACK) as one,
        open_stack(on(cluster.workers[0], coordinator_url), PACK) as two,
    ):
        await write(one, players := one_in_each(one, 16))
        refusals, seen, moving = [], defaultdict(list), asyncio.create_task(asyncio.to_thread(move_all))
        writers = asyncio.gather(keep_writing(one, "a"), keep_writing(two, "b"))
        _, rounds, _ = await asyncio.gather(moving, writers, follow())

    assert refusals == []
    assert seen == {player: list(range(1, sum(rounds) + 2)) for player in players}
