import random
from datetime import UTC, datetime

import pytest

from questledger.domain.ledger.paging import Paging
from questledger.domain.ledger.ports import PlayerStore
from questledger.domain.players.commands import ChangeReputation, Register
from tests.games import refused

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
