"""An automatic offer whose counter is at its target is paid however it opens."""

from datetime import timedelta

import pytest

from questledger.domain.players import commands as c
from tests.support.local_game import PLAYER, Game, edited
from tests.support.replays import replay

PACK = """
items: {gold: , ticket: , energy: {regenerates: {amount: 1, every: PT5M, up_to: 10}}}
counters: {wins: {event: win, resets: "0 4 * * *"}}
boards: {main: {auto_issue: true, resets: "0 4 * * *"}}
templates:
  prize:
    max_per_period: 1
    auto_complete: true
    requires: GATE
    objectives: {do: {counter: wins, count: 3}}
    reward: {items: {gold: 100}}
"""


def gold(game):
    assert game.verify() == replay(game).mismatches == []
    return game.me.items.get("gold", 0)


def after_three_wins(gate):
    game = Game(PACK.replace("GATE", gate))
    game.report("win", 3)
    assert gold(game) == 0
    return game


def test_a_mass_grant_leaves_what_it_opens_to_the_next_command():
    game = after_three_wins("{items: {ticket: 1}}")

    game.run(c.MassGrant(PLAYER, 1, "gift", {"ticket": 1}, idempotency_key=game.key()))
    assert gold(game) == 0
    game.report("login")

    assert gold(game) == 100


def test_an_offer_that_regeneration_opens_is_paid_once_before_a_spend_closes_it():
    game = after_three_wins("{items: {energy: 5}}")
    game.advance(timedelta(hours=1))

    game.spend(energy=10)
    game.advance(timedelta(hours=1))
    game.report("login")

    assert gold(game) == 100


def test_an_offer_that_needs_a_fact_is_paid_by_the_first_command_that_has_it():
    game = after_three_wins("{facts: {level: {min: 10}}}")
    game.grant(items={"ticket": 1})

    game.run(c.Report(PLAYER, [c.Event("in", "login")], {"level": 10}))

    assert gold(game) == 100


def test_a_count_that_was_reached_during_a_cooldown_pays_after_it():
    resetting = ("{gold: 100}}", "{gold: 100}, resets: {counters: [wins]}}")
    game = Game(edited("max_per_period: 1", "cooldown: PT1H", "requires: GATE", "", *resetting, text=PACK))
    game.report("win", 3)
    game.report("win", 3)
    assert gold(game) == 100

    for _ in range(2):
        game.advance(timedelta(hours=1))
        game.report("login")

    assert gold(game) == 200


@pytest.mark.parametrize("wins", [2, 3])
def test_a_reroll_pays_the_offer_that_it_draws_and_says_so_again_in_a_replay(wins):
    game = Game("""
items: {gold: }
counters: {a: {event: a, resets: &day "0 4 * * *"}, b: {event: b, resets: *day}}
boards: {main: {auto_issue: true, offers: 1, rerolls: 1, resets: *day}}
templates:
  a: &daily
    max_per_period: 1
    auto_complete: true
    objectives: {do: {counter: a, count: 3}}
    reward: {items: {gold: 9}}
  b: {<<: *daily, objectives: {do: {counter: b, count: 3}}}
""")
    (other,) = {"a", "b"}.difference(game.offers())
    game.report(other, wins)

    first, again = (game.run(c.Reroll(PLAYER, "main", idempotency_key="once")) for _ in range(2))

    assert [each.contract.template_id for each in first.payouts] == [other] * (wins == 3)
    assert (again.payouts, gold(game)) == (first.payouts, 9 * (wins == 3))


@pytest.mark.parametrize("field", ["requires", "requires_to_complete"])
def test_a_step_without_facts_pays_nothing_that_a_fact_could_bar(field):
    game = Game(PACK.replace("requires: GATE", field + ": {not: {facts: {premium: true}}}"))
    game.run(c.Report(PLAYER, [c.Event("won", "win", 3)], {"premium": True}))

    game.grant(items={"ticket": 1})
    game.spend(ticket=1)
    game.run(c.Correct(PLAYER, counters={"wins": 1}, reason="lost win", idempotency_key=game.key()))
    assert gold(game) == 0
    game.run(c.Report(PLAYER, [c.Event("in", "login")], {"premium": False}))

    assert gold(game) == 100


