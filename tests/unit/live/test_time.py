from datetime import UTC, datetime, timedelta

import pytest

from questledger.domain.players import commands as c
from questledger.domain.services.queries.journal_filter import JournalFilter
from tests.support.local_game import PLAYER, Game, refused

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
TOMORROW, FEBRUARY = datetime(2030, 1, 2, tzinfo=UTC), datetime(2030, 2, 1, tzinfo=UTC)
PACK = """
items:
  gold:
  premium: {resets: "0 0 1 * *"}
  energy: {start: 100, regenerates: {amount: 1, every: PT5M, up_to: 100}}
  tickets: {start: 3, resets: "0 4 * * *"}
  snow: {resets: [2030-01-15T00:00:00]}
factions:
  dockers:
    max: 1000
    decays: {percent: 2, every: P1D}
    spillover: {crown: {percent: -100}}
    ranks: {friend: {from: 500, reward: {items: {gold: 1}}}}
    caps: {"*": {per_day: 1000, resets: "0 17 * * *"}}
  crown: {min: -1000, spillover: {dockers: {percent: 100}}}
  season: {min: 0, resets: "0 0 1 * *", ranks: {tier_1: {from: 10, reward: {items: {gold: 50}}}}}
boards:
  main: {max_active: 9}
  daily: {resets: "0 0 * * *", grace: PT10M}
  pass: {resets: "0 0 1 * *", on_reset: claim}
templates:
  job: {reward: {items: {snow: 5, gold: 5}, reputation: {season: 10}}}
  late: {time_limit: PT1H, objectives: {go: {event: went}}, reward: {items: {energy: 5, tickets: 5}}}
  chore: {board: daily, objectives: {go: {event: went}}, reward: {reputation: {season: 10}}}
  stash: {cost: {items: {snow: 2}}, objectives: {give: {hand_in: snow, count: 3}}}
  premium_1:
    board: pass
    max_per_period: 1
    requires: {rank: {season: tier_1}, items: {premium: 1}}
    reward: {items: {gold: 200}}
  gift: {board: pass, max_per_period: 1, reward: {items: {gold: 1000}}}
  prestige: {requires: {standing: {dockers: 1000}}, reward: {items: {gold: 10}, resets: {factions: [dockers]}}}
"""


@pytest.fixture
def game():
    game = Game(PACK)
    yield game
    game.run(c.Settle(PLAYER))
    assert game.verify() == []


def held(game, item_id):
    return game.me.items.get(item_id, 0)


def test_a_read_shows_what_is_pending_and_the_next_command_journals_it(game):
    game.spend(energy=10)
    game.advance(12 * MINUTE)

    assert [(each.source_kind, each.items) for each in game.me.pending] == [("regeneration", {"energy": 2})]
    assert game.me.timers["items"]["energy"].next_tick_at == game.now + 3 * MINUTE
    assert len(game.journal(PLAYER).items) == 2
    game.spend(energy=92)

    assert [(each.kind, each.items) for each in game.journal(PLAYER).items[2:]] == [
        ("time", {"energy": 2}),
        ("spend", {"energy": -92}),
    ]
    assert game.me.pending == []


def test_regeneration_banks_no_time_while_full_and_keeps_a_part_of_a_tick(game):
    game.advance(HOUR + 4 * MINUTE)
    game.spend(energy=5)
    game.advance(4 * MINUTE)
    game.spend(energy=5)
    assert held(game, "energy") == 90

    game.advance(MINUTE)

    assert held(game, "energy") == 91


def test_a_grant_may_pass_the_limit_and_stops_the_tick(game):
    game.spend(energy=1)
    game.advance(4 * MINUTE)
    game.grant(items={"energy": 50})
    game.advance(HOUR)
    assert held(game, "energy") == 149

    game.spend(energy=60)
    game.advance(4 * MINUTE)

    assert held(game, "energy") == 89


@pytest.mark.parametrize("step", [DAY, 7 * HOUR, 30 * DAY])
def test_decay_is_rounded_once_and_never_spills_over(game, step):
    game.shift("dockers", 20)
    end = game.now + 30 * DAY
    while game.now < end:
        game.now = min(end, game.now + step)
        game.run(c.Settle(PLAYER))

    assert game.me.standings == {"dockers": round(20 * 0.98**30), "crown": -20}


def test_decay_pays_no_rank():
    game = Game("""
items: {gold: }
factions: {a: {decays: {amount: 7, every: P1D, toward: 20}, ranks: {r: {from: 5, reward: {items: {gold: 1}}}}}}
""")

    game.advance(9 * DAY)

    assert (game.me.standings, game.me.items) == ({"a": 20}, {})


def test_a_new_rule_never_charges_for_the_time_before_it(game):
    game.shift("crown", 50)
    game.advance(100 * DAY)
    game.publish(
        PACK.replace("crown: {min: -1000,", "crown: {decays: {amount: 1, every: P1D}, min: -1000,"), force=True
    )
    game.advance(3 * DAY)
    game.rollback(force=True)

    game.advance(100 * DAY)

    assert game.me.standings["crown"] == 47


