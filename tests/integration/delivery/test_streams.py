"""Players' streams, on each kind of store, with no HTTP in front."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from datetime import timedelta

import msgspec
import psycopg
import pytest

from questledger.domain.players.commands import Correct, Event, Grant, Issue, Register, Report
from questledger.domain.ports.access import Role
from questledger.domain.ports.feed import FeedStore
from questledger.domain.refusals import STORE_UNAVAILABLE, Refusal
from questledger.domain.services.access.keys import Keys
from questledger.domain.services.access.policy import Principal
from questledger.domain.services.access.tokens import PlayerTokens
from questledger.domain.services.delivery import streams as module
from questledger.domain.services.delivery.event_ids import parse_event_id
from questledger.domain.services.delivery.reader import FeedReader
from questledger.domain.services.delivery.streams import Reset, Streams
from questledger.domain.services.support.erasure import Erasure
from tests.support.wired_ledger import code_of, open_stack

pytestmark = pytest.mark.anyio

ADMIN = Principal("admin", "admin")


class Listener:
    """A sink that a test can stall."""

    def __init__(self, last_id):
        self.last_id = last_id
        self.events, self.heartbeats, self.is_reading = [], 0, asyncio.Event()
        self.is_reading.set()

    async def __call__(self, events):
        await self.is_reading.wait()
        for event in events:
            if isinstance(event, Refusal):
                self.events.append(event)
            else:
                self.events.append(event.data)
                self.last_id = event.id
        self.heartbeats += not events

    async def until(self, condition):
        async with asyncio.timeout(10):
            while not condition():
                await asyncio.sleep(0.01)

    async def seqs_up_to(self, seq):
        await self.until(lambda: self.events and self.events[-1].seq >= seq)
        return [event.seq for event in self.events]

    async def ending(self):
        await self.until(lambda: self.events and isinstance(self.events[-1], Refusal))
        return self.events[-1].code


@asynccontextmanager
async def listening(stack, player_id="p1", after=None, principal=ADMIN):
    streams = await stack.get(Streams)
    stream = await streams.open(player_id, None if after is None else parse_event_id(str(after)), principal)
    streams.attach(stream, listener := Listener(stream.sent))
    try:
        yield listener
    finally:
        streams.close(stream)


@asynccontextmanager
async def ledger(url=None):
    async with open_stack(url, admin_key="first") as stack:
        await stack.run_all([Register("p1"), Register("p2")])
        yield stack


@pytest.fixture(autouse=True)
def quick_checks(monkeypatch):
    monkeypatch.setattr(module, "_CHECK_EVERY_S", 0.02)
    monkeypatch.setattr(module, "_RETRY_S", 0.02)


def grants(numbers, player_id="p1"):
    return [Grant(player_id, items={"iron": 1}, idempotency_key=str(number)) for number in numbers]


async def test_a_stream_gets_each_entry_once_and_in_order_wherever_it_begins(either_url):
    async with ledger(either_url) as stack:
        await stack.run_all(grants(range(150)))

        async def write():
            for number in range(150, 180):
                await stack.run_all(grants([number]) + grants([number], "p2"))

        async def follow(after):
            await asyncio.sleep(after % 7 * 0.005)
            async with listening(stack, after=after) as listener:
                assert await listener.seqs_up_to(181) == list(range(after + 1, 182))

        await asyncio.gather(write(), *map(follow, (0, 1, 52, 150, 151)))


async def test_a_stream_gets_what_another_process_commits_from_now_on(partitioned_url):
    async with ledger(partitioned_url) as here, ledger(partitioned_url) as there, listening(here) as listener:
        await there.run_all(grants([1], "p2") + grants([1, 2]))

        assert await listener.seqs_up_to(3) == [2, 3]


async def test_a_change_has_what_moved_and_no_actor_reason_fact_or_callers_id():
    async with ledger() as stack, listening(stack) as listener:
        notes = {"reason": "SECRET", "correlation_id": "SECRET"}
        issued = await stack.run(Issue("p1", "hunt", seed_bucket="SECRET", facts={"party": "SECRET"}, **notes))
        await stack.run(Report("p1", [Event("SECRET", "kill", attributes={"victim": "SECRET"})]))
        await stack.run(Report("p1", [Event("last", "kill")]))
        await stack.run(Correct("p1", items={"iron": -1}, idempotency_key="SECRET", **notes))
        await listener.seqs_up_to(5)

    contract = {"contract_instance_id": (id_ := issued.contract.contract_instance_id), "template_id": "hunt"}
    changes = msgspec.json.decode(msgspec.json.encode(listener.events))
    assert all(change.pop("recorded_at") for change in changes)
    assert changes == [
        {"seq": 2, "kind": "issue", "contracts": [contract | {"status": "active"}]},
        {"seq": 3, "kind": "events", "progress": {id_: [1]}},
        {"seq": 4, "kind": "events", "progress": {id_: [2]}, "items": {"iron": 10}}
        | {"contracts": [contract | {"status": "completed"}]},
        {"seq": 5, "kind": "correct", "items": {"iron": -1}},
    ]


async def test_a_slow_reader_misses_nothing_and_holds_up_no_other():
    async with ledger() as stack, listening(stack) as slow, listening(stack) as quick:
        slow.is_reading.clear()
        await stack.run_all(grants([0]))
        await quick.seqs_up_to(2)
        await stack.run_all(grants(range(1, 300)))
        await quick.seqs_up_to(301)

        slow.is_reading.set()

        assert await slow.seqs_up_to(301) == list(range(2, 302))


async def test_a_stream_outlasts_an_outage_and_nothing_is_polled_without_one(monkeypatch):
    async with ledger() as stack:
        store, polls, is_down = await stack.get(FeedStore), [], False
        real = store.heads

        async def heads():
            polls.append(is_down)
            if is_down:
                raise STORE_UNAVAILABLE("down")
            return await real()

        monkeypatch.setattr(store, "heads", heads)
        async with listening(stack) as listener:
            is_down = True
            await listener.until(lambda: sum(polls) > 1)
            await stack.run_all(grants([1]))
            is_down = False
            assert await listener.seqs_up_to(2) == [2]
            await listener.until(lambda: listener.heartbeats)
        await asyncio.sleep(0.1)
        polls.clear()
        await stack.run_all(grants([2]))
        await asyncio.sleep(0.15)
        assert not polls


async def test_a_reader_that_is_ahead_of_the_journal_is_reset():
    async with ledger() as stack, listening(stack, after=9) as listener:
        await listener.until(lambda: listener.events)
        await stack.run_all(grants([1]))

        assert await listener.seqs_up_to(2) == [1, 2]
        assert listener.events[0] == Reset(1)


async def test_a_damaged_entry_resets_the_reader(database_url):
    async with ledger(database_url) as stack:
        await stack.run_all(grants([1, 2]))
        with psycopg.connect(database_url) as connection:
            connection.execute("ALTER TABLE journal DISABLE TRIGGER USER")
            connection.execute("UPDATE journal SET body = 'x' WHERE seq = 2")

        async with listening(stack, after=0) as listener:
            await listener.until(lambda: listener.events)

        assert listener.events == [Reset(3)]


async def test_a_stream_ends_with_its_token_its_key_or_its_player(monkeypatch):
    async with ledger() as stack:
        keys, tokens = await stack.get(Keys), await stack.get(PlayerTokens)
        await keys.create("eu", Role.GAME_SERVER, "test")
        brief, minted = [
            await tokens.identify((await tokens.mint(name, "p1", ttl_s)).token.encode())
            for name, ttl_s in (("admin", 60), ("eu", 600))
        ]
        async with (
            listening(stack, principal=brief) as expiring,
            listening(stack, principal=minted) as by_token,
            listening(stack, principal=Principal("eu", "game_server")) as by_key,
            listening(stack) as lasting,
        ):
            later = tokens._clock() + timedelta(seconds=60)
            monkeypatch.setattr(tokens, "_clock", lambda: later)
            await stack.run_all(grants([1]))
            assert (await expiring.ending(), len(expiring.events)) == ("token_expired", 1)
            await keys.revoke("eu", "test")
            assert [await by_token.ending(), await by_key.ending()] == ["unauthenticated"] * 2
            await (await stack.get(Erasure)).erase("p1", "test")
            assert await lasting.ending() == "player_not_found"


async def test_a_players_oldest_stream_gives_way_to_a_new_one(monkeypatch):
    monkeypatch.setattr(module, "MAX_STREAMS_PER_PLAYER", 2)
    async with ledger() as stack, listening(stack) as oldest, listening(stack) as second, listening(stack) as third:
        await stack.run_all(grants([1]))

        assert await oldest.ending() == "stream_replaced"
        assert await second.seqs_up_to(2) == await third.seqs_up_to(2) == [2]
        assert await code_of((await stack.get(Streams)).open("nobody", None, ADMIN)) == "player_not_found"


async def test_a_process_refuses_more_streams_than_half_the_files_that_it_may_open(monkeypatch):
    monkeypatch.setattr("questledger.entrypoints.container.delivery.allow_open_files", lambda _: 4)
    async with ledger() as stack, listening(stack):
        async with listening(stack, "p2"):
            assert await code_of((await stack.get(Streams)).open("p2", None, ADMIN)) == "overloaded"
        async with listening(stack, "p2", after=0) as listener:
            assert await listener.seqs_up_to(1) == [1]


async def test_a_change_names_no_counter_that_only_a_hidden_template_reads():
    pack = """
    counters: {wolves: {event: kill}, secret: {event: kill}}
    templates: {tomb: {hidden: true, max_completions: 1, objectives: {a: {counter: secret, count: 9}}}}
    """
    async with open_stack(pack=pack, admin_key="first") as stack:
        await stack.run_all([Register("p1"), Report("p1", [Event("1", "kill")])])
        async with listening(stack, after=1) as listener:
            await listener.seqs_up_to(2)
            await stack.run(Report("p1", [Event("2", "kill")]))
            await listener.seqs_up_to(3)

    assert [change.counters for change in listener.events] == [{"wolves": 1}, {"wolves": 2}]


@contextmanager
def losing_commits(url):
    """Undo the block's commits when it ends, as a restore or a failover does."""
    tables = ("player", "journal", "claim")
    with psycopg.connect(url, autocommit=True) as connection:
        for table in tables:
            connection.execute(f"CREATE TEMPORARY TABLE saved_{table} AS TABLE {table}")
        yield
        with connection.transaction():
            connection.execute("SET LOCAL session_replication_role = replica")
            for table in tables:
                connection.execute(f"DELETE FROM {table}; INSERT INTO {table} TABLE saved_{table}")


