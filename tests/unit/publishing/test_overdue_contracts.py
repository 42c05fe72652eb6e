"""A publish between a deadline and its settlement changes nothing that the deadline decided."""

from datetime import timedelta

import pytest

from questledger.domain.players.commands import Settle
from tests.support.local_game import PLAYER, Game

PACK = """
items: {gold: {}}
factions:
  guild:
    ranks: {member: {from: 10}, hero: {from: 15, reward: {items: {gold: 500}, tables: [chest]}}}
    spillover: {rivals: {percent: -100}}
  rivals: {}
reward_tables: {chest: {entries: [{items: {gold: 30}}]}}
templates:
  hunt:
    time_limit: PT1H
    objectives: {prey: {event: kill}}
    requires_to_complete: {rank: {guild: member}}
    reward: {items: {gold: 7}, reputation: {guild: 5}}
"""
STRICTER = PACK.replace("from: 10", "from: 12")
POORER = PACK.replace("500", "1")
HOUR = timedelta(hours=1)


def renamed(text):
    for old, definition in [
        ("gold", "{}"),
        ("chest", "{entries"),
        ("hero", "{from"),
        ("rivals", "{}"),
        ("member", "{"),
    ]:
        text = text.replace(f"{old}: {definition}", f"{old}: {{formerly: [@], {definition[1:]}")
        text = text.replace(old, f"new_{old}").replace("@", old)
    return text.replace("hunt:", "new_hunt:\n    formerly: [hunt]")


def finished(standing=10):
    game = Game(PACK)
    game.shift("guild", standing)
    contract_id = game.issue("hunt")
    game.report("kill")
    return game, contract_id


def settled_amounts(game):
    """What a read shows, which must be what is then journaled."""
    read = game.me
    game.run(Settle(PLAYER))
    assert (game.me.items, game.me.standings, game.verify()) == (read.items, read.standings, [])
    return sum(read.items.values()), sorted(read.standings.values())


@pytest.mark.parametrize("delay", [HOUR, 2 * HOUR], ids=["at the deadline", "later"])
@pytest.mark.parametrize(
    "edits",
    [
        [STRICTER],
        [POORER],
        [PACK.replace("gold: 30", "gold: 1")],
        [PACK.replace("-100", "50")],
        [STRICTER, renamed(STRICTER)],
        ["items: {gold: {}}\nfactions: {guild: {}, rivals: {}}"],
    ],
    ids=["gate", "rank reward", "table", "spillover", "rename", "removal"],
)
def test_a_payout_at_a_deadline_outlasts_later_publishes(edits, delay):
    game, contract_id = finished()
    game.advance(delay)
    for text in edits:
        game.publish(text)

    assert settled_amounts(game) == (537, [-15, 15])
    assert game.status(contract_id) == "completed"


def test_a_gate_that_was_shut_at_the_deadline_stays_shut():
    game, contract_id = finished(standing=9)
    game.advance(2 * HOUR)
    game.publish(PACK.replace("from: 10", "from: 5"))

    assert settled_amounts(game) == (0, [-9, 9])
    assert game.status(contract_id) == "expired"


def test_the_deadline_reads_the_pack_in_force_and_not_the_one_at_issue():
    game, _ = finished()
    game.publish(POORER)
    game.advance(2 * HOUR)
    game.publish(STRICTER)

    assert settled_amounts(game) == (38, [-15, 15])


def test_a_held_payout_reads_the_pack_in_force_when_the_pause_ends():
    game, _ = finished()
    game.pause("hunt", "wrong rank reward")
    game.advance(2 * HOUR)
    game.run(Settle(PLAYER))
    game.publish(POORER)
    game.resume("hunt")
    game.advance(HOUR)
    game.publish(renamed(PACK))

    assert settled_amounts(game) == (38, [-15, 15])


def test_a_publish_counts_as_in_force_after_the_clock_steps_back():
    game = Game(PACK)
    game.shift("guild", 10)
    game.advance(5 * HOUR)
    game.publish(POORER)
    game.advance(-5 * HOUR)
    game.issue("hunt")
    game.report("kill")
    game.advance(9 * HOUR)

    assert settled_amounts(game) == (38, [-15, 15])
