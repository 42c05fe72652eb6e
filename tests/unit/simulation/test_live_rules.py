"""Bots under the rules of a live game, on packs whose answers are known by arithmetic."""

import re
from collections import Counter
from pathlib import Path

import pytest

from questledger.adapters.forecasts.profiles import profile_format
from questledger.adapters.packs import parse_pack
from questledger.domain.content.values import Match, passes
from questledger.domain.players.commands import Claim, Issue
from questledger.domain.simulation.attributes import fitting
from questledger.domain.simulation.report import report_of
from questledger.domain.simulation.study import study_of
from questledger.domain.simulation.worlds import history
from questledger.domain.simulation.yields import net_yields
from tests.support.live_pack import LIVE_PACK

RECIPES = dict(
    re.findall(
        r"## (.*?)\n.*?```yaml\n(.*?)```", (Path(__file__).parents[3] / "docs/live-recipes.md").read_text(), re.S
    )
)
AN_HOUR = "{session_minutes: 60}"
SHOP = """
items: {gold: {start: 1000}, potion: , sword: }
boards: {shop: {resets: "0 0 * * *"}}
templates:
  potion: {cost: {items: {gold: 10}}, reward: {items: {potion: 1}}}
  %s
"""


def totals(forecast, *measure):
    return forecast.through(measure).tolist()


def commands_of(text, player, days):
    pack = parse_pack(text)
    profile = profile_format([pack]).parse(f"players: {{one: {player}}}", "profile").value
    return [step.command for step in history(study_of(pack, profile, days=days), "p", b"secret")]


