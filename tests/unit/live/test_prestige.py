"""Rewards that reset items, standings and counters."""

from datetime import UTC, datetime, timedelta

import pytest

from questledger.domain.players import commands as c
from tests.support.local_game import PLAYER, Game, edited, refused
from tests.support.replays import replay

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
MONDAY = datetime(2030, 1, 7, 4, tzinfo=UTC)
FREEZE, UNFREEZE = c.Freeze(PLAYER, reason="check"), c.Unfreeze(PLAYER, reason="checked")


@pytest.mark.parametrize("delay", ["pause", "late report"])
def test_a_late_prestige_resets_its_own_season_once_and_leaves_the_new_one(delay):
    game = Game(
        """
        items: {star: }
        factions: {season: {resets: &week "0 4 * * 1"}}
        boards: {weekly: {auto_issue: true, resets: *week, grace: PT1H}}
        templates:
          anew:
            auto_complete: true
            requires: {standing: {season: 10}}
            objectives: {go: {event: won}}
            reward: {items: {star: 1}, resets: {factions: [season]}}
        """,
        now=MONDAY - HOUR,
    )
    game.shift("season", 10)
    if delay == "pause":
        game.pause("anew")
        game.report("won")
    game.now = MONDAY + MINUTE
    game.shift("season", 7)

    game.resume("anew")
    for _ in range(2):
        game.report("won", at=MONDAY - MINUTE)

    assert (game.me.items, game.me.standings, game.verify()) == ({"star": 1}, {"season": 7}, [])


SEASON = """
items: {star: {resets: &week "0 4 * * 1"}, gold: , crown: }
factions: {season: {resets: *week, ranks: {top: {from: 20, reward: {items: {gold: 1}}}}}}
boards: {weekly: {resets: *week, max_active: 2}}
templates:
  anew:
    objectives: {go: {event: won}}
    reward: {items: {star: 50, crown: 1}, reputation: {season: 25}, resets: {items: [star], factions: [season]}}
  match: {objectives: {go: {event: won}}, reward: {items: {gold: 100}}}
"""


def test_a_prestige_that_is_paid_at_the_seasons_end_does_not_take_the_place_of_its_reset():
    game = Game(SEASON, now=MONDAY - HOUR)
    game.grant(items={"star": 3})
    game.shift("season", 3)
    game.issue("anew")
    game.report("won")

    game.now = MONDAY + HOUR

    assert (game.me.items, game.me.standings) == ({"star": 0, "crown": 1, "gold": 1}, {"season": 0})
    game.shift("season", 20)
    assert (game.me.items["gold"], game.verify(), replay(game).mismatches) == (2, [], [])


HELD = """
items: {gold: , crown: }
counters: {crowns: {ledger_event: contract_completed, where: {template: anew}}}
boards: {daily: {resets: "0 4 * * *", on_reset: keep, max_active: 2}}
templates:
  job: {time_limit: PT2H, objectives: {go: {event: won}}, reward: {items: {gold: 100}}}
  anew:
    time_limit: PT1H
    requires: GATE
    objectives: {go: {event: won}}
    reward: {items: {crown: 1}, resets: {items: [gold]}}
"""


@pytest.mark.parametrize("gate", ["{not: {completed: [anew]}}", "{counters: {crowns: {max: 0}}}"])
@pytest.mark.parametrize("hold", ["none", "freeze", "pause"])
def test_held_rewards_are_paid_in_the_order_earned_and_a_prestige_does_not_close_its_own_gate(hold, gate):
    game = Game(HELD.replace("GATE", gate), now=MONDAY)
    game.grant(items={"gold": 7})
    for id_ in ("job", "anew"):
        game.issue(id_)
    game.report("won")
    if hold == "freeze":
        game.run(FREEZE)
    for id_ in ("job", "anew") * (hold == "pause"):
        game.pause(id_)

    game.advance(3 * HOUR)
    game.run(UNFREEZE)
    for id_ in ("job", "anew"):
        game.resume(id_)

    assert (game.me.items, game.me.counters) == ({"gold": 100, "crown": 1}, {"crowns": 1})


COUNTED = """
items: {card: , chest: , coin: , gold: {start: 10}}
counters: {fish: {event: fished, resets: &day "0 4 * * *"}}
boards:
  daily: {resets: *day, grace: PT1H, max_active: 3}
  auto: {auto_issue: true, resets: *day, grace: PT1H}
templates:
  card: &card
    board: daily
    objectives: {go: {counter: fish, count: 3}}
    reward: {items: {card: 1}, resets: {counters: [fish]}}
  other_card: *card
  coin: {<<: *card, max_per_period: 1, reward: {items: {coin: 1}}, penalty: {items: {gold: -1}}}
  chest: {<<: *card, board: auto, max_per_period: 1, auto_complete: true, reward: {items: {chest: 1}}}
"""


