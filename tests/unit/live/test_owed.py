"""A finished contract whose gate a mass grant has opened is paid before anything can close it, in any pack."""

from datetime import timedelta

import pytest

from questledger.domain.players import commands as c
from tests.support.local_game import PLAYER, Game, refused
from tests.support.replays import replay

PACK = """
items: {gold: , key: , gem: }
boards: {main: {max_active: 3}}
templates:
  door:
    auto_complete: true
    objectives: {do: {event: win}}
    requires_to_complete: {any: [{items: {key: 1}}, {facts: {level: {min: 5}}}]}
    reward: {items: {gold: 100}}
  race: {time_limit: PT1H, objectives: {do: {event: lap}}, penalty: {items: {key: -1}}}
  rival: {excludes: [door], max_completions: 1}
  gift: {max_completions: 1}
"""
PACKS = pytest.mark.parametrize("text", [PACK, PACK + "counters: {jumps: {event: jump}}"], ids=["plain", "counting"])


def waiting(text, keys=1):
    game = Game(text)
    door, _ = game.issue("door"), game.issue("race")
    game.report("win")
    game.run(c.MassGrant(PLAYER, 1, "gift", {"key": keys, "gem": 1}, idempotency_key=game.key()))
    return game, door


@PACKS
@pytest.mark.parametrize("kind", [c.Fail, c.Abandon])
def test_it_cannot_be_failed_or_excluded(text, kind):
    game, door = waiting(text)

    with refused("instance_not_active"):
        game.run(kind(PLAYER, door))
    with refused("requirements_unmet"):
        game.claim("rival")
    receipt, again = (game.run(c.Complete(PLAYER, door)) for _ in range(2))

    assert (receipt.replayed, again.replayed, game.me.items["gold"]) == (False, True, 100)
    assert game.verify() == replay(game).mismatches == []


@PACKS
def test_it_is_paid_before_a_penalty_takes_the_key(text):
    game, _ = waiting(text)

    game.advance(timedelta(hours=2))

    assert game.me.items["gold"] == 100


@PACKS
def test_the_facts_of_an_issue_open_its_gate(text):
    game, _ = waiting(text, keys=0)

    receipt = game.run(c.Issue(PLAYER, "gift", facts={"level": 5}))

    assert [each.contract.template_id for each in (receipt, *receipt.payouts)] == ["gift", "door"]


@pytest.mark.parametrize(("gate", "gems"), [("{facts: {vip: true}}", 51), ("{not: {facts: {vip: true}}}", 1)])
def test_what_it_leads_to_reads_the_facts_of_the_command(gate, gems):
    bonus = """
  bonus:
    board: auto
    auto_complete: true
    requires: GATE
    objectives: {do: {ledger_event: contract_completed, where: {template: door}}}
    reward: {items: {gem: 50}}
"""
    game, _ = waiting(PACK.replace("3}}", "3}, auto: {auto_issue: true}}") + bonus.replace("GATE", gate))

    game.claim("gift", facts={"vip": True})

    assert game.me.items["gem"] == gems


def test_it_is_paid_before_a_purchase_that_brings_the_fact_and_takes_the_key():
    text = PACK.replace("any:", "all:").replace("gift: {", "gift: {cost: {items: {key: 1}}, ")
    game, _ = waiting(text)

    game.claim("gift", facts={"level": 5})

    assert game.me.items["gold"] == 100


def test_a_multiplier_applies_to_the_contract_that_it_names_after_the_others_are_paid():
    job = """
  job:
    auto_complete: true
    multiplier_percent: {min: 100, max: 200}
    objectives: {do: {event: win}}
    requires_to_complete: {facts: {level: 5}}
    reward: {items: {gem: 10}}
"""
    game = Game(PACK.replace("{any: [{items: {key: 1}},", "{all: [{items: {gem: {max: 0}}},") + job)
    id_, _ = game.issue("job"), game.issue("door")
    game.report("win")

    game.run(c.Complete(PLAYER, id_, facts={"level": 5}, multiplier_percent=200))

    assert game.me.items == {"gold": 100, "gem": 20}
