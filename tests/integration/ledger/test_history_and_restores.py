"""What an entry records, what a contract refers to, and what a restore must not give out twice."""

import json
from datetime import UTC, datetime

import pytest
from psycopg.conninfo import conninfo_to_dict

from questledger.adapters.packs import parse_pack
from questledger.domain.players.commands import (
    Complete,
    Event,
    Freeze,
    Grant,
    Import,
    Issue,
    Register,
    Report,
    Reterm,
    Unfreeze,
)
from questledger.domain.ports.ledger import JournalStore, PlayerStore
from questledger.domain.services.packs.pauses import Pauses
from tests.support.clusters import new_database
from tests.support.wired_ledger import PACK, code_of, codes, open_stack

pytestmark = pytest.mark.anyio

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def loot_pack(entries, amount=1):
    tables = {"t": {"entries": [{"items": {"iron": amount}}] * entries}}
    return json.dumps(
        {"items": {"iron": {}}, "reward_tables": tables, "templates": {"dig": {"reward": {"tables": ["t"]}}}}
    )


async def test_a_contract_stores_the_same_bytes_whatever_the_size_of_its_tables():
    sizes = []
    for entries in (1, 100):
        async with open_stack(pack=loot_pack(entries)) as stack:
            _, issued = await stack.run_all([Register("p1"), Issue("p1", "dig")])
            await stack.run(Complete("p1", issued.contract.contract_instance_id))
            rows = await (await stack.get(JournalStore)).page(stack.key("p1"), 0, 10)
            sizes.append(sum(len(row.body) for row in rows))

    assert sizes[0] == pytest.approx(sizes[1], abs=8)


async def test_a_new_process_finishes_and_replays_a_contract_on_its_own_pack_version(database_url):
    async with open_stack(database_url, pack=loot_pack(2, amount=5)) as stack:
        _, issued = await stack.run_all([Register("p1"), issue := Issue("p1", "dig", idempotency_key="k")])
        for pack in (loot_pack(2, amount=900), "items: {iron: {}}"):
            await stack.packs.publish(parse_pack(pack), "test")
    complete = Complete("p1", issued.contract.contract_instance_id)

    for step in range(4):
        async with open_stack(database_url, pack="items: {iron: {}}") as fresh:
            if step == 0:
                assert (await fresh.queries.player("p1")).active_contracts == [issued.contract]
            elif step == 1:
                assert (await fresh.run(complete)).transfers[0].items == {"iron": 5}
            elif step == 2:
                assert (await fresh.run(issue)).contract == issued.contract
            else:
                assert (await fresh.history.contracts("p1")).items[0].reward == issued.contract.reward


async def test_the_journal_shows_each_commands_inputs_and_the_revision_that_decided_it(stack):
    event = Event("e1", "kill", 2, {"weapon": "bow"}, NOW)
    await stack.run_all([Register("p1"), Issue("p1", "hunt", facts={"level": 3})])
    await (await stack.get(Pauses)).pause("escort", "test", None)
    await stack.run(Report("p1", [event], reason="match 9"))

    registered, issued, reported = (await stack.history.journal("p1")).items

    assert (registered.inputs, issued.inputs) == ({}, {"template_id": "hunt", "facts": {"level": 3}})
    assert reported.inputs == {
        "events": [{"id": "e1", "type": "kill", "amount": 2, "attributes": {"weapon": "bow"}, "occurred_at": NOW}]
    }
    assert registered.revision == issued.revision < reported.revision


async def test_a_command_that_changes_nothing_uses_up_its_key(stack):
    again = Freeze("p1", reason="second ticket", idempotency_key="k")
    await stack.run_all([Register("p1"), Freeze("p1", reason="first ticket"), again, Unfreeze("p1", reason="cleared")])

    assert (await stack.run(again)).replayed
    assert not (await stack.queries.player("p1")).frozen


async def test_a_retried_reterm_that_changed_nothing_does_not_apply_to_a_later_pack(stack):
    _, issued = await stack.run_all([Register("p1"), Issue("p1", "escort")])
    reterm = Reterm("p1", issued.contract.contract_instance_id, reason="check", idempotency_key="k")
    first = await stack.run(reterm)
    await stack.packs.publish(parse_pack(PACK.replace("iron: 3", "iron: 77")), "test")

    assert (await stack.run(reterm)).contract == first.contract == issued.contract


async def test_using_up_a_key_does_not_count_as_play(stack):
    first, second = (Import("p1", {"iron": amount}, idempotency_key=str(amount)) for amount in (1, 2))
    repeats = [
        Register("p1"),
        Register("p1", idempotency_key="r"),
        first,
        Import("p1", {"iron": 1}, idempotency_key="x"),
    ]

    assert set(codes(await stack.run_all([*repeats, second]))) == {"ok"}
    assert ((await stack.queries.player("p1")).items, await stack.mismatches()) == ({"iron": 2}, [])


@pytest.mark.parametrize("test_clock", [False, True])
async def test_after_a_restore_no_id_names_two_things(postgres, database_url, test_clock):
    async def play(url, template, item):
        async with open_stack(url, test_clock=test_clock) as stack:
            grant = Grant("p1", {item: 1}, reputation={"guild": 1}, idempotency_key=item)
            granted, issued = await stack.run_all([grant, Issue("p1", template)])
            return {granted.transfers[0].id, granted.deltas[0].id}, issued.contract.contract_instance_id

    async with open_stack(database_url, test_clock=test_clock) as stack:
        if test_clock:
            await (await stack.get(PlayerStore)).set_test_now(NOW)
        await stack.run(Register("p1"))
    with new_database(postgres, conninfo_to_dict(database_url)["dbname"]) as restored:
        lost_ids, lost_contract = await play(database_url, "dash", "herb")
        ids, contract = await play(restored, "escort", "iron")

        assert (lost_ids & ids, lost_contract == contract) == (set(), False)
        async with open_stack(restored) as stack:
            assert codes([await stack.run(Complete("p1", lost_contract))]) == ["instance_not_found"]
            assert await code_of(stack.history.contract("p1", lost_contract)) == "instance_not_found"
