"""Replays and backtests of a pack with costs, claims, automatic boards, counters and time rules, across publishes."""

import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from questledger.domain.players import commands as c
from questledger.domain.refusals import Refused
from questledger.domain.services.backtests.report import Figures
from tests.support.live_pack import LIVE_PACK
from tests.support.local_game import PLAYER, Game
from tests.support.replays import backtest, replay

HOUR = timedelta(hours=1)
EDITS = {
    "every: PT5M": "every: PT20M",
    "percent: 2, every: P1D": "amount: 3, every: PT6H",
    '"0 5 1 */3 *"': '"0 5 * * 1"',
    "gold: {max_reward: 1000}": "gold: {max_reward: 1000, start: 300}",
    "count: 3}": "count: 2}",
    "40 + 9 * crates": "50 + 8 * crates",
    "from: 1000": "from: 200",
}


def edited(*edits):
    pack = LIVE_PACK
    for old in edits:
        assert old in pack
        pack = pack.replace(old, EDITS[old])
    return pack


def play(game, dice, steps):
    for _ in range(steps):
        game.advance(dice.choice([0, 0, 0.1, 1, 9]) * HOUR)
        id_, keyed = dice.choice([PLAYER, "p2", "p3", "p4"]), {"idempotency_key": game.key()}
        attributes = {
            "kind": dice.choice(["wolf", "bear", ["elk", "fox"]]),
            "port": dice.choice(["abbey", "gull_rock"]),
        }
        event = c.Event(game.key(), dice.choice(["enemy_defeated"] * 3 + ["login", "delivered"]), 40, attributes)
        commands = [
            *[c.Report(id_, [event])] * 8,
            c.Claim(id_, "pull", quantity=dice.randint(1, 3), **keyed),
            c.Claim(id_, "chest", choice=dice.choice(["coins", "rest"]), **keyed),
            c.Claim(id_, dice.choice(["haul", "wolfbane", "prestige", "week"]), **keyed),
            c.Claim(id_, board_id="pass", **keyed),
            c.Issue(id_, dice.choice(["haul", "snowball"])),
            c.Grant(id_, {"gold": 400, "premium": 1}, reputation={"dockers": 40}, **keyed),
            c.Spend(id_, {"energy": 30}, **keyed),
            c.Settle(id_),
        ]
        game.run(c.Register(id_))
        for contract in game.contracts(id_, limit=1000).items[-2:]:
            commands += [kind(id_, contract.contract_instance_id) for kind in (c.Abandon, c.Reverse)]
        with suppress(Refused):
            game.run(dice.choice(commands))


@pytest.mark.parametrize("seed", range(3))
def test_the_journal_replays_and_the_pack_in_force_makes_no_difference(seed):
    dice, game = random.Random(seed), Game(LIVE_PACK, now=datetime(2030, 12, 15, tzinfo=UTC))
    play(game, dice, 100)
    assert not backtest(game).differs
    middle = game.now
    for _ in range(3):
        game.publish(edited(*dice.sample(list(EDITS), 4)), force=True)
        play(game, dice, 40)
    game.advance(HOUR)
    since = game.now
    play(game, dice, 120)

    replayed, latest, spanning = replay(game), backtest(game, since=since), backtest(game, since=middle)

    assert {"time", "claim", "events"} <= {entry.kind for entry in game.journal(PLAYER, limit=1000).items}
    assert (replayed.mismatches, replayed.not_replayable) == ([], 0)
    assert (latest.window.spans_publishes, latest.differs, latest.refused.draft) == (False, False, 0)
    assert (spanning.window.spans_publishes, spanning.differs) == (True, False)
    assert backtest(game, LIVE_PACK, since).differs


def regenerating(minutes, **fields):
    return {"items": {"energy": {"regenerates": {"amount": 1, "every": f"PT{minutes}M", "up_to": 1000}}, **fields}}


def test_time_rules_of_a_draft_apply_from_the_start_of_the_window_in_place_of_later_publishes():
    game = Game(regenerating(60))
    start = game.now
    game.advance(20 * HOUR)
    game.publish(regenerating(30, gift={"start": 5}), force=True)
    game.advance(10 * HOUR)
    game.publish(regenerating(20), force=True)
    game.advance(10 * HOUR)
    game.run(c.Spend(PLAYER, {"energy": 1}, idempotency_key="k"))

    energy, gift = backtest(game, regenerating(10), start + 10 * HOUR).assets

    # The first entry of the window also settles the ten hours before it.
    assert energy.gained == Figures(20 + 20 + 30, 10 + 90, 10 + 180, 90)
    assert gift.net == Figures(5, 0, 0, 0)


def test_a_cost_counts_against_its_template_and_one_that_cannot_be_paid_is_refused():
    game = Game(LIVE_PACK)
    game.grant(items={"gold": 500})
    for _ in range(3):
        game.run(c.Claim(PLAYER, "pull", idempotency_key=game.key()))

    report = backtest(game, LIVE_PACK.replace("gold: 160", "gold: 200"))

    (pull,) = report.templates
    assert (pull.completed, pull.refused.draft) == (Figures(3, 3, 2, -1), 1)
    assert next(each.lost for each in report.assets if each.id == "gold") == Figures(480, 480, 400, -80)
    assert [(each.command, each.code) for each in report.refusals] == [("claim", "insufficient_items")]
