"""A player who is settled at random times ends like one who never is, through publishes, renames and pauses."""

import random
from contextlib import suppress
from datetime import timedelta

import pytest

from questledger.domain.players import commands as c
from questledger.domain.refusals import Refused
from tests.support.local_game import PLAYER, Game
from tests.support.replays import replay

PACK = """
items:
  gold: {start: 500}
  ENERGY: {start: 20, regenerates: {amount: 3, every: PT{tick}M, up_to: {limit}}}
  tickets: {start: 2, regenerates: {amount: 1, every: PT7H, up_to: 5}, resets: "0 {hour} * * *"}
  premium: {resets: "0 5 * * 1"}
factions:
  dockers: {max: {top}, decays: {{decay}, every: PT9H, toward: {toward}}, caps: {"*": {per_day: 90}}}
  season: {min: 0, max: 999, resets: "0 5 * * 1", ranks: {tier_1: {from: 20, reward: {items: {gold: {pay}}}}}}
counters:
  KILLS: {event: kill}
  logins: {event: login, mode: streak, resets: "0 {hour} * * *"}
  dailies: {ledger_event: contract_completed, where: {board: daily}, resets: "0 {hour} * * *"}
  week: {ledger_event: contract_completed, where: {board: daily}, resets: "0 5 * * 1"}
  earned: {ledger_event: item_gained, where: {item: gold}}
boards:
  main: {max_active: 3}
  daily: {auto_issue: true, resets: "0 {hour} * * *", grace: PT30M}
  weekly: {auto_issue: true, resets: "0 5 * * 1"}
  pass: {resets: "0 5 * * 1", on_reset: claim}
reward_tables:
  loot: {entries: [{items: {energy: 9}, pity: {by: 4, key: luck}}, {weight: 5, items: {gold: {min: 1, max: 9}}}]}
templates:
  raid:
    cost: {items: {energy: 10}}
    time_limit: PT5H
    objectives: {go: {event: kill, count: 2}}
    reward: {reputation: {dockers: 40, season: 10}, tables: [loot]}
    penalty: {items: {energy: -5}, reputation: {dockers: -7}}
  buy: {cost: {items: {tickets: 1}}, reward: {items: {premium: 1}}}
  prestige: {requires: {standing: {dockers: 70}}, reward: {resets: {factions: [dockers], counters: [kills]}}}
  cull:
    board: daily
    max_per_period: 1
    objectives: {go: {event: kill}}
    reward: {reputation: {season: 10}, items: {tickets: 1}}
  visit: {board: daily, max_per_period: 1, auto_complete: true, objectives: {go: {event: login}}}
  busy:
    board: weekly
    max_per_period: 1
    objectives: {go: {counter: week, count: 3}}
    reward: {items: {gold: {pay}}, reputation: {season: 10}}
  hunter: {board: weekly, max_per_period: 1, objectives: {go: {counter: kills, count: 9}}, reward: {items: {energy: 4}}}
  tier_1:
    board: pass
    max_per_period: 1
    requires: {rank: {season: tier_1}, items: {premium: 1}}
    reward: {tables: [loot]}
  gift: {board: pass, max_per_period: 1, reward: {choose: {a: {items: {gold: {pay}}}, b: {items: {energy: 1}}}}}
"""
EDITS = {
    "{tick}": [5, 47, 200],
    "{limit}": [20, 60],
    "{hour}": [4, 5, 17],
    "{top}": [100, 75],
    "{decay}": ["percent: 3", "percent: 40", "amount: 4"],
    "{toward}": [0, 10],
    "{pay}": [3, 50],
}


def pack(dice):
    text = PACK
    for name, values in EDITS.items():
        text = text.replace(name, str(dice.choice(values)))
    if dice.random() < 0.3:
        text = text.replace("energy", "stamina").replace("kills", "slain")
        return text.replace("ENERGY: {", "stamina: {formerly: [energy], ").replace(
            "KILLS: {", "slain: {formerly: [kills], "
        )
    return text


def play(seed, settle_chance):
    dice, settling = random.Random(seed), random.Random(-seed)
    game = Game(pack(dice))
    actions = [
        lambda: game.issue("raid"),
        lambda: game.report("kill", dice.randint(1, 3), at=game.now - timedelta(minutes=dice.choice([0, 0, 20]))),
        lambda: game.report("kill"),
        lambda: game.report("login"),
        lambda: game.claim(dice.choice(["raid", "buy", "buy", "prestige", "cull"])),
        lambda: game.claim(board_id=dice.choice(["pass", "weekly"])),
        lambda: game.publish(pack(dice), force=True),
        lambda: game.resume(id_ := dice.choice(["gift", "cull"])).changed or game.pause(id_),
    ]
    seen = []
    for action in dice.choices(actions, [3, 3, 2, 2, 3, 1, 1, 1], k=70):
        with suppress(Refused):
            action()
        for _ in range(3):
            game.advance(timedelta(minutes=dice.choice([0, 0, 1, 10, 60, 60, 300, 700, 4000])))
            if settling.random() < settle_chance:
                game.run(c.Settle(PLAYER))
        me = game.me
        active = [(each.template_id, each.expires_at, each.objectives) for each in me.active_contracts]
        seen.append((me.items, me.standings, me.counters, me.pity, me.timers, active))
    game.run(c.Settle(PLAYER))
    assert game.verify() == replay(game).mismatches == []
    return seen, [(each.template_id, each.status, each.ended_at) for each in game.contracts(PLAYER, limit=1000).items]


@pytest.mark.parametrize("seed", range(1, 5))
def test_a_player_who_is_settled_at_random_times_ends_like_one_who_never_is(seed):
    states, contracts = play(seed, 0)

    assert play(seed, 0.5) == (states, contracts)
    assert len({template_id for template_id, status, _ in contracts if status == "completed"}) >= 5


def test_a_deadline_pays_nothing_that_a_fact_could_bar():
    game = Game("""
        items: {gem: , gold: }
        boards: {main: , auto: {auto_issue: true}}
        templates:
          order: {time_limit: PT1H, objectives: {do: {event: did}}, reward: {items: {gold: 1}}}
          bonus:
            board: auto
            max_completions: 1
            auto_complete: true
            requires: {not: {facts: {banned: true}}}
            objectives: {do: {ledger_event: contract_completed}}
            reward: {items: {gem: 1}}
    """)
    game.issue("order")
    game.report("did")

    game.advance(timedelta(days=2))

    assert game.me.items == {"gold": 1}
