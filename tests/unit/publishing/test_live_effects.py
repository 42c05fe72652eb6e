"""What a publish says and refuses when it edits time rules, counters, pity keys and experiments."""

from datetime import timedelta
from functools import partial

import pytest

from questledger.domain.players.commands import Register
from tests.support import local_game
from tests.support.local_game import Game, refused

PACK = """
items: {gold: {}, gem: {}, snow: {resets: [2031-06-01]}}
skills: {mining: {}}
factions: {guild: {}, season: {resets: "0 5 1 7 *"}}
counters:
  kills: {event: kill}
  chores: {ledger_event: contract_completed, where: {template: [chore]}}
experiments: {prices: {arms: {low: 1, high: 3}}}
reward_tables: {loot: {entries: [{weight: 1}, {weight: 0, items: {gem: 2}, pity: {by: 9, key: star}}]}}
templates:
  chore: {reward: {items: {gold: 5, snow: 1}, skill_xp: {mining: 1}, reputation: {guild: 9, season: 9}, tables: [loot]}}
  offer: {requires: {experiment: {prices: [low, high]}}}
"""
PRICES = "prices: {arms: {low: 1, high: 3}}"
edited = partial(local_game.edited, text=PACK)


def with_experiment(text, *pairs):
    """The pack with another experiment, which no gate reads."""
    return edited(PRICES, text, "requires: {experiment: {prices: [low, high]}}", "", *pairs)


@pytest.fixture
def game():
    """One player who has a little of everything, and one who has nothing."""
    game = Game(PACK)
    game.run(Register("idle"))
    game.finish("chore")
    game.finish("offer")
    game.report("kill")
    return game


def effects(game, text):
    return [(each.kind, each.path, each.unsafe, each.players) for each in game.publish(text, force=True).effects]


@pytest.mark.parametrize(
    ("edit", "kind", "path", "unsafe"),
    [
        (("gold: {}", "gold: {resets: [2031-01-01]}"), "reset_added", "items.gold", False),
        (("gold: {}", "gold: {resets: '0 4 * * *'}"), "reset_added", "items.gold", True),
        (("mining: {}", "mining: {resets: '0 4 * * *'}"), "reset_added", "skills.mining", True),
        (("2031-06-01", "2031-05-01"), "reset_moved", "items.snow", False),
        (("0 5 1 7 *", "0 5 * * *"), "reset_moved", "factions.season", True),
        (("{resets: [2031-06-01]}", "{}"), "reset_removed", "items.snow", False),
        (("guild: {}", "guild: {decays: {every: P1D, percent: 5}}"), "decay_added", "factions.guild", False),
        (("guild: {}", "guild: {decays: {every: PT1M, percent: 5}}"), "decay_added", "factions.guild", True),
        (("guild: {}", "guild: {decays: {every: PT1M, amount: 1}}"), "decay_added", "factions.guild", True),
        (("gold: {}", "gold: {start: 10}"), "start_raised", "items.gold", False),
        (("key: star", "key: five_star"), "pity_lost", "reward_tables.loot", True),
        (("{by: 9, key: star}", "9"), "pity_lost", "reward_tables.loot", True),
    ],
)
def test_an_edit_of_a_rule_names_its_effect_and_counts_its_players(game, edit, kind, path, unsafe):
    assert effects(game, edited(*edit)) == [(kind, path, unsafe, 1)]


@pytest.mark.parametrize(
    "edit",
    [
        ("2031-06-01", "2031-06-01, 2032-06-01"),
        ("gem: {}", "gem: {resets: '0 4 * * *'}"),
        ("gem: 2}, pity: {by: 9", "gold: 2}, pity: {by: 20"),
    ],
)
def test_an_edit_that_takes_nothing_from_anyone_has_no_effect(game, edit):
    assert effects(game, edited(*edit)) == []


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (("{event: kill}", "{event: kill, mode: best}"), [("counter_mode_changed", True)]),
        (("{event: kill}", "{event: kill, where: {kind: rat}}"), [("counter_trigger_changed", False)]),
        (("{event: kill}", "{event: kill, reset_on: died}"), [("counter_trigger_changed", False)]),
        (("{event: kill}", "{event: kill, resets: '0 4 * * *'}"), [("reset_added", True)]),
        (("  kills: {event: kill}\n", ""), [("removed", False)]),
        ((" kills:", " slain:"), [("looks_renamed", True)]),
        (("kills: {event: kill}", "kilns: {event: fired}"), [("removed", False)]),
        ((" kills: {", " slain: {formerly: [kills], "), [("renamed", False)]),
        (("[chore]", "[task]", "  chore: {", "  task: {formerly: [chore], "), [("renamed", False)]),
        (("prices:", "costs:"), [("looks_renamed", True)]),
    ],
)
def test_an_edit_of_a_counter_or_an_experiment_has_an_effect(game, edit, expected):
    found = effects(game, edited(*edit))

    assert [(kind, unsafe, players) for kind, _, unsafe, players in found] == [(*each, 1) for each in expected]


