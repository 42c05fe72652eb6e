"""Events that arrive within the grace pay what they would have paid on time."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from questledger.domain.players import commands as c
from questledger.domain.refusals import Refused
from tests.support.local_game import PLAYER, Game
from tests.support.replays import replay

DAY = "0 4 * * *"
RESET = datetime(2030, 1, 2, 4, tzinfo=UTC)
MINUTE = timedelta(minutes=1)


def played(game, reports):
    """Each report is the minute of its arrival, and its events with their minutes. Minute 0 is a reset."""
    for arrival, events in reports:
        game.now = RESET + arrival * MINUTE
        game.run(
            c.Report(PLAYER, [c.Event(game.key(), type_, occurred_at=RESET + at * MINUTE) for type_, at in events])
        )
    game.advance(timedelta(hours=2))
    game.report("login")
    assert not game.verify()
    return {id_: amount for id_, amount in game.me.items.items() if amount}


def delayed(events, minutes):
    return [(at + minutes, [(type_, at)]) for type_, at in events]


DAILY = """
items: {gold: }
boards: {main: {auto_issue: true, resets: "0 4 * * *", grace: PT1H}}
templates:
  hunt: {LIMITS, objectives: {do: {event: kill, count: 2}}, reward: {items: {gold: 1}}}
"""


@pytest.mark.parametrize(
    ("limit", "paid"), [("max_completions: 50", 2), ("max_completions: 1", 1), ("cooldown: P7D", 1)]
)
@pytest.mark.parametrize("order", [(-9, -8, 1, 2), (-9, 1, 2, -8), (1, -9, -8, 2), (1, 2, -9, -8), (1, -9, 2, -8)])
def test_yesterdays_and_todays_contracts_both_count_events_and_keep_to_the_limit(limit, paid, order):
    game = Game(DAILY.replace("LIMITS", f"{limit}, max_per_period: 1, auto_complete: true"))

    assert played(game, [(5, [("kill", at)]) for at in order]) == {"gold": paid}
    assert not replay(game).mismatches


@pytest.mark.parametrize("limit", ["max_completions: 1", "cooldown: PT1H"])
def test_an_unfinished_contract_in_its_grace_does_not_drop_todays_events(limit):
    game = Game(DAILY.replace("LIMITS", f"{limit}, auto_complete: true"))

    assert played(game, delayed([("kill", -9), ("kill", 1), ("kill", 2)], 0)) == {"gold": 1}


@pytest.mark.parametrize("on_reset", ["expire", "claim"])
def test_late_events_do_not_repeat_a_contract_that_waited_for_its_claim(on_reset):
    game = Game(DAILY.replace("LIMITS", "max_per_period: 2").replace("grace:", f"on_reset: {on_reset}, grace:"))
    on_time, late = [("kill", -9), ("kill", -8), ("login", 1)], [("kill", -7), ("kill", -6)]

    assert played(game, delayed(on_time, 0) + delayed(late, 20)) == {"gold": 1}


DEAL = """
items: {coins: {start: 100}}
counters: {wins: {ledger_event: contract_completed, where: {template: win}, resets: "0 4 * * *"}}
boards: {matches: {auto_issue: true}, sponsors: {grace: PT1H}}
templates:
  win: {board: matches, auto_complete: true, objectives: {do: {event: goal, count: 2}}}
  deal:
    board: sponsors
    time_limit: PT16H
    auto_complete: true
    objectives: {do: {ledger_event: contract_completed, where: {template: win}}}
    reward: {items: {coins: 200}}
    penalty: {items: {coins: -20}}
