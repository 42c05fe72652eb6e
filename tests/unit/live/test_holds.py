"""A pause or a freeze delays rewards. It changes neither what is earned nor the season that it belongs to."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from questledger.domain.players import commands as c
from tests.support.local_game import PLAYER, Game, edited
from tests.support.replays import replay

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
MONDAY = datetime(2030, 1, 7, 4, tzinfo=UTC)
FREEZE, UNFREEZE = c.Freeze(PLAYER, reason="check"), c.Unfreeze(PLAYER, reason="checked")

GAME = """
items:
  gold:
  token:
  premium: {start: 1, resets: &week "0 4 * * 1"}
  stars: {resets: *week}
  # One item for each reward that is compared.
  chest:
  page:
  card:
  tier:
  rank:
  saver:
  climber:
  stipend:
skills: {level: {resets: *week}}
counters:
  dailies: {ledger_event: contract_completed, where: {board: daily}, resets: &day "0 4 * * *"}
  page: {ledger_event: contract_completed, where: {template: visit}}
  punches: {event: fished}
  earned: {ledger_event: item_gained, where: {item: gold}, resets: *day}
  tokens: {ledger_event: item_gained, where: {item: token}, resets: *day}
  ranks: {ledger_event: rank_reached, resets: *week}
factions:
  season:
    min: 0
    resets: *week
    caps: {hunt: {per_day: 7}}
    ranks: {a: {from: 20, reward: {items: {rank: 1}}}, b: {from: 50, reward: {items: {rank: 10}}}, c: {from: 90}}
  town: {caps: {"*": {per_day: 25}}, max: 9999}
boards:
  daily: {auto_issue: true, resets: *day, grace: PT10M}
  chests: {auto_issue: true, resets: *day, grace: PT10M}
  always: {auto_issue: true}
  pass: {resets: *week, on_reset: claim}
templates:
  hunt: &daily
    board: daily
    max_per_period: 1
    auto_complete: true
    objectives: {go: {event: hunted, count: 2}}
    reward: {items: {gold: 10, stars: 1}, reputation: {season: 10, town: 20}}
  fish: {<<: *daily, auto_complete: false, objectives: {go: {event: fished}}, reward: {skill_xp: {level: 5}}}
  visit: {<<: *daily, objectives: {go: {event: login}}, reward: {items: {gold: 5}, reputation: {town: 10}}}
  chest:
    <<: *daily
    board: chests
    objectives: {all: {counter: dailies, count: 3}, stay: {event: login}}
    reward: {items: {chest: 1}, reputation: {season: 5}}
  saver: {<<: *daily, board: chests, objectives: {go: {counter: earned, count: 15}}, reward: {items: {saver: 1}}}
  grind:
    board: always
    auto_complete: true
    requires: {counters: {tokens: {max: 1}}}
    objectives: {go: {event: hunted}}
    reward: {items: {token: 1}}
  day_1: &page
    board: always
    auto_complete: true
    requires: {counters: {page: {max: 0}}}
    objectives: {turn: {ledger_event: contract_completed, where: {template: visit}}}
    reward: {items: {page: 1}}
  day_2: {<<: *page, requires: {counters: {page: 1}}, reward: {items: {page: 100}, resets: {counters: [page]}}}
  card:
    board: always
    auto_complete: true
    objectives: {go: {counter: punches, count: 3}}
    reward: {items: {card: 1}, resets: {counters: [punches]}}
  tier_b: &tier
    board: pass
    max_per_period: 1
    requires: {rank: {season: b}, items: {premium: 1}}
    reward: {items: {tier: 1}}
  tier_s: {<<: *tier, requires: {items: {stars: 3}}, reward: {items: {tier: 100}}}
  tier_l: {<<: *tier, requires: {skill_xp: {level: 20}}, reward: {items: {tier: 10000}}}
  climber: {<<: *tier, requires: {counters: {ranks: 2}}, reward: {items: {climber: 1}}}
  stipend: {<<: *tier, requires: {items: {stipend: {max: 1}}}, reward: {items: {stipend: 1}}}
