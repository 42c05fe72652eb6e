"""What a profile can say of joining, quitting, choosing and spending, on packs whose answers are known."""

import pytest

from questledger.adapters.forecasts.profiles import profile_format
from questledger.adapters.packs import parse_pack
from questledger.domain.refusals import Refused
from tests.support.forecasts import agrees

DIG = """
items: {gold: , crown: {external: true}}
factions: {guild: {ranks: {nobody: {from: -100}, member: {from: 20, reward: {items: {gold: 500}}}, master: {from: 60}}}}
templates: {dig: {reward: {items: {gold: 10}, reputation: {guild: 10}}}}
"""
ONCE = "session_minutes: 5, errand_minutes: 5"


def test_players_skip_days_and_quit_for_good(play):
    forecast = play(DIG, player=f"{{{ONCE}, days_percent: 80, quit_percent: [30, 10]}}", worlds=500, days=4)
    for day, staying in enumerate((1, 0.7, 0.63, 0.567)):
        assert agrees(forecast.daily("sessions")[day], 0.8 * staying)


def test_the_first_day_has_its_own_sessions_and_quitting_slows(play):
    player = f"{{{ONCE}, first_day_sessions: 2, quit_percent: 30, quit_exponent: 1}}"
    forecast = play(DIG, player=player, worlds=400, days=3)
    for day, sessions in enumerate((2, 0.7, 0.595)):
        assert agrees(forecast.daily("sessions")[day], sessions)


def test_a_multitasker_shares_time_equally_at_each_templates_speed(play):
    pack = """
    boards: {main: {max_active: 2}}
    templates: {fish: {objectives: {a: {event: catch, count: 2}}}, hunt: {objectives: {a: {event: kill}}}}
    """
    habits = "events: {catch: {per_hour: 40}, kill: {per_hour: 12}}, templates: {hunt: {speed_percent: 200}}"
    forecast = play(pack, player=f"{{session_minutes: 60, multitasks: true, {habits}}}", worlds=40, days=1)
    assert agrees(forecast.through(("completions", "hunt")), 12)
    # Half of the sessions end one catch into a contract.
    assert agrees(forecast.through(("completions", "fish")), 9.75)


def test_players_join_on_later_days_and_play_on_the_first(play):
    pack = """
    templates: {fair: {available: {from: 2030-01-09}}}
    profile: {start: 2030-01-07, joining: [1, 0, 3], players: {rare: {days_percent: 0, session_minutes: 4}}}
    """
    forecast = play(pack, worlds=300, days=3)
    assert (forecast.daily("sessions").T == [1, 0, 0]).all()
    assert agrees(forecast.through(("completions", "fair")), 0.75)


def test_starting_balances_are_not_earned_and_pay_no_rank(play):
    player = f"{{{ONCE}, starts_with: {{items: {{gold: 70}}, reputation: {{guild: 40}}}}}}"
    forecast = play(DIG, player=player, worlds=1, days=2)
    measures = [("item", "gold"), ("earned", "gold"), ("days_to", "guild", "member"), ("days_to", "guild", "master")]
    assert [forecast.through(each).item() for each in measures] == [90, 20, 0, 2]


def test_a_filter_has_its_own_rate_and_a_kind_its_own_speed(play):
    pack = """
    boards: {main: }
    templates: {hunt: {objectives: {any: {event: kill}, rare: {event: kill, where: {kind: bear}, after: any}}}}
    """
    rates = "events: {kill: {per_hour: 60, filters: [{where: {kind: bear}, per_hour: 12}]}}"
    forecast = play(pack, player=f"{{session_minutes: 30, speed_percent: 200, {rates}}}", worlds=1, days=1)
    assert forecast.through(("completions", "hunt")).item() == 10


def test_an_offer_that_is_passed_over_is_not_idleness(play):
    habit = "templates: {dig: {take_percent: 60, success_percent: 75}}"
    forecast = play(DIG, player=f"{{{ONCE}, take_percent: 0, {habit}}}", worlds=200, days=4)
    assert agrees(forecast.through(("completions", "dig")), 4 * 0.6 * 0.75)
    assert not forecast.daily("idle_minutes").any()


def test_spending_takes_a_share_of_the_excess_and_may_skip_a_session(play):
    spending = "spending: {gold: {percent: 50, above: 90, chance_percent: 60}}"
    forecast = play(DIG, player=f"{{{ONCE}, starts_with: {{items: {{gold: 100}}}}, {spending}}}", worlds=300, days=1)
    assert set(forecast.through(("spent", "gold")).tolist()) == {0, 10}
    assert agrees(forecast.through(("spent", "gold")), 6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("joining: [0, 0]", "someone joins"),
        ("starts_with: {items: {crown: 1}}", "external"),
        ("templates: {dgi: {take_percent: 5}}", "dgi"),
    ],
)
def test_a_profile_that_cannot_be_played_is_refused(text, cause):
    with pytest.raises(Refused, match=cause):
        profile_format([parse_pack(DIG)]).parse(text, "profile")
