from datetime import UTC, datetime, timedelta

import pytest

from questledger.domain.players import commands as c
from tests.support.local_game import PLAYER, Game, refused

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
RESET = datetime(2030, 1, 2, 4, tzinfo=UTC)
PACK = """
items: {gold: , wood: }
factions: {guild: {ranks: {friend: {from: 10}, ally: {from: 20}}}}
counters:
  wolves: {event: kill, where: {kind: wolf}}
  others: {event: kill, where: {kind: {not: [wolf, rat]}}}
  species: {event: kill, mode: distinct, of: kind}
  today: {event: kill, resets: "0 4 * * *", grace: PT10M}
  record: {event: jump, mode: best}
  wins: {event: won, reset_on: lost}
  logins: {event: login, mode: streak, resets: "0 4 * * *"}
  done: {ledger_event: contract_completed, resets: "0 4 * * *"}
  earned: {ledger_event: item_gained, where: {item: gold}}
  spent: {ledger_event: item_spent}
  ranks: {ledger_event: rank_reached}
boards: {main: {max_active: 9}}
templates:
  job: {reward: {items: {gold: 5}}}
  fee: {cost: {items: {gold: 2}}, objectives: {pay: {ledger_event: item_spent, count: 3}}}
  hunt: {max_completions: 1, objectives: {kill: {counter: wolves, count: 3}}}
  busy: {max_completions: 1, objectives: {kill: {counter: today, count: 2}}}
  zoo: {objectives: {find: {event: kill, mode: distinct, of: kind, count: 3}}}
  stock: {objectives: {hold: {event: chopped, minus_on: burned, count: 10}}}
  any_two:
    objectives_needed: 2
    objectives: {a: {event: a}, b: {event: b}, wood: {hand_in: wood}, gold: {hand_in: gold}}
  any_one: {objectives_needed: 1, auto_complete: true, objectives: {a: {event: a}, b: {event: b}}}
"""


@pytest.fixture
def game():
    game = Game(PACK)
    yield game
    assert game.verify() == []


def test_each_mode_counts_outside_any_contract(game):
    for kind in ("wolf", "wolf", "rat", ["bear", "wolf"], "boar"):
        game.report("kill", 2, kind=kind)
    game.report("kill")
    for type_, amount in (("jump", 5), ("jump", 3), ("won", 1), ("lost", 1), ("won", 1)):
        game.report(type_, amount)

    assert game.me.counters == {"wolves": 6, "others": 2, "species": 4, "today": 11, "record": 5, "wins": 1}


def test_a_receipt_names_the_counters_that_an_event_moved(game):
    result = game.report("kill", kind="wolf")

    assert (result.counted, result.counters) == (True, {"wolves": 1, "species": 1, "today": 1})
    assert (game.report("jump").counted, game.report("jump").reason) == (True, "not_the_best")


def test_a_late_event_counts_in_its_own_period_within_grace(game):
    game.now = RESET + 5 * MINUTE
    game.report("kill")

    assert game.report("kill", 7, at=RESET - MINUTE).counters == {"today": 7}
    assert game.me.counters["today"] == 1
    game.advance(5 * MINUTE)
    assert game.report("kill", at=RESET - MINUTE).reason == "after_reset"
    assert game.report("kill", at=game.now + DAY).reason == "in_the_future"


def test_a_streak_counts_periods_in_a_row_and_ends_once_one_is_missed(game):
    seen = []
    for logins in (2, 1, 1, 0, 0, 1):
        for _ in range(logins):
            game.report("login")
        seen.append(game.me.counters["logins"])
        game.advance(DAY)

    assert seen == [1, 2, 3, 3, 0, 1]


def test_a_late_login_fills_the_gap_in_a_streak(game):
    game.report("login")
    game.now = RESET + DAY + MINUTE
    game.report("login")
    assert game.me.counters["logins"] == 1

    game.report("login", at=RESET + DAY - MINUTE)

    assert game.me.counters["logins"] == 3


def test_an_objective_reads_progress_from_before_its_contract(game):
    game.report("kill", 2, kind="wolf")
    contract_id = game.issue("hunt")
    assert game.progress(contract_id) == {"kill": 2}
    with refused("objectives_incomplete"):
        game.run(c.Complete(PLAYER, contract_id))

    game.report("kill", 5, kind="wolf")

    assert game.run(c.Complete(PLAYER, contract_id)).contract.objectives["kill"].current == 3


def test_an_objective_falls_with_its_counter_until_it_is_done(game):
    contract_id = game.issue("busy")
    game.report("kill")
    game.advance(DAY)
    assert game.progress(contract_id) == {"kill": 0}

    game.report("kill", 2)
    game.advance(DAY)

    assert game.progress(contract_id) == {"kill": 2}


def test_ledger_events_come_from_play_and_from_nothing_else(game):
    game.finish("job")
    game.grant(items={"gold": 10})
    game.spend(gold=1)
    fee = game.issue("fee")
    counted = {"done": 1, "earned": 15, "spent": 3}
    assert (game.me.counters, game.progress(fee)) == (counted, {"pay": 0})

    game.run(c.Void(PLAYER, fee, reason="test"))
    game.run(c.Correct(PLAYER, {"gold": 50}, reason="test", idempotency_key="fix"))

    assert game.report("contract_completed").reason == "no_matching_objective"
    assert game.me.counters == counted


