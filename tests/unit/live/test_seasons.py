"""What resets together stays together: through edits of the schedule, late events and reversals."""

from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest

from questledger.domain.players import commands as c
from tests.support.local_game import PLAYER, Game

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


LATE = """
items: {gem: , premium: {resets: &reset "0 4 * * *"}}
counters:
  kills: {event: kill, resets: *reset}
  dailies: {ledger_event: contract_completed, where: {board: daily}, resets: *reset}
  tiers: {ledger_event: contract_completed, where: {board: pass}, resets: *reset}
factions: {season: {min: 0, resets: *reset}}
boards:
  daily: {auto_issue: true, resets: *reset, grace: PT10M}
  pass: {resets: *reset, on_reset: claim}
templates:
  hunt: {board: daily, max_per_period: 1, objectives: {go: {event: hunted}}, reward: {reputation: {season: 10}}}
  free: &tier {board: pass, max_per_period: 1, objectives: {go: {counter: kills, count: 3}}, reward: {items: {gem: 1}}}
  paid: {<<: *tier, requires_to_complete: {items: {premium: 1}}, reward: {items: {gem: 10}}}
  both: {<<: *tier, objectives: {go: {counter: tiers, count: 2}}, reward: {items: {gem: 100}}}
  busy: {<<: *tier, objectives: {go: {counter: dailies}}, reward: {items: {gem: 1000}}}
  rank: {board: pass, max_per_period: 1, requires: {standing: {season: 10}}, reward: {items: {gem: 10000}}}
"""


@pytest.mark.parametrize(("bought_at", "gems"), [(RESET - HOUR, 111), (RESET + MINUTE, 1)])
def test_a_late_event_is_claimed_for_by_what_the_player_held_at_the_reset(bought_at, gems):
    game = Game(LATE)
    game.report("kill", 2)
    game.now = bought_at
    game.grant(items={"premium": 1})
    game.now = RESET + 5 * MINUTE

    for _ in range(2):
        game.report("kill", at=RESET - MINUTE)

    assert (game.me.items["gem"], game.me.counters["tiers"], game.verify()) == (gems, 0, [])
    game.report("kill", 3)
    assert game.claim("free").payouts


def test_a_late_event_gets_nothing_from_a_season_that_ended_before_its_own():
    game = Game(LATE)
    game.grant(items={"premium": 1})
    game.now = RESET + 2 * DAY + MINUTE

    game.report("kill", 3, at=game.now - 2 * MINUTE)

    assert game.me.items["gem"] == 1


def test_a_contract_that_a_late_event_finishes_opens_a_claim_and_its_standing_counts_in_one_season():
    game = Game(LATE)
    game.now = RESET + 5 * MINUTE

    game.report("hunted", at=RESET - MINUTE)
    game.advance(60 * MINUTE)

    assert (game.me.items["gem"], game.me.standings.get("season", 0)) == (11100, 0)
    game.advance(2 * DAY)
    assert game.me.items["gem"] == 11100


@pytest.mark.parametrize(("year", "reason"), [(1, "after_reset"), (9999, "in_the_future")])
def test_an_event_at_either_end_of_time_counts_for_nothing(year, reason):
    game = Game(LATE)

    kill, hunt = (game.report(each, at=datetime(year, 1, 1, tzinfo=UTC)) for each in ("kill", "hunted"))

    assert (kill.reason, hunt.counted) == (reason, False)


def test_a_pause_holds_a_late_claim():
    game = Game(LATE)
    game.now = RESET + MINUTE
    game.pause("free")
    game.report("kill", 3, at=RESET - MINUTE)
    assert "gem" not in game.me.items

    game.resume("free")

    assert game.me.items["gem"] == 1


JOBS = """
items: {gold: , snow: {resets: &reset "0 4 * * *"}}
factions:
  season: {min: 0, resets: *reset, ranks: {first: {from: 20, reward: {items: {gold: 50, snow: 5}}}}}
templates:
  job: {reward: {reputation: {season: 10}}}
"""


@pytest.mark.parametrize("before_reset", [0, 1])
@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_reversals_take_back_a_rank_reward_of_the_last_season_once_it_is_not_earned(order, before_reset):
    game = Game(JOBS)
    jobs = [game.finish("job").contract.contract_instance_id for _ in range(3)]

    for done, position in enumerate(order):
        if done == before_reset:
            game.now = RESET
            game.shift("season", 20)
        game.run(c.Reverse(PLAYER, jobs[position]))
        is_lost = done > 0 and 1 in order[: done + 1]
        assert game.me.items["gold"] == 50 * (done >= before_reset) + 50 * (not is_lost)

    assert (game.me.items["snow"], game.me.standings, game.verify()) == (5, {"season": 20}, [])


