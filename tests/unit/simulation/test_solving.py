"""The solver, on packs whose answers are known by arithmetic."""

import asyncio

import numpy as np
import pytest

from questledger.adapters.forecasts.live_tables import solution_document
from questledger.adapters.forecasts.unknowns import unknown_at
from questledger.adapters.packs import read_pack
from questledger.domain.refusals import Refused
from questledger.domain.services.forecasts.solver import solve
from questledger.domain.simulation.estimates import mean_of
from questledger.domain.simulation.solving import Search, Trial
from questledger.domain.simulation.study import study_of
from tests.support.forecasts import play

PACK = """
items: {gold: {max_reward: 400}, ore: }
templates:
  dig: {cooldown: PT2M, reward: {items: {gold: 50, ore: {min: 1, max: 100}}}}
expectations:
  rich: {at_least_percent: 50, reach: {items: {gold: 1000}}, by_day: 2}
  fair: {mean: earned_gold, at_least: 100, at_most: 700, by_day: 1}
  ore: {mean: earned_ore, at_least: 450, by_day: 1}
  absurd: {mean: earned_gold, at_least: 1000000, by_day: 1}
  modest: {mean: earned_gold, at_most: 1000000, by_day: 1}
profile: {worlds: 20, players: {one: {session_minutes: 8, errand_minutes: 1}}}
"""
GOLD = "templates.dig.reward.items.gold"


@pytest.fixture
def solved(tmp_path):
    """Three digs fit in each day's session."""
    (file := tmp_path / "pack.yaml").write_text(PACK)
    yield lambda path, goal, between=None: asyncio.run(
        solve(study_of(read_pack(file)), unknown_at(file, path), goal, play, between)
    )
    assert file.read_text() == PACK


def test_it_finds_the_reward_at_which_an_expectation_just_holds(solved):
    solution = solved(GOLD, "rich")
    (crossing,) = solution.crossings
    assert (solution.result, solution.searched, crossing.holds) == ("solved", (5, 400), "above")
    assert 167 <= crossing.value <= 168


def test_two_limits_give_two_ends(solved):
    low, high = solved(GOLD, "fair").crossings
    assert (low.value, low.holds, high.holds) == (34, "above", "below")
    assert 231 <= high.value <= 233


def test_the_interval_holds_the_true_answer(solved):
    (crossing,) = solved("templates.dig.reward.items.ore.max", "ore").crossings
    assert 200 < crossing.low < 299 < crossing.high < 450


def test_a_duration_is_solved_in_minutes(solved):
    (crossing, *_) = solved("templates.dig.cooldown", "fair", (1, 60)).crossings
    assert (crossing.value, crossing.holds) == (pytest.approx(6, rel=0.01), "below")


@pytest.mark.parametrize(
    ("goal", "result", "words"), [("absurd", "never", "No value"), ("modest", "always", "every value")]
)
def test_it_says_when_there_is_no_crossing(solved, goal, result, words):
    solution = solved(GOLD, goal)
    assert (solution.result, solution.crossings) == (result, [])
    assert words in solution_document(solution).sections[-1].note


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ((GOLD + "d", "rich"), f"did you mean '{GOLD}'"),
        (("templates.dig.reward.items.ore", "rich"), "such as templates.dig.reward.items.ore.min"),
        ((GOLD, "rick"), "did you mean 'rich'"),
        (("expectations.rich.by_day", "rich"), "not a rule"),
        ((GOLD, "rich", (9, 3)), "lower one first"),
        ((GOLD, "rich", (1, float("nan"))), "finite"),
        ((GOLD, "rich", (1, 2.5)), "whole number"),
        ((GOLD, "rich", (1, 401)), "max_reward"),
    ],
)
def test_a_question_with_no_answer_is_refused(solved, asked, cause):
    with pytest.raises(Refused, match=cause):
        solved(*asked)


def searched(measure, limit):
    """A search from 10 to 1,000 in which each pilot has 20 worlds, and anything else 200."""
    search = Search([10, 1000], [(limit, 1)], True, 200)
    while wanted := search.next_value():
        value, worlds = wanted[0], 20 if wanted[1] else 200
        found = mean_of(measure(value, worlds) + np.resize([-20.0, 20.0], worlds))
        search.add(Trial(value, found, found.value >= limit, worlds))
    return search


def test_only_values_near_the_answer_are_played_in_full():
    search = searched(lambda value, _: value, 300)
    (crossing,) = search.crossings()
    in_full = [each.value for each in search.trials if each.worlds == 200]
    assert (crossing.low, crossing.value, crossing.high) == pytest.approx((297, 300, 303), abs=1)
    assert len(in_full) <= 4 and 200 < in_full[0] < 297 and 303 < in_full[-1] < 400


@pytest.mark.parametrize("bias", [-5000, -100, 100, 5000])
def test_a_misleading_pilot_does_not_change_the_answer(bias):
    (crossing,) = searched(lambda value, worlds: value + bias * (worlds == 20), 300).crossings()
    assert 300 <= crossing.value <= 303


def test_a_solve_with_pilots_finds_the_same_answer(tmp_path):
    (file := tmp_path / "pack.yaml").write_text(PACK)
    solution = asyncio.run(solve(study_of(read_pack(file), worlds=80), unknown_at(file, GOLD), "rich", play))
    assert 167 <= solution.crossings[0].value <= 168
    assert {each.worlds for each in solution.trials} == {20, 80}
