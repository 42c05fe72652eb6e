"""A command of several steps pays what its steps would pay as separate commands."""

from datetime import timedelta
from itertools import product

import pytest

from questledger.domain.players import commands as c
from tests.support.local_game import PLAYER, Game


def send(game, *types, together, **facts):
    events = [c.Event(game.key(), type_) for type_ in types]
    for group in [events] if together else [[each] for each in events]:
        game.run(c.Report(PLAYER, group, facts=facts))


ESCORT = """
items: {gold: , key: }
boards: {main: {max_active: 5}}
templates:
  escort:
    auto_complete: true
    fail_on: died
    requires_to_complete: {any: [{items: {key: 1}}, {facts: {at_gate: true}}]}
    objectives: {walk: {event: arrived}}
    reward: {items: {gold: 100}}
  boss: {auto_complete: true, objectives: {fight: {event: boss}}, reward: {items: {key: 1}}}
  gift: {max_completions: 1, reward: {items: {key: 1}}}
  consolation:
    requires: {completed: [gift]}
    requires_to_complete: {not: {completed: [escort]}}
    reward: {items: {gold: 1}}
"""


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("earlier", [(), ("waved", "waved")])
def test_a_waiting_contract_is_paid_before_the_next_event_can_fail_it(together, earlier):
    game = Game(ESCORT)
    game.issue("escort")
    game.issue("boss")
    send(game, *earlier, "arrived", "boss", "died", together=together)
    assert game.me.items == {"key": 1, "gold": 100}


@pytest.mark.parametrize("together", [False, True])
def test_a_fact_of_the_report_opens_a_waiting_gate_at_its_first_event(together):
    game = Game(ESCORT)
    game.issue("escort")
    game.report("arrived")
    send(game, "waved", "died", together=together, at_gate=True)
    assert game.me.items == {"gold": 100}


def test_a_claim_of_a_board_pays_a_waiting_contract_before_the_next_offer():
    game = Game(ESCORT)
    game.issue("escort")
    game.report("arrived")
    game.claim(board_id="main")
    assert game.me.items == {"key": 1, "gold": 100}


@pytest.mark.parametrize("together", [False, True])
def test_a_repeating_offer_starts_again_once_its_gate_has_opened(together):
    game = Game("""
items: {gold: }
boards: {main: {auto_issue: true}}
counters: {logins: {event: login}}
templates:
  hunt:
    auto_complete: true
    requires_to_complete: {counters: {logins: 1}}
    objectives: {kill: {event: kill}}
    reward: {items: {gold: 100}}
""")
    send(game, "kill", "login", "kill", together=together)
    assert game.me.items == {"gold": 200}


@pytest.mark.parametrize("groups", [["a", "b", "c", "d"], ["abcd"], ["a", "bc", "d"]])
def test_a_reward_that_resets_its_counter_keeps_the_other_completions_of_one_event(groups):
    game = Game("""
items: {gem: }
boards: {main: {auto_issue: true}, bonus: {auto_issue: true}}
counters: {done: {ledger_event: contract_completed, where: {board: main}}}
templates:
  a: &quest {max_completions: 1, auto_complete: true, objectives: {kill: {event: kill, where: {kind: a}}}}
  b: {<<: *quest, objectives: {kill: {event: kill, where: {kind: b}}}}
  c: {<<: *quest, objectives: {kill: {event: kill, where: {kind: c}}}}
  d: {<<: *quest, objectives: {kill: {event: kill, where: {kind: d}}}}
  chest:
    board: bonus
    auto_complete: true
    objectives: {two: {counter: done, count: 2}}
    reward: {items: {gem: 1}, resets: {counters: [done]}}
""")
    for group in groups:
        game.report("kill", kind=list(group))
    assert game.me.items == {"gem": 2}


def test_a_claim_of_a_board_skips_a_contract_that_an_earlier_payout_reopened():
    game = Game("""
items: {gold: , ore: }
boards: {main: {max_active: 5}}
templates:
  deliver: {objectives: {give: {hand_in: ore, count: 10}}, reward: {items: {gold: 1}}}
  hoard:
    objectives:
      keep: {ledger_event: item_gained, count: 10, minus_on: {ledger_event: item_spent}, where: {item: ore}}
    reward: {items: {gold: 100}}
""")
    deliver, hoard = game.issue("deliver"), game.issue("hoard")
    game.grant(items={"ore": 10})
    game.run(c.HandIn(PLAYER, deliver, "give", idempotency_key=game.key()))
    game.claim(board_id="main")
    assert game.me.items["gold"] == 1
    assert game.status(hoard) == "active"


