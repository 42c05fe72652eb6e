from datetime import UTC, datetime, timedelta

import pytest

from questledger.domain.players import commands as c
from tests.support.local_game import PLAYER, Game, refused

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
RESET = datetime(2030, 1, 2, 4, tzinfo=UTC)
PACK = """
items: {gold: {start: 100}, badge: , gem: }
counters:
  dailies: {ledger_event: contract_completed, where: {board: daily}, resets: "0 4 * * *"}
  steps: {event: walked}
boards:
  daily: {auto_issue: true, resets: "0 4 * * *", grace: PT10M}
  drawn: {auto_issue: true, resets: "0 4 * * *", grace: PT10M, offers: 2}
  story: {auto_issue: true}
  shop: {resets: "0 4 * * *"}
templates:
  cull:
    board: daily
    max_per_period: 1
    auto_complete: true
    objectives: {hunt: {event: kill, count: 3}}
    fail_on: died
    reward: {items: {badge: 1}}
    penalty: {items: {gold: -1}}
  fish: {board: daily, max_per_period: 1, objectives: {catch: {event: caught}}, reward: {items: {badge: 10}}}
  chest: {board: shop, max_per_period: 1, requires: {counters: {dailies: 1}}}
  a: &drawn {board: drawn, max_per_period: 1, auto_complete: true, objectives: {do: {event: did}}}
  b: *drawn
  d: *drawn
  e: *drawn
  one: {board: story, max_completions: 1, auto_complete: true, objectives: {go: {event: talked}}}
  two: {board: story, max_completions: 1, requires: {completed: [one]}, objectives: {go: {event: talked, count: 9}}}
  far: {board: story, max_completions: 1, auto_complete: true, objectives: {go: {counter: steps, count: 10}}}
  farther:
    board: story
    max_completions: 1
    auto_complete: true
    requires: {completed: [far]}
    objectives: {go: {counter: steps, count: 20}}
  farthest: {board: story, max_completions: 1, objectives: {go: {counter: steps, count: 30}}}
  interest:
    board: story
    auto_complete: true
    objectives: {get: {ledger_event: item_gained, where: {item: gem}}}
    reward: {items: {gem: 1}}
"""


@pytest.fixture
def game():
    game = Game(PACK)
    yield game
    assert game.verify() == []


def completed(game):
    return [each.template_id for each in game.contracts(PLAYER, "completed").items]


def test_the_first_event_that_advances_an_offer_writes_it_as_of_the_start_of_the_period(game):
    assert game.me.active_contracts == []

    game.report("kill", at=game.now - 5 * 60 * MINUTE)
    game.report("caught")

    assert [(each.template_id, each.issued_at) for each in game.me.active_contracts] == [
        ("cull", RESET - DAY),
        ("fish", RESET - DAY),
    ]


def test_an_untouched_offer_has_no_penalty_and_a_touched_one_does(game):
    game.report("died")
    game.advance(30 * DAY)
    assert (game.contracts(PLAYER).items, game.me.items["gold"]) == ([], 100)

    game.report("kill")
    game.advance(30 * DAY)

    assert game.me.items["gold"] == 99


def test_a_late_event_finishes_yesterdays_daily_and_does_not_open_todays_chest(game):
    game.now = RESET + MINUTE
    game.report("kill")

    game.report("kill", 3, at=RESET - MINUTE)

    assert (game.me.items["badge"], game.me.counters["dailies"]) == (1, 0)
    assert [each.objectives["hunt"].current for each in game.me.active_contracts] == [1]
    with refused("requirements_unmet"):
        game.claim("chest")
    assert not game.report("kill", 3, at=RESET - MINUTE).counted


def test_an_event_after_grace_writes_nothing(game):
    game.now = RESET + 10 * MINUTE

    assert not game.report("kill", 3, at=RESET - MINUTE).counted
    assert game.contracts(PLAYER).items == []


def test_a_finished_daily_is_paid_at_the_reset_and_counts_for_its_own_day(game):
    game.report("caught")

    game.advance(DAY)

    assert (game.me.items["badge"], game.me.counters["dailies"]) == (10, 0)