FEATS = """
items: {gold: , star: , key: {start: 1}}
counters: {wolves: {event: kill}}
boards: {main: {auto_issue: true}, shop: }
templates:
  door: {board: shop, cost: {items: {key: 1}}}
"""
BADGE = """
  badge:
    max_completions: 1
    auto_complete: true
    requires: {items: {key: 1}}
    objectives: {do: {counter: wolves, count: 10}}
    reward: {items: {gold: 100}}
"""
REBIRTH = """
  rebirth:
    auto_complete: true
    objectives: {do: {counter: wolves, count: 20}}
    reward: {items: {star: 1}, resets: {counters: [wolves]}}
"""


def test_a_prestige_leaves_an_unclaimed_achievement_earned():
    game = Game((FEATS + BADGE + REBIRTH).replace("auto_complete: true", "auto_complete: false"))
    game.report("kill", 20)

    game.claim("rebirth")
    game.claim("badge")

    assert gold(game) == 100


def test_a_claim_of_an_offer_that_a_publish_has_just_earned_pays_it_and_the_others():
    game = Game(FEATS)
    game.report("kill", 20)
    game.publish(FEATS + BADGE + REBIRTH)

    paid = game.claim("rebirth").payouts

    assert [each.contract.template_id for each in paid] == ["badge", "rebirth"]
    assert (gold(game), game.me.items["star"]) == (100, 1)


def test_an_issue_pays_a_new_achievement_before_its_cost_closes_it():
    game = Game(FEATS)
    game.report("kill", 20)
    game.publish(FEATS + BADGE)

    receipt = game.run(c.Issue(PLAYER, "door"))

    assert (receipt.contract.template_id, gold(game)) == ("door", 100)


@pytest.mark.parametrize(("lowered", "paid"), [(0, 7), (5, 0)])
def test_a_reversed_achievement_is_paid_on_the_latest_terms_unless_its_counter_is_lowered(lowered, paid):
    game = Game(FEATS + BADGE)
    game.report("kill", 10)
    game.publish(FEATS + BADGE.replace("100", "7"))
    game.report("login")

    game.run(c.Reverse(PLAYER, game.contracts(PLAYER).items[0].contract_instance_id))
    game.run(c.Correct(PLAYER, {"star": 1}, counters={"wolves": -lowered}, reason="r", idempotency_key=game.key()))
    game.report("login")

    assert gold(game) == paid


def test_an_achievement_that_is_reversed_and_paid_again_counts_once_toward_another():
    both = """
  both:
    max_completions: 1
    auto_complete: true
    objectives: {do: {ledger_event: contract_completed, count: 2}}
    reward: {items: {star: 1}}
"""
    game = Game(FEATS + BADGE + both)
    game.report("kill", 10)

    game.run(c.Reverse(PLAYER, game.contracts(PLAYER).items[0].contract_instance_id))
    game.report("login")
    assert (gold(game), game.me.items.get("star")) == (100, None)
    game.claim("door")

    assert game.me.items["star"] == 1


def test_a_reward_that_reaches_its_own_target_is_not_paid_again_by_later_commands():
    counting = ("{event: kill}", "{ledger_event: item_gained, where: {item: star}}", "count: 20", "count: 1")
    game = Game(edited(*counting, "  rebirth:\n", "  rebirth:\n    cooldown: PT1S\n", text=FEATS + REBIRTH))
    game.grant(items={"star": 1})

    for _ in range(3):
        game.advance(timedelta(minutes=1))
        game.report("login")

    assert game.me.items["star"] == 2


