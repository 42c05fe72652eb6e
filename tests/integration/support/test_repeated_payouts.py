"""Mass payouts that a restored database makes a second time."""

import pytest
from psycopg.conninfo import conninfo_to_dict

from questledger.domain.players import commands as c
from questledger.domain.services.goals.fold import GoalFold
from questledger.domain.services.support.mass_grants import MassGrantRequest, MassGrants
from questledger.domain.services.support.payouts import Payouts
from tests.support.clusters import new_database
from tests.support.wired_ledger import open_stack

pytestmark = pytest.mark.anyio

PACK = """
items: {chip: {external: true}}
goals:
  siege: {event: kill, target: 2, tiers: {all: {reward: {items: {chip: 1}}}}}
"""
IDS = ["p1", "p2"]


async def deliveries(url, *first):
    """Each delivery by its id, once these commands, the payouts that wait and a reversal have run."""
    async with open_stack(url, PACK) as stack:
        await stack.run_all(first)
        fold, payouts, grants = await stack.get(GoalFold), await stack.get(Payouts), await stack.get(MassGrants)
        while await fold.advance() or await payouts.pay_due(stack.ledger.submit_all):
            pass
        await grants.reverse("one", "test", "a mistake")
        await grants.finish("one")
        entries = [entry for id_ in IDS for entry in (await stack.history.journal(id_)).items]
        return {each.id: (each.player_id, each.items["chip"]) for entry in entries for each in entry.deliveries}


async def test_a_payout_that_is_made_again_has_the_same_delivery_id(postgres, database_url):
    async with open_stack(database_url, PACK) as stack:
        await stack.run_all([*map(c.Register, IDS), *(c.Report(id_, [c.Event("e", "kill")]) for id_ in IDS)])
        grants = await stack.get(MassGrants)
        for key in ("one", "two"):
            await grants.start(MassGrantRequest(key, {"chip": 1}, "sorry", all_players=True), "test")

    with new_database(postgres, conninfo_to_dict(database_url)["dbname"]) as restored_url:
        before = await deliveries(database_url)
        after = await deliveries(restored_url, c.Report("p1", [c.Event("since", "login")]))

    assert sorted(before.values()) == [(id_, amount) for id_ in IDS for amount in (-1, 1, 1, 1)]
    assert after == before