def test_a_new_start_is_given_once_to_those_who_never_held_the_item(game):
    game.grant(items={"snow": 1})
    game.publish(
        PACK.replace("  gold:\n", "  gold: {start: 9}\n").replace("snow: {resets", "snow: {start: 9, resets"),
        force=True,
    )
    game.spend(gold=9)

    game.rollback(force=True)
    game.rollback(force=True)

    assert (held(game, "gold"), held(game, "snow")) == (0, 1)


def test_deadlines_ticks_and_resets_apply_in_order_of_time(game):
    game.now = TOMORROW + 2 * HOUR
    game.spend(energy=14)
    game.issue("late")
    game.report("went")

    game.advance(DAY)

    assert [(each.source_kind, each.items) for each in game.me.pending] == [
        ("regeneration", {"energy": 12}),
        ("contract_completion", {"energy": 5, "tickets": 5}),
        ("reset", {"tickets": -5}),
    ]


@pytest.mark.parametrize(("published", "hour", "resets"), [(4.5, 5, [4, 29]), (3.5, 3, [4, 27]), (1, 5, [5, 29])])
def test_a_reset_that_an_edit_moves_happens_once(game, published, hour, resets):
    game.now = TOMORROW
    game.spend(tickets=3)
    seen = []
    for half_hours in range(1, 62):
        game.now = TOMORROW + half_hours * HOUR / 2
        if half_hours / 2 == published:
            game.publish(PACK.replace("0 4 * * *", f"0 {hour} * * *"), force=True)
        if held(game, "tickets"):
            seen.append(half_hours / 2)
            game.spend(tickets=3)

    assert seen == resets


@pytest.mark.parametrize(("moved_to", "rolled_back", "resets"), [(10, 12, [10]), (20, 17, [20]), (20, 12, [15])])
def test_a_listed_reset_happens_once_through_a_rollback(game, moved_to, rolled_back, resets):
    game.publish(PACK.replace("01-15T", f"01-{moved_to}T"), force=True)
    game.grant(items={"snow": 1})
    seen = []
    for day in range(2, 30):
        game.advance(DAY)
        if day == rolled_back:
            game.rollback(force=True)
        if not held(game, "snow"):
            seen.append(day)
            game.grant(items={"snow": 1})

    assert seen == resets


@pytest.mark.parametrize("error", [-2 * HOUR, -3 * DAY, -400 * DAY])
def test_a_clock_that_steps_back_repeats_no_reset(game, error):
    game.now = real = TOMORROW + 5 * HOUR
    game.spend(tickets=1)
    game.now = real + error
    game.spend(tickets=1)

    game.now = real + MINUTE

    assert held(game, "tickets") == 1


def test_a_clock_that_was_ahead_stops_neither_resets_nor_ticks(game):
    real = game.now
    game.advance(400 * DAY)
    game.spend(energy=10, tickets=3)
    game.now = real
    game.grant(items={"gold": 1})

    game.advance(DAY)

    assert (held(game, "energy"), held(game, "tickets")) == (100, 3)


def test_a_reset_lets_ranks_pay_again(game):
    game.shift("season", 10)
    game.now = FEBRUARY
    before = held(game, "gold")

    game.shift("season", 10)

    assert (game.me.standings["season"], held(game, "gold") - before) == (10, 50)


def test_a_reset_pays_what_was_earned_under_the_pack_of_that_time_and_only_for_periods_with_play(game):
    game.grant(items={"premium": 1}, reputation={"season": 10})
    game.now = FEBRUARY + DAY
    game.publish(PACK.replace("gold: 200", "gold: 7"))

    game.advance(200 * DAY)

    assert (held(game, "gold"), held(game, "premium")) == (50 + 200 + 1000, 0)
    assert [each.template_id for each in game.contracts(PLAYER).items] == ["premium_1", "gift"]


def test_a_reset_does_not_pay_what_was_claimed(game):
    game.claim("gift")

    game.now = FEBRUARY

    assert held(game, "gold") == 1000
    assert len(game.claim(board_id="pass").payouts) == 1


@pytest.mark.parametrize("hold", ["pause", "freeze"])
def test_a_pause_or_a_freeze_delays_a_claim_at_a_reset(game, hold):
    game.grant(items={"snow": 1})
    game.pause("gift") if hold == "pause" else game.run(c.Freeze(PLAYER, reason="test"))
    game.now = FEBRUARY + DAY
    assert held(game, "gold") == 0

    game.resume("gift") if hold == "pause" else game.run(c.Unfreeze(PLAYER, reason="test"))

    assert held(game, "gold") == 1000