"""


@pytest.mark.parametrize(("goals", "coins", "today"), [((-9, -8), 300, 0), ((-9, 1), 80, 1), ((1, -9), 80, 1)])
def test_a_completion_has_the_time_of_its_latest_event(goals, coins, today):
    game = Game(DEAL)
    game.issue("deal")

    assert played(game, [(20, [("goal", at)]) for at in goals]) == {"coins": coins}
    assert game.me.counters.get("wins", 0) == today


def test_a_reversal_takes_a_late_completion_out_of_the_day_in_which_it_counted():
    game = Game(DEAL)
    played(game, [(20, [("goal", at)]) for at in (1, 2, -9, -8)])
    _, late = game.contracts(PLAYER).items

    game.run(c.Reverse(PLAYER, late.contract_instance_id))

    assert game.me.counters["wins"] == 1


def random_pack(dice):
    """Templates that count events, counters and each other's rewards. Each pays an item of its own."""

    def resets():
        return {"resets": DAY} if dice.random() < 0.6 else {}

    counters = {
        "sum": {"event": dice.choice("abc"), **resets(), **dice.choice([{}, {}, {"reset_on": "z"}])},
        "streak": {"event": dice.choice("abc"), "mode": "streak", "resets": DAY},
        "done": {"ledger_event": "contract_completed", "where": {"board": "daily"}, **resets()},
    }
    templates = {}
    for id_ in "pqrst":
        board = dice.choice(["daily", "daily", "chest", "ever", "pass"])
        objectives = [{"counter": dice.choice([*counters])}]
        if board != "pass":
            objectives += [{"event": dice.choice("abc")}] * 2 + [
                {"ledger_event": "item_gained", "where": {"item": "key"}}
            ]
        limit = "max_completions" if board == "ever" or dice.random() < 0.3 else "max_per_period"
        gates = [{"items": {"key": 1}}, {"counters": {dice.choice([*counters]): 1}}]
        templates[id_] = {
            "board": board,
            limit: dice.choice([1, 1, 2]),
            "auto_complete": board != "pass" and dice.random() < 0.75,
            "objectives": {
                name: dice.choice(objectives) | {"count": dice.randint(1, 2)} for name in dice.choice(["x", "xy"])
            },
            "reward": {"items": dict.fromkeys(dice.choice([[id_], [id_, "key"]]), 1)},
            **dice.choice([{}, {}, {}, {"requires": dice.choice(gates)}]),
        }
    automatic = {"auto_issue": True, "resets": DAY, "grace": "PT1H"}
    claiming = {"resets": DAY, "on_reset": "claim"}
    boards = {"daily": automatic, "chest": automatic, "ever": {"auto_issue": True}, "pass": claiming}
    items = {id_: {} for id_ in ("key", *templates)}
    return {"items": items, "counters": counters, "boards": boards, "templates": templates}


@pytest.mark.parametrize("seed", range(4))
def test_random_packs_pay_the_same_on_time_delayed_and_in_one_report(seed):
    dice, paid = random.Random(seed), 0
    for _ in range(10):
        pack = random_pack(dice)
        events = [(dice.choice("aabbccz"), at) for at in sorted(dice.sample(range(-25, 25), 8))]
        try:
            games = [Game(pack) for _ in range(3)]
        except Refused:
            continue
        for game in games:
            game.report("login")

        on_time, *others = map(played, games, (delayed(events, 0), delayed(events, 20), [(30, events)]))

        assert others == [on_time, on_time], (pack, events)
        paid += len(on_time)
    assert paid > 5


@pytest.mark.parametrize("resets", ["", "resets: '0 4 * * *'"])
@pytest.mark.parametrize(
    "reports",
    [
        [(-5, [("find", -5)]), (9, [("find", 9)]), (20, [("boss", -9)])],
        [(-5, [("find", -5)]), (9, [("find", 9), ("boss", 9)]), (20, [("boss", -9)])],
        [(15, [("find", -5)]), (20, [("boss", -9)])],
    ],
)
def test_an_event_from_before_an_unlock_does_not_count_in_its_period(resets, reports):
    text = """
items: {key: {RESETS}, gem: }
boards: {main: {auto_issue: true, resets: "0 4 * * *", grace: PT1H}}
templates:
  find: &daily {max_per_period: 1, auto_complete: true, objectives: {do: {event: find}}, reward: {items: {key: 1}}}
  boss: {<<: *daily, requires: {items: {key: 1}}, objectives: {do: {event: boss}}, reward: {items: {gem: 1}}}
"""
    game = Game(text.replace("RESETS", resets))

    assert played(game, reports).get("gem", 0) == any(("boss", 9) in events for _, events in reports)


def test_a_late_event_that_its_own_day_cannot_pay_finishes_todays_offer():
    text = DAILY.replace("LIMITS", "max_per_period: 1, auto_complete: true").replace("event: kill", "counter: kills")
    game = Game(text.replace("1}}}", "1}, resets: {counters: [kills]}}}") + "counters: {kills: {event: kill}}")

    assert played(game, [*delayed([("kill", -99), ("kill", -90), ("kill", 1)], 0), (20, [("kill", -9)])]) == {"gold": 2}