@pytest.mark.parametrize("together", [False, True])
def test_what_a_waiting_contract_unlocks_is_open_from_the_time_of_the_event_that_paid_it(together):
    game = Game("""
items: {key: , gem: }
boards: {main: {auto_issue: true}}
templates:
  find: &once {max_completions: 1, auto_complete: true, objectives: {do: {event: search}}, reward: {items: {key: 1}}}
  boss: {<<: *once, requires_to_complete: {items: {key: 1}}, objectives: {do: {event: boss}}, reward: {}}
  flee: {<<: *once, requires: {completed: [boss]}, objectives: {do: {event: escape}}, reward: {items: {gem: 1}}}
""")
    types = enumerate(("boss", "search", "escape"))
    events = [c.Event(type_, type_, occurred_at=game.now + timedelta(minutes=at)) for at, type_ in types]
    game.advance(timedelta(minutes=3))
    for group in [events] if together else [[each] for each in events]:
        game.run(c.Report(PLAYER, group))
    assert game.me.items == {"key": 1, "gem": 1}


@pytest.mark.parametrize("lowering", ["loss", "{ledger_event: item_spent}"])
def test_a_new_achievement_is_paid_before_the_next_command_lowers_its_counter(lowering):
    pack = f"""
items: {{gem: , gold: {{start: 1}}}}
counters: {{streak: {{event: win, reset_on: {lowering}}}}}
boards: {{main: {{auto_issue: true}}}}
"""
    game = Game(pack)
    game.report("win", 7)
    game.publish(
        pack
        + """
templates:
  hot:
    max_completions: 1
    auto_complete: true
    objectives: {do: {counter: streak, count: 5}}
    reward: {items: {gem: 50}}
"""
    )
    if lowering == "loss":
        game.report("loss")
    else:
        game.spend(gold=1)
    assert (game.me.items["gem"], game.me.counters["streak"]) == (50, 0)


STREAKS = """
items: {by_counter: , by_objective: }
counters: {streak: {event: win, reset_on: loss}}
boards: {main: {auto_issue: true}}
templates:
  hot:
    auto_complete: true
    objectives: {do: {counter: streak, count: 3}}
    reward: {items: {by_counter: 1}, resets: {counters: [streak]}}
  run:
    auto_complete: true
    objectives: {do: {event: win, count: 3, reset_on: loss}}
    reward: {items: {by_objective: 1}}
"""


@pytest.mark.parametrize(
    ("reports", "paid"),
    [
        ("L5 W1 W2 W3 W4 W6 W7", 1),
        ("L5 | W1 W2 W3 W4 W6 W7", 1),
        ("L5 W6 W7 | W1 W2 W3 | W8", 2),
        ("L5 W6 W7 | W1 W2 W3 W4", 1),
        ("W2 W3 | W1 | W4 W5", 1),
        ("L2 W3 W4 W5 | W1 | W6 W7", 1),
        ("W1 W2 L4 W5 W6 W7 | W3", 2),
        ("W1 W3 W4 | W2 | W5 W6", 2),
    ],
)
def test_a_payout_for_a_late_streak_keeps_the_events_that_occurred_after_it(reports, paid):
    game = Game(STREAKS)
    start, types = game.now, {"W": "win", "L": "loss"}
    game.advance(timedelta(minutes=10))
    for report in reports.split("|"):
        events = [
            c.Event(id_, types[id_[0]], occurred_at=start + timedelta(minutes=int(id_[1]))) for id_ in report.split()
        ]
        game.run(c.Report(PLAYER, events))
    assert game.me.items == {"by_counter": paid, "by_objective": paid}
    assert not game.verify()


def test_a_new_achievement_is_paid_before_a_claim_resets_its_counter():
    pack = """
items: {gem: }
counters: {kills: {event: kill}}
boards: {main: , feats: {auto_issue: true}}
templates:
  rebirth: {reward: {resets: {counters: [kills]}}}
"""
    slayer = """
  slayer:
    board: feats
    max_completions: 1
    auto_complete: true
    objectives: {do: {counter: kills, count: 100}}
    reward: {items: {gem: 50}}
"""
    for claimed in ("rebirth", "slayer"):
        game = Game(pack)
        game.report("kill", 120)
        game.publish(pack + slayer)
        game.claim(claimed)
        assert game.me.items == {"gem": 50}


def test_a_payout_for_a_lowered_target_does_not_keep_the_same_command_from_earning_another():
    pack = """
items: {gem: , gold: {start: 1000}}
counters: {spent: {ledger_event: item_spent}}
boards: {main: {auto_issue: true}}
templates:
  cashback:
    auto_complete: true
    objectives: {do: {counter: spent, count: 200}}
    reward: {items: {gem: 1}, resets: {counters: [spent]}}
"""
    game = Game(pack)
    game.spend(gold=150)
    game.publish(pack.replace("200", "100"), force=True)
    game.spend(gold=100)
    assert game.me.items["gem"] == 2


