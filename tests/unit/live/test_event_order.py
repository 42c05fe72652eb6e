"""What counters and automatic offers pay does not depend on the order in which dated events arrive."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.local_game import Game, edited
from tests.support.replays import replay

MINUTE = timedelta(minutes=1)

PACK = """
items: {gem: }
counters:
  run: {event: won, reset_on: lost, minus_on: fouled}
  best: {event: won, mode: best, reset_on: lost}
boards: {main: {auto_issue: true}}
templates:
  three:
    max_completions: 1
    auto_complete: true
    objectives: {go: {counter: run, count: 3}}
    reward: {items: {gem: 1}}
"""


def played(events, order, text=PACK):
    game = Game(text)
    start = game.now
    game.advance(len(events) * MINUTE)
    for position in order:
        game.report(*events[position], at=start + position * MINUTE)
    assert game.verify() == replay(game).mismatches == []
    return game.me


WAYS = {
    "offer": PACK,
    "contract": edited("count: 3}", "count: 3}, play: {event: won}", text=PACK),
    "reward that resets": edited("{gem: 1}}", "{gem: 1}, resets: {counters: [run]}}", text=PACK),
    "objective": edited("counter: run", "event: won, reset_on: lost", text=PACK),
    "objective that is lowered": edited("counter: run", "event: won, minus_on: lost", text=PACK),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("results", ["LWWW", "WLWW", "WWWL"])
def test_three_in_a_row_pay_the_same_when_one_event_is_late_or_early(results, way):
    events = [({"W": "won", "L": "lost"}[each],) for each in results]
    # What has been paid is not taken back, so the loss never arrives after three wins that it came between.
    orders = [(0, 1, 2, 3), (1, 0, 2, 3), (0, 2, 1, 3), (0, 1, 3, 2), (3, 0, 1, 2)]

    paid = [played(events, order, WAYS[way]).items.get("gem", 0) for order in orders]

    assert paid == [results != "WLWW"] * len(orders)


def test_a_late_win_does_not_finish_a_contract_that_was_issued_after_its_run_had_ended():
    game = Game(edited("{auto_issue: true}", "", text=PACK))
    start = game.now
    game.advance(9 * MINUTE)
    for minute, type_ in ((0, "won"), (1, "won"), (3, "lost")):
        game.report(type_, at=start + minute * MINUTE)
    id_ = game.issue("three")

    game.report("won", at=start + 2 * MINUTE)

    assert (game.progress(id_), game.me.items) == ({"go": 0}, {})


def test_events_from_a_clock_that_is_ahead_keep_their_order_across_a_reset():
    steps = "{go: {event: won}, stop: {event: lost, after: [go]}}"
    text = edited("{go: {counter: run, count: 3}}", steps, "{gem: }", "{gem: , key: {resets: '0 * * * *'}}", text=PACK)
    game = Game(text, now=datetime(2030, 1, 1, 12, 58, tzinfo=UTC))

    game.report("won", at=game.now + MINUTE)
    game.report("lost", at=game.now + 3 * MINUTE)

    assert game.me.items == {"gem": 1}


@pytest.mark.parametrize(("mode", "left"), [("streak", 1), ("sum", 2)])
def test_a_late_event_spends_the_count_of_its_own_day(mode, left):
    text = edited(
        *("reset_on: lost, minus_on: fouled", f"mode: {mode}, resets: '0 0 * * *'", "max_completions: 1", ""),
        text=WAYS["reward that resets"],
    )
    midnight = datetime(2030, 1, 9, tzinfo=UTC)
    game = Game(text, now=midnight - timedelta(days=3))
    for days in (2, 1) if mode == "streak" else (0, 0):
        game.now = midnight - timedelta(days=days, hours=1)
        game.report("won")
    game.now = midnight + MINUTE
    game.report("won", 2)

    for _ in range(2):
        game.report("won", at=midnight - MINUTE)

    assert (game.me.items, game.me.counters["run"]) == ({"gem": 1}, left)


@pytest.mark.parametrize("seed", range(5))
def test_the_value_is_the_same_in_any_order_that_the_log_covers(seed):
    dice = random.Random(seed)
    events = [(type_, dice.randint(1, 9)) for type_ in dice.choices(["won", "lost", "fouled"], [12, 1, 4], k=60)]
    shuffled = sorted(range(60), key=lambda position: position + dice.uniform(0, 15))

    assert played(events, shuffled).counters == played(events, range(60)).counters
