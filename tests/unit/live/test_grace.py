"""What a player can do between a deadline and the end of its grace. The clock starts at noon."""

from datetime import timedelta
from itertools import permutations

import pytest

from questledger.domain.players import commands as c
from tests.support.local_game import PLAYER, Game, edited, refused

INTO_GRACE = timedelta(hours=16, minutes=5)

HAT = """
items: {hat: , ticket: {start: 2}}
counters: {hats: {ledger_event: contract_completed}}
boards: {main: {auto_issue: true, resets: "0 4 * * *", grace: PT30M}}
templates:
  hunt: {requires: GATE, objectives: {kill: {event: kill, count: 2}}, reward: {items: {hat: 1}}}
"""
ONCE_ONLY = [
    "{completed: {hunt: {max: 0}}}",
    "{not: {completed: [hunt]}}",
    "{items: {hat: {max: 0}}}",
    "{counters: {hats: {max: 0}}}",
]


@pytest.mark.parametrize("gate", ONCE_ONLY)
@pytest.mark.parametrize("limit", ["", "max_per_period: 1, "])
def test_a_gate_that_allows_one_reward_pays_one_across_a_reset(gate, limit):
    game = Game(edited("GATE", gate, "{requires", "{" + limit + "requires", text=HAT))
    game.report("kill", 2)
    game.advance(INTO_GRACE)
    game.report("kill", 2)
    game.advance(timedelta(days=2))
    assert game.me.items["hat"] == 1


@pytest.mark.parametrize(("gate", "hats"), [*((each, 1) for each in ONCE_ONLY), ("{items: {hat: {max: 1}}}", 2)])
@pytest.mark.parametrize("is_paused", [False, True])
def test_a_late_event_and_a_new_contract_pay_as_many_as_the_gate_allows(gate, hats, is_paused):
    game = Game(edited("GATE", gate, "{requires", "{auto_complete: true, requires", text=HAT))
    game.report("kill")
    game.advance(INTO_GRACE)
    game.report("kill")
    if is_paused:
        game.pause("hunt")
    game.report("kill", at=game.now - timedelta(minutes=10))
    if is_paused:
        game.resume("hunt")
    game.report("kill")
    assert game.me.items["hat"] == hats


@pytest.mark.parametrize(("gate", "hats"), [*((each, 1) for each in ONCE_ONLY), ("{completed: {hunt: {max: 1}}}", 2)])
def test_two_contracts_that_are_both_held_pay_as_many_as_the_gate_allows(gate, hats):
    game = Game(edited("GATE", gate, "auto_issue: true, ", "", text=HAT))
    for wait in (INTO_GRACE, timedelta(0)):
        game.issue("hunt")
        game.report("kill", 2)
        game.advance(wait)
    game.pause("hunt")
    game.advance(timedelta(days=2))
    game.resume("hunt")
    assert game.me.items["hat"] == hats


def test_a_second_cost_is_not_taken_while_the_first_contract_could_close_the_gate():
    pack = edited("GATE", ONCE_ONLY[2], "auto_issue: true, ", "", text=HAT)
    game = Game(edited("{requires", "{cost: {items: {ticket: 1}}, requires", text=pack))
    first = game.issue("hunt")
    game.report("kill", 2)
    game.advance(INTO_GRACE)
    with refused("active_contract_exists"):
        game.issue("hunt")
    game.run(c.Complete(PLAYER, first))
    assert game.me.items == {"hat": 1, "ticket": 1}


def test_a_gate_on_a_daily_count_allows_one_reward_on_each_day():
    daily = 'contract_completed, resets: "0 4 * * *"}'
    game = Game(edited("GATE", ONCE_ONLY[3], "contract_completed}", daily, text=HAT))
    game.report("kill", 2)
    game.advance(INTO_GRACE)
    game.report("kill", 2)
    game.claim("hunt")
    game.advance(timedelta(days=2))
    assert game.me.items["hat"] == 2


CALENDAR = """
items: {gold: , gem: }
counters: {page: {ledger_event: contract_completed}}
boards: {main: {auto_issue: true, resets: "0 4 * * *", grace: PT30M}}
templates:
  day_1: &page
    max_per_period: 1
    requires: {counters: {page: {max: 0}}}
    objectives: {visit: {event: login}}
    reward: {items: {gold: 10}}
  day_2: {<<: *page, requires: {counters: {page: {min: 1, max: 1}}}, reward: {items: {gem: 1}}}
"""


@pytest.mark.parametrize("lag", [None, timedelta(seconds=2)])
def test_a_login_in_the_grace_counts_for_the_next_page_of_a_calendar(lag):
    game = Game(CALENDAR)
    game.report("login")
    game.advance(INTO_GRACE)
    game.report("login", at=lag and game.now - lag)
    game.advance(timedelta(days=2))
    assert game.me.items == {"gold": 10, "gem": 1}