@pytest.mark.parametrize(
    ("counter", "reward"),
    [
        ("{ledger_event: item_gained, where: {item: key}}", "{items: {gold: 1}, resets: {counters: [wolves]}}"),
        ("{ledger_event: item_gained, where: {item: key}, resets: '0 * * * *'}", "{items: {gold: 1}}"),
    ],
)
def test_a_count_that_rises_during_a_cooldown_pays_once_after_it(counter, reward):
    chest = "  chest: {auto_complete: true, cooldown: PT90M, objectives: {do: {counter: wolves}}, reward: REWARD}"
    game = Game(edited("{event: kill}", counter, "REWARD", reward, text=FEATS + chest))
    for minutes in (61, 30):
        game.grant(items={"key": 1})
        game.advance(timedelta(minutes=minutes))

    for _ in range(2):
        game.report("login")
        game.advance(timedelta(hours=2))

    assert gold(game) == 2


def test_a_completion_with_a_multiplier_pays_a_new_achievement_before_it_resets_the_counter():
    text = FEATS + "  rebirth: {board: shop, reward: {resets: {counters: [wolves]}}}"
    game = Game(text)
    game.report("kill", 10)
    id_ = game.issue("rebirth")
    game.publish(text + BADGE)

    game.run(c.Complete(PLAYER, id_, multiplier_percent=100))

    assert gold(game) == 100


def test_a_reroll_pays_an_offer_that_a_publish_has_earned_and_replaces_the_other():
    daily = "  {0}: {{max_per_period: 1, auto_complete: true, objectives: {{do: {{counter: {0}, count: 5}}}}}}\n"
    text = "counters: {a: {event: a}, b: {event: b}, c: {event: c}}\n"
    text += "boards: {main: {auto_issue: true, offers: 2, rerolls: 1, resets: '0 4 * * *'}}\n"
    text += "templates:\n" + "".join(map(daily.format, "abc"))
    game = Game(text)
    earned, _ = drawn = game.offers()
    game.report(earned, 3)
    game.publish(text.replace("count: 5", "count: 3"))

    receipt = game.run(c.Reroll(PLAYER, "main", idempotency_key="once"))

    assert [each.contract.template_id for each in receipt.payouts] == [earned]
    assert {each.template_id for each in receipt.offers} == set("abc").difference(drawn)


BONUS = """
items: {gold: , key: }
counters: {wins: {event: win, minus_on: loss}}
boards: {main: {auto_issue: true}}
templates:
  bonus: {cooldown: PT1H, auto_complete: true, objectives: {do: {counter: wins, count: 3}}, reward: {items: {gold: 1}}}
"""


@pytest.mark.parametrize(
    ("events", "paid"),
    [([("win", 3, 1)], 1), ([("win", 5, 0), ("loss", 1, 0)], 1), ([("win", 3, -5), ("win", 1, -3)], 2)],
)
@pytest.mark.parametrize("together", [False, True])
def test_only_a_rise_after_a_payout_pays_again_whatever_its_date(events, paid, together):
    game = Game(BONUS)
    dated = [c.Event(game.key(), type_, n, occurred_at=game.now + timedelta(seconds=at)) for type_, n, at in events]
    for report in [dated] if together else [[each] for each in dated]:
        game.run(c.Report(PLAYER, report))

    for _ in range(2):
        game.advance(timedelta(hours=2))
        game.report("login")

    assert gold(game) == paid


def test_closing_and_opening_a_gate_does_not_pay_one_count_again():
    game = Game(BONUS.replace("cooldown: PT1H", "max_completions: 5, requires: {items: {key: 1}}"))
    game.report("win", 3)

    for _ in range(3):
        game.grant(items={"key": 1})
        game.spend(key=1)

    assert gold(game) == 1


def test_each_new_count_of_ledger_events_pays_when_the_fact_arrives():
    resetting = ("{gold: 1}}", "{gold: 1}, resets: {counters: [wins]}}")
    gated = ("cooldown: PT1H", "requires: {facts: {vip: true}}")
    game = Game(edited("event: win, minus_on: loss", "ledger_event: item_spent", *resetting, *gated, text=BONUS))
    game.grant(items={"key": 9})

    for _ in range(3):
        game.spend(key=3)
        game.run(c.Report(PLAYER, [c.Event(game.key(), "login")], {"vip": True}))

    assert gold(game) == 3


