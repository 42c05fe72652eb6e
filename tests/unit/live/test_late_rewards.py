"""A reward or a penalty that is paid late belongs to the season in which it was earned."""

from datetime import UTC, datetime, timedelta

import pytest

from questledger.domain.players import commands as c
from tests.support.local_game import PLAYER, Game, edited
from tests.support.replays import read_afresh, replay

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
MONDAY = datetime(2030, 1, 7, 4, tzinfo=UTC)
FREEZE, UNFREEZE = c.Freeze(PLAYER, reason="check"), c.Unfreeze(PLAYER, reason="checked")

SEASON = """
items: {gold: , gem: , snow: {resets: &week "0 4 * * 1"}}
factions:
  season: {min: 0, resets: *week, ranks: {top: {from: 20, reward: {items: {gold: 50}}}}}
boards:
  main: {auto_issue: true}
  pass: {resets: *week, on_reset: claim}
templates:
  match:
    board: main
    auto_complete: true
    objectives: {go: {event: won}}
    reward: {reputation: {season: 10}, items: {snow: 3}}
  tier: {board: pass, max_per_period: 1, requires: {rank: {season: top}}, reward: {items: {gem: 1}}}
"""


def held_over_the_reset(text=SEASON):
    """One match is paid, and a second is held until the next season has begun."""
    game = Game(text, now=MONDAY - HOUR)
    game.report("won")
    game.pause("match")
    game.report("won")
    game.now = MONDAY + HOUR
    return game, game.me.active_contracts[0].contract_instance_id


@pytest.mark.parametrize("ending", ["resume", "reterm", "force"])
def test_a_held_reward_reaches_the_ranks_of_its_own_season_under_that_seasons_pack(ending):
    game, id_ = held_over_the_reset()
    game.publish(edited("gold: 50", "gold: 7", "from: 20", "from: 25", "snow: 3", "snow: 4", text=SEASON), force=True)
    game.shift("season", 5)

    if ending == "resume":
        game.resume("match")
    else:
        game.run((c.Reterm if ending == "reterm" else c.ForceComplete)(PLAYER, id_, reason="fixed"))

    assert (game.me.items, game.me.standings) == ({"snow": 0, "gold": 50, "gem": 1}, {"season": 5})
    game.shift("season", 20)
    assert (game.me.items["gold"], game.verify(), replay(game).mismatches) == (57, [], [])
    (late,) = (each for entry in game.journal(PLAYER).items for each in entry.late_deltas)
    assert (late.amount, late.resulting_standing, late.season_ended_at) == (10, 20, MONDAY)


def test_reversing_a_late_reward_takes_back_its_rank_and_nothing_of_the_new_season():
    game, id_ = held_over_the_reset()
    game.shift("season", 15)
    game.grant(items={"snow": 5})
    game.resume("match")

    game.run(c.Reverse(PLAYER, id_, reason="wrong"))

    assert (game.me.items, game.me.standings) == ({"snow": 5, "gold": 0, "gem": 1}, {"season": 15})


def test_a_prestige_in_the_new_season_does_not_let_a_late_reward_pay_a_rank_again():
    text = (
        edited("from: 20", "from: 10", text=SEASON)
        + "  anew: {board: pass, max_completions: 1, reward: {resets: {factions: [season]}}}"
    )
    game, _ = held_over_the_reset(text)
    game.claim("anew")

    game.resume("match")

    assert game.me.items["gold"] == 50


@pytest.mark.parametrize("how", ["event", "complete", "force", "set progress", "gate"])
def test_whatever_pays_a_contract_in_its_grace_also_makes_the_seasons_claim(how):
    fields = {
        "event": "objectives: {go: {event: won}}",
        "set progress": "auto_complete: true\n    objectives: {go: {event: won}}",
        "gate": "requires_to_complete: {items: {key: 1}}\n    objectives: {go: {event: won}}",
    }
    game = Game(
        edited(
            *("main: {auto_issue: true}", "main: {resets: *week, grace: PT1H}", "season: 10", "season: 20"),
            *(
                "auto_complete: true\n    objectives: {go: {event: won}}",
                fields.get(how, ""),
                "gem: ,",
                "gem: , key: ,",
            ),
            text=SEASON,
        ),
        now=MONDAY - HOUR,
    )
    id_ = game.issue("match")
    game.now = MONDAY + MINUTE

    if how in ("event", "gate"):
        game.report("won", at=MONDAY - MINUTE)
        game.grant(items={"key": 1})
    elif how == "set progress":
        game.run(c.SetProgress(PLAYER, id_, "go", 1, reason="lost event", idempotency_key="k"))
    else:
        game.run(c.Complete(PLAYER, id_) if how == "complete" else c.ForceComplete(PLAYER, id_, reason="stuck"))
    game.advance(8 * DAY)

    assert (game.me.items["gold"], game.me.items["gem"], game.me.standings.get("season", 0)) == (50, 1, 0)