@pytest.mark.parametrize("order", [("card", "coin", "other_card"), ("coin", "other_card", "card")])
@pytest.mark.parametrize("auto_complete", ["false", "true"])
def test_a_count_pays_one_contract_that_resets_it_and_all_that_only_read_it(order, auto_complete):
    game = Game(edited("&card", f"&card\n    auto_complete: {auto_complete}", text=COUNTED), now=MONDAY - HOUR)
    for id_ in order:
        game.issue(id_)

    game.report("fished", 3)
    game.now = MONDAY + 2 * HOUR

    assert game.me.items == {"card": 1, "coin": 1, "chest": 1, "gold": 10}


def test_a_late_reset_of_yesterdays_count_leaves_todays_contracts_finished():
    game = Game(COUNTED, now=MONDAY - HOUR)
    yesterdays = game.issue("card")
    game.now = MONDAY + MINUTE
    todays = game.issue("other_card")
    game.report("fished", 3)

    game.report("fished", 3, at=MONDAY - MINUTE)
    for id_ in (yesterdays, todays):
        game.run(c.Complete(PLAYER, id_))

    assert game.me.items["card"] == 2


def test_resetting_todays_count_keeps_yesterdays_for_late_events():
    game = Game(COUNTED, now=MONDAY - HOUR)
    game.report("fished", 2)
    game.now = MONDAY + MINUTE
    game.report("fished", 3)
    game.claim("card")

    game.report("fished", at=MONDAY - MINUTE)

    assert (game.me.items["chest"], game.me.counters) == (2, {"fish": 0})


def test_a_late_reset_of_a_streak_shortens_what_followed_it():
    game = Game(edited("event: fished,", "event: fished, mode: streak,", text=COUNTED), now=MONDAY - 2 * DAY - HOUR)
    for _ in range(2):
        game.report("fished")
        game.advance(DAY)
    id_ = game.issue("card")
    game.now = MONDAY + MINUTE
    game.report("fished")

    game.report("fished", at=MONDAY - MINUTE)
    game.run(c.Complete(PLAYER, id_))

    assert (game.me.items["card"], game.me.counters) == (1, {"fish": 1})


@pytest.mark.parametrize("logins", [1, 2])
def test_a_day_counts_for_one_streak(logins):
    game = Game(edited("event: fished,", "event: fished, mode: streak,", "board: daily", "board: auto", text=COUNTED))
    paid = []
    for _ in range(7):
        game.report("fished")
        if game.me.counters["fish"] == 3:
            game.claim("card")
        for _ in range(logins - 1):
            game.report("fished")
        paid.append(game.me.items.get("card", 0))
        game.advance(DAY)

    assert paid == [0, 0, 1, 1, 1, 2, 2]


def test_an_offer_gets_the_count_that_the_same_event_reached_and_reset():
    finisher = "  haul: {<<: *card, board: auto, auto_complete: true, objectives: {go: {event: fished, count: 3}}}"
    game = Game(COUNTED + finisher)

    game.report("fished", 3)

    assert (game.me.items, game.me.counters) == ({"gold": 10, "card": 1, "chest": 1}, {"fish": 0})


def test_a_rank_that_is_reached_with_a_prestige_is_reached_again_after_it():
    game = Game("""
        items: {gem: , star: }
        factions: {guild: {ranks: {adept: {from: 25}, master: {from: 100}}}}
        boards: {auto: {auto_issue: true}}
        templates:
          job: {auto_complete: true, objectives: {go: {event: won}}, reward: {reputation: {guild: 50}}}
          anew:
            auto_complete: true
            objectives: {go: {event: won}}
            requires_to_complete: {rank: {guild: master}}
            reward: {items: {star: 1}, resets: {factions: [guild]}}
          rank_up: {auto_complete: true, objectives: {go: {ledger_event: rank_reached}}, reward: {items: {gem: 1}}}
    """)
    for _ in range(3):
        game.report("won")
        game.report("won")

    assert game.me.items == {"star": 3, "gem": 6}