@pytest.mark.parametrize("secret", range(6))
def test_an_unlock_does_not_change_the_draw_of_a_period_that_has_ended(secret):
    text = """
items: {gold: , rod: }
boards: {shop: , main: {auto_issue: true, offers: 1, resets: "0 4 * * *", grace: PT1H}}
templates:
  pond: &daily {max_per_period: 1, auto_complete: true, objectives: {do: {event: pond}}, reward: {items: {gold: 1}}}
  sea: {<<: *daily, weight: 9, requires: {items: {rod: 1}}, objectives: {do: {event: sea}}}
"""
    game = Game(text, secret=bytes([secret]))
    game.now = RESET + MINUTE
    game.grant(items={"rod": 1})

    assert played(game, [(5, [("pond", -5)])]) == {"rod": 1, "gold": 1}


@pytest.mark.parametrize(
    ("objectives", "arrivals"),
    [
        ("objectives: {a: {event: a}, b: {event: b}}", "a1 a3 b2 b4"),
        ("objectives_needed: 1, objectives: {a: {event: a, count: 2}, b: {event: b}}", "a2 b1 a3"),
    ],
)
def test_a_repeating_contract_hands_on_the_events_that_occurred_after_its_completion(objectives, arrivals):
    text = DAILY.replace("LIMITS, objectives: {do: {event: kill, count: 2}}", f"auto_complete: true, {objectives}")

    assert played(Game(text), [(9, [(each[0], int(each[1]))]) for each in arrivals.split()]) == {"gold": 2}


def test_a_contract_waits_out_its_grace_if_a_late_event_can_close_its_gate():
    text = DAILY.replace("LIMITS", "max_per_period: 1, requires_to_complete: {counters: {deaths: {max: 0}}}")
    game = Game(text + "counters: {deaths: {event: died, resets: '0 4 * * *'}}")

    assert played(game, [*delayed([("kill", -9), ("kill", -8), ("login", 1)], 0), (5, [("died", -5)])]) == {}


def test_a_completion_from_a_clock_that_is_ahead_counts_in_the_day_of_its_contract():
    text = DAILY.replace("LIMITS", "max_per_period: 1, auto_complete: true")
    game = Game(text + "counters: {days: {ledger_event: contract_completed, mode: streak, resets: '0 4 * * *'}}")

    played(game, [(-9, [("kill", -9)] * 2), (-1, [("kill", 1)] * 2)])

    assert game.me.counters == {"days": 2}


def test_a_counter_takes_late_events_for_as_long_as_a_board_does():
    text = DAILY.replace("LIMITS", "max_per_period: 1").replace("event: kill", "counter: kills").replace("PT1H", "P1D")
    game = Game(text + "counters: {kills: {event: kill, resets: '0 4 * * *'}}")

    assert played(game, [(300, [("kill", -9)] * 2)]) == {"gold": 1}


@pytest.mark.parametrize(
    ("order", "paid"), [("a-9 b-8 b-1", 1), ("b-9 b-8 a-1", 1), ("b-9 b-8 a1", 0), ("a-9 b-8 b1", 0)]
)
def test_a_gate_on_a_daily_count_opens_a_lasting_contract_as_it_would_on_time(order, paid):
    game = Game("""
items: {gem: }
counters: {wins: {event: b, resets: "0 4 * * *"}}
boards: {main: {auto_issue: true}}
templates:
  boss:
    max_completions: 1
    auto_complete: true
    objectives: {do: {event: a}}
    requires_to_complete: {counters: {wins: 2}}
    reward: {items: {gem: 1}}
""")

    assert played(game, delayed([(each[0], int(each[1:])) for each in order.split()], 2)).get("gem", 0) == paid


@pytest.mark.parametrize(("handed_in_at", "win_at", "paid"), [(-99, -1, 1), (-99, -50, 1), (10, -1, 0)])
def test_a_late_event_opens_a_gate_only_for_a_hand_in_from_before_the_reset(handed_in_at, win_at, paid):
    game = Game("""
items: {gem: , pelt: {start: 1}}
counters: {wins: {event: win, resets: "0 4 * * *"}}
templates:
  job:
    auto_complete: true
    objectives: {hunt: {event: kill}, give: {hand_in: pelt}}
    requires_to_complete: {counters: {wins: 1}}
    reward: {items: {gem: 1}}
""")
    id_ = game.issue("job")
    game.report("kill", at=game.now)
    game.now = RESET + handed_in_at * MINUTE
    game.run(c.HandIn(PLAYER, id_, "give", idempotency_key=game.key()))

    assert played(game, [(28, [("win", win_at)])]).get("gem", 0) == paid