@pytest.mark.parametrize("skew", [0, 1])
def test_a_pause_that_ends_at_a_reset_that_the_player_has_had_pays_into_the_old_season(skew):
    game = Game(SEASON, now=MONDAY - HOUR)
    game.report("won")
    game.pause("match")
    game.report("won")
    game.now = MONDAY
    game.run(c.Settle(PLAYER))

    game.now = MONDAY - timedelta(seconds=skew)
    game.resume("match")
    game.now = MONDAY + HOUR

    assert (game.me.items, game.me.standings) == ({"snow": 0, "gold": 50, "gem": 1}, {"season": 0})


def test_a_read_loads_the_pack_under_which_a_held_rewards_season_ended():
    text = SEASON + "  other: {board: main, objectives: {go: {event: walked, count: 9}}}"
    game = Game(text, now=MONDAY - 2 * HOUR)
    game.pause("match")
    game.report("won")
    game.report("won")
    for now, gold in ((MONDAY - HOUR, "gold: 51"), (MONDAY + HOUR, "gold: 52")):
        game.now = now
        game.publish(edited("gold: 50", gold, text=text), force=True)
    game.advance(HOUR)
    game.report("walked")
    game.resume("match")

    assert read_afresh(game, PLAYER).items == {"snow": 0, "gold": 51, "gem": 1}


def test_a_long_hold_keeps_only_the_resets_that_it_needs():
    game, _ = held_over_the_reset()
    for _ in range(10):
        game.advance(7 * DAY)
        game.shift("season", 1)

    assert [len(each) for each in read_afresh(game, PLAYER).resets.values()] == [2, 2]
    game.resume("match")
    assert game.me.items["gem"] == 1


GATED = """
items: {gold: , premium: {resets: &day "0 4 * * *"}}
boards: {daily: {auto_issue: true, resets: *day, grace: PT1H}}
templates:
  bonus:
    max_per_period: 1
    auto_complete: true
    GATE: {items: {premium: 1}}
    objectives: {go: {event: won}}
    reward: {items: {gold: 1}}
"""


@pytest.mark.parametrize("gate", ["requires", "requires_to_complete"])
@pytest.mark.parametrize("arrives", [-MINUTE, 5 * MINUTE])
@pytest.mark.parametrize(("old", "new"), [(True, False), (False, True), (True, True)])
def test_the_gates_of_late_work_read_the_season_in_which_it_was_done(gate, arrives, old, new):
    game = Game(GATED.replace("GATE", gate), now=MONDAY - HOUR)
    steps = {arrives: lambda: game.report("won", at=MONDAY - MINUTE)}
    for at in [-HOUR] * old + [MINUTE] * new:
        steps[at] = lambda: game.grant(items={"premium": 1})

    for at in sorted(steps):
        game.now = MONDAY + at
        steps[at]()
    game.advance(2 * HOUR)

    assert game.me.items.get("gold", 0) == old


@pytest.mark.parametrize("grace", ["PT0S", "PT1H"])
def test_a_penalty_is_taken_from_the_season_in_which_the_contract_expired(grace):
    penalty = "penalty: {reputation: {season: -4}, items: {snow: -2, gold: -1}}"
    board = f"main: {{resets: *week, grace: {grace}}}"
    text = edited("main: {auto_issue: true}", board, "auto_complete: true", penalty, text=SEASON)
    game = Game(text, now=MONDAY - HOUR)
    game.shift("season", 10)
    game.grant(items={"snow": 5, "gold": 5})
    id_ = game.issue("match")
    game.now = MONDAY + MINUTE
    game.shift("season", 7)
    game.grant(items={"snow": 1})

    game.advance(2 * HOUR)
    game.run(c.Settle(PLAYER))

    assert (game.me.items, game.me.standings) == ({"snow": 1, "gold": 4}, {"season": 7})
    game.run(c.Reverse(PLAYER, id_, reason="outage"))
    assert (game.me.items, game.me.standings) == ({"snow": 1, "gold": 5}, {"season": 7})
    assert game.verify() == replay(game).mismatches == []


