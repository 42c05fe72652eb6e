"""The list of players, and who gained the most."""

import asyncio
import random
from collections import Counter

import numpy as np
import pytest

from questledger.adapters.postgres.repartition import repartition
from questledger.domain.content.values import MAX_QUANTITY
from questledger.domain.players.commands import (
    Complete,
    Grant,
    HandIn,
    MassGrant,
    Register,
    Restart,
    Reverse,
    ReverseMassGrant,
    Spend,
)
from questledger.domain.ports.feed import Place
from questledger.domain.ports.gains import GainStore
from questledger.domain.services.queries import top as top_module
from questledger.domain.services.queries.player_list import PlayerList
from questledger.domain.services.queries.top import GainIndexer, TopEarners
from questledger.domain.services.support.erasure import Erasure
from questledger.domain.services.support.payouts import grant_key
from questledger.domain.views.gains import GainTotals, PlayerNumbers, chunks_of
from tests.support.warehouses import DAY, MONDAY, PACK, RENAMED, hunted, issued, play, publish, run, set_time
from tests.support.wired_ledger import code_of, open_stack

pytestmark = pytest.mark.anyio


@pytest.fixture(params=["memory", "partitioned"])
def either_url(request):
    return request.getfixturevalue("partitioned_url") if request.param == "partitioned" else None


@pytest.fixture
async def game(either_url):
    async with open_stack(either_url, PACK, test_clock=True) as stack:
        await play(stack)
        yield stack


async def top(stack, *arguments, **filters):
    found = await (await stack.get(TopEarners)).top(*arguments, **filters)
    return [(each.player_id, each.amount) for each in found.items]


async def fold(stack):
    """Two workers race, in small steps."""
    indexer = await stack.get(GainIndexer)
    while any(await asyncio.gather(indexer.fold(3), indexer.fold(4))):
        pass


async def test_the_answer_is_the_same_before_and_after_the_worker_has_stored_it(game):
    await hunted(game, "bee")
    for _ in range(2):
        assert await top(game, " Gold ") == [("ant", 135), ("bee", 100)]
        assert await top(game, "gold", limit=1) == [("ant", 135)]
        assert await top(game, "gold", "escort") == [("ant", 30)]
        assert await top(game, "gold", since=MONDAY + DAY) == [("bee", 100), ("ant", 5)]
        assert await top(game, "gold", until=MONDAY + DAY) == [("ant", 130)]
        assert await top(game, "gold", until=MONDAY) == []
        assert await top(game, "skin") == [("ant", 1)]
        await fold(game)


async def test_a_reversed_contract_counts_for_nothing_in_any_period_even_if_its_pay_was_spent(game):
    await run(game, Grant("bee", {"herb": 4}, idempotency_key="g"))
    hunt, brew = await hunted(game, "bee"), await issued(game, "bee", "brew")
    await run(game, HandIn("bee", brew, "herbs", idempotency_key="h"), Complete("bee", brew))
    await run(game, Spend("bee", {"gold": 90}, idempotency_key="s"))
    await fold(game)
    await set_time(game, MONDAY + 5 * DAY)
    await run(game, Reverse("bee", hunt, reason="exploit"), Reverse("bee", brew, reason="exploit"))
    await run(game, Grant("bee", {"gold": 1}, idempotency_key="later"))
    for _ in range(2):
        assert await top(game, "gold", "hunt", until=MONDAY + 2 * DAY) == [("ant", 100)]
        assert await top(game, "gold", since=MONDAY + 2 * DAY) == [("bee", 1)]
        assert await top(game, "herb") == [("cod", 6), ("bee", 4)]
        await fold(game)


async def test_a_reversed_mass_grant_counts_for_nothing_even_if_it_was_spent(game):
    await run(game, MassGrant("bee", 1, "outage", {"gold": 500}, idempotency_key=grant_key("outage"), reason="outage"))
    await run(game, Spend("bee", {"gold": 500}, idempotency_key="s"))
    assert await top(game, "gold") == [("bee", 500), ("ant", 135)]

    await run(game, ReverseMassGrant("bee", 1, "outage", {"gold": 500}, idempotency_key="\tr", reason="mistake"))

    assert await top(game, "gold") == [("ant", 135)]