def test_a_counter_that_a_contract_under_way_needs_is_not_removed_unawares():
    game = Game(PACK + "  slayer: {max_completions: 1, objectives: {hunt: {counter: kills, count: 9}}}")
    game.issue("slayer")

    assert ("contracts_stranded", "counters.kills", True, 1) in effects(game, edited("  kills: {event: kill}\n", ""))


def test_a_reset_that_moves_by_hours_is_safe(game):
    game.publish(edited("gold: {}", "gold: {resets: '0 4 * * *'}"), force=True)
    game.advance(timedelta(hours=5))
    game.finish("chore")

    moved = effects(game, edited("gold: {}", "gold: {resets: '0 6 * * *'}"))

    assert moved == [("reset_moved", "items.gold", False, 1)]


PASS = """
factions: {season: {resets: "0 4 1 * *"}}
counters: {wins: {event: won}}
boards: {pass: {resets: '0 4 1 * *', on_reset: claim}, shop: {resets: '0 4 * * 1'}}
templates: {tier: {board: pass, max_per_period: 1, requires: {standing: {season: 5}}}}
"""
GATE, MONTHLY, DAILY = "requires: {standing: {season: 5}}", "'0 4 1 * *'", "'0 4 * * *'"
COUNTED = "objectives: {o: {counter: wins}}"


@pytest.mark.parametrize(
    ("needs", "edit", "board"),
    [
        (GATE, (MONTHLY, DAILY), "pass"),
        (GATE, (MONTHLY, "'0 4 1,15 * *'"), "pass"),
        (GATE, (MONTHLY, DAILY, ", on_reset: claim", ""), "pass"),
        (GATE, ("board: pass", "board: shop"), "shop"),
        (GATE, (MONTHLY, DAILY, "{pass: {", "{end: {formerly: [pass], ", "board: pass", "board: end"), "end"),
        (COUNTED, (MONTHLY, DAILY), "pass"),
        ("name: Gift", (MONTHLY, DAILY), "pass"),
        (GATE, (MONTHLY, "'0 4 1,15 * *'", '"0 4 1 * *"', '"0 4 1,15 * *"'), None),
        (COUNTED, (MONTHLY, "'0 2 28 * *'"), None),
        (COUNTED, (MONTHLY, "'0 4 1 */3 *'"), None),
        ("objectives: {o: {event: won}}", (MONTHLY, DAILY), None),
        (f"max_completions: 1, {GATE}", (MONTHLY, DAILY), None),
    ],
)
def test_a_board_that_would_pay_more_often_for_the_same_standing_or_count_is_unsafe(needs, edit, board):
    game = Game(pack := PASS.replace(GATE, needs))
    game.shift("season", 5)
    game.report("won")

    unsafe = [each for each in effects(game, edited(*edit, text=pack)) if each[2]]

    assert unsafe == ([("resets_more_often", f"boards.{board}", True, 1)] if board else [])


def test_an_item_that_looks_renamed_would_give_its_start_again_to_those_who_spent_it():
    pack = "items: {energy: {start: 5}}\ntemplates: {run: {penalty: {items: {energy: -99}}, fail_on: fell}}"
    game = Game(pack)
    game.grant(items={"energy": 1})
    game.issue("run")
    game.report("fell")

    with refused("unsafe_change") as facts:
        game.publish(pack.replace("energy", "stamina"))

    assert "would be given its start again" in facts["effects"][0].detail


@pytest.mark.parametrize("is_removed_first", [False, True])
@pytest.mark.parametrize(
    "changed",
    [
        "prices: {arms: {low: 1, high: 4}}",
        "prices: {arms: {low: 1, high: 3, free: 0}}",
        "prices: {arms: {cheap: 1, high: 3}}",
        "costs: {formerly: [prices], arms: {low: 3, high: 1}}",
    ],
)
def test_published_arms_never_change(game, changed, is_removed_first):
    for number in range(5 * is_removed_first):
        game.publish(with_experiment("", "gold: 5", f"gold: {6 + number}"))

    with refused("experiment_changed") as facts:
        game.publish(with_experiment(changed), force=True)

    assert facts["version"] == 1


def test_an_experiment_may_be_renamed_or_come_back_with_its_arms(game):
    game.publish(with_experiment("costs: {formerly: [prices], arms: {high: 3, low: 1}}"))
    game.publish(with_experiment("prices_2: {arms: {low: 1, high: 1}}"), force=True)

    assert game.publish(with_experiment("costs: {arms: {low: 1, high: 3}}"), force=True).changed
    with refused("experiment_changed"):
        game.publish(with_experiment("costs: {formerly: [prices_2], arms: {low: 1, high: 3}}"), force=True)
