"""Events count in the order in which they occurred."""

from datetime import timedelta
from itertools import permutations

import pytest

from questledger.domain.players.commands import Abandon, Event, HandIn, Report
from questledger.domain.players.rules.progress import MAX_STEPS
from tests.support.local_game import PLAYER, Game

PACK = """
items: {herb: {}}
templates:
  tour:
    objectives:
      a: {event: a}
      b: {event: b, count: 2, after: a, reset_on: died}
      c: {event: c, after: b}
      herbs: {hand_in: herb}
"""


def touring():
    game = Game(PACK)
    id_, start = game.issue(), game.now
    game.advance(timedelta(hours=1))
    return (
        game,
        id_,
        lambda types: [Event(f"e{n}", each, 1, {}, start + timedelta(seconds=n)) for n, each in enumerate(types)],
    )


@pytest.mark.parametrize(
    ("types", "expected"), [("a b b c", [1, 2, 1]), ("b a b c", [1, 1, 0]), ("a b died b", [1, 1, 0])]
)
def test_any_order_of_arrival_gives_the_progress_of_the_order_of_occurrence(types, expected):
    game = Game(PACK)
    for order in permutations(range(4)):
        id_, start = game.issue(), game.now
        game.advance(timedelta(minutes=1))
        for n in order:
            game.report(types.split()[n], at=start + timedelta(seconds=n))

        assert list(game.progress(id_).values())[:3] == expected, order
        game.run(Abandon(PLAYER, id_))
    assert game.verify() == []


def test_a_late_event_reports_all_that_it_advanced_and_keeps_hand_ins():
    game, id_, timed = touring()
    first, *later = timed("abb")
    game.run(Report(PLAYER, later))
    game.grant(items={"herb": 1})
    game.run(HandIn(PLAYER, id_, "herbs", idempotency_key="h"))

    (result,) = game.run(Report(PLAYER, [first])).events

    assert [(each.objective_id, each.current) for each in result.advanced] == [("a", 1), ("b", 2)]
    assert game.progress(id_)["herbs"] == 1


def test_the_events_of_one_report_are_sorted_and_answered_in_the_order_sent():
    game, _, timed = touring()

    results = game.run(Report(PLAYER, timed("abbc")[::-1])).events

    assert [(each.type, each.counted) for each in results] == [(each, True) for each in "cbba"]


@pytest.mark.parametrize(("between", "progress"), [(MAX_STEPS - 1, 1), (MAX_STEPS, 0)])
def test_an_early_event_is_kept_for_a_limited_number_of_others(between, progress):
    game, id_, timed = touring()
    first, *later = timed("ab" + "c" * between)

    game.run(Report(PLAYER, later))
    game.run(Report(PLAYER, [first]))

    assert (game.progress(id_)["b"], game.verify()) == (progress, [])
