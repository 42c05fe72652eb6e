"""Shared goals, played on a local ledger."""

from datetime import UTC, datetime, timedelta

import pytest

from questledger.adapters.packs import parse_pack
from questledger.domain.content.diff import diff_packs
from questledger.domain.players import commands as c
from questledger.domain.refusals import Refused
from tests.support.goal_packs import DAILY, PACK
from tests.support.local_game import Game, refused

DAY = timedelta(days=1)


def kill(game, player, amount, at=None, kind="orc", **facts):
    game.run(c.Register(player))
    return game.run(c.Report(player, [c.Event(game.key(), "kill", amount, {"kind": kind}, at)], facts)).events[0]


def gold(game, players):
    return [game.player(each).items.get("gold", 0) for each in players]


def test_a_receipt_says_what_an_event_contributed_once():
    game = Game(PACK)
    kill(game, "p1", 2)
    report = c.Report("p1", [c.Event("e", "kill", 3, {"kind": "orc"})])

    (first,), (again,) = game.run(report).events, game.run(report).events

    assert first.counted and [(each.goal_id, each.amount, each.contributed) for each in first.contributions] == [
        ("siege", 3, 5)
    ]
    assert again.reason == "duplicate" and not kill(game, "p1", 9, kind="elf").counted
    assert not kill(game, "p1", 9, at=game.now - 2 * DAY).counted
    assert (game.goal("Siege").total, game.goal("siege").contributors, game.verify()) == (5, 1, [])
    assert game.journal("p1").items[2].contributions == first.contributions


def test_a_goal_closes_at_its_target_and_ties_share_the_better_tier():
    game = Game(PACK)
    for player, amount in {"a": 4, "b": 16, "c": 40, "d": 40, "late": 90}.items():
        kill(game, player, amount)
    kill(game, "a", 90)

    goal = game.goal("siege")

    assert (goal.status, goal.total, goal.contributors, goal.unpaid) == ("won", 100, 4, 0)
    assert [(each.rank, each.contributed) for each in goal.leaders] == [(1, 40), (1, 40), (3, 16), (4, 4)]
    assert (goal.tiers, gold(game, [*"abcd", "late"])) == ({"took_part": 5, "champion": 40}, [0, 1, 10, 10, 0])
    assert [(each.contributed, each.tier) for id_ in "ab" for each in game.player_goals(id_)] == [
        (4, None),
        (16, "took_part"),
    ]
    assert game.story("c").items[-1].lines[0].text == "+10 gold, for the goal siege:champion"


def test_a_goal_counts_only_in_its_window_and_goes_on_if_that_is_extended_after_a_loss():
    game = Game(PACK, now=datetime(2029, 12, 31, tzinfo=UTC))
    assert (kill(game, "p1", 100).counted, game.goal("siege").status, game.player_goals("p1")) == (
        False,
        "upcoming",
        [],
    )
    game.advance(DAY)
    kill(game, "p1", 99)
    game.advance(7 * DAY + timedelta(hours=1))
    assert not kill(game, "p1", 1).counted

    assert (game.goal("siege").status, game.goal("siege").total, gold(game, ["p1"])) == ("lost", 99, [0])

    game.publish(PACK.replace("01-08", "01-20"))
    assert (game.goal("siege").status, game.goal("siege").closed_at) == ("open", None)
    for _ in range(2):
        kill(game, "p1", 1)

    assert (game.goal("siege").status, game.goal("siege").total, gold(game, ["p1"])) == ("won", 100, [10])


def test_the_first_contribution_fixes_a_group_for_the_period():
    game = Game(DAILY)
    assert not kill(game, "a", 50).counted and not kill(game, "a", 50, guild=" ").counted
    kill(game, "a", 50, guild=7)
    kill(game, "b", 10, guild="Owls")
    assert kill(game, "a", 30, guild="Owls").contributions[0].group == "7"
    kill(game, "c", 20, guild=7.0)
    assert [(each.group, each.status) for each in game.goal("siege").groups] == [("7", "won"), ("Owls", "open")]
    yesterday = game.now

    game.advance(DAY)
    kill(game, "a", 100, guild="Owls")

    assert [game.goal("siege", "Owls", at).status for at in (yesterday, None)] == ["lost", "won"]
    assert (game.goal("siege", "7").total, gold(game, "abc")) == (0, [20, 0, 1])


