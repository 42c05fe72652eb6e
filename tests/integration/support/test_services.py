"""Pauses, repairs and erasure on both kinds of store."""

import asyncio
from datetime import UTC, datetime, timedelta

import msgspec
import psycopg
import pytest

from questledger.adapters.packs import parse_pack
from questledger.domain.players import commands as c
from questledger.domain.ports.audit import LoggedErasure, LoggedHash
from questledger.domain.ports.jobs import IDLE_S
from questledger.domain.ports.ledger import PlayerStore
from questledger.domain.services.audit.log_verifier import AuditLogVerifier
from questledger.domain.services.packs.pauses import Pauses
from questledger.domain.services.support import repairs
from questledger.domain.services.support.erasure import Erasure
from questledger.domain.services.support.repairs import Repair, Repairs, RepairTotals
from questledger.domain.services.write.expiry import Expiry
from tests.support.commits import before_next_commit, finish
from tests.support.local_game import refused
from tests.support.wired_ledger import PACK, code_of, open_stack

pytestmark = pytest.mark.anyio


async def repair_all(stack, repair, steps=None):
    service, totals, cursor = await stack.get(Repairs), RepairTotals(), None
    for _ in range(steps or 1000):
        if not (cursor := (await service.step(repair, "test", cursor, totals)).next_cursor):
            break
    return totals


async def test_a_pause_stops_an_issue_that_was_already_decided(stack):
    await stack.run(c.Register("p1"))
    pauses = await stack.get(Pauses)
    await before_next_commit(stack, lambda: pauses.pause("escort", "test"))

    assert (await stack.run(c.Issue("p1", "escort"))).code == "template_paused"
    assert [(await pauses.resume("escort", "test")).changed for _ in range(2)] == [True, False]
    assert (await stack.run(c.Issue("p1", "escort"))).contract.pack_version == 1


async def test_two_processes_share_a_pause_and_reverse_a_contract_once(database_url):
    async with open_stack(database_url) as one, open_stack(database_url) as other:
        await other.run(c.Register("p1"))
        contract_id, _ = await finish(other, "p1"), await finish(other, "p1")

        await (await one.get(Pauses)).pause("escort", "test")
        receipts = await asyncio.gather(*(side.run(c.Reverse("p1", contract_id)) for side in [one, other] * 10))

        assert (await other.run(c.Issue("p1", "escort"))).code == "template_paused"
        assert sum(not receipt.replayed for receipt in receipts) == 1
        assert (await one.queries.player("p1")).items == {"iron": 3, "herb": 1}


async def test_the_expiry_job_settles_a_frozen_player_and_then_rests(stack):
    players, job = await stack.get(PlayerStore), await stack.get(Expiry)
    await players.set_test_now(now := datetime(2030, 1, 1, tzinfo=UTC))
    await stack.run_all([c.Register("p1"), c.Issue("p1", "dash"), c.Freeze("p1", reason="review")])
    await players.set_test_now(now + timedelta(hours=2))

    assert [await job.step() == IDLE_S for _ in range(2)] == [False, True]
    assert (await stack.history.journal("p1")).items[-1].kind == "expire"


async def test_the_expiry_job_rests_while_a_payout_is_held_and_pays_it_after_the_pause(stack):
    players, job, pauses = await stack.get(PlayerStore), await stack.get(Expiry), await stack.get(Pauses)
    hunt = "{time_limit: PT1H, objectives: {k: {event: kill}}, reward: {items: {coin: 1}}}"
    await stack.packs.publish(parse_pack(f"items: {{coin: }}\ntemplates: {{hunt: {hunt}}}"), "test")
    await players.set_test_now(now := datetime(2030, 1, 1, tzinfo=UTC))
    await stack.run_all([c.Register("p1"), c.Issue("p1", "hunt"), c.Report("p1", [c.Event("e", "kill")])])
    await pauses.pause("hunt", "test")
    await players.set_test_now(now + timedelta(hours=2))
    assert [await job.step() == IDLE_S for _ in range(2)] == [False, True]

    await pauses.resume("hunt", "test")

    assert [await job.step() == IDLE_S for _ in range(2)] == [False, True]
    last = (await stack.history.journal("p1")).items[-1]
    assert (last.kind, last.items) == ("settle", {"coin": 1})


