"""Forecasts play shared goals."""

import pytest

from questledger.adapters.forecasts.runner import Forecaster
from questledger.adapters.packs import parse_pack
from questledger.adapters.text.simulation import assumptions_of
from questledger.domain.simulation.study import study_of
from questledger.domain.simulation.worlds import WorldRunner

# Each player makes about 60 kills a day.
PACK = """
items: {gold: {}, medal: {}}
goals:
  siege:
    event: kill
    target: 3000
    resets: "0 0 * * *"
    group_by: guild
    tiers:
      took_part: {reward: {items: {gold: 1}}}
      champion: {top_percent: 25, reward: {items: {gold: 1, medal: 1}}}
profile:
  players: {all: {session_minutes: 60}}
  events: {kill: {per_hour: 60, ambient: true}}
"""


def mean_per_day(players):
    study = study_of(parse_pack(f"{PACK}  players_per_goal: {{siege: {players}}}"), worlds=40, days=3)
    tables = WorldRunner(study).batch(range(40)).tables
    return [float(tables[key].mean()) if (key := ("earned", id_)) in tables else 0.0 for id_ in ("gold", "medal")]


def test_a_goal_pays_those_who_played_before_enough_others_won_it():
    too_few, enough = mean_per_day(30), mean_per_day(100)

    assert too_few == [0, 0]
    # A hundred players reach the target when about half of them have played that day.
    assert 0.35 < enough[0] < 0.7 and 0.1 < enough[1] / enough[0] < 0.45


def test_the_number_of_players_is_a_listed_assumption():
    (assumption,) = [each for each in assumptions_of(study_of(parse_pack(PACK))) if each.topic == "goal"]
    assert (assumption.subject, assumption.text, assumption.assumed) == ("siege", "30 players share it", True)


@pytest.mark.anyio
async def test_a_world_is_paid_the_same_however_many_are_played_and_in_whichever_process():
    pack = parse_pack(f"{PACK}  players_per_goal: {{siege: 100}}")
    many = WorldRunner(study_of(pack, worlds=50, days=2)).batch(range(6)).tables

    few = await Forecaster().run(study_of(pack, worlds=6, days=2))

    for id_ in ("gold", "medal"):
        assert few.daily("earned", id_).tolist() == many["earned", id_].tolist()
