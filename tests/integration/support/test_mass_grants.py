"""Mass grants on every kind of store."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from questledger.adapters.packs import parse_pack
from questledger.domain.players import commands as c
from questledger.domain.ports.ledger import PlayerStore
from questledger.domain.ports.payouts import PayoutStore
from questledger.domain.services.support import payouts
from questledger.domain.services.support.erasure import Erasure
from questledger.domain.services.support.mass_grants import MassGrantRequest, MassGrants
from questledger.domain.services.support.payouts import PayoutJob, Payouts
from tests.support.commits import before_next_commit
from tests.support.wired_ledger import PACK, code_of, codes, open_stack

pytestmark = pytest.mark.anyio

IDS = [f"p{number}" for number in range(6)]
SORRY = MassGrantRequest("sorry", {"iron": 5}, "the outage", all_players=True)


async def registered(stack):
    await stack.run_all(map(c.Register, IDS))
    return await stack.get(MassGrants)


async def iron(stack, *ids):
    return [(await stack.queries.player(id_)).items.get("iron", 0) for id_ in ids or IDS]


async def grant(grants, request=SORRY):
    await grants.start(request, "test")
    return await grants.finish(request.key)


async def test_a_grant_pays_its_first_population_once_and_waits_for_the_frozen(stack):
    grants, erasure = await registered(stack), await stack.get(Erasure)
    await stack.run_all([c.Freeze("p0", reason="review"), c.Grant("p1", {"iron": 1}, idempotency_key="grant sorry")])

    dry = await grants.start(replace(SORRY, dry_run=True, reason=None), "test")
    assert (dry.status, dry.players, (await grants.page()).items) == ("new", 6, [])
    await grants.start(SORRY, "test")
    await erasure.erase("p2", "test")
    assert (await grants.get("sorry")).pending == 5
    await stack.run_all([c.Register("late"), c.Restart("p2")])
    first = await grant(grants)
    await stack.run(c.Unfreeze("p0", reason="cleared"))
    second = await grant(grants)

    assert (first.status, first.paid, first.waiting) == ("paying", 4, {"player_not_writable": 1})
    assert (second.status, second.players, second.paid) == ("paid", 5, 5)
    assert await iron(stack, *IDS, "late") == [5, 6, 0, 5, 5, 5, 0]
    entry = (await stack.history.journal("p0")).items[-1]
    assert (entry.kind, entry.actor, entry.reason) == ("mass_grant", "test", "the outage")
    assert entry.transfers[0].source_id == "sorry" and await stack.mismatches() == []


async def test_two_processes_that_lose_their_results_pay_once(database_url, monkeypatch):
    monkeypatch.setattr(payouts, "PLAYERS_PER_COMMIT", 2)
    async with open_stack(database_url) as one, open_stack(database_url) as other:
        await registered(one)
        await asyncio.gather(*[(await each.get(MassGrants)).start(SORRY, "test") for each in (one, other)])
        (await one.get(PayoutStore)).record = lambda *_: asyncio.sleep(0)

        await asyncio.gather(*[(await each.get(Payouts)).pay_due(each.ledger.submit_all) for each in (one, other, one)])

        assert (await iron(one), (await (await one.get(MassGrants)).get("sorry")).paid) == ([5] * 6, 6)


async def test_a_reversal_takes_back_what_is_left_and_stops_a_payment_in_flight(stack):
    grants, job = await registered(stack), await stack.get(Payouts)
    await stack.run(c.Freeze("p0", reason="review"))
    await grant(grants)
    await stack.run_all([c.Unfreeze("p0", reason="ok"), c.Spend("p1", {"iron": 2}, idempotency_key="k")])
    await stack.run_all([c.Freeze("p2", reason="review"), c.Grant("p3", {"iron": 9}, idempotency_key="k")])
    await grants.start(SORRY, "test")

    async def reversed_first(requests):
        await grants.reverse("sorry", "test", "a mistake")
        await job.pay_due(stack.ledger.submit_all)
        return await stack.ledger.submit_all(requests)

    await job.pay_due(reversed_first)
    done = await grant(grants)

    assert (done.status, done.reversed, done.reversed_in_part, done.cancelled) == ("reversed", 4, 1, 1)
    assert await iron(stack) == [0, 0, 0, 9, 0, 0] and await stack.mismatches() == []


async def test_a_payment_that_overtakes_its_cancellation_is_taken_back():
    async with open_stack() as stack:
        grants = await registered(stack)
        await grants.start(replace(SORRY, all_players=False, player_ids=["p0"]), "test")
        await grants.reverse("sorry", "test", "a mistake")

        async def paid_first(requests):
            await stack.run(c.MassGrant("p0", 1, "sorry", {"iron": 5}, idempotency_key=payouts.grant_key("sorry")))
            return await stack.ledger.submit_all(requests)

        await (await stack.get(Payouts)).pay_due(paid_first)
        await grants.reverse("sorry", "test", "a mistake")

        assert ((await grants.finish("sorry")).reversed, await iron(stack, "p0")) == (1, [0])


async def test_a_payment_in_flight_does_not_reach_a_restarted_player(stack):
    grants, erasure = await registered(stack), await stack.get(Erasure)
    await grants.start(replace(SORRY, all_players=False, player_ids=["p0"]), "test")

    async def restarted_first(requests):
        await erasure.erase("p0", "test")
        await stack.run(c.Restart("p0"))
        return await stack.ledger.submit_all(requests)

    await (await stack.get(Payouts)).pay_due(restarted_first)

    assert (await iron(stack, "p0"), (await grants.get("sorry")).players) == ([0], 0)


async def test_a_player_can_be_imported_after_a_grant_and_keeps_it():
    async with open_stack() as stack:
        grants = await registered(stack)
        await stack.run_all([c.Import("p1", {"iron": 100}), c.Import("p2", {"iron": 100}), c.Issue("p3", "escort")])
        await grant(grants)

        imports = [c.Import("p0", {"iron": 10}), c.Import("p0", {"iron": 20}), c.Import("p1", {"herb": 1})]
        imports += [c.Import("p2", {"herb": 1}, merge=True), c.Import("p3", {"iron": 1})]
        assert codes(await stack.run_all(imports)) == ["ok"] * 4 + ["player_has_played"]
        assert await iron(stack, *IDS[:4]) == [25, 5, 105, 5]

        await grants.reverse("sorry", "test", "a mistake")
        await grants.finish("sorry")
        await stack.run(c.Import("p0", {"iron": 30}))
        assert await iron(stack, *IDS[:4]) == [30, 0, 100, 0] and await stack.mismatches() == []


async def test_the_worker_pays_a_list_through_a_rename(stack):
    grants, job = await registered(stack), await stack.get(PayoutJob)
    await grant(grants, MassGrantRequest("earlier", {"herb": 1}, "why not", all_players=True))
    started = await grants.start(replace(SORRY, all_players=False, player_ids=["p1", " p1", "p4", "nobody"]), "test")
    renamed = PACK.replace("iron: {}", "steel: {formerly: [iron]}").replace("{iron:", "{steel:")
    await before_next_commit(stack, lambda: stack.packs.publish(parse_pack(renamed), "test"))

    assert [await job.step() for _ in range(2)] == [0, 1]

    assert (started.players, started.unknown_players) == (2, ["nobody"])
    assert [(await stack.queries.player(id_)).items.get("steel") for id_ in IDS] == [None, 5, None, None, 5, None]
    last = await grants.page((first := await grants.page(limit=1)).next_cursor, 1)
    assert [each.key for each in first.items + last.items] == ["sorry", "earlier"] and last.next_cursor is None


async def test_a_request_that_can_only_be_a_mistake_is_refused():
    async with open_stack() as stack:
        await (grants := await registered(stack)).start(SORRY, "test")
        for changes, code in [
            ({"items": {"iron": 6}}, "idempotency_key_reused"),
            ({"all_players": False, "player_ids": ["p1"]}, "idempotency_key_reused"),
            ({"key": "k", "items": {"irn": 1}}, "unknown_item"),
            ({"key": "k", "items": {}}, "invalid_request"),
            ({"key": "k", "player_ids": ["p1"]}, "invalid_request"),
            ({"key": "k", "all_players": False}, "invalid_request"),
            ({"key": "k", "all_players": False, "player_ids": ["nobody"]}, "invalid_request"),
            ({"key": "k", "reason": " "}, "reason_required"),
            ({"key": "a/b"}, "invalid_request"),
        ]:
            assert await code_of(grants.start(replace(SORRY, **changes), "test")) == code, changes
        assert await code_of(grants.get("k")) == "unknown_grant"


async def test_time_rules_and_a_grant_leave_the_import_open_for_a_new_or_restarted_player():
    timed = PACK.replace("iron: {}", "iron: {start: 10, regenerates: {amount: 1, every: PT1H, up_to: 12}}")
    async with open_stack(pack=timed, test_clock=True) as stack:
        await (players := await stack.get(PlayerStore)).set_test_now(now := datetime(2030, 1, 1, tzinfo=UTC))
        grants = await registered(stack)
        await (await stack.get(Erasure)).erase("p1", "test")
        await stack.run(c.Restart("p1"))
        await players.set_test_now(now + timedelta(days=1))
        await grant(grants)
        assert await iron(stack, "p0", "p1") == [17, 17]

        await stack.run_all([c.Import("p0", {"herb": 1}), c.Import("p1", {"iron": 40})])

        assert await iron(stack, "p0", "p1") == [15, 45] and await stack.mismatches() == []


async def test_a_reversal_takes_from_where_the_grant_paid_and_nothing_from_a_new_season(stack):
    store, grants = await stack.get(PlayerStore), await registered(stack)
    await store.set_test_now(datetime(2030, 1, 1, tzinfo=UTC))
    pack = "items: {chip: {external: %s}, herb: {external: %s}, snow: {resets: [2030-01-05T00:00]}}"
    await stack.packs.publish(parse_pack(pack % ("true", "false")), "test")
    await grant(grants, replace(SORRY, items={"chip": 2, "herb": 3, "snow": 5}))
    await stack.packs.publish(parse_pack(pack % ("false", "true")), "test")
    await store.set_test_now(datetime(2030, 1, 6, tzinfo=UTC))
    await stack.run(c.Grant("p0", {"chip": 7, "snow": 7}, idempotency_key="earned"))

    await grants.reverse("sorry", "test", "a mistake")
    done = await grants.finish("sorry")

    (taken,) = (await stack.history.journal("p0")).items[-1].transfers
    assert (taken.items, taken.external_items) == ({"herb": -3}, {"chip": -2})
    assert (await stack.queries.player("p0")).items == {"chip": 7, "herb": 0, "snow": 7}
    assert done.reversed_in_part == len(IDS) and await stack.mismatches() == []
    assert (await stack.replay()).mismatches == []


async def test_a_grant_pays_the_items_that_a_publish_has_removed_since_it_began():
    async with open_stack(pack=PACK.replace("herb: {}}", "herb: {}, token: {}, skin: {external: true}}")) as stack:
        await (grants := await registered(stack)).start(
            replace(SORRY, items={"iron": 5, "token": 2, "skin": 1}), "test"
        )
        await stack.packs.publish(parse_pack(PACK), "test")

        assert (await grants.finish("sorry")).status == "paid"

        (transfer,) = (await stack.history.journal("p0")).items[-1].transfers
        assert (transfer.items, transfer.external_items) == ({"iron": 5, "token": 2}, {"skin": 1})