def test_a_rank_is_reached_once_however_the_standing_moves(game):
    for amount in (12, -5, 5, 10, -22, 22):
        game.shift("guild", amount)

    assert game.me.counters["ranks"] == 2


def test_a_reversal_lowers_the_count_of_its_own_period_only(game):
    old = game.finish("job").contract.contract_instance_id
    game.advance(DAY)
    new = [game.finish("job").contract.contract_instance_id for _ in range(2)]

    game.run(c.Reverse(PLAYER, old))
    assert game.me.counters["done"] == 2
    game.run(c.Reverse(PLAYER, new[0]))

    assert game.me.counters["done"] == 1


def test_a_distinct_objective_counts_each_value_once(game):
    contract_id = game.issue("zoo")

    results = [game.report("kill", 9, kind=kind) for kind in ("wolf", "wolf", ["wolf", 1], 1.0)]

    assert [[each.result for each in result.advanced + result.ignored] for result in results] == [
        ["advanced"], ["no_new_value"], ["advanced"], ["no_new_value"],
    ]  # fmt: skip
    assert game.progress(contract_id) == {"find": 2}


def test_minus_on_takes_from_the_whole_amount_and_not_from_the_target(game):
    contract_id = game.issue("stock")
    seen = []
    for type_, amount in (("chopped", 15), ("burned", 3), ("burned", 3), ("burned", 30)):
        game.report(type_, amount)
        seen.append(game.progress(contract_id)["hold"])

    assert seen == [10, 10, 9, 0]


def test_only_the_objectives_that_are_needed_are_taken(game):
    contract_id = game.issue("any_two")
    game.grant(items={"gold": 1})
    with refused("insufficient_items"):
        game.run(c.Complete(PLAYER, contract_id))
    game.report("b")

    game.run(c.Complete(PLAYER, contract_id))

    assert game.me.items == {"gold": 0}


def test_a_contract_completes_itself_at_the_objectives_that_it_needs(game):
    contract_id = game.issue("any_one")

    game.report("a")

    assert game.status(contract_id) == "completed"


def test_support_can_correct_a_counter(game):
    game.report("kill", kind="wolf")

    game.run(c.Correct(PLAYER, counters={"wolves": 4}, reason="test", idempotency_key="up"))

    assert game.me.counters["wolves"] == 5
    with refused("invalid_request"):
        game.run(c.Correct(PLAYER, counters={"wolves": -6}, reason="test", idempotency_key="down"))


def test_a_counter_follows_a_rename(game):
    game.report("kill", 2, kind="wolf")
    contract_id = game.issue("hunt")
    game.publish(PACK.replace("wolves: {", "pelts: {formerly: [wolves], ").replace("counter: wolves", "counter: pelts"))

    game.report("kill", kind="wolf")

    assert (game.me.counters["pelts"], game.run(c.Complete(PLAYER, contract_id)).contract.status) == (3, "completed")


def test_a_reset_that_a_publish_adds_takes_nothing_until_it_comes(game):
    game.report("kill", kind="wolf")
    game.advance(3 * DAY)

    game.publish(PACK.replace("{kind: wolf}}", '{kind: wolf}, resets: "0 4 * * *"}'), force=True)

    assert game.me.counters["wolves"] == 1
    game.advance(DAY)
    assert game.me.counters["wolves"] == 0


@pytest.mark.parametrize(
    ("handed", "ending", "spent"),
    [
        (["wood", "gold"], c.Complete, 2),
        (["wood", "gold"], c.Abandon, 0),
        (["wood"], c.Abandon, 1),
        (["wood"], c.Void, 0),
    ],
)
def test_hand_ins_count_as_spent_only_once_they_cannot_come_back(game, handed, ending, spent):
    game.grant(items={"wood": 1, "gold": 1})
    contract = game.issue("any_two")
    for each in handed:
        game.run(c.HandIn(PLAYER, contract, each, idempotency_key=game.key()))

    game.run(ending(PLAYER, contract, reason="test"))

    assert (game.me.counters.get("spent", 0), sum(game.me.items.values())) == (spent, 2 - spent)


BESTIARY = """
items: {gem: }
counters: {wolves: {event: wolf}}
boards: {feats: {auto_issue: true}, daily: {auto_issue: true, resets: "0 4 * * *"}}
templates:
  feat:
    board: feats
    max_completions: 1
    auto_complete: true
    objectives: {go: {counter: wolves, count: 50}}
    reward: {items: {gem: 1}}
  patrol:
    board: daily
    max_per_period: 1
    auto_complete: true
    objectives: {go: {counter: wolves, count: 60}}
    reward: {items: {gem: 10}}
"""


@pytest.mark.parametrize("cause", ["publish", "import", "correction"])
def test_a_target_that_a_counter_reaches_without_an_event_is_paid_by_the_next_command(cause):
    game = Game(BESTIARY)
    if cause == "import":
        game.run(c.Import(PLAYER, counters={"wolves": 55}))
    else:
        game.report("wolf", 40)
    game.advance(timedelta(days=3))
    if cause == "publish":
        game.publish(BESTIARY.replace("count: 50", "count: 5").replace("count: 60", "count: 6"))
    elif cause == "correction":
        game.run(c.Correct(PLAYER, counters={"wolves": 15}, reason="lost events", idempotency_key="c"))

    game.report("login")
    game.publish(BESTIARY.replace("count: 50", "count: 4"))
    game.report("login")

    assert (game.me.items, game.verify()) == ({"gem": 1}, [])