def test_reversing_a_contract_from_before_a_reset_takes_nothing_from_the_new_season(game):
    old = game.finish("job").contract.contract_instance_id
    game.now = FEBRUARY
    game.finish("job")
    gold = held(game, "gold")

    receipt = game.run(c.Reverse(PLAYER, old))

    assert (receipt.shortfall.items, receipt.shortfall.reputation) == ({"snow": 5}, {"season": 10})
    assert (held(game, "snow"), game.me.standings["season"], gold - held(game, "gold")) == (5, 10, 55)
    assert game.shift("season", 1).rank_rewards == []


@pytest.mark.parametrize("ending", [c.Void, c.Abandon])
@pytest.mark.parametrize("after_reset", [0, 2, 3])
def test_a_refund_returns_only_what_was_paid_in_since_a_reset(game, ending, after_reset):
    game.grant(items={"snow": 5})
    contract_id = game.issue("stash")
    for given in range(3):
        if given == 3 - after_reset:
            game.advance(20 * DAY)
            game.grant(items={"snow": after_reset})
        game.run(c.HandIn(PLAYER, contract_id, "give", 1, idempotency_key=game.key()))
    game.advance(20 * DAY)

    game.run(ending(PLAYER, contract_id, reason="test"))

    assert held(game, "snow") == after_reset


def test_one_cap_covers_every_source_and_has_its_own_day(game):
    game.shift("dockers", 990)
    game.shift("dockers", -500)
    assert game.shift("crown", 50).deltas[1].delta_amount == 10

    game.advance(5 * HOUR)

    assert game.shift("dockers", 50).deltas[0].delta_amount == 50


def test_a_prestige_is_checked_at_payout_keeps_the_caps_and_cannot_be_reversed(game):
    game.shift("dockers", 1000)
    contract_id = game.issue("prestige")
    game.run(c.SetStanding(PLAYER, "dockers", 999, idempotency_key="down"))
    with refused("requirements_unmet"):
        game.run(c.Complete(PLAYER, contract_id))
    game.run(c.SetStanding(PLAYER, "dockers", 1000, idempotency_key="up"))

    game.run(c.Complete(PLAYER, contract_id))

    assert (game.me.standings["dockers"], game.shift("dockers", 600).deltas[0].delta_amount) == (0, 0)
    with refused("not_reversible"):
        game.run(c.Reverse(PLAYER, contract_id))
    game.advance(5 * HOUR)
    assert [each.rank for each in game.shift("dockers", 600).rank_rewards] == ["friend"]


def test_an_import_replaces_a_start_anchors_time_and_is_not_blocked_by_it(game):
    game.run(c.Import(PLAYER, items={"energy": 10}))
    game.advance(20 * DAY + 4 * MINUTE)
    game.run(c.Settle(PLAYER))

    game.run(c.Import(PLAYER, items={"energy": 20, "snow": 7}))
    game.advance(4 * MINUTE)

    assert game.me.items == {"energy": 20, "tickets": 3, "snow": 7}


def test_time_rules_follow_a_rename(game):
    game.spend(energy=10)
    game.advance(7 * MINUTE)
    game.publish(
        PACK.replace("energy: {start", "stamina: {formerly: [energy], start").replace("energy: 5", "stamina: 5")
    )

    game.advance(3 * MINUTE)

    assert (held(game, "stamina"), held(game, "energy")) == (92, 0)


@pytest.mark.parametrize("away", [DAY, 50 * DAY])
def test_finished_work_that_waits_out_its_grace_is_paid_into_its_own_season(game, away):
    game.now = FEBRUARY - HOUR
    game.grant(items={"premium": 1})
    game.issue("chore")
    game.report("went")

    game.now = FEBRUARY + away

    assert (held(game, "gold"), game.me.standings.get("season", 0)) == (50 + 200 + 1000, 0)


@pytest.mark.parametrize(("claimed", "paid"), [({}, 1200), ({"premium_1": 1, "gift": 1}, 0)])
def test_a_reset_pays_an_imported_player_what_they_had_not_claimed(game, claimed, paid):
    game.run(c.Import(PLAYER, items={"premium": 1}, standings={"season": 10}, period_completions=claimed))

    game.now = FEBRUARY

    assert held(game, "gold") == paid


def test_the_journal_can_be_filtered_by_what_time_did(game):
    game.spend(energy=1)
    game.advance(HOUR)
    game.spend(energy=1)

    found = game.journal(PLAYER, only=JournalFilter(kinds=("time",))).items

    assert [each.items for each in found] == [{"energy": 1}]


@pytest.mark.parametrize("command", [c.Grant, c.Import])
def test_one_entry_from_before_any_time_rule_earns_the_first_claim_at_a_reset(command):
    game = Game("items: {gold: }")
    game.run(command(PLAYER, items={"gold": 1}, idempotency_key="first"))
    game.publish(PACK)
    game.now = FEBRUARY + DAY

    game.publish(PACK.replace("gold: 1000", "gold: 7"))

    assert held(game, "gold") == 1001
