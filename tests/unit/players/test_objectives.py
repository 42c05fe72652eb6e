from datetime import timedelta

import pytest
from msgspec.structs import replace

from questledger.domain.content.values import MAX_QUANTITY
from questledger.domain.players.commands import Complete, Event, HandIn, Report
from tests.support.local_game import PLAYER, Game, refused

MINUTE = timedelta(minutes=1)


def hunting(objectives=None, board=None, **template):
    job = {"objectives": objectives or {"hunt": {"event": "kill", "count": 3}}, "reward": {"items": {"credits": 10}}}
    game = Game(
        {
            "items": {"credits": {}, "scrap": {}},
            "boards": {"main": board or {"max_active": 2}},
            "templates": {"job": job | template, "twin": job},
        }
    )
    return game, game.issue("job")


def test_events_advance_every_contract_that_listens_and_stop_at_the_target():
    game, id_ = hunting()
    twin = game.issue("twin")

    with refused("objectives_incomplete"):
        game.run(Complete(PLAYER, id_))
    result = game.report("KILL", 5)

    assert [(each.contract_instance_id, each.current, each.target) for each in result.advanced] == [
        (id_, 3, 3),
        (twin, 3, 3),
    ]
    assert game.report("kill").reason == "already_done"
    assert game.run(Complete(PLAYER, id_)).contract.objectives["hunt"].current == 3


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ({"kind": "drone", "distance": 40.5, "boss": True, "extra": 1}, None),
        ({"kind": "rat", "distance": 50, "boss": True}, "filtered_out"),
        ({"kind": "drone", "distance": 39.9, "boss": True}, "filtered_out"),
        ({"kind": "drone", "distance": "50", "boss": True}, "filtered_out"),
        ({"kind": "drone", "distance": 50}, "filtered_out"),
    ],
)
def test_filters_match_by_value_list_and_range(attributes, reason):
    game, _ = hunting(
        {"hunt": {"event": "kill", "where": {"kind": ["drone", "turret"], "distance": {"min": 40}, "boss": True}}}
    )

    result = game.report("kill", **attributes)

    assert (result.counted, result.reason) == (reason is None, reason)


def test_best_keeps_the_highest_single_value():
    game, id_ = hunting({"jump": {"event": "jumped", "count": 100, "mode": "best"}})

    reasons = [game.report("jumped", amount).reason for amount in (60, 50, 70)]

    assert (reasons, game.progress(id_)) == ([None, "not_the_best", None], {"jump": 70})


def test_one_event_does_not_count_for_two_steps_in_order():
    game, id_ = hunting({"first": {"event": "kill"}, "second": {"event": "kill", "after": "first"}})

    result = game.report("kill")

    assert game.progress(id_) == {"first": 1, "second": 0}
    assert [each.result for each in result.ignored] == ["not_yet_open"]


def test_reset_on_clears_an_unfinished_streak_only():
    game, id_ = hunting({"streak": {"event": "win", "count": 2, "reset_on": "loss"}})

    seen = [(game.report(each), game.progress(id_)["streak"])[1] for each in ("win", "loss", "win", "win", "loss")]

    assert seen == [1, 0, 1, 2, 2]


@pytest.mark.parametrize("on_objective", [True, False])
def test_fail_on_ends_the_contract_with_its_penalty(on_objective):
    fail_on = {"fail_on": {"event": "died", "where": {"cause": "fall"}}}
    objective = {"event": "kill"} | (fail_on if on_objective else {})
    game, id_ = hunting({"hunt": objective}, penalty={"items": {"scrap": -1}}, **({} if on_objective else fail_on))
    game.grant(items={"scrap": 5})

    assert game.report("died", cause="age").reason == "filtered_out"
    assert game.report("died", cause="fall").counted
    assert (game.status(id_), game.me.items) == ("failed", {"scrap": 4})


def test_an_event_counts_once_however_retries_regroup_it():
    game, id_ = hunting()
    a, b = Event("a", "kill"), Event("b", "kill")
    game.run(Report(PLAYER, [a]))

    receipt = game.run(Report(PLAYER, [b, a, b]))
    seq = game.me.seq

    assert [result.reason for result in receipt.events] == [None, "duplicate", "duplicate"]
    assert game.run(Report(PLAYER, [b, a])).replayed
    assert (game.progress(id_), game.me.seq) == ({"hunt": 2}, seq)