def test_a_late_event_for_yesterday_is_no_new_count_for_today():
    text = DAILY.replace("LIMITS", "cooldown: PT1H, auto_complete: true").replace("event: kill", "counter: kills")
    game = Game(text + "counters: {kills: {event: kill, resets: '0 4 * * *'}}")

    assert played(game, [(10, [("kill", 10)] * 2), (11, [("kill", -1)])]) == {"gold": 1}


def test_a_completion_counts_before_a_reset_that_lies_between_its_event_and_its_deadline():
    text = DEAL.replace("matches: {auto_issue: true}", "matches: {grace: PT1H}")
    game = Game(text.replace("win: {board", "win: {time_limit: PT16H2M, board"))
    game.issue("win")
    game.issue("deal")

    assert played(game, [(3, [("goal", -1)] * 2)]) == {"coins": 300}
    assert game.me.counters["wins"] == 0


@pytest.mark.parametrize("field", ["requires", "requires_to_complete"])
@pytest.mark.parametrize(("last_win", "paid"), [(-1, 1), (1, 0)])
def test_a_late_event_opens_a_gate_on_a_daily_count_for_a_lasting_counter_offer(field, last_win, paid):
    text = """
items: {gem: }
counters: {wins: {event: win, resets: "0 4 * * *"}, bosses: {event: boss}}
boards: {main: {auto_issue: true}}
templates:
  feat:
    max_completions: 1
    auto_complete: true
    objectives: {do: {counter: bosses}}
    FIELD: {counters: {wins: 2}}
    reward: {items: {gem: 1}}
"""
    events = [("boss", -30), ("win", -20), ("win", last_win)]

    assert played(Game(text.replace("FIELD", field)), delayed(events, 2)).get("gem", 0) == paid


def test_a_completion_does_not_change_what_another_day_has_rolled():
    text = DAILY.replace("LIMITS", "max_per_period: 1, auto_complete: true").replace(
        "gold: 1}", "gold: {min: 1, max: 999}}"
    )
    days = [(5, [("kill", -5)] * 2), (5, [("kill", 1)] * 2)]

    assert played(Game(text), days) == played(Game(text), days[::-1])


@pytest.mark.parametrize(("limit", "paid"), [("", 2), ("max_per_period: 5, ", 2), ("max_per_period: 1, ", 1)])
@pytest.mark.parametrize("order", [(-9, 1, 2, -8), (1, -9, -8, 2)])
def test_two_openings_of_a_window_both_count_events_during_a_grace(limit, paid, order):
    text = DAILY.replace("LIMITS", limit + "auto_complete: true, available: {every: '0 4 * * *', for: P1D}")
    game = Game(text.replace('resets: "0 4 * * *"', 'resets: "0 4 * * 1"'))

    assert played(game, [(5, [("kill", at)]) for at in order]) == {"gold": paid}


@pytest.mark.parametrize("draw", ["", "offers: 1, "])
def test_a_long_grace_takes_a_skipped_day_between_days_that_were_played(draw):
    text = DAILY.replace("LIMITS", "max_per_period: 1, auto_complete: true").replace("grace: PT1H", draw + "grace: P3D")
    days = [(1, 1), (6, 6), (8, 8), (9, 9), (10, 10), (10, 7)]

    assert played(Game(text), [(sent * 1440, [("kill", day * 1440)] * 2) for sent, day in days]) == {"gold": 6}


def test_a_late_event_pays_the_tier_that_it_unlocks_from_its_own_days_count():
    game = Game("""
items: {gem: }
counters: {kills: {event: kill, resets: "0 4 * * *"}}
boards: {main: {auto_issue: true}}
templates:
  one: &tier {auto_complete: true, max_completions: 1, objectives: {do: {counter: kills}}, reward: {items: {gem: 1}}}
  two: {<<: *tier, requires: {completed: [one]}}
  three: {<<: *tier, requires: {completed: [two]}}
""")

    assert played(game, [(1, [("kill", -1)])]) == {"gem": 3}
