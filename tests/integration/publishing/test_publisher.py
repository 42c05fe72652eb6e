"""Publishing on each store."""

import asyncio
import os
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from questledger.adapters.packs import SAMPLE_PACK, parse_pack, read_pack
from questledger.domain.content.renames import NO_RENAMES
from questledger.domain.players.commands import Complete, Event, Grant, Issue, Register, Report, Settle
from questledger.domain.ports.ledger import PlayerStore
from questledger.domain.ports.packs import PackStore
from questledger.domain.refusals import Refused
from questledger.domain.services.packs import impact
from questledger.domain.services.packs.publisher import Proposal, Publisher
from questledger.domain.services.support.repairs import Repair, Repairs
from questledger.entrypoints.container import make_container
from questledger.entrypoints.settings import Settings
from questledger.entrypoints.startup import activate_pack
from tests.support.wired_ledger import code_of, codes, open_stack

pytestmark = pytest.mark.anyio

OLD = """
items: {gold: {}}
factions: {guild: {}}
boards: {camp: {}}
templates: {job: {reward: {items: {gold: 3}, reputation: {guild: 5}}}}
"""
NEW = """
items: {coin: {formerly: [gold]}}
factions: {union: {formerly: [guild]}}
boards: {town: {formerly: [camp]}}
templates: {work: {formerly: [job], reward: {items: {coin: 30}}}}
"""


def paying(gold, based_on=None):
    return replace(parse_pack(OLD.replace("gold: 3", f"gold: {gold}")), based_on=based_on)


@pytest.fixture
async def ledger(either_url):
    async with open_stack(either_url, OLD) as stack:
        stack.publisher = await stack.get(Publisher)
        yield stack


async def test_a_contract_under_way_pays_the_new_ids_and_is_repaired_by_either(ledger):
    await ledger.run(Register("p"))

    async def issue():
        return (await ledger.run(Issue("p", "job"))).contract.contract_instance_id

    await ledger.run(Complete("p", await issue()))
    contract = await issue()
    await ledger.publisher.publish(parse_pack(NEW), Proposal("a"))
    full = await ledger.run(Issue("p", "work"))
    await ledger.run(Complete("p", contract))
    paid = await ledger.queries.player("p")
    step = await (await ledger.get(Repairs)).step(Repair("work", [1], reverse=True, reason="bug"), "a")
    await ledger.publisher.rollback(None, Proposal("a"))
    await ledger.run(Complete("p", await issue()))
    after = await ledger.queries.player("p")

    assert codes([full]) == ["active_contract_exists"]
    assert (paid.items, paid.standings, step.totals.reversed) == ({"coin": 6}, {"union": 10}, 2)
    assert (after.items, after.standings, await ledger.mismatches()) == ({"gold": 3}, {"guild": 5}, [])


async def test_players_are_counted_over_several_pages(ledger, monkeypatch):
    monkeypatch.setattr(impact, "PLAYERS_PER_PAGE", 4)
    await ledger.run_all([Register(f"p{n}") for n in range(15)])
    await ledger.run_all([Grant(f"p{n}", {"gold": 1}, idempotency_key="k") for n in range(11)])

    (effect,) = await ledger.publisher.effects(parse_pack(NEW))

    assert (effect.path, effect.players) == ("items.coin", 11)


async def test_of_several_publishes_from_one_version_exactly_one_succeeds(ledger):
    base, _ = await ledger.packs.export()
    attempts = [ledger.publisher.publish(paying(gold, base.tag), Proposal("a")) for gold in range(4, 9)]

    results = await asyncio.gather(*attempts, return_exceptions=True)

    assert [each.refusal.code for each in results if isinstance(each, Refused)] == ["stale_pack_version"] * 4
    assert len(await ledger.packs.versions()) == 2


async def test_a_version_with_the_same_number_and_other_content_is_not_the_base(ledger):
    base, _ = await ledger.packs.export()
    lost = replace(base, digest="0" * 64)

    assert await (await ledger.get(PackStore)).add(paying(4), NO_RENAMES, [], lost, "a", None) is None
    assert await code_of(ledger.publisher.publish(paying(4, lost.tag), Proposal("a"))) == "stale_pack_version"
    forced = Proposal("a", based_on=[lost.tag], force=True)
    assert await code_of(ledger.publisher.publish(paying(4), forced)) == "stale_pack_version"


async def test_a_pack_that_keeps_every_later_change_is_not_stale(ledger):
    base, _ = await ledger.packs.export()
    first = await ledger.publisher.publish(paying(4, base.tag), Proposal("a"))

    second = await ledger.publisher.publish(replace(paying(4, base.tag), names="Edited again"), Proposal("a"))

    assert (first.current.digest, second.current.version) == (ledger.packs.digest_of(paying(4)), 3)
    assert (await ledger.packs.get()).based_on is None


async def test_a_starting_server_meets_the_same_rule(ledger):
    await ledger.run_all([Register("p"), Grant("p", {"gold": 1}, idempotency_key="k")])
    typo = parse_pack(OLD.replace("gold", "gould"))
    failing = parse_pack(
        OLD + "profile: {worlds: 2}\nexpectations: {poor: {mean: earned_gold, by_day: 1, at_most: -1}}"
    )

    assert await code_of(activate_pack(ledger, typo)) == "unsafe_change"
    assert await code_of(activate_pack(ledger, failing)) == "expectations_failed"
    assert (await activate_pack(ledger, typo, force=True)).version == 2


async def test_a_first_pack_replaces_the_sample_without_its_expectations(either_url):
    container = make_container(Settings(database_url=either_url, audit_log=os.devnull), ledger_only=True)
    try:
        await activate_pack(container, None)
        publisher, sample = await container.get(Publisher), read_pack(SAMPLE_PACK)

        assert len(await publisher.effects(replace(sample, expectations={}))) == len(sample.expectations)
        assert (await publisher.publish(parse_pack(OLD), Proposal("a"))).effects == []
    finally:
        await container.close()


async def test_every_process_settles_a_deadline_under_the_pack_that_was_in_force(either_url):
    text = """
    items: {gold: {}}
    factions: {guild: {ranks: {member: {from: 0}}}}
    templates:
      hunt:
        time_limit: PT1H
        objectives: {prey: {event: kill}}
        requires_to_complete: {rank: {guild: member}}
        reward: {items: {gold: 7}}
    """
    start = datetime(2040, 1, 1, tzinfo=UTC)
    async with open_stack(either_url, text, test_clock=True) as first:
        players = await first.get(PlayerStore)
        await players.set_test_now(start)
        await first.run_all([Register("p"), Issue("p", "hunt"), Report("p", [Event("e", "kill")])])
        await first.packs.publish(parse_pack(text.replace("gold: 7", "gold: 8")), "a")
        await players.set_test_now(start + timedelta(hours=2))
        await first.packs.publish(parse_pack(text.replace("from: 0", "from: 50")), "a")
        async with open_stack(either_url, text, test_clock=True) if either_url else nullcontext(first) as second:
            read = await second.queries.player("p")
        await first.run(Settle("p"))

        assert read.items == (await first.queries.player("p")).items == {"gold": 7}
        assert await first.mismatches() == []