"""
PAUSED = ["hunt", "fish", "visit", "chest", "saver", "grind", "day_1", "day_2", "card", "tier_b", "climber", "stipend"]


def play(seed, has_holds):
    dice, support = random.Random(seed), random.Random(-seed)
    game = Game(GAME, now=MONDAY + HOUR)
    for _ in range(60):
        for type_ in dice.choices(["hunted", "fished", "login"], [3, 2, 2], k=3):
            game.report(type_)
        if has_holds and support.random() < 0.4:
            game.resume(id_ := support.choice(PAUSED)).changed or game.pause(id_)
        game.advance(MINUTE)
        if is_frozen := has_holds and support.random() < 0.3:
            game.run(FREEZE)
        game.advance(HOUR * dice.choice([1, 3, 7, 11, 20, 50]))
        if is_frozen:
            game.run(UNFREEZE)
    for id_ in PAUSED:
        game.resume(id_)
    game.advance(8 * DAY)
    game.run(c.Settle(PLAYER))
    assert game.verify() == replay(game).mismatches == []
    return game.me.items, game.me.standings, game.me.counters


@pytest.mark.parametrize("seed", [4, 11])
def test_a_player_ends_with_the_same_whatever_was_paused_or_frozen(seed):
    items, *_ = unheld = play(seed, has_holds=False)

    assert play(seed, has_holds=True) == unheld
    assert all(items[id_] for id_ in ("chest", "page", "card", "tier", "rank", "saver", "token", "stipend"))


COUNTED = """
items: {gold: , gem: }
counters: {jobs: {ledger_event: contract_completed, where: {template: job}}}
boards: {main: {auto_issue: true}}
templates:
  job: {auto_complete: true, max_completions: 3, objectives: {go: {event: did}}, reward: {items: {gold: 1}}}
"""


def held_jobs():
    game = Game(COUNTED)
    game.pause("job")
    for _ in range(4):
        game.report("did")
    return game, [each.contract_instance_id for each in game.me.active_contracts]


@pytest.mark.parametrize("undo", [c.Void, c.Reverse])
def test_a_held_completion_counts_until_support_takes_it_back(undo):
    game, ids = held_jobs()
    assert (len(ids), game.me.counters, game.me.items) == (3, {"jobs": 3}, {})
    if undo is c.Reverse:
        game.resume("job")

    game.run(undo(PLAYER, ids[0], reason="wrong"))

    assert game.me.counters == {"jobs": 2}
    for _ in range(2):
        game.report("did")
    game.resume("job")
    assert (game.me.counters, game.me.items, game.verify()) == ({"jobs": 3}, {"gold": 3}, [])


def test_of_the_held_repeats_that_new_terms_leave_unfinished_only_one_goes_on():
    game, ids = held_jobs()
    game.publish(edited("event: did", "event: did, count: 2", text=COUNTED))

    for id_ in ids:
        game.run(c.Reterm(PLAYER, id_, reason="too easy"))
    game.resume("job")
    game.report("did")

    assert [game.status(id_) for id_ in ids] == ["completed", "voided", "voided"]
    assert (game.me.counters, game.me.items) == ({"jobs": 1}, {"gold": 1})


def test_re_terming_pays_a_frozen_player_nothing_until_the_freeze_ends():
    game, ids = held_jobs()
    game.run(FREEZE)
    game.publish(edited("gold: 1", "gold: 10", text=COUNTED))

    game.run(c.Reterm(PLAYER, ids[0], reason="too little"))
    game.resume("job")
    assert game.me.items == {}

    game.run(UNFREEZE)
    assert game.me.items == {"gold": 12}


def test_a_paused_prestige_resets_nothing_and_is_voided_if_its_gate_has_closed():
    prestige = "requires: {items: {gold: 5}}, reward: {items: {gem: 1}, resets: {items: [gold]}}"
    game = Game(edited("reward: {items: {gold: 1}}", prestige, text=COUNTED))
    game.grant(items={"gold": 5})
    game.pause("job")
    game.report("did")
    game.report("did")
    (held,) = game.me.active_contracts

    game.spend(gold=4)
    game.resume("job")

    assert (game.status(held.contract_instance_id), game.me.items) == ("voided", {"gold": 1})


@pytest.mark.parametrize("wait", [0, 1])
def test_templates_that_advance_each_other_end_when_they_are_resumed_together(wait):
    game = Game("""
        items: {gold: , gem: }
        boards: {main: {auto_issue: true}}
        templates:
          a:
            auto_complete: true
            objectives: {go: {ledger_event: item_gained, where: {item: gold}}}
            reward: {items: {gem: 1}}
          b:
            auto_complete: true
            objectives: {go: {ledger_event: item_gained, where: {item: gem}}}
            reward: {items: {gold: 1}}
    """)
    game.pause("a")
    game.pause("b")
    game.grant(items={"gold": 1})
    game.advance(wait * HOUR)

    game.resume("a")
    game.resume("b")

    assert game.me.items == {"gold": 2, "gem": 1}


def test_a_shared_goal_gets_the_group_of_a_held_completion():
    goal = "{ledger_event: contract_completed, target: 9, group_by: guild, resets: '0 4 * * 1'}"
    game = Game(COUNTED + f"goals: {{raid: {goal}}}")
    game.pause("job")

    game.run(c.Report(PLAYER, [c.Event("e", "did")], {"guild": "owls"}))

    (added,) = game.journal(PLAYER).items[-1].contributions
    assert (added.group, added.amount) == ("owls", 1)


CARD = """
items: {card: }
counters: {punches: {event: fished}}
boards: {main: {auto_issue: true}}
templates:
  card:
    auto_complete: true
    max_completions: 9
    objectives: {go: {counter: punches, count: 3}}
    reward: {items: {card: 1}, resets: {counters: [punches]}}