@pytest.mark.parametrize(("minutes_late", "status", "paid"), [(59, "won", 10), (60, "lost", 0)])
def test_a_late_event_counts_in_its_own_period_and_group_within_the_grace(minutes_late, status, paid):
    game, played_at = Game(DAILY), datetime(2030, 1, 2, 3, 59, tzinfo=UTC)
    kill(game, "p1", 90, guild="owls")
    game.advance(timedelta(hours=16, minutes=minutes_late))

    for _ in range(2):
        kill(game, "p1", 1, guild="bats")
        kill(game, "p1", 5, at=played_at, guild="bats")

    ended, present = game.goal("siege", "owls", played_at), game.goal("siege", "bats")
    assert (ended.status, ended.contributors, gold(game, ["p1"])) == (status, 1, [paid])
    assert (present.total, present.contributors, game.verify()) == (2, 1, [])


def test_a_recurring_window_is_one_goal_for_each_opening():
    game = Game(PACK.replace("from: 2030-01-01, until: 2030-01-08", 'every: "0 0 * * 2", for: P1D'))
    for _ in range(2):
        kill(game, "p1", 100)
        game.advance(DAY)
        assert not kill(game, "p1", 100).counted and game.goal("siege").status == "upcoming"
        game.advance(6 * DAY)
    assert gold(game, ["p1"]) == [20]


def test_a_frozen_player_is_paid_later_on_the_pack_that_the_goal_closed_under():
    game = Game(PACK)
    kill(game, "p1", 50)
    game.run(c.Freeze("p1", reason="review"))
    kill(game, "p2", 50)
    assert game.goal("siege").unpaid == 1
    game.publish("items: {coin: {formerly: [gold]}}", force=True)
    game.advance(DAY)

    game.run(c.Unfreeze("p1", reason="cleared"))

    assert game.player("p1").items == {"coin": 10} and game.verify() == []


def test_erasure_lowers_no_total_and_a_restarted_player_begins_at_nothing():
    game = Game(PACK)
    kill(game, "p1", 60)
    kill(game, "p2", 30)
    game.erase("p1")
    assert (game.goal("siege").total, [each.player_id for each in game.goal("siege").leaders]) == (90, ["p2"])

    game.run(c.Restart("p1"))
    kill(game, "p1", 10)

    assert gold(game, ["p1", "p2"]) == [1, 10]


def test_a_renamed_goal_keeps_its_total_and_a_lowered_target_closes_it():
    game = Game(PACK)
    kill(game, "p1", 30)
    with refused("unsafe_change"):
        game.publish(PACK.replace("siege:", "raid:"))
    game.publish(renamed := PACK.replace("siege:", "raid:\n    formerly: [siege]"))
    assert kill(game, "p1", 30).contributions[0].contributed == 60

    game.publish(renamed.replace("100", "50"))

    assert (game.goal("siege").status, game.goal("raid").pack_version, gold(game, ["p1"])) == ("won", 3, [10])


def test_reads_that_can_only_be_mistakes_are_refused():
    game = Game(PACK)
    with refused("unknown_goal"):
        game.goal("seige")
    for arguments in ({"group": "owls"}, {"at": datetime.max.replace(tzinfo=UTC)}):
        with refused("invalid_request"):
            game.goal("siege", **arguments)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("event: kill", "name: Siege", "exactly one of `event` and `ledger_event`"),
        ("{gold: 10}", "{glod: 10}", "champion.reward.items.glod"),
        ("gold: {}", "gold: {max_reward: 5}", "over its max_reward"),
        ("contributed: 5", "top_percent: 5", "nobody gets it"),
        ("2030-01-08", "2029-01-08", "never opens"),
        ("target: 100", "target: 100\n    resets: daily", "needs five fields"),
        ("kind: orc", "kind: []", "no value passes"),
    ],
)
def test_a_goal_that_cannot_work_is_an_error(old, new, cause):
    with pytest.raises(Refused, match=cause):
        parse_pack(PACK.replace(old, new))


def test_a_diff_shows_tiers_that_changed_places():
    first, second = "      a: {contributed: 9}\n", "      b: {top_percent: 1}\n"
    head = "goals:\n  g:\n    event: e\n    target: 1\n    tiers:\n"
    packs = [parse_pack(head + tiers) for tiers in (first + second, second + first)]
    assert [(each.path, each.after) for each in diff_packs(*packs)] == [("goals.g.tiers (order)", ["b", "a"])]


