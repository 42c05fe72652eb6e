import asyncio
import random
import subprocess

import pytest

from questledger.domain.ports.feed import FeedStore
from questledger.domain.services.delivery.feed import Feed
from questledger.domain.views.paging import Paging
from tests.support.clusters import postgres_program
from tests.support.delivery import PACK, erase, write
from tests.support.wired_ledger import code_of, open_stack

pytestmark = pytest.mark.anyio


@pytest.fixture
async def stack(either_url):
    async with open_stack(either_url, PACK) as stack:
        yield stack


def places(page):
    return [(item.player_id, item.seq) for item in page.items]


async def test_pages_hold_each_players_journal_in_order(stack):
    feed = await stack.get(Feed)
    page = await feed.read()
    assert page.items == []
    await write(stack, ["p1", "p2"], grants=4)

    items, more = [], []
    for _ in range(5):
        page = await feed.read(page.next_cursor, limit=3, inputs=True)
        items, more = items + page.items, [*more, page.has_more]

    assert more == [True, True, True, False, False]
    for player in ("p1", "p2"):
        assert [item for item in items if item.player_id == player] == (await stack.history.journal(player)).items
    assert [item.inputs for item in (await feed.read()).items] == [None] * 10


async def test_a_reader_can_start_from_now_and_ask_for_deliveries_only(stack):
    feed = await stack.get(Feed)
    await write(stack, ["p1"], grants=1, item="chip")
    now = await feed.read(start="now")
    await write(stack, ["p1"], grants=1100)
    await write(stack, ["p1"], grants=3, item="chip")

    first = await feed.read(now.next_cursor, limit=2, start="now", deliveries_only=True)
    second = await feed.read(first.next_cursor, deliveries_only=True)

    assert (now.items, places(first), places(second)) == ([], [("p1", 1103), ("p1", 1104)], [("p1", 1105)])
    assert second.items[0].deliveries[0].items == {"chip": 1}


async def test_a_page_of_large_entries_is_cut_short_and_loses_nothing(stack, monkeypatch):
    monkeypatch.setattr("questledger.domain.services.delivery.reader.MAX_READ_BYTES", 1)
    feed = await stack.get(Feed)
    await write(stack, ["p1"], grants=1)

    first = await feed.read()

    assert (places(first), first.has_more) == ([("p1", 1)], True)
    assert places(await feed.read(first.next_cursor)) == [("p1", 2)]


async def test_many_long_polls_wake_on_an_entry_and_share_their_reads(stack, monkeypatch):
    feed, store, reads = await stack.get(Feed), await stack.get(FeedStore), []
    read = store.read
    monkeypatch.setattr(store, "read", lambda *arguments: reads.append(arguments) or read(*arguments))
    polls = [asyncio.create_task(feed.read(wait_s=30)) for _ in range(300)]
    assert (await feed.read(wait_s=0.05)).items == []

    await write(stack, ["p1"])

    assert [places(page) for page in await asyncio.gather(*polls)] == [[("p1", 1)]] * 300
    assert len(reads) < 5


async def test_a_cursor_outlives_the_entry_that_it_stands_on(stack):
    feed = await stack.get(Feed)
    await write(stack, ["p1"], grants=2)
    cursor = (await feed.read(limit=2)).next_cursor
    await write(stack, ["p2"])

    erased = await erase(stack, "p1")

    page = await feed.read(cursor)
    assert places(page) == places(await feed.read()) == [("p2", 1), (None, 4)]
    assert (page.items[1].kind, page.items[1].player_key) == ("erase", erased.player_key)


async def test_a_damaged_or_invented_cursor_is_refused_by_name(stack):
    feed, dice = await stack.get(Feed), random.Random(30)
    await write(stack, ["p1"], grants=3)
    cursor = (await feed.read(limit=2)).next_cursor

    for _ in range(2000):
        at = dice.randrange(len(cursor) + 1)
        noise = "".join(dice.choices("0123456789.-_= \0aZ\u0663\U0001f600", k=dice.choice([0, 1, 1, 2, 500])))
        if (damaged := cursor[:at] + noise + cursor[at + dice.choice([0, 1, 1, 9]) :]) != cursor:
            assert await code_of(feed.read(damaged)) == "invalid_cursor"
    for position in (1, 4, 5, 2**31, 2**63 - 1):
        invented = Paging(("feed",), None, 1).cursor_after((position, dice.getrandbits(dice.choice([8, 56, 63]))))
        assert await code_of(feed.read(invented)) == "feed_cursor_lost"


async def test_a_follower_of_racing_writers_sees_every_entry_once(partitioned_url):
    async with open_stack(partitioned_url, PACK) as one, open_stack(partitioned_url, PACK) as two:
        feed, seen, cursor = await one.get(Feed), [], None

        async def keep_writing(stack, name):
            for _ in range(30):
                await write(stack, [f"{name}{n}" for n in range(5)], grants=1)

        writers = asyncio.gather(keep_writing(one, "a"), keep_writing(two, "b"))
        async with asyncio.timeout(30):
            while len(seen) < 310:
                page = await feed.read(cursor, limit=7, wait_s=1)
                seen, cursor = seen + places(page), page.next_cursor
        await writers

    for player in {player for player, _ in seen}:
        assert [seq for each, seq in seen if each == player] == list(range(1, 32))


async def test_after_a_restore_a_cursor_goes_on_or_is_refused_by_name(database_url, empty_database_url):
    async with open_stack(database_url, PACK) as stack:
        feed = await stack.get(Feed)
        await write(stack, ["gone"])
        on_erased = (await feed.read()).next_cursor
        await write(stack, ["p1"], grants=1)
        on_kept = (await feed.read()).next_cursor
        await erase(stack, "gone")
        dump = subprocess.run([postgres_program("pg_dump"), "-Fc", database_url], capture_output=True, check=True)
        await write(stack, ["p1"], grants=2)
        on_lost = (await feed.read()).next_cursor
    subprocess.run([postgres_program("pg_restore"), "-d", empty_database_url], input=dump.stdout, check=True)

    async with open_stack(empty_database_url, PACK) as stack:
        feed = await stack.get(Feed)
        assert await code_of(feed.read(on_lost)) == "feed_cursor_lost"
        await write(stack, ["p1"], grants=3)
        assert await code_of(feed.read(on_lost)) == "feed_cursor_lost"
        assert places(await feed.read(on_kept)) == [(None, 2), ("p1", 3), ("p1", 4), ("p1", 5)]
        assert places(await feed.read(on_erased)) == [("p1", 1), ("p1", 2), *places(await feed.read(on_kept))]
        await write(stack, ["p2"])
        await erase(stack, "p1")
        assert await code_of(feed.read(on_lost)) == "feed_cursor_lost"