def test_an_event_that_matched_nothing_counts_for_nothing_later():
    game, _ = hunting(objectives={"fish": {"event": "catch"}})
    early = Report(PLAYER, [Event("early", "kill")])
    assert game.run(early).events[0].reason == "no_matching_objective"
    game.publish("boards: {main: {max_active: 2}}\ntemplates: {hunt: {objectives: {hunt: {event: kill}}}}")
    id_ = game.issue("hunt")

    assert game.run(early).events[0].reason == "duplicate"
    assert game.progress(id_) == {"hunt": 0}


@pytest.mark.parametrize(
    ("minutes", "reason"), [(-1, "before_issue"), (0, None), (10, "in_the_future"), (60, "after_expiry")]
)
def test_an_event_counts_only_within_the_contracts_life(minutes, reason):
    game, _ = hunting(time_limit="PT1H")

    assert game.report("kill", at=game.now + minutes * MINUTE).reason == reason


def test_a_late_report_counts_during_the_grace_and_the_slot_is_already_free():
    game, old = hunting(board={"resets": "0 13 * * *", "grace": "PT5M"}, auto_complete=True, max_per_period=1)
    before_reset = game.now + 59 * MINUTE
    game.advance(62 * MINUTE)
    new = game.issue("job")

    game.report("kill", 3, at=before_reset)
    game.report("kill")

    assert (game.status(old), game.progress(new), game.me.items) == ("completed", {"hunt": 1}, {"credits": 10})


def test_a_report_after_the_grace_counts_for_nothing():
    game, id_ = hunting(board={"resets": "0 13 * * *", "grace": "PT5M"}, auto_complete=True)
    before_reset = game.now + 59 * MINUTE
    game.advance(65 * MINUTE)

    assert not game.report("kill", 3, at=before_reset).counted
    assert (game.status(id_), game.me.items) == ("expired", {})


def test_auto_completion_pays_once_and_a_manual_completion_replays_it():
    game, id_ = hunting(auto_complete=True)
    report = Report(PLAYER, [Event(name, "kill") for name in "abcd"], idempotency_key="match-1")

    receipt = game.run(report)
    manual = game.run(Complete(PLAYER, id_))

    assert [result.reason for result in receipt.events] == [None, None, None, "no_matching_objective"]
    assert (manual.replayed, [manual.outcome]) == (True, [payout.outcome for payout in receipt.payouts])
    assert game.run(report) == replace(receipt, replayed=True)
    assert game.me.items == {"credits": 10}


def test_an_auto_completion_that_cannot_pay_keeps_the_progress_and_says_why():
    game, id_ = hunting(auto_complete=True)
    game.grant(items={"credits": MAX_QUANTITY})

    result = game.report("kill", 3)

    assert [each.result for each in result.ignored] == ["balance_overflow"]
    assert (game.status(id_), game.progress(id_), game.verify()) == ("active", {"hunt": 3}, [])


def test_hand_ins_spend_items_in_parts_and_the_rest_at_completion():
    game, id_ = hunting({"give": {"hand_in": "scrap", "count": 5}})
    game.grant(items={"scrap": 4})

    game.run(HandIn(PLAYER, id_, "give", 2, idempotency_key="h"))
    with refused("insufficient_items"):
        game.run(Complete(PLAYER, id_))
    assert (game.progress(id_), game.me.items) == ({"give": 2}, {"scrap": 2})
    game.grant(items={"scrap": 2})
    game.run(Complete(PLAYER, id_))

    assert (game.progress(id_), game.me.items) == ({"give": 5}, {"scrap": 1, "credits": 10})


def test_a_hand_in_waits_its_turn_takes_no_more_than_it_needs_and_can_auto_complete():
    game, id_ = hunting(
        {"hunt": {"event": "kill"}, "give": {"hand_in": "scrap", "count": 2, "after": "hunt"}}, auto_complete=True
    )
    game.grant(items={"scrap": 9})
    hand_in = HandIn(PLAYER, id_, "give", 9, idempotency_key="h")

    with refused("objective_not_open"):
        game.run(hand_in)
    with refused("unknown_objective"):
        game.run(replace(hand_in, objective_id="hunt"))
    game.report("kill")

    assert len(game.run(hand_in).payouts) == 1
    assert game.me.items == {"scrap": 7, "credits": 10}