PAID_PRESTIGE = """
items: {gold: {start: 1000}, star: }
counters: {wins: {event: win}}
boards: {main: {resets: "0 4 * * *"}}
templates:
  ascend:
    requires: {items: {gold: 1000}, facts: {level: {min: 5}}}
    cost: {items: {gold: 1000}}
    objectives: {do: {event: win}}
    reward: {items: {star: 1}, resets: {counters: [wins]}}
"""


@pytest.mark.parametrize("at_deadline", [False, True])
def test_the_cost_of_a_prestige_and_the_facts_of_its_issue_count_at_its_payout(at_deadline):
    game = Game(PAID_PRESTIGE)
    game.issue("ascend", facts={"level": 9})
    game.report("win")
    if at_deadline:
        game.advance(timedelta(days=1))
    else:
        with refused("requirements_unmet"):
            game.claim("ascend", facts={"level": 1})
        game.claim("ascend", facts={"level": 9})
    assert game.me.items == {"gold": 0, "star": 1}


def test_a_fact_that_opened_one_alternative_of_a_prestige_counts_at_its_deadline():
    level = "facts: {level: {min: 5}}"
    game = Game(PAID_PRESTIGE.replace(level, f"any: [{{{level}}}, {{items: {{star: 1}}}}]"))
    game.issue("ascend", facts={"level": 9})
    game.report("win")
    game.advance(timedelta(days=1))
    assert game.me.items["star"] == 1


def test_a_reset_drops_the_fraction_of_a_standing_that_never_reached_a_point():
    game = Game("""
factions: {guild: {spillover: {ally: {percent: 90}}}, ally: }
templates:
  ascend: {reward: {resets: {factions: [ally]}}}
""")
    game.shift("guild", 1)
    game.claim("ascend")
    game.shift("guild", 1)
    assert game.standing(PLAYER, "ally").standing == 0


@pytest.mark.parametrize("price", ["cost: {items: {cash: 500}}", "objectives: {pay: {hand_in: cash, count: 500}}"])
@pytest.mark.parametrize("tables", ["[]", "[loot]"])
def test_the_price_of_a_prestige_counts_once_and_not_in_the_next_run(price, tables):
    text = """
items: {cash: {start: 1000}, star: }
counters: {run: {ledger_event: item_spent}, ever: {ledger_event: item_spent}}
reward_tables: {loot: {entries: [{items: {star: 1}}]}}
templates:
  prestige:
    max_completions: 9
    requires: {any: [{counters: {run: 100}}, {completed: {prestige: {min: 1, max: 2}}}]}
    PRICE
    reward: {tables: TABLES, resets: {items: [cash], counters: [run]}}
"""
    game = Game(edited("PRICE", price, "TABLES", tables, text=text))
    game.spend(cash=100)

    game.claim("prestige")
    game.claim("prestige", quantity=2)

    assert game.me.counters == {"run": 0, "ever": 1600}
    with refused("requirements_unmet"):
        game.claim("prestige")


@pytest.mark.parametrize("mode", ["sum", "best"])
@pytest.mark.parametrize(("sorts", "left"), [(False, 100), (True, 0)])
def test_a_reset_on_its_completion_keeps_earlier_events_out_of_the_next_run(mode, sorts, left):
    counter = {"event": "tap", "mode": mode}
    if sorts:
        counter["reset_on"] = {"ledger_event": "contract_completed", "where": {"template": "prestige"}}
    prestige = {"requires": {"counters": {"run": 100}}, "reward": {"resets": {"counters": ["run"]}}}
    game = Game({"counters": {"run": counter}, "templates": {"prestige": prestige}})
    game.report("tap", 100, at=game.now)
    game.advance(timedelta(minutes=2))
    game.claim("prestige")

    game.report("tap", 100, at=game.now - timedelta(minutes=1))

    assert game.me.counters["run"] == left


@pytest.mark.parametrize("price", ["cost: {items: {gold: 100}}", "objectives: {pay: {hand_in: gold, count: 100}}"])
def test_the_price_of_a_prestige_reaches_an_achievement_of_the_run_that_it_ends(price):
    text = """
items: {gold: {start: 100}, badge: }
counters: {spent: {ledger_event: item_spent}}
boards: {main: , feats: {auto_issue: true}}
templates:
  ascend: {PRICE, reward: {resets: {counters: [spent]}}}
  spender:
    board: feats
    max_completions: 1
    auto_complete: true
    objectives: {do: {counter: spent, count: 100}}
    reward: {items: {badge: 1}}
"""
    game = Game(text.replace("PRICE", price))

    game.claim("ascend")

    assert (game.me.items["badge"], game.me.counters) == (1, {"spent": 0})