@pytest.mark.parametrize("are_issued", [False, True])
@pytest.mark.parametrize("how", ["claim", "reset"])
def test_each_payout_of_a_board_counts_before_the_next_ones_gate_is_read(how, are_issued):
    game = Game(
        f"""
        items: {{gem: }}
        counters:
          wins: {{event: won}}
          promoted: {{ledger_event: contract_completed, resets: &week "0 4 * * 1"}}
        boards: {{pass: {{resets: *week, on_reset: claim, max_active: 3}}}}
        templates:
          a: &tier
            max_per_period: 1
            objectives: {{go: {{{"event: won" if are_issued else "counter: wins"}}}}}
            requires_to_complete: {{counters: {{promoted: {{max: 0}}}}}}
            reward: {{items: {{gem: 1}}}}
          b: *tier
          c: *tier
        """,
        now=MONDAY - HOUR,
    )
    for id_ in "abc" * are_issued:
        game.issue(id_)
    game.report("won")

    if how == "claim":
        game.claim(board_id="pass")
    game.now = MONDAY + HOUR

    assert game.me.items == {"gem": 1}


LADDER = """
items: {gem: , sword: , bow: }
factions: {ladder: {min: 0, resets: &week "0 4 * * 1", ranks: {silver: {from: 50}}}}
boards:
  ranked: {auto_issue: true, resets: *week, grace: PT10M}
  always: {auto_issue: true}
templates:
  win: {board: ranked, auto_complete: true, objectives: {go: {event: won}}, reward: {reputation: {ladder: 50}}}
  loss: {board: ranked, auto_complete: true, objectives: {go: {event: lost}}, reward: {reputation: {ladder: -20}}}
  raid:
    board: ranked
    objectives: {go: {event: raided}}
    reward: {choose: {sword: {items: {sword: 1}}, bow: {items: {bow: 1}}}}
  rank_up:
    board: always
    auto_complete: true
    objectives: {go: {ledger_event: rank_reached}}
    reward: {items: {gem: 1}}
"""


@pytest.mark.parametrize("arrives", [-MINUTE, MINUTE])
def test_a_rank_is_reached_once_in_a_season_however_late_its_matches_are_reported(arrives):
    game = Game(LADDER, now=MONDAY + arrives)

    for type_ in ("won", "lost", "won"):
        game.report(type_, at=MONDAY - 2 * MINUTE)

    assert game.me.items == {"gem": 1}


def test_the_end_of_a_season_leaves_a_finished_contract_its_grace():
    game = Game(LADDER, now=MONDAY - MINUTE)
    game.report("raided")
    game.now = MONDAY + MINUTE

    game.claim("raid", choice="bow")

    assert game.me.items == {"bow": 1}


def test_the_rewards_that_one_report_held_are_paid_in_its_order():
    game = Game(edited("event: won", "event: won, count: 2", text=LADDER), now=MONDAY)
    for id_ in ("win", "loss"):
        game.pause(id_)
    game.run(c.Report(PLAYER, [c.Event(game.key(), type_) for type_ in ("won", "lost", "won")]))
    game.advance(MINUTE)

    for id_ in ("win", "loss"):
        game.resume(id_)

    assert game.me.standings == {"ladder": 50}


def test_an_event_from_a_clock_that_is_ahead_of_a_reset_counts_whole_in_the_running_season():
    text = edited("win: {", "win: {max_per_period: 1, ", text=LADDER)
    game = Game(text + "goals: {wins: {event: won, target: 9, resets: *week}}", now=MONDAY - MINUTE)

    early = game.report("won", at=MONDAY + MINUTE)
    game.now = MONDAY + HOUR
    game.report("won")

    assert [each.amount for each in early.contributions] == [1]
    assert (game.me.standings, game.me.items) == ({"ladder": 50}, {"gem": 2})


@pytest.mark.parametrize("how", ["claim", "reset"])
def test_a_boards_claim_completes_a_purchase_that_was_issued_and_buys_nothing(how):
    offer = "board: pass, max_per_period: 1, cost: {items: {gold: 4}}, reward: {items: {gem: 1}}"
    offers = f"  bought: {{{offer}, requires: {{items: {{gold: 10}}}}}}\n  other: {{{offer}}}"
    game = Game(SEASON + offers, now=MONDAY - HOUR)
    game.grant(items={"gold": 10})
    game.issue("bought")

    if how == "claim":
        game.claim(board_id="pass")
    else:
        game.now = MONDAY

    assert game.me.items == {"gold": 6, "gem": 1}


@pytest.mark.parametrize("hold", ["none", "pause", "freeze"])
def test_a_completion_that_is_held_at_the_end_of_its_grace_counts_for_the_seasons_claim(hold):
    text = edited(
        *("main: {auto_issue: true}", "main: {auto_issue: true, resets: '0 4 * * *', grace: PT10M}"),
        *("auto_complete: true", "", "rank: {season: top}", "completed: [match]"),
        text=SEASON,
    )
    game = Game(text, now=MONDAY - HOUR)
    game.report("won")
    if hold != "none":
        game.pause("match") if hold == "pause" else game.run(FREEZE)

    game.now = MONDAY + HOUR
    game.resume("match")
    game.run(UNFREEZE)

    assert game.me.items["gem"] == 1