def test_income_is_limited_by_the_energy_that_regenerates(play):
    pack = """
    items: {gold: , energy: {start: 100, regenerates: {amount: 1, every: PT5M, up_to: 100}}}
    templates: {raid: {cost: {items: {energy: 20}}, objectives: {o: {event: won}}, reward: {items: {gold: 7}}}}
    """
    forecast = play(pack, player="{session_minutes: 1440, events: {won: {per_hour: 60}}}", worlds=1, days=3)

    assert totals(forecast, "item", "gold") == [(100 + 3 * 288) // 20 * 7]
    assert totals(forecast, "item", "energy") == [(100 + 3 * 288) % 20]
    energy = next(each for each in report_of(forecast).economies if each.item_id == "energy")
    assert (energy.sources, energy.sinks) == ({"regeneration": 3 * 288}, {"cost of raid": 48 * 20})


def test_a_player_comes_back_to_a_full_bar_and_no_more(play):
    pack = """
    items: {energy: {start: 60, regenerates: {amount: 1, every: PT2M, up_to: 60}}}
    templates: {raid: {cost: {items: {energy: 30}}}}
    """
    forecast = play(pack, player="{session_minutes: 1}", worlds=3, days=5)

    assert totals(forecast, "completions", "raid") == [10] * 3


def test_time_is_settled_before_a_day_is_measured(play):
    pack = """
    items: {snow: {resets: [2030-01-09T12:00:00]}}
    factions: {guild: {decays: {amount: 10, every: P1D}}}
    """
    player = "{sessions_per_day: 0, starts_with: {items: {snow: 5}, reputation: {guild: 50}}}"
    forecast = play(pack, player=player, worlds=1, days=4)

    assert forecast.daily("standing", "guild")[:, 0].tolist() == [40, 30, 20, 10]
    assert forecast.daily("item", "snow")[:, 0].tolist() == [5, 5, 0, 0]
    assert report_of(forecast).economies[0].sinks == {"reset": 5}


def test_the_banner_takes_its_published_pulls(play):
    pack = RECIPES["A banner with soft pity"]
    forecast = play(pack, player="{session_minutes: 1, income: {items: {gem: 32000}}}", worlds=1, days=30)
    pulls, hits = totals(forecast, "completions", "pull")[0], 6000 - totals(forecast, "item", "dust")[0]
    parsed = parse_pack(pack)

    assert pulls == 6000
    # One wait has a standard deviation of 24 pulls, so the mean of about 96 has 2.5.
    assert pulls / hits == pytest.approx(62.3, abs=7.5)
    assert 1 / net_yields(parsed, parsed.templates["pull"])[None]["items", "hero"] == pytest.approx(2 * 62.3, abs=0.1)


def test_a_pass_is_finished_on_a_known_day(play):
    pack = RECIPES["A season pass"].replace("season: 1000}", "season: 100}")
    player = "{session_minutes: 12, starts_with: {items: {premium: 1}}}"
    forecast = play(pack, player=player, worlds=1, days=8)

    assert totals(forecast, "days_to", "season", "tier_2") == [7]
    assert forecast.daily("item", "gem")[:, 0].tolist() == [0, 0, 0, 5, 5, 5, 10, 10]


def test_tiers_that_open_together_take_one_claim_of_the_board():
    player = "{starts_with: {items: {premium: 1}, reputation: {season: 2000}}}"

    claims = [each for each in commands_of(RECIPES["A season pass"], player, 1) if isinstance(each, Claim)]

    assert [(each.board_id, each.template_id) for each in claims] == [("pass", None)]


def test_dailies_are_played_with_no_issue_and_open_the_chest(play):
    pack = RECIPES["Dailies and a chest"]

    assert totals(play(pack, player=AN_HOUR, worlds=2, days=3), "item", "gem") == [3, 3]
    assert not any(isinstance(each, Issue) for each in commands_of(pack, AN_HOUR, 2))


def test_a_login_is_sent_once_a_session(play):
    forecast = play(RECIPES["A login streak"], player=AN_HOUR, worlds=1, days=5)

    assert forecast.daily("counter", "streak")[:, 0].tolist() == [1, 2, 3, 4, 5]
    assert totals(forecast, "item", "gem") == [3]
    assert totals(forecast, "commands") == [1 + 5]


def test_a_counter_that_resets_at_midnight_is_measured_before_that(play):
    pack = """
    counters: {jobs: {ledger_event: contract_completed, resets: "0 0 * * *"}}
    templates: {job: {cooldown: P2D}}
    """
    forecast = play(pack, player=AN_HOUR, worlds=1, days=2)

    assert forecast.daily("counter", "jobs")[:, 0].tolist() == [1, 0]
    assert totals(forecast, "peak_counter", "jobs") == [1]


def test_a_bot_does_only_the_objectives_that_are_needed():
    pack = """
    templates:
      some:
        max_completions: 1
        objectives_needed: 2
        objectives: {a: {event: a, count: 9}, b: {event: b}, c: {event: c}}
    """
    player = "{events: {a: {per_hour: 60}, b: {per_hour: 60}, c: {per_hour: 60}}}"

    *_, first, second, last = commands_of(pack, player, 1)

    assert (first.events[0].type, second.events[0].type, type(last).__name__) == ("b", "c", "Complete")


def test_events_pass_distinct_and_not_filters_and_reach_a_gates_counter(play):
    pack = """
    counters: {wolves: {event: kill, where: {kind: wolf}}}
    templates:
      tour:
        max_completions: 1
        objectives: {o: {event: land, where: {port: {not: home}}, mode: distinct, of: port, count: 12}}
      title: {max_completions: 1, requires: {counters: {wolves: 3}}}
    """
    forecast = play(pack, player=AN_HOUR, worlds=1, days=3)

    assert totals(forecast, "contracts_completed") == [2]


@pytest.mark.parametrize(
    "wanted",
    [
        Match(not_="a"),
        Match(not_=True),
        Match(min=1, max=3, not_=(1, 2)),
        Match(max=5, not_=5),
        Match(not_=Match(not_=7)),
    ],
)
def test_a_bot_finds_a_value_that_passes(wanted):
    assert passes(fitting(wanted, 0), wanted)


@pytest.mark.parametrize(
    ("other", "player", "potions"),
    [
        ("", "{}", 100),
        ("", "{spending: {gold: {shop_percent: 25}}}", 25),
        ("", "{avoid: [potion]}", 0),
        ("", "{session_minutes: 30, templates: {potion: {errand_minutes: 10}}}", 3),
        ("duel: {cost: {items: {gold: 300}}, time_limit: PT1H, requires: {items: {sword: 1}}}", "{}", 70),
        ("sword: {cost: {items: {gold: 5000}}, reward: {items: {sword: 1}}}", "{}", 1),
        ("sword: {cost: {items: {gold: 600}}, max_per_period: 1, reward: {items: {sword: 1}}}", "{}", 40),
    ],
)
def test_a_bot_buys_within_its_means(play, other, player, potions):
    forecast = play(SHOP % other, player=player, worlds=1, days=1)

    assert totals(forecast, "item", "potion") == [potions]
    assert not any(key[0] == "refused" for key in forecast.totals)


def test_a_bot_does_not_go_on_selling_what_it_buys(play):
    sell = "sell: {cost: {items: {potion: 1}}, reward: {items: {gold: 5}}}"

    assert totals(play(SHOP % sell, player="{}", worlds=1, days=3), "completions", "sell") == [1]


@pytest.mark.parametrize(("choose", "picked"), [("greedy", {"b"}), ("listed", {"a"}), ("random", {"a", "b"})])
def test_a_bot_chooses_an_option_as_it_chooses_an_offer(play, choose, picked):
    pack = "items: {a: , b: }\ntemplates: {job: {reward: {choose: {x: {items: {a: 1}}, y: {items: {b: 2}}}}}}"
    forecast = play(pack, player=f"{{choose: {choose}, session_minutes: 60}}", worlds=1, days=1)

    assert {id_ for id_ in "ab" if forecast.through(("item", id_)).any()} == picked


def test_bots_land_in_arms_by_weight_and_play_only_their_own(play):
    pack = RECIPES["An A/B test"].replace("plain: 1", "plain: 3")
    forecast = play(pack, player="{session_minutes: 4}", worlds=300, days=1)
    is_rich = forecast.through(("arm", "richer_hauls", "rich"))

    assert is_rich.mean() == pytest.approx(0.25, abs=0.08)
    assert (forecast.through(("item", "gold")) == 100 + 30 * is_rich).all()


def test_a_yield_has_the_mean_of_a_formula_less_the_cost():
    pack = parse_pack(LIVE_PACK)

    assert net_yields(pack, pack.templates["haul"]) == {
        None: {("items", "gold"): 40 + 9 * 54.5, ("items", "energy"): -10}
    }


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_is_played_in_full_with_no_refusal(play, name):
    forecast = play(RECIPES[name], player="{session_minutes: 30}", worlds=2, days=6)
    unplayed = {
        "A shop": ["sword"],
        "A season pass": ["premium_1", "premium_2"],
        "A comeback gift": ["comeback"],
        "A weekly promotion": ["to_gold"],
    }.get(name, [])
    counts = Counter(key[0] for key in forecast.totals)

    assert [each.template_id for each in report_of(forecast).templates if not each.completions] == unplayed
    assert not counts["refused"]


def test_a_player_who_saves_for_an_offer_goes_on_buying_what_it_lacks():
    pack = """
    items: {energy: {start: 20}, wheat: , bread: }
    templates:
      reap: {cost: {items: {energy: 1}}, reward: {items: {wheat: 1}}}
      bake: {cost: {items: {energy: 1, wheat: 5}}, reward: {items: {bread: 1}}}
    """
    claims = Counter(each.template_id for each in commands_of(pack, AN_HOUR, 1) if isinstance(each, Claim))

    assert claims == {"reap": 17, "bake": 3}