def test_one_report_with_logins_on_both_sides_of_a_reset_pays_two_pages():
    game = Game(CALENDAR)
    game.advance(INTO_GRACE)
    logins = [c.Event(game.key(), "login", occurred_at=game.now - timedelta(minutes=ago)) for ago in (10, 0)]
    game.run(c.Report(PLAYER, logins))
    game.advance(timedelta(days=2))
    assert game.me.items == {"gold": 10, "gem": 1}


WIPE = """
items: {gold: , medkit: {resets: &wipe [2030-01-02T04:00]}}
boards: {main: {resets: *wipe, grace: PT1H}}
templates:
  task: {objectives: {give: {hand_in: medkit, count: 3}}, reward: {items: {gold: 500}}}
"""


def test_an_item_of_the_new_season_is_not_handed_in_for_the_one_that_ended():
    game = Game(WIPE)
    task = game.issue("task")
    game.advance(INTO_GRACE)
    game.grant(items={"medkit": 3})
    with refused("objective_not_open"):
        game.run(c.Complete(PLAYER, task))
    with refused("objective_not_open"):
        game.run(c.HandIn(PLAYER, task, "give", 1, idempotency_key=game.key()))
    assert game.me.items == {"medkit": 3}


def test_an_item_that_was_not_reset_can_be_handed_in_during_the_grace():
    game = Game(edited("gold: , medkit: {", "gold: , medkit: , other: {", text=WIPE))
    task = game.issue("task")
    game.advance(INTO_GRACE)
    game.grant(items={"medkit": 3})
    game.run(c.Complete(PLAYER, task))
    assert game.me.items == {"medkit": 0, "gold": 500}


CHEST = """
items: {gold: , gem: }
counters:
  dailies: {ledger_event: contract_completed, where: {template: win}, resets: &daily "0 4 * * *"}
  kills: {event: kill, resets: *daily, grace: P3D}
  days: {event: kill, mode: streak, resets: *daily, grace: P3D}
boards: {main: {auto_issue: true, resets: *daily, grace: P3D}}
templates:
  win: &once {max_per_period: 1, auto_complete: true, objectives: {do: {event: win}}, reward: {items: {gold: 1}}}
  chest: {<<: *once, requires: GATE, objectives: {do: {counter: kills, count: 3}}, reward: {items: {gem: 1}}}
"""


@pytest.mark.parametrize("gate", ["{counters: {dailies: 1}}", "{completed: [win]}", "{items: {gold: 1}}"])
def test_a_late_event_that_opens_the_gate_of_yesterdays_offer_pays_it(gate):
    game = Game(edited("GATE", gate, text=CHEST))
    game.report("kill", 3)
    game.advance(INTO_GRACE)
    game.report("win", at=game.now - timedelta(minutes=6))
    assert game.me.items == {"gold": 1, "gem": 1}


@pytest.mark.parametrize("days_ago", list(permutations(range(3))))
def test_a_grace_of_several_periods_counts_each_event_in_its_own(days_ago):
    game = Game(edited("GATE", "{counters: {dailies: 1}}", text=CHEST))
    game.advance(timedelta(days=3))
    for type_ in ("kill", "kill", "win", "kill"):
        for days in days_ago:
            game.report(type_, at=game.now - timedelta(days=days))
    assert (game.me.items, game.me.counters["days"]) == ({"gold": 3, "gem": 3}, 3)


def test_a_counter_takes_late_events_for_ten_periods_at_most():
    game = Game('counters: {kills: {event: kill, resets: "0 4 * * *", grace: P30D}}')
    game.advance(timedelta(days=20))
    counted = [game.report("kill", at=game.now - timedelta(days=days)).counted for days in (10, 11)]
    assert counted == [True, False]


@pytest.mark.parametrize("minutes_ago", [(3, 10), (10, 3)])
def test_a_late_login_that_joins_a_streak_pays_the_bonus_of_both_days(minutes_ago):
    game = Game("""
items: {gem: }
counters: {days: {event: login, mode: streak, resets: &daily "0 4 * * *"}}
boards: {main: {auto_issue: true, resets: *daily, grace: PT1H}}
templates:
  bonus:
    max_per_period: 1
    auto_complete: true
    objectives: {do: {counter: days, count: 3}}
    reward: {items: {gem: 1}}
""")
    for _ in range(2):
        game.report("login")
        game.advance(timedelta(days=1))
    game.advance(INTO_GRACE)
    for minutes in minutes_ago:
        game.report("login", at=game.now - timedelta(minutes=minutes))
    assert game.me.items == {"gem": 2}