def play(game, arrivals):
    """Report each event by itself. `win3` occurred three minutes after the call."""
    start = game.now
    game.advance(timedelta(minutes=10))
    for each in arrivals.split():
        game.report(each[:-1], at=start + timedelta(minutes=int(each[-1])))


@pytest.mark.parametrize("lowering", ["reset_on", "minus_on"])
@pytest.mark.parametrize("is_paused", [False, True])
def test_a_late_win_pays_its_own_run_and_leaves_the_next(lowering, is_paused):
    game = Game(STREAKS.replace("reset_on", lowering))
    if is_paused:
        game.pause("run")
    play(game, "win1 win2 loss4 loss5 win6 win7 win3 win8")
    if is_paused:
        game.resume("run")
    assert game.me.items == {"by_counter": 2, "by_objective": 2}


@pytest.mark.parametrize("length", [4, pytest.param(6, marks=pytest.mark.slow)])
def test_one_late_win_among_any_wins_and_losses_pays_what_it_would_on_time(length):
    for types in product(("win", "loss"), repeat=length):
        events = [f"{type_}{minute}" for minute, type_ in enumerate(types, 1)]
        play(on_time := Game(STREAKS), " ".join(events))
        for late in (each for each in events if "win" in each):
            play(game := Game(STREAKS), " ".join([*(each for each in events if each != late), late]))
            assert game.me.items == on_time.me.items, (events, late)


def test_a_late_event_leaves_a_counter_objective_done():
    game = Game("""
items: {gem: }
counters: {wolves: {event: wolf}}
templates:
  trial:
    auto_complete: true
    objectives: {hunt: {counter: wolves, count: 2}, run: {event: win, count: 3, reset_on: loss}}
    reward: {items: {gem: 1}}
""")
    game.issue("trial")
    play(game, "win1 wolf2 wolf3 win5 win4")
    assert game.me.items == {"gem": 1}


def test_a_late_login_does_not_join_days_that_a_streak_has_used():
    game = Game("""
items: {gem: }
counters: {days: {event: login, mode: streak, resets: "0 4 * * *", grace: P7D}}
boards: {main: {auto_issue: true}}
templates:
  streak:
    auto_complete: true
    objectives: {do: {counter: days, count: 3}}
    reward: {items: {gem: 1}, resets: {counters: [days]}}
""")
    for day in range(5):
        game.advance(timedelta(days=1))
        if day != 1:
            game.report("login")
    game.report("login", at=game.now - timedelta(days=3))
    assert game.me.items == {"gem": 1}


def test_a_claim_of_a_board_counts_a_later_payout_for_a_template_that_it_has_paid():
    game = Game("""
items: {gold: , gem: }
boards: {main: {auto_issue: true, resets: "0 4 * * *"}}
templates:
  bonus:
    max_per_period: 5
    objectives: {do: {ledger_event: item_gained, where: {item: gem}, count: 10}}
    reward: {items: {gold: 100}}
  gift: {max_per_period: 1, objectives: {do: {event: win}}, reward: {items: {gem: 10}}}
""")
    game.grant(items={"gem": 10})
    game.report("win")
    game.claim(board_id="main")
    assert game.me.items == {"gem": 20, "gold": 200}


@pytest.mark.parametrize("amounts", [[1] * 5, [1, 4], [5]])
@pytest.mark.parametrize("way", ["offer", "issued", "published", "gated", "by events"])
def test_tiers_that_unlock_each_other_are_paid_before_the_last_resets_their_counter(amounts, way):
    text = """
counters: {kills: {event: kill}}
boards: {main: {auto_issue: true}}
templates:
  one: &tier {auto_complete: true, max_completions: 1, objectives: {do: {counter: kills}}}
  two: {<<: *tier, requires: {completed: [one]}, objectives: {do: {counter: kills, count: 2}}}
  three: {<<: *tier, requires: {completed: [two]}, objectives: {do: {counter: kills, count: 3}}}
  last: {<<: *tier, objectives: {do: {counter: kills, count: 5}}, reward: {resets: {counters: [kills]}}}
"""
    if way == "gated":
        text = text.replace("last: {<<: *tier,", "last: {<<: *tier, requires_to_complete: {counters: {kills: 1}},")
    elif way == "by events":
        text = text.replace("counter: kills, count: 5", "event: kill, count: 5")
    game = Game(text.partition("templates")[0] if way == "published" else text)
    if way == "issued":
        game.issue("last")
    for amount in amounts:
        game.report("kill", amount)
    game.publish(text)
    game.report("login")
    paid = {each.template_id for each in game.contracts(PLAYER, "completed").items}
    assert (paid, game.me.counters) == ({"one", "two", "three", "last"}, {"kills": 0})