def test_a_late_loss_is_not_a_rise():
    game = Game(BONUS.replace("minus_on", "reset_on"))
    start = game.now
    game.advance(timedelta(minutes=5))
    for type_, amount, minute in (("win", 1, 1), ("win", 3, 3), ("loss", 1, 2)):
        game.report(type_, amount, at=start + timedelta(minutes=minute))

    game.advance(timedelta(hours=2))
    game.report("login")

    assert gold(game) == 1


def test_a_spend_that_follows_an_owed_payout_is_a_new_count():
    resetting = ("{gold: 1}}", "{gold: 1}, resets: {counters: [wins]}}")
    game = Game(edited("event: win, minus_on: loss", "ledger_event: item_spent", *resetting, text=BONUS))
    game.grant(items={"key": 9})

    for hours in (0, 2, 2):
        game.spend(key=3)
        game.advance(timedelta(hours=hours))
    game.report("login")

    assert gold(game) == 3


def test_a_late_payout_for_yesterday_leaves_todays_count():
    daily_ticket = ("ticket: ,", "ticket: {resets: '0 4 * * *'},", "GATE", "{items: {ticket: 1}}")
    game = Game(edited(*daily_ticket, "true, resets", "true, grace: PT2H, resets", text=PACK))
    game.grant(items={"ticket": 1})
    game.report("win", 2)
    game.advance(timedelta(hours=16, minutes=10))
    game.report("win", 3)

    game.report("win", at=game.now - timedelta(minutes=11))
    game.grant(items={"ticket": 1})

    assert gold(game) == 200


def test_the_audit_log_has_the_reversal_of_a_counted_offer():
    game = Game(BONUS)
    game.report("win", 3)

    game.run(c.Reverse(PLAYER, game.contracts(PLAYER).items[0].contract_instance_id))

    assert "reversal" in game.audit_log()[-1]


@pytest.mark.parametrize(("listed", "paid"), [({}, 1), ({"bonus": 1}, 0)])
def test_an_imported_count_pays_an_offer_unless_its_completion_is_listed(listed, paid):
    game = Game(BONUS.replace("auto_issue: true", "auto_issue: true, resets: '0 4 * * *'"))
    game.run(c.Import(PLAYER, counters={"wins": 5}, completions=listed))

    game.report("login")

    assert gold(game) == paid


def test_a_reversed_achievement_is_paid_again_after_its_board_has_reset():
    game = Game(FEATS.replace("auto_issue: true", "auto_issue: true, resets: '0 4 * * *'") + BADGE)
    game.report("kill", 10)
    game.run(c.Reverse(PLAYER, game.contracts(PLAYER).items[0].contract_instance_id))

    for _ in range(2):
        game.advance(timedelta(days=1))
        game.report("login")

    assert gold(game) == 100


def test_the_run_after_a_late_loss_pays_an_offer_that_opens_later():
    game = Game(
        edited("minus_on", "reset_on", "cooldown: PT1H", "cooldown: PT1H, requires: {items: {key: 1}}", text=BONUS)
    )
    start = game.now
    game.advance(timedelta(minutes=5))
    for type_, amount, minute in (("win", 1, 1), ("win", 3, 3), ("loss", 1, 2)):
        game.report(type_, amount, at=start + timedelta(minutes=minute))

    game.grant(items={"key": 1})

    assert gold(game) == 1


def test_a_claim_of_several_counts_the_payout_that_was_owed():
    game = Game(FEATS)
    game.report("kill", 10)
    game.publish(FEATS + BADGE.replace("max_completions: 1", "max_completions: 5"))

    assert len(game.claim("badge", quantity=2).payouts) == 2
