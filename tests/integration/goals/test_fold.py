"""The fold of shared goals, on every kind of store."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from questledger.adapters.packs import parse_pack
from questledger.adapters.postgres.repartition import repartition
from questledger.domain.players import commands as c
from questledger.domain.ports.feed import START, Place
from questledger.domain.ports.goals import GoalStore
from questledger.domain.ports.ledger import PlayerStore
from questledger.domain.services.delivery.reader import FeedReader
from questledger.domain.services.goals import fold
from questledger.domain.services.goals.fold import GoalFold, GoalJob
from questledger.domain.services.goals.queries import GoalQueries
from questledger.domain.services.support.erasure import Erasure
from questledger.domain.services.support.payouts import Payouts
from tests.support.goal_packs import DAILY, PACK
from tests.support.wired_ledger import open_stack

pytestmark = pytest.mark.anyio

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)
IDS = [f"p{number}" for number in range(12)]


async def begin(stack, pack=PACK):
    await (await stack.get(PlayerStore)).set_test_now(NOON)
    await stack.packs.publish(parse_pack(pack), "test")
    await stack.run_all(map(c.Register, IDS))
    return await stack.get(GoalQueries)


async def kill(stack, amount, ids=IDS, event_id="e", **facts):
    await stack.run_all([c.Report(id_, [c.Event(event_id, "kill", amount, {"kind": "orc"})], facts) for id_ in ids])


async def work(stack):
    folding, payouts = await stack.get(GoalFold), await stack.get(Payouts)
    while await folding.advance() or await payouts.pay_due(stack.ledger.submit_all):
        pass


async def gold(stack):
    return [(await stack.queries.player(id_)).items.get("gold", 0) for id_ in IDS]


async def test_the_closing_names_the_place_in_each_partition_up_to_which_players_are_paid(stack):
    await work(stack)
    goals = await begin(stack)
    await kill(stack, 15)

    await work(stack)

    (total,) = await (await stack.get(GoalStore)).highest("siege", "", None, 9)
    first_keys = sorted(total.closing.positions, reverse=True)
    counted = {
        each.player_id
        for each in (await (await stack.get(FeedReader)).read(START, 100)).entries
        if each.entry.kind == "events"
        and each.position <= total.closing.positions[next(key for key in first_keys if key <= each.player)]
    }
    goal = await goals.goal("siege")
    assert (goal.status, goal.total, goal.pack_version, len(counted)) == ("won", 105, 2, 7)
    assert {each.player_id for each in goal.leaders} == counted
    assert await gold(stack) == [10 * (id_ in counted) for id_ in IDS] and await stack.mismatches() == []


async def test_a_goal_is_closing_until_all_that_came_before_its_end_has_been_counted(stack, monkeypatch):
    monkeypatch.setattr(fold, "ENTRIES_AT_ONCE", 5)
    goals = await begin(stack, DAILY)
    await kill(stack, 20, IDS[:5], guild="owls")
    await kill(stack, 1, IDS[5:], guild='"bats", {inc}')
    await (await stack.get(PlayerStore)).set_test_now(NOON + timedelta(days=1))

    async def statuses():
        return [(await goals.goal("siege", group, NOON)).status for group in ("owls", '"bats", {inc}', "nobody")]

    assert await statuses() == ["closing"] * 3
    await (await stack.get(GoalFold)).advance()
    assert await statuses() == ["closing"] * 3
    await work(stack)
    assert await statuses() == ["won", "lost", "lost"] and await gold(stack) == [10] * 5 + [0] * 7
    assert [(each.total, each.contributors) for each in (await goals.goal("siege", at=NOON)).groups] == [
        (100, 5),
        (7, 7),
    ]


async def test_erasure_removes_a_leader_and_a_pending_payout_and_lowers_no_total(stack):
    goals, erasure = await begin(stack), await stack.get(Erasure)
    await kill(stack, 25, IDS[:3])
    while not await (await stack.get(GoalJob)).step():
        pass
    await erasure.erase("p0", "test")
    await kill(stack, 25, ["p3"])
    await (await stack.get(GoalFold)).advance()
    await erasure.erase("p1", "test")

    goal = await goals.goal("siege")
    await stack.run_all([c.Restart("p0"), c.Restart("p1")])
    await work(stack)

    assert (goal.total, goal.unpaid, {each.player_id for each in goal.leaders}) == (100, 2, {"p2", "p3"})
    assert (await gold(stack))[:4] == [0, 0, 10, 10]
    assert [(each.contributed, each.tier) for each in await goals.player("p2")] == [(25, "champion")]


async def test_workers_without_a_lease_count_and_pay_once_across_a_split(database_url, monkeypatch):
    monkeypatch.setattr(fold, "ENTRIES_AT_ONCE", 4)
    async with open_stack(database_url, PACK, test_clock=True) as one, open_stack(database_url, PACK) as other:
        goals = await begin(one)
        await kill(one, 5)
        await asyncio.gather(work(one), work(other))
        assert (await goals.goal("siege")).total == 60
        await asyncio.to_thread(repartition, database_url, 8)
        await kill(other, 10, IDS[:4], "more")

        await asyncio.gather(work(one), work(other), work(one))

        assert ((await goals.goal("siege")).total, await gold(one)) == (100, [10] * 4 + [1] * 8)


async def test_open_goals_are_counted_again_if_the_feed_has_lost_the_cursor(stack):
    goals, store = await begin(stack, DAILY), await stack.get(GoalStore)
    await kill(stack, 100, IDS[:1], guild="owls")
    await kill(stack, 3, IDS[1:], guild="bats")
    await work(stack)
    state = await store.state()
    await store.save(
        replace(state, step=state.step + 1, cursor=tuple(Place(each.first_key, 999, 1) for each in state.cursor))
    )

    await work(stack)

    assert [(each.total, each.contributors) for each in (await goals.goal("siege")).groups] == [(100, 1), (33, 11)]
    assert (await goals.goal("siege", "bats")).leaders[0].contributed == 3 and await gold(stack) == [10] + [0] * 11


async def test_a_clock_that_runs_ahead_and_comes_back_loses_no_goal(stack):
    goals, store = await begin(stack, DAILY), await stack.get(PlayerStore)
    await kill(stack, 60, IDS[:1], guild="owls")
    for now in (NOON + timedelta(days=365), NOON):
        await work(stack)
        await store.set_test_now(now)
    assert [(each.status, each.total) for each in (await goals.goal("siege")).groups] == [("open", 60)]

    await kill(stack, 40, IDS[1:2], guild="owls")
    await work(stack)

    assert (await goals.goal("siege", "owls")).status == "won" and (await gold(stack))[:3] == [10, 1, 0]


def with_target(target):
    return PACK.replace("target: 100", f"target: {target}")


@pytest.mark.parametrize("is_behind", [False, True])
@pytest.mark.parametrize(
    ("amount", "edits", "paid"),
    [
        (25, [with_target(500)], 10),
        (25, [PACK.replace("gold: 10", "gold: 3")], 10),
        (25, ["items: {gold: {}}"], 10),
        (20, [with_target(75), PACK], 10),
        (20, [with_target(30)], 10),
        (20, [with_target(90), PACK], 0),
    ],
)
async def test_a_publish_changes_nothing_that_came_before_it_even_if_the_fold_is_behind(
    stack, amount, edits, paid, is_behind
):
    await begin(stack)
    await kill(stack, amount, IDS[:4])
    for pack in edits:
        if not is_behind:
            await work(stack)
        await stack.packs.publish(parse_pack(pack), "test")
    await work(stack)
    assert await gold(stack) == [paid] * 4 + [0] * 8


async def test_a_target_that_was_lowered_for_a_while_judges_only_the_total_of_that_time(stack):
    goals = await begin(stack)
    await kill(stack, 10, IDS[:7])
    await stack.packs.publish(parse_pack(with_target(75)), "test")
    await stack.packs.publish(parse_pack(PACK), "test")
    await kill(stack, 10, IDS[7:9])
    await work(stack)
    goal = await goals.goal("siege")
    assert (goal.status, goal.total) == ("open", 90)


async def test_a_goal_that_ended_before_its_target_was_lowered_is_lost(stack):
    goals = await begin(stack)
    await kill(stack, 20, IDS[:4])
    await (await stack.get(PlayerStore)).set_test_now(NOON + timedelta(days=9))
    await stack.packs.publish(parse_pack(with_target(75)), "test")
    await work(stack)
    assert (await goals.goal("siege")).status == "lost" and await gold(stack) == [0] * 12


async def test_a_player_who_is_erased_before_the_fold_has_run_still_counts_toward_the_total(stack):
    goals = await begin(stack)
    await kill(stack, 50, ["p0"])
    await (await stack.get(Erasure)).erase("p0", "test")
    await kill(stack, 50, ["p1"])
    await work(stack)
    goal = await goals.goal("siege")
    assert (goal.status, goal.total, goal.contributors) == ("won", 100, 2)
    assert (await stack.queries.player("p1")).items == {"gold": 10}