async def test_a_repair_does_what_its_dry_run_showed_and_can_be_resumed(stack, monkeypatch):
    monkeypatch.setattr(repairs, "CONTRACTS_PER_STEP", 5)
    monkeypatch.setattr(repairs, "COMMANDS_AT_ONCE", 2)
    ids = [f"p{number}" for number in range(6)]
    for player_id in ids:
        await stack.run(c.Register(player_id))
        for _ in range(3):
            await finish(stack, player_id)
        await stack.run_all([c.Spend(player_id, {"iron": 4}, idempotency_key="k"), c.Issue(player_id, "escort")])
    await stack.packs.publish(parse_pack(PACK.replace("iron: 3", "iron: 1")), "test")
    await stack.run(c.Register("later"))
    await finish(stack, "later")
    repair = Repair("Escort", [1], "reterm", reverse=True, reason="wrong reward")

    dry = await repair_all(stack, msgspec.structs.replace(repair, dry_run=True))
    begun, resumed = await repair_all(stack, repair, steps=1), await repair_all(stack, repair)

    assert (dry.players, dry.reversed, dry.retermed) == (6, 18, 6)
    assert (dry.moved.items, dry.shortfall.items) == ({"iron": -30, "herb": -18}, {"iron": 24})
    # Players are walked in the order of their random keys, so `later` may take a place in the first step.
    assert (begun.reversed, resumed.reversed, resumed.nothing_to_do) in ((6, 12, 6), (3, 15, 3))
    begun.moved.add(resumed.moved)
    assert begun.moved == dry.moved
    (active,) = (await stack.history.contracts("p0", "active")).items
    assert (await stack.history.contracts("p0")).items[-1] == active and active.reward.items["iron"] == 1
    assert (await stack.queries.player("later")).items == {"iron": 1, "herb": 1}
    assert await stack.mismatches() == []


async def test_a_repair_reverses_the_latest_first_so_that_a_lost_rank_is_noticed():
    ranked = "guild: {ranks: {low: {from: -100}, high: {from: 5, reward: {items: {herb: 50}}}}}"
    async with open_stack(pack=PACK.replace("guild: {}", ranked)) as stack:
        await stack.run(c.Register("p1"))
        await finish(stack, "p1"), await finish(stack, "p1")
        await stack.run(c.Issue("p1", "escort"))

        totals = await repair_all(stack, Repair("escort", [1], "void", reverse=True, reason="exploit"))

        assert (totals.voided, (await stack.queries.player("p1")).items) == (1, {"iron": 0, "herb": 0})


async def test_a_repair_does_not_reterm_onto_the_same_terms_of_a_later_pack():
    async with open_stack() as stack:
        await stack.packs.publish(parse_pack(PACK + "  unrelated: {}"), "test")

        assert await code_of(repair_all(stack, Repair("escort", [1], "reterm", reason="r"))) == "invalid_request"


@pytest.mark.parametrize(
    ("repair", "code"),
    [
        (Repair("escort", [1], "void"), "reason_required"),
        (Repair("escort", [1], reason="r"), "invalid_request"),
        (Repair("escort", [1], "reterm", reason="r"), "invalid_request"),
        (Repair("escort", [2], "void", reason="r"), "unknown_pack_version"),
        (Repair("escrot", [1], "void", reason="r"), "unknown_template"),
    ],
)
async def test_a_repair_that_can_only_be_a_mistake_is_refused(repair, code):
    async with open_stack() as stack:
        with refused(code):
            await repair_all(stack, repair)


async def test_erasure_refuses_commands_in_flight_and_late_and_leaves_clean_books(stack):
    grant, erasure = c.Grant("p1", {"iron": 1}, idempotency_key="k"), await stack.get(Erasure)
    await stack.run_all([c.Register("p1"), c.Register("p2"), grant])
    contract_id, _ = await finish(stack, "p1"), await finish(stack, "p2")
    await before_next_commit(stack, lambda: erasure.erase("p1", "test"))

    in_flight = await stack.run(c.Issue("p1", "escort"))
    late = await stack.run_all([grant, c.Complete("p1", contract_id), c.Register("p1"), c.Import("p1")])

    assert {each.code for each in [in_flight, *late]} == {"player_not_writable"}
    again = await erasure.erase(" p1 ", "test")
    assert (again.replayed, again.seq) == (True, 5)
    for attempt in (stack.history.journal("p1"), erasure.erase("nobody", "test")):
        with refused("player_not_found"):
            await attempt
    assert (await stack.queries.player("p2")).items["iron"] == 3
    assert await stack.mismatches() == []


async def test_erasure_leaves_no_row_but_the_tombstone_and_notice_and_no_cached_state(database_url):
    many = PACK + "".join(f"  template_{number}: {{}}\n" for number in range(200))
    async with open_stack(database_url, many) as one, open_stack(database_url, many) as other:
        await one.run(c.Import("p1-secret", completions=[f"template_{number}" for number in range(200)]))
        await finish(one, "p1-secret")
        await one.run(c.Report("p1-secret", [c.Event("e1", "kill")]))

        await (await other.get(Erasure)).erase("p1-secret", "test", "asked by p1-secret")

        assert (await one.run(c.Issue("p1-secret", "escort"))).code == "player_not_writable"
    with psycopg.connect(database_url, autocommit=True) as connection:
        owned = "SELECT table_name FROM information_schema.columns WHERE column_name = 'player'"
        counts = {
            table: connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
            for (table,) in connection.execute(owned).fetchall()
        }
        left = connection.execute(
            "SELECT player_id, state::text, body FROM player JOIN journal USING (partition)"
        ).fetchone()
        with pytest.raises(psycopg.IntegrityError):
            connection.execute("DELETE FROM player")
    assert len(counts) >= 4 and {table: count for table, count in counts.items() if count} == {"journal": 1}
    assert left[0] is None and "secret" not in repr(left) and "template" not in repr(left)


