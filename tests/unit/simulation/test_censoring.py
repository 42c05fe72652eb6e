from math import comb

import pytest

from questledger.adapters.packs import PACK_FORMAT
from questledger.domain.simulation.comparison import comparison_of
from questledger.domain.simulation.verdicts import verdicts_on

PACK = """
factions: {guild: {ranks: {member: {from: 40}}}}
templates: {chore: {reward: {reputation: {guild: %d}}}}
"""
EXPECTING = PACK % 10 + "expectations: {e: {mean: %s_guild_member, by_day: 7, at_most: 9}}"
ONE_TRY_A_DAY = "{session_minutes: 5, errand_minutes: 5, success_percent: 50}"


def test_the_restricted_mean_counts_players_who_never_reach_the_rank(play):
    [verdict] = verdicts_on(play(EXPECTING % "restricted_days_to", player=ONE_TRY_A_DAY, worlds=200, days=8))

    # The mean of min(T, 8) is the sum of P(T > day) over days 0 to 7, and T > day means under four wins by then.
    exact = sum(comb(day, wins) / 2**day for day in range(8) for wins in range(4))
    assert verdict.estimate.value == pytest.approx(exact, abs=0.3)


def test_the_refusal_and_the_check_point_to_the_restricted_outcome(play):
    [verdict] = verdicts_on(play(EXPECTING % "days_to", player=ONE_TRY_A_DAY, worlds=20, days=7))
    [warning] = PACK_FORMAT.parse(EXPECTING % "days_to", "pack").warnings

    assert "`restricted_days_to_guild_member`" in verdict.found
    assert "not missing" not in verdict.found
    assert "restricted_days_to_" in warning.cause


def test_a_comparison_shows_a_rank_that_moved_out_of_reach(play):
    comparison = comparison_of(*play(PACK % 40, PACK % 1, player=ONE_TRY_A_DAY, worlds=20, days=5))

    [shift] = (each for each in comparison.shifts if "days_to" in each.outcome_id)
    assert (shift.outcome_id, shift.worlds, shift.new, shift.moved) == ("restricted_days_to_guild_member", 20, 6, True)