def test_a_goal_counts_ledger_events_and_pays_ranges_and_nested_tables():
    game = Game("""
    items: {gold: {}, gem: {}}
    reward_tables: {chest: {entries: [{tables: [rare]}]}, rare: {entries: [{items: {gem: 1}}]}}
    templates: {errand: {}, other: {}}
    goals:
      busy:
        ledger_event: contract_completed
        where: {template: errand}
        target: 2
        tiers: {all: {reward: {items: {gold: {min: 5, max: 9}}, tables: [chest]}}}
    """)
    for template_id in ("errand", "other"):
        game.finish(template_id)
    assert game.goal("busy").total == 1

    game.finish("errand")

    assert game.me.items["gem"] == 1 and 5 <= game.me.items["gold"] <= 9


WEEKLY = PACK.replace("from: 2030-01-01, until: 2030-01-08", 'every: "0 0 * * 2", for: P2D')


@pytest.mark.parametrize("amount", [60, 100])
@pytest.mark.parametrize(
    ("pack", "old", "new"),
    [
        (DAILY, 'resets: "0 4 * * *"', ""),
        (DAILY, "group_by: guild", ""),
        (DAILY, "group_by: guild", "group_by: region"),
        (PACK, "siege:", "raid:\n    formerly: [siege]\n    group_by: guild"),
        (PACK, "target: 100", 'target: 100\n    resets: "0 4 * * *"'),
        (PACK, "target: 100", "target: 100\n    group_by: guild"),
        (WEEKLY, "0 0 *", "0 1 *"),
    ],
)
def test_an_edit_that_would_lose_a_total_or_pay_a_period_again_is_unsafe(pack, old, new, amount):
    game, edited = Game(pack), pack.replace(old, new)
    assert game.effects(edited) == []
    kill(game, "p1", amount, guild="owls")

    assert [(each.kind, each.players) for each in game.effects(edited)] == [("goal_restarted", 1)]
    with refused("unsafe_change"):
        game.publish(edited)


@pytest.mark.parametrize(
    ("old", "new", "hours_left"),
    [("0 4 *", "0 5 *", 17), ("0 4 *", "0 13 *", 25), ("items:", "timezone: Europe/Berlin\nitems:", 15)],
)
def test_moving_a_reset_moves_only_the_end_of_the_present_period(old, new, hours_left):
    game, edited = Game(DAILY), DAILY.replace(old, new, 1)
    kill(game, "p1", 60, guild="owls")
    game.publish(edited)
    assert [each.kind for each in game.effects(edited.replace("guild", "region"))] == ["goal_restarted"]

    for hours, amount, paid in ((0, 40, 10), (hours_left - 1, 100, 10), (1, 100, 20)):
        game.advance(timedelta(hours=hours))
        kill(game, "p1", amount, guild="owls")
        assert gold(game, ["p1"]) == [paid]


def test_a_goal_hands_over_to_one_with_another_schedule_without_force():
    game = Game(DAILY)
    kill(game, "p1", 100, guild="owls")
    successor = DAILY.partition("goals:\n")[2].replace("siege:", "raid:\n    available: {from: 2030-01-02T05:00}")
    ended = DAILY.replace("siege:", "siege:\n    available: {until: 2030-01-02T04:00}")

    game.publish(ended + successor.replace("0 4 *", "0 5 *"))

    for paid in (10, 20):
        kill(game, "p1", 100, guild="owls")
        assert gold(game, ["p1"]) == [paid]
        game.advance(DAY)


def test_a_ledger_event_without_facts_counts_for_the_group_that_the_player_has():
    game = Game("""
        items: {gold: }
        goals:
          barn: {ledger_event: contract_completed, target: 9, group_by: guild, tiers: {all: {contributed: 1}}}
        templates: {order: {time_limit: PT1H, objectives: {do: {event: did}}}, errand: }
    """)
    game.claim("errand")
    game.claim("errand", facts={"guild": "owls"})
    game.issue("order")
    game.report("did")

    game.advance(DAY)
    game.claim("errand")

    assert game.goal("barn", "owls").total == 3


@pytest.mark.parametrize("reward", ["{items: {sword: 1}}", "{tables: [loot]}"])
def test_an_external_item_that_the_pack_dropped_before_the_payout_is_still_delivered(reward):
    game = Game(f"""
        items: {{gold: , sword: {{external: true}}}}
        reward_tables: {{loot: {{entries: [{{items: {{sword: 1}}}}]}}}}
        goals: {{siege: {{event: kill, target: 2, tiers: {{all: {{reward: {reward}}}}}}}}}
    """)
    kill(game, "p1", 1)
    game.run(c.Freeze("p1", reason="check"))
    kill(game, "p2", 1)
    game.publish("items: {gold: }")

    game.run(c.Unfreeze("p1", reason="checked"))

    assert (game.me.items, len(game.journal("p1").items[-1].deliveries)) == ({}, 1)