async def test_the_log_is_a_witness_to_changed_missing_and_secretly_erased_entries(stack):
    await stack.run_all([c.Register(name) for name in ("fine", "changed", "cut", "erased", "hushed")])
    hashes = {name: bytes.fromhex((await stack.history.journal(name)).items[0].hash) for name in ("fine", "erased")}
    erased, _ = [await (await stack.get(Erasure)).erase(name, "test") for name in ("erased", "hushed")]
    seen = [LoggedErasure(erased.player_key), *(LoggedHash(name, 1, hash_) for name, hash_ in hashes.items())]
    seen += [
        LoggedHash(name, seq, b"?")
        for name, seq in (("changed", 1), ("cut", 2), ("cut", 3), ("gone", 1), ("hushed", 1))
    ]

    found = [each async for _, mismatches in (await stack.get(AuditLogVerifier)).check(seen) for each in mismatches]

    causes = {"changed": "not the one", "cut": "cut short at entry 1", "gone": "is gone", "hushed": "the erasure"}
    assert [each.player_id for each in found] == list(causes)
    assert all(causes[each.player_id] in each.detail for each in found)


async def test_a_repair_is_narrowed_by_time_and_by_players(stack, monkeypatch):
    monkeypatch.setattr(repairs, "LISTED_PLAYERS_PER_STEP", 2)
    players, noon, hour = await stack.get(PlayerStore), datetime(2030, 1, 1, 12, tzinfo=UTC), timedelta(hours=1)
    await stack.run_all(map(c.Register, ids := ["a", "b", "c"]))
    for hours in range(3):
        await players.set_test_now(noon + hours * hour)
        for player_id in ids:
            await finish(stack, player_id)
    await stack.run(c.Issue("a", "escort"))
    repair = Repair("escort", [1], "void", reverse=True, reason="exploit", since=noon + hour, until=noon + 2 * hour)

    listed = await repair_all(stack, msgspec.structs.replace(repair, player_ids=["c", "nobody", "a", " a"]))
    later = await repair_all(stack, msgspec.structs.replace(repair, since=noon + 2 * hour, until=None))

    assert (listed.players, listed.reversed, listed.voided, listed.unknown_players) == (2, 2, 0, ["nobody"])
    assert (later.reversed, later.voided) == (3, 1)
    assert [(await stack.queries.player(id_)).items["herb"] for id_ in ids] == [1, 2, 1]


TIERS = """
items: {gem: }
boards: {pass: {resets: "0 4 * * *", on_reset: claim}}
templates:
  tier: {max_per_period: 1, reward: {items: {gem: 5000}}}
"""


@pytest.mark.parametrize("is_paused", [True, False])
async def test_a_repair_reaches_what_a_reset_claimed_for_absent_players(stack, monkeypatch, is_paused):
    monkeypatch.setattr(repairs, "CONTRACTS_PER_STEP", 2)
    players, pauses, noon = await stack.get(PlayerStore), await stack.get(Pauses), datetime(2040, 1, 1, 12, tzinfo=UTC)
    await players.set_test_now(noon)
    await stack.packs.publish(parse_pack(TIERS), "test")
    await stack.run_all(map(c.Register, ids := ["a", "b", "c", "d", "e"]))
    await stack.run_all(c.Grant(each, {"gem": 1}, idempotency_key="k") for each in ids)
    if is_paused:
        await pauses.pause("tier", "test")
    await players.set_test_now(noon + timedelta(days=1))
    await stack.run(c.Settle("a"))
    await stack.packs.publish(parse_pack(TIERS.replace("5000", "5")), "test")
    repair = Repair("tier", [2], "reterm", reverse=True, reason="wrong reward")

    dry = await repair_all(stack, msgspec.structs.replace(repair, dry_run=True))
    listed = await repair_all(stack, msgspec.structs.replace(repair, player_ids=["e"]))
    rest = await repair_all(stack, repair)
    await pauses.resume("tier", "test")

    assert (dry.players, listed.players, rest.players, dry.refused) == (5, 1, 4, {})
    assert [(await stack.queries.player(each)).items["gem"] for each in ids] == [6 if is_paused else 1] * 5


async def test_a_repair_does_not_reach_a_rank_by_adding_a_corrected_reward_to_a_wrong_one():
    text = """
        items: {gem: }
        factions: {league: {ranks: {silver: {from: 9, reward: {items: {gem: 70}}}}}}
        boards: {main: {auto_issue: true}}
        templates: {win: {auto_complete: true, objectives: {go: {event: won}}, reward: {reputation: {league: 8}}}}
    """
    async with open_stack(pack=text) as stack:
        await stack.run_all([c.Register("p1"), c.Report("p1", [c.Event("1", "won")])])
        await (await stack.get(Pauses)).pause("win", "test")
        await stack.run(c.Report("p1", [c.Event("2", "won")]))
        await stack.packs.publish(parse_pack(text.replace("league: 8", "league: 3")), "test")

        await repair_all(stack, Repair("win", [1], "reterm", reverse=True, reason="wrong reward"))

        player = await stack.queries.player("p1")
        assert (player.items, player.standings) == ({}, {"league": 3})