"""


@pytest.mark.parametrize("repair", [c.Void, c.Reterm])
@pytest.mark.parametrize("was", [("count: 3", "count: 2"), (", resets: {counters: [punches]}", "")])
def test_repairing_a_held_punch_card_neither_loses_nor_repeats_its_punches(repair, was):
    game = Game(edited(*was, text=CARD))
    game.pause("card")
    game.report("fished", 2 if was[1] else 3)
    (held,) = game.me.active_contracts
    assert held.completed_at == game.now
    game.publish(CARD, force=True)

    game.run(repair(PLAYER, held.contract_instance_id, reason="wrong terms"))
    game.resume("card")
    game.report("fished")

    assert game.me.items == {"card": 1}


def test_a_shared_goal_counts_a_released_reward_of_a_player_who_stays_away():
    game = Game(COUNTED + "goals: {drive: {ledger_event: item_gained, target: 1}}")
    game.pause("job")
    game.report("did")

    game.resume("job")

    assert game.goal("drive").status == "won"


@pytest.mark.parametrize(("kills", "target"), [(12, 3), (20, 3), (20, 5), (7, 4)])
def test_held_repeats_that_get_a_higher_target_lose_none_of_their_counts(kills, target):
    text = """
items: {gold: }
counters: {kills: {event: kill}}
boards: {main: {auto_issue: true}}
templates:
  bounty:
    auto_complete: true
    objectives: {do: {counter: kills, count: 2}}
    reward: {items: {gold: 1}, resets: {counters: [kills]}}
"""
    game = Game(text)
    game.pause("bounty")
    for _ in range(kills):
        game.report("kill")
    game.publish(text.replace("count: 2", f"count: {target}"))

    for each in game.me.active_contracts:
        game.run(c.Reterm(PLAYER, each.contract_instance_id, reason="too easy"))
    game.resume("bounty")
    game.report("login")

    assert (game.me.items["gold"], game.me.counters["kills"]) == divmod(kills, target)


@pytest.mark.parametrize("limit", ["max_completions: 2", "max_per_period: 2"])
def test_held_repeats_that_get_a_limit_are_paid_up_to_it(limit):
    text = """
items: {gold: }
boards: {main: {auto_issue: true, resets: "0 4 * * *"}}
templates:
  job: {auto_complete: true, objectives: {do: {event: win, count: 2}}, reward: {items: {gold: 1}}}
"""
    game = Game(text)
    game.pause("job")
    for _ in range(11):
        game.report("win")
    game.publish(text.replace("job: {", f"job: {{{limit}, "))

    for each in game.me.active_contracts:
        game.run(c.Reterm(PLAYER, each.contract_instance_id, reason="no limit"))
    game.resume("job")
    game.report("win")

    assert (game.me.items, game.me.active_contracts, game.verify()) == ({"gold": 2}, [], [])
