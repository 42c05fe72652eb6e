"""What resets together stays together: through edits of the schedule, late events and reversals."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.local_game import Game

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
RESET = datetime(2030, 1, 2, 4, tzinfo=UTC)
PACK = """
items: {gem: , chest: , gold: , tier: }
counters:
  dailies: {ledger_event: contract_completed, where: {board: daily}, resets: &reset "0 4 * * *"}
factions:
  season: {min: 0, resets: *reset, ranks: {first: {from: 10, reward: {items: {gold: 1}}}}}
boards:
  daily: {auto_issue: true, resets: *reset, grace: PT10M}
  chests: {auto_issue: true, resets: *reset}
  pass: {resets: *reset, on_reset: claim}
templates:
  hunt:
    board: daily
    max_per_period: 1
    auto_complete: true
    objectives: {go: {event: hunted}}
    reward: {items: {gem: 1}, reputation: {season: 10}}
  chest: {board: chests, max_per_period: 1, objectives: {all: {counter: dailies}}, reward: {items: {chest: 1}}}
  tier: {board: pass, max_per_period: 1, requires: {rank: {season: first}}, reward: {items: {tier: 1}}}
"""


@pytest.mark.parametrize("claims", [False, True])
@pytest.mark.parametrize("hour", [2, 6, 14])
def test_moving_every_reset_together_pays_each_reward_once_a_period(hour, claims):
    game = Game(PACK, now=RESET + MINUTE)
    for step in range(22):
        if step == 14:
            game.publish(PACK.replace("0 4 *", f"0 {hour} *"))
        game.report("hunted")
        if claims:
            game.claim(board_id="pass")
        game.advance(3 * HOUR)
    game.advance(2 * DAY)

    assert game.me.items == {"gem": 3, "chest": 3, "gold": 3, "tier": 3}


def test_a_counter_that_is_published_later_counts_kept_contracts_in_their_own_first_period():
    game = Game("items: {gem: }")
    game.publish(PACK.replace("grace: PT10M", "on_reset: keep").replace("event: hunted", "event: hunted, count: 2"))
    game.report("hunted")
    game.now = RESET + HOUR

    game.report("hunted")

    assert (game.me.items["gem"], game.me.counters["dailies"]) == (1, 0)