@pytest.mark.parametrize("ending", ["abandon", "fail"])
def test_what_was_given_up_is_not_issued_again_in_that_period(game, ending):
    contract_id = game.report("kill").advanced[0].contract_instance_id
    game.run(c.Abandon(PLAYER, contract_id)) if ending == "abandon" else game.report("died")

    assert not game.report("kill").counted
    game.advance(DAY)
    assert game.report("kill").counted


def test_a_publish_that_moves_the_reset_gives_no_second_daily(game):
    game.report("kill", 3)
    game.publish(PACK.replace("0 4 * * *", "0 5 * * *"), force=True)

    game.report("kill", 3)
    game.now = RESET + 30 * MINUTE
    game.report("kill", 3)

    assert game.me.items["badge"] == 1


def test_only_the_drawn_offers_are_issued(game):
    offers = game.offers("drawn")

    game.report("did")
    game.report("did")

    assert sorted(completed(game)) == sorted(offers)
    assert len(offers) == 2


def test_an_unlock_counts_the_events_after_it_and_not_the_one_that_caused_it(game):
    times = [game.now - minutes * MINUTE for minutes in (5, 4, 3)]

    game.run(c.Report(PLAYER, [c.Event(f"e{n}", "talked", occurred_at=at) for n, at in enumerate(times)]))
    game.report("talked", at=game.now - 9 * MINUTE)

    ((two, issued_at),) = ((each.objectives["go"].current, each.issued_at) for each in game.me.active_contracts)
    assert (two, issued_at) == (2, times[0])


def test_one_event_pays_every_tier_that_its_counter_reaches(game):
    game.report("walked", 9)
    assert game.contracts(PLAYER).items == []

    game.report("walked", 50)

    assert (completed(game), game.me.active_contracts) == (["far", "farther"], [])
    assert [each.contract.template_id for each in game.claim(board_id="story").payouts] == ["farthest"]


def test_a_template_that_feeds_itself_completes_once_for_each_command(game):
    game.grant(items={"gem": 1})
    game.run(c.Settle(PLAYER))
    game.grant(items={"badge": 1})

    assert (game.me.items["gem"], game.me.active_contracts) == (2, [])


STAMPS = """
items: {stamp: , left: , right: }
counters: {orders: {ledger_event: contract_completed, where: {board: main}}}
boards: {main: {max_active: 3}, auto: {auto_issue: true}}
templates:
  a: &order {time_limit: PT1H, objectives: {do: {event: did}}}
  b: *order
  d: *order
  stamp: &auto
    board: auto
    auto_complete: true
    objectives: {do: {ledger_event: contract_completed, where: {template: [a, b, d, chest, first]}}}
    reward: {items: {stamp: 1}}
  chest: {<<: *auto, max_completions: 1, objectives: {all: {counter: orders, count: 3}}, reward: {}}
  first: {<<: *auto, max_completions: 1, objectives: {do: {ledger_event: contract_completed}}, reward: {}}
  left:
    <<: *auto
    objectives: {do: {ledger_event: item_gained, where: {item: [stamp, right]}}}
    reward: {items: {left: 1}}
  right: {<<: *auto, objectives: {do: {ledger_event: item_gained, where: {item: left}}}, reward: {items: {right: 1}}}
"""


@pytest.mark.parametrize("way", ["one by one", "a board claim", "one event", "one deadline"])
def test_completions_pay_the_same_together_as_apart_and_a_cycle_goes_round_once_for_each(way):
    game = Game(STAMPS.replace("&order {", "&order {auto_complete: true, ") if way == "one event" else STAMPS)
    for template_id in "abd":
        game.issue(template_id)
    game.report("did")

    if way == "one by one":
        for template_id in "abd":
            game.claim(template_id)
    elif way == "a board claim":
        game.claim(board_id="main")
    game.advance(DAY)

    assert (game.me.items, game.verify()) == ({"stamp": 5, "left": 5, "right": 5}, [])