@pytest.mark.parametrize("step", [DAY, 2 * DAY])
def test_a_rank_reward_of_an_older_season_stays_and_is_in_the_shortfall(step):
    game = Game(JOBS)
    game.finish("job")
    job = game.finish("job").contract.contract_instance_id
    for _ in range(2 * DAY // step):
        game.advance(step)
        game.run(c.Settle(PLAYER))

    receipt = game.run(c.Reverse(PLAYER, job))

    assert (receipt.shortfall.items, game.me.items["gold"]) == ({"gold": 50, "snow": 5}, 50)


@pytest.mark.parametrize("delay", ["pause", "freeze", "late report"])
def test_a_daily_that_is_paid_after_its_day_still_opens_that_days_chest(delay):
    game = Game(PACK.replace("auto_complete: true", "auto_complete: false"))
    if delay == "late report":
        game.now = RESET + MINUTE
        game.report("hunted", at=RESET - MINUTE)
        game.now = RESET + 5 * HOUR
    else:
        game.report("hunted")
        game.pause("hunt") if delay == "pause" else game.run(c.Freeze(PLAYER, reason="test"))
        game.now = RESET + 5 * HOUR
        game.resume("hunt") if delay == "pause" else game.run(c.Unfreeze(PLAYER, reason="test"))

    assert (game.me.items["gem"], game.me.items["chest"]) == (1, 1)
    game.report("hunted")
    game.advance(2 * DAY)
    assert (game.me.items["gem"], game.me.items["chest"], game.verify()) == (2, 2, [])


@pytest.mark.parametrize("how", ["claim", "reset", "pause", "freeze"])
def test_a_tier_that_was_issued_is_claimed_like_any_other(how):
    game = Game(PACK, now=RESET - HOUR)
    game.report("hunted")
    game.issue("tier")
    if how == "claim":
        assert len(game.claim(board_id="pass").payouts) == 1
    elif how == "pause":
        game.pause("tier")
    elif how == "freeze":
        game.run(c.Freeze(PLAYER, reason="check"))

    game.advance(2 * HOUR)
    assert game.me.items.get("tier", 0) == (how in ("claim", "reset"))
    game.resume("tier")
    game.run(c.Unfreeze(PLAYER, reason="checked"))

    assert (game.me.items["tier"], game.me.active_contracts) == (1, [])


TURNOVER = """
items: {old: , new: }
counters: {kills: {event: kill, resets: &reset "0 4 * * *"}}
boards:
  daily: {auto_issue: true, resets: *reset, grace: PT10M}
  pass: {resets: *reset, on_reset: claim}
templates:
  NAME_daily: &daily
    {board: daily, max_per_period: 1, auto_complete: true, objectives: {go: {event: kill}}, reward: {items: {NAME: 1}}}
  NAME_chest: {<<: *daily, objectives: {go: {counter: kills}}, reward: {items: {NAME: 10}}}
  NAME_tier: {board: pass, max_per_period: 1, requires: {counters: {kills: 1}}, reward: {items: {NAME: 100}}}
"""


def test_a_late_event_earns_the_offers_of_the_pack_under_which_its_period_ended():
    game = Game(TURNOVER.replace("NAME", "old"), now=RESET - HOUR)
    game.now = RESET + MINUTE
    game.publish(TURNOVER.replace("NAME", "new"), force=True)
    game.advance(MINUTE)

    game.report("kill", at=RESET - MINUTE)
    assert game.me.items == {"old": 111}
    game.report("kill")
    game.advance(DAY)

    assert game.me.items == {"old": 111, "new": 111}


@pytest.mark.parametrize("wait", [0, 2])
def test_each_day_of_a_long_pause_still_earns_its_chest(wait):
    text = PACK.replace("counter: dailies", "counter: dailies, count: 2")
    game = Game(
        text + "  fish: {board: daily, max_per_period: 1, auto_complete: true, objectives: {go: {event: fished}}}"
    )
    game.pause("hunt")
    for _ in range(7):
        game.advance(DAY)
        game.report("hunted")
        game.report("fished")
    game.advance(wait * DAY)

    game.resume("hunt")
    game.advance(DAY)

    assert (game.me.items["gem"], game.me.items["chest"]) == (7, 7)


def test_a_long_freeze_loses_no_chest():
    game = Game(PACK.replace("auto_complete: true", "auto_complete: false"))
    game.report("hunted")
    game.run(c.Freeze(PLAYER, reason="check"))
    game.advance(5 * DAY)

    game.run(c.Unfreeze(PLAYER, reason="checked"))

    assert (game.me.items["gem"], game.me.items["chest"]) == (1, 1)


def test_an_import_does_not_bring_back_a_mass_grant_that_was_reset():
    game = Game(LATE)
    game.run(c.MassGrant(PLAYER, 1, "gift", {"premium": 5, "gem": 5}, idempotency_key="gift"))
    game.advance(DAY)

    game.run(c.Import(PLAYER, {"premium": 1, "gem": 1}))

    assert game.me.items == {"premium": 1, "gem": 6}


@pytest.mark.parametrize(("gate", "gems"), [("counters: {today: 1}", 3), ("completed: {hunt: 3}", 1)])
def test_each_day_of_a_long_pause_gets_its_own_claim_at_the_reset(gate, gems):
    game = Game(f"""
items: {{gem: }}
counters:
  today: {{ledger_event: contract_completed, where: {{board: daily}}, resets: "0 4 * * *"}}
boards:
  daily: {{auto_issue: true, resets: "0 4 * * *"}}
  chests: {{resets: "0 4 * * *", on_reset: claim}}
templates:
  hunt: {{board: daily, max_per_period: 1, auto_complete: true, objectives: {{do: {{event: hunted}}}}}}
  chest: {{board: chests, max_per_period: 1, requires: {{{gate}}}, reward: {{items: {{gem: 1}}}}}}
""")
    game.pause("hunt")
    for _ in range(3):
        game.report("hunted")
        game.advance(timedelta(days=1))
    game.advance(timedelta(days=2))

    game.resume("hunt")

    assert game.me.items == {"gem": gems}