async def test_gains_follow_renames_under_either_id(game):
    await fold(game)
    await publish(game, RENAMED)
    await hunted(game, "ant", "cull")

    assert await top(game, "coins", "cull") == await top(game, "gold", "hunt") == [("ant", 200)]
    assert await top(game, "coins") == [("ant", 235)]


async def test_an_erased_player_leaves_at_once_and_comes_back_with_nothing(game):
    await hunted(game, "bee")
    await fold(game)
    await (await game.get(Erasure)).erase("ant", "test")

    assert await top(game, "gold", limit=1) == [("bee", 100)]
    await fold(game)
    assert await top(game, "gold", limit=1) == [("bee", 100)]
    assert game.key("ant") not in np.concatenate(await (await game.get(GainStore)).key_pages())
    await run(game, Restart("ant", reason="came back"), Grant("ant", {"gold": 1}, idempotency_key="g"))
    assert await top(game, "gold") == [("bee", 100), ("ant", 1)]


async def test_a_worker_that_is_far_behind_is_reported_and_a_lost_cursor_is_counted_again(game, monkeypatch):
    await fold(game)
    store, earners = await game.get(GainStore), await game.get(TopEarners)
    await store.add((await store.checkpoint())[0] + 1, (Place(0, 10**6, 1),), [], {})
    assert await top(game, "gold") == [("ant", 135)]
    monkeypatch.setattr(top_module, "MAX_RECENT_ENTRIES", 1)
    assert (await earners.top("gold")).uncounted_since == MONDAY

    await fold(game)

    assert (await top(game, "gold"), (await earners.top("gold")).uncounted_since) == ([("ant", 135)], None)


async def test_mistakes_are_refused():
    async with open_stack(None, PACK) as stack:
        asked = [
            top(stack, "glod"),
            top(stack, "gold", "hnut"),
            top(stack, "go\0ld"),
            top(stack, "gold", since=MONDAY, until=MONDAY),
            top(stack, "gold", limit=1001),
        ]
        assert [await code_of(each) for each in asked] == ["unknown_item", "unknown_template", *["invalid_request"] * 3]


@pytest.mark.parametrize("most", [3, MAX_QUANTITY])
def test_totals_agree_with_plain_sums_through_ties_and_past_64_bits(most):
    rng = random.Random(most)
    keys = [rng.getrandbits(43) << 20 | rng.getrandbits(2) for _ in range(3000)]
    pages, chunks, expected = {}, [], Counter()
    for _ in range(4):
        gains = [(key, "gold", "", 0, rng.randint(1, most)) for key in [*rng.sample(keys, 900), *[keys[0]] * 900]]
        numbers = PlayerNumbers(pages[page] for page in sorted(pages))
        chunks += chunks_of(gains, numbers)
        pages |= numbers.changed_pages()
        for key, *_, amount in gains:
            expected[key] += amount
    totals = GainTotals(len(numbers.keys), None, 0, 1)
    totals.add(chunks)

    assert totals.largest(numbers.keys, 50) == sorted(expected.items(), key=lambda each: (-each[1], each[0]))[:50]


async def test_pages_list_each_player_once_through_a_repartition_and_leave_out_the_erased(either_url):
    async with open_stack(either_url, PACK) as stack:
        ids = [f"p{number}" for number in range(30)]
        await run(stack, *map(Register, [*ids, "gone"]))
        await (await stack.get(Erasure)).erase("gone", "test")
        players = await stack.get(PlayerList)
        pages = [await players.page(limit=7)]
        if either_url:
            await asyncio.to_thread(repartition, either_url, 8)
        while pages[-1].next_cursor:
            pages.append(await players.page(pages[-1].next_cursor, 7))

        assert [each.player_id for page in pages for each in page.items] == sorted(ids, key=stack.key)
        assert await code_of(players.page("7.forged")) == "invalid_cursor"
