"""A counter that events clear or subtract from does not depend on the order in which they arrive."""

import random
from datetime import timedelta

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


@pytest.mark.parametrize("is_issued", [False, True])
@pytest.mark.parametrize(
    ("results", "order", "run", "gems"),
    [("LWWW", (1, 2, 0, 3), 3, 1), ("WWLWW", (0, 2, 3, 1, 4), 2, 0), ("WWWL", (0, 1, 3, 2), 0, 1)],
)
def test_three_in_a_row_are_judged_in_the_order_in_which_they_occurred(results, order, run, gems, is_issued):
    # Its second objective has the contract written at the first win.
    text = edited("count: 3}", "count: 3}, play: {event: won}", text=PACK) if is_issued else PACK

    me = played([({"W": "won", "L": "lost"}[each],) for each in results], order, text)

    assert (me.counters["run"], me.items.get("gem", 0)) == (run, gems)


@pytest.mark.parametrize("seed", range(5))
def test_the_value_is_the_same_in_any_order_that_the_log_covers(seed):
    dice = random.Random(seed)
    events = [(type_, dice.randint(1, 9)) for type_ in dice.choices(["won", "lost", "fouled"], [12, 1, 4], k=60)]
    shuffled = sorted(range(60), key=lambda position: position + dice.uniform(0, 15))

    assert played(events, shuffled).counters == played(events, range(60)).counters
