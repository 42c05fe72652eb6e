"""One session's lock, or one player's damaged data, holds up nobody else."""

import asyncio
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from questledger.adapters.packs import parse_pack
from questledger.domain.players.commands import Complete, Grant, Issue, Register
from questledger.domain.ports.ledger import PlayerStore
from questledger.domain.services.packs.pauses import Pauses
from questledger.domain.services.support.erasure import Erasure
from questledger.domain.services.write.expiry import Expiry
from tests.support.proxy import Proxy
from tests.support.wired_ledger import PACK, code_of, codes, open_stack

pytestmark = pytest.mark.anyio

NOW = datetime(2030, 1, 1, tzinfo=UTC)


@pytest.fixture
async def stack(database_url):
    async with open_stack(database_url, test_clock=True) as stack:
        await (await stack.get(PlayerStore)).set_test_now(NOW)
        await stack.run_all([Register("p1"), Register("p2")])
        yield stack


@contextmanager
def holding(database_url, statement):
    """Another session, in a transaction that has run this statement."""
    with psycopg.connect(database_url) as connection:
        connection.execute(statement)
        yield


def damage(database_url, *statements):
    with psycopg.connect(database_url) as connection:
        connection.execute("; ".join(["SET session_replication_role = replica", *statements]))


def grants(key):
    return [Grant(player, {"iron": 1}, idempotency_key=key) for player in ("p1", "p2")]


async def test_a_lock_on_one_player_refuses_that_player_alone(stack, database_url):
    with holding(database_url, "SELECT FROM player WHERE player_id = 'p1' FOR UPDATE"):
        assert codes(await stack.run_all(grants("a"))) == ["store_unavailable", "ok"]
        await stack.ledger.check_ready()

    assert [each.replayed for each in await stack.run_all(grants("a"))] == [False, True]


async def test_a_lock_on_one_contract_refuses_that_player_alone(stack, database_url):
    issued = await stack.run_all([Issue("p1", "escort"), Issue("p2", "escort")])
    completions = [Complete(each.contract.player_id, each.contract.contract_instance_id) for each in issued]

    with holding(database_url, f"SELECT FROM contract_instance WHERE player = {stack.key('p1')} FOR UPDATE"):
        assert codes(await stack.run_all(completions)) == ["store_unavailable", "ok"]


@pytest.mark.parametrize("statement", ["SELECT FROM partition FOR UPDATE", "LOCK TABLE journal IN SHARE MODE"])
async def test_a_lock_that_stops_every_commit_ends_in_a_refusal_and_shows_in_readiness(stack, database_url, statement):
    with holding(database_url, statement):
        results, ready = await asyncio.gather(stack.run_all(grants("a")), code_of(stack.ledger.check_ready()))

    assert [*codes(results), ready] == ["store_unavailable"] * 3
    assert [each.replayed for each in await stack.run_all(grants("a"))] == [False, False]
    await stack.ledger.check_ready()


async def test_a_client_that_hangs_in_any_write_holds_no_lock(stack, database_url):
    with Proxy(database_url) as proxy:
        async with open_stack(proxy.url) as admin:
            pauses, erasure, requests = await admin.get(Pauses), await admin.get(Erasure), 0

            def no_transaction_is_open():
                nonlocal requests
                requests += 1
                # Two relays may look at once, and neither must find the other in a transaction.
                with psycopg.connect(database_url, autocommit=True) as connection:
                    query = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND state ~ '^idle in'"
                    open_transactions.extend(connection.execute(query))

            open_transactions, proxy.on_request = [], no_transaction_is_open
            await pauses.pause("escort", "test", None)
            await admin.packs.publish(parse_pack(PACK.replace("iron: 3", "iron: 4")), "test")
            await erasure.erase("p1", "test")
            proxy.on_request = lambda: None

    assert (requests > 3, open_transactions) == (True, [])


async def test_a_damaged_state_is_rebuilt_from_the_journal(stack, database_url):
    await stack.run_all(grants("a"))
    damage(database_url, "UPDATE player SET state = 'junk' WHERE player_id = 'p1'")

    async with open_stack(database_url) as fresh:
        assert codes(await fresh.run_all(grants("b"))) == ["ok", "ok"]
        assert ((await fresh.queries.player("p1")).items, await fresh.mismatches()) == ({"iron": 2}, [])


async def test_a_player_who_cannot_be_read_fails_alone_and_stops_no_expiry(stack, database_url, monkeypatch):
    monkeypatch.setattr(Expiry, "PLAYERS_AT_ONCE", 1)
    clock = await stack.get(PlayerStore)
    await stack.run(Issue("p1", "dash"))
    await clock.set_test_now(NOW + timedelta(minutes=1))
    await stack.run(Issue("p2", "dash"))
    await clock.set_test_now(NOW + timedelta(days=1))
    damage(
        database_url,
        "UPDATE player SET state = 'junk' WHERE player_id = 'p1'",
        f"UPDATE journal SET body = 'junk' WHERE player = {stack.key('p1')}",
    )

    async with open_stack(database_url) as fresh:
        for _ in range(2):
            await (await fresh.get(Expiry)).step()
        assert (await fresh.history.journal("p2")).items[-1].kind == "expire"
        assert codes(await fresh.run_all(grants("a"))) == ["player_unreadable", "ok"]
        unreadable, other = await asyncio.gather(code_of(fresh.queries.player("p1")), fresh.queries.player("p2"))
        assert (unreadable, other.items) == ("player_unreadable", {"iron": 1})
        assert not (await (await fresh.get(Erasure)).erase("p1", "test")).replayed


async def test_a_database_with_another_date_style_works(database_url):
    with psycopg.connect(database_url, autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {connection.info.dbname} SET DateStyle = 'German, DMY'")

    async with open_stack(database_url) as stack:
        await stack.run(Register("p1"))
        issued = (await stack.run(Issue("p1", "dash"))).contract

        assert (await stack.history.contracts("p1")).items == [issued]
        assert (await stack.packs.versions())[0].published_at <= issued.issued_at