@pytest.mark.parametrize("written_since", [0, 1, 3])
@pytest.mark.parametrize("was_sent_the_entry", [True, False])
async def test_a_reader_that_resumes_after_a_lost_entry_is_reset(database_url, written_since, was_sent_the_entry):
    async with ledger(database_url) as stack:
        with losing_commits(database_url):
            await stack.run_all(grants(["lost"]))
            async with listening(stack, after=1 if was_sent_the_entry else 2) as first:
                await first.until(lambda: first.events or not was_sent_the_entry)
        await stack.run_all(grants(range(written_since)))

        async with listening(stack, after=first.last_id) as second:
            await second.until(lambda: second.events)
        async with listening(stack, after=second.last_id) as third:
            await stack.run_all(grants(["next"]))
            await third.until(lambda: third.events)

    assert second.events == [Reset(1 + written_since)]
    assert [(change.seq, change.kind) for change in third.events] == [(2 + written_since, "grant")]


@pytest.mark.parametrize("written_since", [0, 1, 3])
async def test_a_stream_ends_if_it_began_at_an_entry_that_is_lost_before_the_feed_is_read(
    database_url, monkeypatch, written_since
):
    async with ledger(database_url) as stack, listening(stack, "p2") as other, AsyncExitStack() as opened:
        feed, is_held, released = await stack.get(FeedReader), asyncio.Event(), asyncio.Event()
        read = feed.read

        async def held_read(*arguments):
            is_held.set()
            await released.wait()
            return await read(*arguments)

        monkeypatch.setattr(feed, "read", held_read)
        await is_held.wait()
        with losing_commits(database_url):
            await stack.run_all(grants(["lost"]))
            listener = await opened.enter_async_context(listening(stack))
        await stack.run_all(grants(range(written_since)) + grants([1], "p2"))

        released.set()

        assert (await listener.ending(), len(listener.events)) == ("stream_interrupted", 1)
        assert await other.seqs_up_to(2) == [2]
