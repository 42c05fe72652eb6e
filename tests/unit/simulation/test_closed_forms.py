"""Small packs whose answers are known by arithmetic."""

from math import comb, exp, sqrt

import numpy as np
import pytest

from questledger.domain.simulation.comparison import comparison_of
from questledger.domain.simulation.estimates import mean_of, percent_true
from questledger.domain.simulation.report import report_of
from tests.support.forecasts import agrees

TEN_A_DAY = "{session_minutes: 10, errand_minutes: 1}"
LOOT = """
items: {gem: , gold: }
reward_tables: {chest: {entries: [{weight: 9, items: {gold: {min: 1, max: 3}}}, {weight: 1, items: {gem: 1}%s}]}}
templates: {dig: {reward: {tables: [chest]}}}
"""


def test_drops_follow_the_binomial_law(play):
    forecast = play(LOOT % "", player=TEN_A_DAY, worlds=600, days=2)
    gems = forecast.through(("item", "gem"))
    assert (forecast.through(("completions", "dig")) == 20).all()
    assert agrees(gems, 20 * 0.1)
    assert agrees((gems - 2.0) ** 2 + 1, 20 * 0.1 * 0.9 + 1)
    assert agrees(forecast.through(("item", "gold")), 20 * 0.9 * 2)


def test_pity_follows_its_renewal_equation(play):
    gap = {rolls: 0.9 ** (rolls - 1) * (0.1 if rolls < 5 else 1) for rolls in range(1, 6)}
    hit = [1.0]
    for roll in range(1, 21):
        hit.append(sum(chance * hit[roll - rolls] for rolls, chance in gap.items() if rolls <= roll))
    gems = play(LOOT % ", pity: 5", player=TEN_A_DAY, worlds=500, days=2).through(("item", "gem"))
    assert gems.min() == 4
    assert agrees(gems, sum(hit[1:]))


def test_days_to_a_rank_follow_the_negative_binomial_law(play):
    pack = """
    factions: {guild: {ranks: {nobody: {from: -100}, member: {from: 40}, master: {from: 100}}}}
    templates: {chore: {reward: {reputation: {guild: 10}}}}
    """
    forecast = play(pack, player="{session_minutes: 5, errand_minutes: 5, success_percent: 50}", worlds=400, days=28)
    days = forecast.through(("days_to", "guild", "member"))
    assert agrees(days, 4 / 0.5)
    assert agrees(days <= 7, sum(comb(7, wins) for wins in range(4, 8)) / 2**7)
    member, master = report_of(forecast).ranks
    assert (member.day_p10, member.day_p90) in {(5, 12), (5, 11)}
    assert master.day_p50 in (19, 20)


def test_event_rates_carry_across_sessions(play):
    pack = "templates: {hunt: {objectives: {wolves: {event: kill, count: 6}}}}"
    player = "{session_minutes: 20, patience_days: 30, events: {kill: {per_hour: 2, amount: 2}}}"
    forecast = play(pack, player=player, worlds=2, days=18)
    assert forecast.through(("completions", "hunt")).tolist() == [18 * 20 // 90] * 2


def test_ambient_events_are_a_poisson_process(play):
    pack = "templates: {sneak: {fail_on: spotted, cooldown: P1D}}"
    player = "{session_minutes: 30, errand_minutes: 30, events: {spotted: {per_hour: 2, ambient: true}}}"
    assert agrees(play(pack, player=player, worlds=800, days=1).through(("completions", "sneak")), exp(-1))


def test_income_spending_and_growth_are_exact(play):
    pack = "{items: {gold: }, templates: {raid: {max_completions: 1, requires: {facts: {level: {min: 4}}}}}}"
    player = """{session_minutes: 30, income: {items: {gold: 100}}, spending: {gold: {percent: 50, amount: 10}},
        facts: {level: {start: 1, per_hour: 2}}}"""
    forecast = play(pack, player=player, worlds=1, days=5)
    assert forecast.daily("item", "gold")[:3, 0].tolist() == [40, 60, 70]
    assert forecast.daily("peak_item", "gold")[:3, 0].tolist() == [100, 140, 160]
    assert forecast.daily("completions", "raid")[:, 0].tolist() == [0, 0, 0, 1, 1]


def test_a_comparison_pairs_worlds_and_leaves_the_rest_identical(play):
    pack = "{items: {gold: , ore: }, templates: {dig: {reward: {items: {gold: %d, ore: {min: 1, max: 99}}}}}}"
    player = "{session_minutes: 10, errand_minutes: 1, success_percent: 80}"
    comparison = comparison_of(*play(pack % 100, pack % 101, player=player, worlds=100, days=1))
    assert [shift.outcome_id for shift in comparison.shifts if shift.moved] == ["item_gold", "earned_gold"]
    assert len(comparison.shifts) == 2
    change = comparison.shifts[0].change
    assert change.value == pytest.approx(8, abs=0.5)
    assert change.high - change.low == pytest.approx(2 * 1.984 * sqrt(10 * 0.8 * 0.2 / 100), rel=0.25)


def test_intervals_match_the_tables():
    values = np.arange(10.0)
    assert (mean_of(values).high - 4.5) / (values.std(ddof=1) / sqrt(10)) == pytest.approx(2.262, abs=0.005)
    assert percent_true(np.zeros(100)).high == pytest.approx(3.70, abs=0.01)
    assert mean_of(values[:3]).low is None
