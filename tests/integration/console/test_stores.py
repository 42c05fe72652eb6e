"""Tallies, search, sessions and runs, on both stores."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from questledger.adapters.packs import parse_pack
from questledger.domain.content.pack import Pack
from questledger.domain.content.values import MAX_QUANTITY
from questledger.domain.players.commands import Abandon, Complete, Grant, HandIn, Import, Issue, Register, Spend, Void
from questledger.domain.players.ids import contract_id
from questledger.domain.ports.access import SessionStore
from questledger.domain.ports.drafts import KEPT_DRAFTS, Draft, DraftStore
from questledger.domain.ports.forecasts import KEPT_RUNS, Run, RunStore
from questledger.domain.ports.ledger import PlayerStore
from questledger.domain.services.queries.search import PlayerSearch
from questledger.domain.services.queries.stats import Overview, Rollup
from questledger.domain.services.support.erasure import Erasure
from tests.support.wired_ledger import PACK

pytestmark = pytest.mark.anyio

NOON = datetime(2030, 1, 1, 12, 30, tzinfo=UTC)
HOUR = timedelta(hours=1)


async def test_rollups_that_race_count_each_entry_once_in_its_hour(stack):
    clock, rollup, overview = await stack.get(PlayerStore), await stack.get(Rollup), await stack.get(Overview)
    rollup.ENTRIES_AT_ONCE = 2
    await clock.set_test_now(NOON - 2 * HOUR)
    await stack.run_all([Register("ant"), Register("bee"), Import("cod", items={"iron": 900})])
    await stack.run_all([Grant(each, {"herb": MAX_QUANTITY}, idempotency_key="1") for each in ("ant", "bee")])
    await clock.set_test_now(NOON)
    await stack.run_all(
        [Grant("ant", {"iron": 5}, idempotency_key="2"), Spend("cod", {"iron": 2}, idempotency_key="3")]
    )
    assert (await overview.activity(3)).uncounted_since == NOON - 2 * HOUR

    while any(await asyncio.gather(rollup.fold(), rollup.fold())):
        pass

    all_, last = await overview.activity(3), await overview.activity(1)
    assert (all_.hourly, all_.uncounted_since, all_.totals["joined"].total()) == ([5, 0, 2], None, 3)
    assert all_.totals["paid"] == {"herb": 2 * MAX_QUANTITY, "iron": 5}
    assert (last.totals["paid"], last.totals["taken"]) == ({"iron": 5}, {"iron": 2})


async def test_contracts_are_counted_by_how_they_ended_with_what_they_paid(stack):
    await stack.run(Register("ant"))
    for ending in (Complete, Abandon):
        await stack.run(ending("ant", (await stack.run(Issue("ant", "escort"))).contract.contract_instance_id))
    await stack.run(Issue("ant", "escort"))
    await (await stack.get(Rollup)).fold()
    totals = (await (await stack.get(Overview)).activity(2)).totals
    assert (totals["ended"], totals["entries"]["issue"]) == ({"completed": 1, "abandoned": 1}, 3)
    assert totals["paid"] == {"iron": 3, "herb": 1}


async def test_search_ignores_case_pages_and_forgets_the_erased(stack):
    directory = await stack.get(PlayerSearch)
    await stack.run_all(map(Register, ["anta", "Ant", "ant", "an%", "anté", "bee", "antex"]))
    assert await directory.search(" AN", "", 2) == ["an%", "Ant"]
    await (await stack.get(Erasure)).erase("antex", "test", "asked", None)
    await stack.run(Register("antz"))
    assert await directory.search("an", "Ant", 9) == ["ant", "anta", "antz", "anté"]
    assert await directory.search("an%", "", 9) == ["an%"]
    assert await directory.search("a\0", "", 9) == []
    assert await directory.search(contract_id(stack.key("bee"), 3), "", 9) == ["bee"]
    assert {each.player_id for each in await directory.recent(9)} == {
        "anta",
        "Ant",
        "ant",
        "an%",
        "anté",
        "bee",
        "antz",
    }


async def test_search_finds_accented_letters_in_any_case_and_an_id_by_its_end(stack):
    search = await stack.get(PlayerSearch)
    await stack.run_all(map(Register, ["Émile", "émilie", "ЮЛИЯ", "steam:7656A1", "xbox:99a1", "a1z"]))
    assert await search.search("émil", "", 9) == await search.search("ÉMIL", "", 9) == ["Émile", "émilie"]
    assert await search.search("émil", "Émile", 9) == ["émilie"]
    assert await search.search("юли", "", 9) == await search.search_ends("ия", 9) == ["ЮЛИЯ"]
    assert await search.search_ends("a1", 9) == ["steam:7656A1", "xbox:99a1"]
    assert await search.search_ends("\0", 9) == []


async def test_an_expiry_is_no_command_and_what_is_given_back_is_no_spending(stack):
    await stack.packs.publish(parse_pack(PACK + "  fetch: {objectives: {ore: {hand_in: iron, count: 9}}}"), "test")
    clock = await stack.get(PlayerStore)
    await clock.set_test_now(NOON - HOUR)
    await stack.run_all([Import("ant", items={"iron": 5}), Issue("ant", "dash")])
    await clock.set_test_now(NOON)
    id_ = (await stack.run(Issue("ant", "fetch"))).contract.contract_instance_id
    await stack.run_all([HandIn("ant", id_, "ore", 3, idempotency_key="1"), Void("ant", id_, reason="stuck")])
    await (await stack.get(Rollup)).fold()
    activity = await (await stack.get(Overview)).activity(2)
    assert (activity.commands, activity.totals["entries"].total()) == (5, 6)
    assert [activity.totals[each] for each in ("paid", "taken", "returned")] == [{}, {"iron": 3}, {"iron": 3}]


async def test_the_latest_drafts_are_kept_as_they_were_first_stored(stack):
    store, pack = await stack.get(DraftStore), parse_pack(PACK)
    draft = Draft(id="", name="first", digest="d", based_on="1", actor="test", created_at=NOON)
    for number in range(KEPT_DRAFTS + 1):
        await store.add(replace(draft, id=str(number)), pack)
    await store.add(replace(draft, id="1", name="second"), Pack())
    assert await store.all() == [replace(draft, id=str(number)) for number in range(KEPT_DRAFTS, 0, -1)]
    assert (await store.pack("0"), await store.pack("1")) == (None, pack)


async def test_a_pass_lasts_until_it_expires_or_is_taken(stack):
    passes = await stack.get(SessionStore)
    await passes.add(b"one", NOON, NOON + HOUR)
    assert [await passes.holds(b"one", at) for at in (NOON, NOON + HOUR)] == [True, False]
    assert [await passes.take(b"one", NOON) for _ in range(2)] == [True, False]


async def test_the_latest_runs_are_kept_and_a_silent_one_has_stopped(stack):
    store = await stack.get(RunStore)
    run = Run(id="", packs=["a"], worlds=1, days=1, actor="test", started_at=NOON, heard_at=NOON)
    added = [await store.add(replace(run, id=str(number))) for number in (*range(KEPT_RUNS + 1), KEPT_RUNS)]
    assert added[-2:] == [True, False]
    assert [int(each.id) for each in await store.all()] == list(range(KEPT_RUNS, 0, -1))
    assert [run.state(at) for at in (NOON, NOON + HOUR)] == ["running", "stopped"]
