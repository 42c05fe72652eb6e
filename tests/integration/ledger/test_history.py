import random
from datetime import UTC, datetime, timedelta

import pytest

from questledger.domain.players.commands import ChangeReputation, Event, Issue, Register, Report
from questledger.domain.ports.ledger import PlayerStore
from questledger.domain.services.queries import history
from questledger.domain.services.queries.journal_filter import JournalFilter
from questledger.domain.views.paging import Paging
from tests.support.local_game import refused

pytestmark = pytest.mark.anyio


def shifts(*numbers):
    return [
        ChangeReputation("p1", ("guild", "rivals")[n % 2], 1, source_id=str(n), idempotency_key=str(n)) for n in numbers
    ]


async def test_paging_a_filtered_history_under_tied_times_and_live_writes_gives_each_row_once(stack):
    await (await stack.get(PlayerStore)).set_test_now(datetime(2030, 1, 1, tzinfo=UTC))
    await stack.run_all([Register("p1"), *shifts(*range(20))])
    seen, cursor, written = [], None, 20

    while (page := await stack.history.deltas("p1", "GUILD", cursor, limit=3)).next_cursor:
        seen, cursor = seen + page.items, page.next_cursor
        await stack.run_all(shifts(written, written + 1))
        written += 2

    assert [int(delta.source_id) for delta in seen + page.items] == list(range(0, written, 2))


async def test_a_cursor_works_only_for_the_query_that_made_it(stack):
    await stack.run_all([Register("p1"), Register("p2"), *shifts(*range(6))])
    cursor = (await stack.history.deltas("p1", "guild", limit=1)).next_cursor

    for player, faction_id in (("p1", "rivals"), ("p1", None), ("p2", "guild")):
        with refused("invalid_cursor"):
            await stack.history.deltas(player, faction_id, cursor)
    with refused("invalid_cursor"):
        await stack.history.journal("p1", cursor=cursor)


async def test_a_filtered_journal_gives_each_match_once_in_either_order_and_in_bounded_pages(stack, monkeypatch):
    monkeypatch.setattr(history, "MAX_SCANNED", 7)
    clock, start = await stack.get(PlayerStore), datetime(2030, 1, 1, tzinfo=UTC)
    kills = [Report("p1", [Event(f"e{n}", "kill")], correlation_id="match") for n in range(3)]
    days = [[Register("p1"), Issue("p1", "hunt")], [*shifts(*range(20)), kills[0]], [*kills[1:], Issue("p1", "dash")]]
    for day, commands in enumerate(days):
        await clock.set_test_now(start + timedelta(days=day))
        await stack.run_all(commands)

    for filters, wanted in (
        ({}, range(1, 27)),
        ({"template_id": "HUNT"}, [2, 23, 24]),
        ({"kinds": ("issue", "register")}, [1, 2, 26]),
        ({"correlation_id": "match"}, [23, 24, 25]),
        ({"since": start + timedelta(days=1), "until": start + timedelta(days=2)}, range(3, 24)),
    ):
        for newest_first in (False, True):
            only = JournalFilter(**filters, newest_first=newest_first)
            pages = [await stack.history.journal("p1", None, 2, only)]
            while cursor := pages[-1].next_cursor:
                pages.append(await stack.history.journal("p1", cursor, 2, only))
            assert [entry.seq for page in pages for entry in page.items] == sorted(wanted, reverse=newest_first)
            assert len(pages) >= 26 / 7 and max(len(page.items) for page in pages) <= 2
    with refused("invalid_cursor"):
        await stack.history.journal("p1", pages[0].next_cursor, 2)


def test_any_damage_to_a_cursor_is_refused():
    dice, intact = random.Random(2), Paging(("q",), None, 1).cursor_after((41, 7))
    for _ in range(5000):
        at = dice.randrange(len(intact))
        cursor = (
            intact[:at]
            + dice.choice(["", ".", "9" * 5000, "-", "²", "\0", chr(dice.randrange(0x300))])
            + intact[at + 1 :]
        )
        if cursor != intact:
            with refused("invalid_cursor"):
                Paging(("q",), cursor, 1, start=(0, 0))


@pytest.mark.parametrize("newest_first", [False, True])
async def test_large_entries_shorten_a_page_and_none_is_skipped(stack, newest_first):
    reports = [Report("p1", [Event(f"{n}-{each}".ljust(120, "x"), "none") for each in range(1000)]) for n in range(6)]
    await stack.run_all([Register("p1"), *reports])

    first = await stack.history.journal("p1", only=JournalFilter(newest_first=newest_first))
    second = await stack.history.journal("p1", first.next_cursor, only=JournalFilter(newest_first=newest_first))

    assert [entry.seq for entry in first.items + second.items] == sorted(range(1, 8), reverse=newest_first)
    assert (0 < len(second.items) < 7, second.next_cursor) == (True, None)
