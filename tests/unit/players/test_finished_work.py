"""Finished work is paid, whatever the order of deadlines, pauses, freezes and settlement."""

from datetime import timedelta

import pytest

from questledger.domain.content.values import MAX_QUANTITY
from questledger.domain.players import commands as c
from tests.support.local_game import PLAYER, Game, refused

HOUR = timedelta(hours=1)
HERBS = {"objectives": {"bring": {"hand_in": "herb", "count": 2}}}


def playing(**fields):
    job = {
        "time_limit": "PT2H",
        "objectives": {"hunt": {"event": "kill"}},
        "reward": {"items": {"coin": 10}},
        "penalty": {"items": {"coin": -1}},
    }
    pack = {
        "items": {"coin": {}, "herb": {}, "key": {}},
        "boards": {"main": {"max_active": 3}},
        "templates": {"job": job | fields, "other": {}},
    }
    game = Game(pack)
    game.grant(items={"coin": 1, "herb": 2})
    return game, game.issue("job")


def state(game, id_):
    """The status and the coins, which must read the same before and after they are journaled."""
    read = game.status(id_), game.me.items["coin"]
    game.run(c.Settle(PLAYER))
    assert ((game.status(id_), game.me.items["coin"]), game.verify()) == (read, [])
    return read


@pytest.fixture(params=["worker", "no worker"])
def wait(request):
    def wait(game, span):
        game.advance(span)
        if request.param == "worker":
            game.run(c.Settle(PLAYER))

    return wait


def test_a_finished_contract_is_paid_as_of_its_deadline_and_every_read_shows_it():
    game, id_ = playing(**HERBS, cooldown="PT1H")
    game.run(c.HandIn(PLAYER, id_, "bring", idempotency_key="h"))
    game.advance(3 * HOUR)

    (contract,) = game.contracts(PLAYER, "completed").items
    (outcome,) = game.outcomes(PLAYER, id_).items

    assert contract.completed_at == contract.expires_at
    assert "job" in game.offers()
    assert game.run(c.Complete(PLAYER, id_)).outcome == outcome
    assert state(game, id_) == ("completed", 11)


def test_a_finished_contract_whose_gate_stays_shut_returns_its_hand_ins_once_and_is_not_fined():
    game, id_ = playing(**HERBS, requires_to_complete={"items": {"key": 1}})
    game.run(c.HandIn(PLAYER, id_, "bring", idempotency_key="h"))
    game.advance(3 * HOUR)

    assert (state(game, id_), game.me.items["herb"]) == (("expired", 1), 2)
    with refused("nothing_to_reverse"):
        game.run(c.Reverse(PLAYER, id_))


@pytest.mark.parametrize("auto_complete", [True, False])
def test_work_that_is_finished_in_a_pause_is_paid_when_it_ends(wait, auto_complete):
    game, id_ = playing(auto_complete=auto_complete)
    game.pause("job")
    game.report("kill")
    wait(game, 3 * HOUR)
    assert (game.status(id_), game.me.items["coin"]) == ("active", 1)

    game.resume("job")
    assert game.status(id_) == "completed"
    game.pause("job")

    assert state(game, id_) == ("completed", 11)


def test_a_held_payout_needs_its_facts_no_more_and_cannot_be_failed():
    game, id_ = playing(auto_complete=True, fail_on="died", requires_to_complete={"facts": {"level": 5}})
    game.pause("job")
    game.run(c.Report(PLAYER, [c.Event("e", "kill")], {"level": 5}))

    assert game.report("died").reason == "already_finished"
    with refused("template_paused"):
        game.run(c.Fail(PLAYER, id_))
    game.resume("job")

    assert state(game, id_) == ("completed", 11)


def test_a_held_payout_is_not_lost_to_a_rival_that_is_completed_during_the_pause():
    game, id_ = playing(auto_complete=True, excludes=["other"])
    rival = game.issue("other")
    game.pause("job")
    game.report("kill")

    with refused("instance_not_active"):
        game.run(c.Complete(PLAYER, rival))
    game.resume("job")

    assert (state(game, id_), game.status(rival)) == (("completed", 11), "failed")