def test_a_reversal_leaves_a_paid_chest_alone(game):
    contract_id = game.report("kill", 3).advanced[0].contract_instance_id
    game.claim("chest")

    game.run(c.Reverse(PLAYER, contract_id))

    assert (game.me.counters["dailies"], completed(game)) == (0, ["cull", "chest"])


def test_a_pause_holds_the_payout_of_an_untouched_offer_and_loses_no_event(game):
    game.pause("cull")
    game.report("kill", 3)
    game.advance(2 * DAY)
    assert "badge" not in game.me.items

    game.resume("cull")

    assert game.me.items["badge"] == 1


def test_a_contract_from_a_clock_that_was_ahead_neither_blocks_todays_nor_takes_its_events(game):
    game.advance(30 * DAY)
    game.report("kill")
    game.advance(-30 * DAY)

    game.report("kill", 3)

    assert (game.me.items["badge"], [each.objectives["hunt"].current for each in game.me.active_contracts]) == (1, [1])


def test_templates_that_all_feed_each_other_pay_once_each():
    echo = "{auto_complete: true, objectives: {do: {ledger_event: item_gained}}, reward: {items: {gem: 1}}}"
    templates = ", ".join(f"t{n}: {echo}" for n in range(7))
    game = Game(f"items: {{gem: }}\nboards: {{main: {{auto_issue: true}}}}\ntemplates: {{{templates}}}")

    game.grant(items={"gem": 1})

    assert game.me.items == {"gem": 8}


@pytest.mark.parametrize(
    ("fields", "kills", "gold"),
    [
        ("name: Unlimited", 5, 10),
        ("name: Unlimited", 60, 100),
        ("max_per_period: 2", 5, 4),
        ("max_completions: 3", 5, 3),
        ("requires: {completed: {hunt: {max: 1}}}", 5, 2),
        ("requires: {items: {gold: {max: 0}}}", 5, 1),
        ("requires: {not: {items: {gold: 1}}}", 5, 1),
        ("requires: {items: {gold: {min: 0}}}", 5, 10),
        ("requires_to_complete: {items: {gold: {max: 0}}}", 5, 1),
        ("requires_to_complete: {completed: {hunt: {max: 0}}}", 5, 1),
        ("cooldown: P7D", 5, 1),
    ],
)
def test_a_paused_template_repeats_within_its_limits(fields, kills, gold):
    game = Game(f"""
items: {{gold: }}
boards: {{main: {{auto_issue: true, resets: "0 4 * * *", on_reset: keep}}}}
templates:
  hunt: {{{fields}, auto_complete: true, objectives: {{do: {{event: kill}}}}, reward: {{items: {{gold: 1}}}}}}
""")
    game.pause("hunt", "wrong reward")
    for _ in range(2):
        for _ in range(kills):
            game.report("kill")
        game.advance(timedelta(days=1))
    assert game.me.items == {}

    game.resume("hunt", "corrected")

    assert game.me.items == {"gold": gold}


def test_a_pause_does_not_repeat_a_template_whose_completion_clears_its_counter():
    game = Game("""
items: {gold: }
counters: {kills: {event: kill, reset_on: {ledger_event: contract_completed}}}
boards: {main: {auto_issue: true}}
templates:
  hunt:
    max_completions: 3
    auto_complete: true
    objectives: {do: {counter: kills, count: 5}}
    reward: {items: {gold: 1}}
""")
    game.pause("hunt", "wrong reward")
    for _ in range(8):
        game.report("kill")

    game.resume("hunt", "corrected")

    assert game.me.items == {"gold": 1}


def test_a_board_that_claims_at_its_reset_pays_a_count_that_a_corrected_target_had_passed():
    pack = """
items: {gold: }
counters: {kills: {event: kill, resets: &reset "0 4 * * *"}}
boards: {main: {auto_issue: true, resets: *reset, on_reset: claim}}
templates:
  hunt:
    max_per_period: 1
    auto_complete: true
    objectives: {do: {counter: kills, count: 50}}
    reward: {items: {gold: 1}}
"""
    game = Game(pack)
    game.report("kill", 7)
    game.publish(pack.replace("50", "5"))

    game.advance(timedelta(days=3))

    assert game.me.items == {"gold": 1}