@pytest.mark.parametrize(("paused_after", "coins"), [(HOUR, 1), (3 * HOUR, 0)])
def test_an_unfinished_contract_is_fined_by_whether_it_was_paused_at_its_deadline(wait, paused_after, coins):
    game, id_ = playing()
    wait(game, paused_after)
    game.pause("job")
    wait(game, 2 * HOUR)
    assert game.me.items["coin"] == coins

    game.resume("job")

    assert state(game, id_) == ("expired", coins)


@pytest.mark.parametrize("resumes_first", [True, False])
def test_a_frozen_players_finished_work_is_paid_once_both_freeze_and_pause_have_ended(wait, resumes_first):
    game, id_ = playing()
    game.report("kill")
    game.pause("job")
    game.run(c.Freeze(PLAYER, reason="check"))
    steps = [lambda: game.run(c.Unfreeze(PLAYER, reason="cleared")), lambda: game.resume("job")]

    for step in steps[::-1] if resumes_first else steps:
        wait(game, 3 * HOUR)
        assert game.status(id_) == "active"
        step()

    assert state(game, id_) == ("completed", 11)


def test_the_command_that_opens_a_gate_pays_the_contract_that_waited():
    game, id_ = playing(auto_complete=True, requires_to_complete={"completed": ["other"]})
    game.report("kill")

    receipt = game.finish("other")

    assert [each.contract.contract_instance_id for each in receipt.payouts] == [id_]
    assert state(game, id_) == ("completed", 11)


def test_a_gate_that_a_fact_closed_is_not_opened_by_a_command_without_facts():
    game, id_ = playing(auto_complete=True, requires_to_complete={"not": {"facts": {"banned": True}}})
    game.run(c.Report(PLAYER, [c.Event("e1", "kill")], {"banned": True}))

    game.grant(items={"key": 1})
    assert game.status(id_) == "active"
    game.run(c.Report(PLAYER, [c.Event("e2", "walk")], {"banned": False}))

    assert state(game, id_) == ("completed", 11)


@pytest.mark.parametrize(("spent", "coins"), [(0, MAX_QUANTITY), (20, MAX_QUANTITY - 13)])
def test_a_payout_that_would_overflow_waits_for_room_and_at_its_deadline_pays_what_fits(spent, coins):
    game, id_ = playing(auto_complete=True)
    game.grant(items={"coin": MAX_QUANTITY - 4})
    assert game.report("kill").ignored[0].result == "balance_overflow"

    if spent:
        game.run(c.Spend(PLAYER, {"coin": spent}, idempotency_key="s"))
    else:
        game.advance(3 * HOUR)

    assert state(game, id_) == ("completed", coins)


@pytest.mark.parametrize(
    ("on_close", "kills", "expected"),
    [("withdraw", 0, ("expired", 1)), ("withdraw", 1, ("completed", 11)), ("keep", 0, ("active", 1))],
)
def test_a_window_that_closes_withdraws_its_unfinished_contracts(on_close, kills, expected):
    game, id_ = playing(time_limit="P9D", available={"until": "2030-01-02", "on_close": on_close})
    if kills:
        game.report("kill")

    game.advance(12 * HOUR)

    assert state(game, id_) == expected


RAID = """
items: {gold: , key: }
templates:
  raid:
    time_limit: PT1H
    auto_complete: true
    fail_on: died
    objectives: {do: {event: win}}
    requires_to_complete: {any: [{items: {key: 1}}, {not: {facts: {trial: true}}}]}
    reward: {items: {gold: 100}}
"""


@pytest.mark.parametrize("then", ["deadline", "spend", "event"])
@pytest.mark.parametrize("keys", [0, 1])
def test_a_gate_that_a_mass_grant_opens_whatever_the_facts_pays_before_anything_closes_it(then, keys):
    game = Game(RAID)
    game.issue("raid")
    game.run(c.Report(PLAYER, [c.Event("won", "win")], {"trial": True}))
    game.run(c.MassGrant(PLAYER, 1, "gift", {"key": keys, "gold": 1}, idempotency_key=game.key()))

    if then == "spend":
        game.spend(**{"key" if keys else "gold": 1})
    elif then == "event":
        game.report("died")
    game.advance(timedelta(hours=2))

    assert game.me.items.get("gold", 0) // 100 == keys
