import re

import pytest

from questledger.adapters.packs import SAMPLE_PACK, parse_pack
from questledger.domain.players.rules.offers import current_draw
from questledger.domain.refusals import Refused
from questledger.domain.simulation import offer_cache
from questledger.domain.simulation.report import report_of
from questledger.domain.simulation.study import study_of
from questledger.domain.simulation.verdicts import verdicts_on

SAMPLE = SAMPLE_PACK.read_text(encoding="utf-8")
# A forecast of a pack with a goal first plays 40 more worlds.
WITHOUT_GOALS = re.sub(r"(?m)^goals:.*\n(?:[ #].*\n|\n)*", "", SAMPLE)
STEADY = "{session_minutes: 60, errand_minutes: 5}"
TRADES = """
items: {wood: , stone: }
templates:
  gift: {max_completions: 1, reward: {items: {wood: 50}}}
  saw: {objectives: {pay: {hand_in: wood, count: 2}}, reward: {items: {stone: 3}}}
  hew: {objectives: {pay: {hand_in: stone, count: 3}}, reward: {items: {wood: %d}}}
"""


@pytest.mark.parametrize(
    ("template", "pays_for_ever"),
    [
        ("", True),
        ("requires: {items: {gold: {min: 0}}},", True),
        ("cooldown: PT1S,", False),
        ("max_completions: 100000,", False),
        ("requires: {items: {gold: {max: 1000000}}},", False),
        ("requires: {not: {completed: {job: 5000}}},", False),
    ],
)
def test_a_loop_is_a_template_that_nothing_stops(play, template, pays_for_ever):
    pack = f"{{items: {{gold: }}, templates: {{job: {{{template} reward: {{items: {{gold: 7}}}}}}}}}}"
    loops = report_of(play(pack, player=STEADY, worlds=1, days=1)).loops
    assert [(loop.template_ids, loop.items) for loop in loops] == [(["job"], {"gold": 7})] * pays_for_ever


@pytest.mark.parametrize(("wood", "loops"), [(1, []), (2, []), (3, [["saw", "hew"]])])
def test_a_cycle_of_trades_is_a_loop_only_if_it_gains(play, wood, loops):
    assert [
        loop.template_ids for loop in report_of(play(TRADES % wood, player=STEADY, worlds=2, days=2)).loops
    ] == loops


def test_dead_ends_and_stranded_players_are_named(play):
    pack = """
    items: {key: }
    skills: {lore: }
    templates:
      hello: {max_completions: 1}
      elite: {requires: {skill_xp: {lore: 10}}}
      vault: {objectives: {open: {hand_in: key}}}
    """
    report = report_of(play(pack, player=STEADY, worlds=3, days=2))
    assert (report.never_offered, report.never_finished) == (["elite"], ["vault"])
    assert [each.cause for each in report.templates] == [None, "unmet: skill_xp lore", "unmet: items key"]
    assert (report.cohorts[0].stranded_percent, report.cohorts[0].idle_percent) == (100, pytest.approx(115 / 1.2))


def test_the_default_players_finish_an_awkward_pack(play):
    long_id = "x" * 128
    pack = f"""
    items: {{ore: , {long_id}: {{external: true}}}}
    factions: {{a: {{ranks: {{b_c: {{from: 5}}}}}}, a_b: {{min: 10, max: 50, ranks: {{c: {{from: 20}}}}}}}}
    templates:
      rush: {{time_limit: PT20S, objectives: {{hit: {{event: hit, count: 10}}}}, cooldown: PT9H}}
      haul: {{objectives: {{b: {{event: haul, count: 9000000000, after: a}}, a: {{hand_in: ore, count: 9}}}}}}
      mage: {{requires: {{facts: {{class: mage, vip: true}}, rank: {{a: b_c}}}}, max_completions: 1}}
      feat: {{objectives: {{jump: {{event: jump, mode: best, count: 900, where: {{wind: {{max: -3}}}}}}}},
             auto_complete: true, requires_to_complete: {{facts: {{level: {{min: 3}}}}}}, max_completions: 1}}
      fair: {{available: {{from: 2027-12-24, until: 2027-12-27}}, reward: {{items: {{{long_id}: 9007199254740991}}}}}}
    """
    forecast = play(pack, worlds=20, days=10)
    report = report_of(forecast)
    assert report.never_offered == report.never_finished == []
    assert all(each.assumed for each in report.assumptions)
    assert {each.topic for each in report.assumptions} == {"player", "income", "fact", "event"}
    assert max(map(len, forecast.measures)) == 128
    assert sum(measure[0] == "reached" for measure in forecast.measures.values()) == 2


def test_an_empty_pack_has_a_report(play):
    assert report_of(play("name: Nothing", worlds=2, days=1)).economies == []


@pytest.mark.parametrize(
    ("choice", "most_played"),
    [
        ("choose: listed", "poor"),
        ("choose: greedy", "rich"),
        ("choose: greedy, values: {skill_xp: {lore: 1}}", "wise"),
        ("choose: generator", "common"),
        ("avoid: [poor, rich, common]", "wise"),
    ],
)
def test_players_choose_as_their_profile_says(play, choice, most_played):
    pack = """
    items: {gold: }
    skills: {lore: }
    templates: {poor: , wise: {reward: {skill_xp: {lore: 1}}}, rich: {reward: {items: {gold: 9}}}, common: {weight: 99}}
    """
    report = report_of(play(pack, player=f"{{{choice}}}", worlds=4, days=2))
    assert next(each for each in report.templates if each.template_id == most_played).completions >= 12


def test_what_a_bot_remembers_of_boards_changes_no_result(play, monkeypatch):
    quick = play(WITHOUT_GOALS, player="{session_minutes: 15, sessions_per_day: 2}", worlds=6, days=10)
    monkeypatch.setattr(offer_cache.OfferCache, "_defer", lambda *_: False)
    monkeypatch.setattr(offer_cache, "_stays_open", lambda _: False)
    monkeypatch.setattr(offer_cache.OfferCache, "_places", lambda _, *asked: current_draw(*asked).places)
    plain = play(WITHOUT_GOALS, player="{session_minutes: 15, sessions_per_day: 2}", worlds=6, days=10)
    assert report_of(quick) == report_of(plain)


def test_expectations_are_judged_on_their_own_day(play):
    pack = """
    items: {gold: }
    factions: {law: }
    templates: {job: {reward: {items: {gold: 10}, reputation: {law: -1}}}}
    expectations:
      held_then_spent: {reach: {items: {gold: 120}, standing: {law: -12}}, by_day: 1, at_least_percent: 100}
      not_yet: {reach: {completed: {job: 13}}, by_day: 1, at_least_percent: 1}
      total: {mean: 'earned_gold - outcome("earned_gold", scope="day_1")', by_day: 2, at_least: 120, at_most: 120}
      undefined: {mean: 1 / item_gold, by_day: 1, at_most: 1}
      later: {where: item_gold > 0, by_day: 9, at_most_percent: 0}
    """
    player = "{session_minutes: 60, errand_minutes: 5, spending: {gold: {percent: 100}}}"
    verdicts = verdicts_on(play(pack, player=player, worlds=2, days=3))
    assert [each.result for each in verdicts] == ["met", "failed", "met", "failed", "untested"]
    assert "divides by zero" in verdicts[3].found


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("expectations: {e: {by_day: 1, where: item_glod > 1, at_most_percent: 1}}", "did you mean 'item_gold'"),
        ("expectations: {e: {by_day: 1, where: item_gold = 1, at_most_percent: 1}}", "Write '=='"),
        ("""expectations: {e: {by_day: 1, mean: 'outcome("sessions", "day_2")', at_most: 1}}""", "unknown scope"),
        ("expectations: {e: {by_day: 1, reach: {items: {gold: 1}}, at_most: 1}}", "`at_most_percent`"),
        ("expectations: {e: {by_day: 1, reach: {}, at_most_percent: 1}}", "1 to 32 milestones"),
        ("expectations: {e: {by_day: 1, at_most: 1}}", "exactly one of"),
        ("expectations: {e: {by_day: 99, mean: sessions, at_most: 1}}\nprofile: {worlds: 2000}", "at most 2,000"),
        ("profile: {players: {a: {sessions_per_day: 3, session_minutes: 500}}}", "24 hours"),
        ("profile: {spending: {gems: {amount: 1}}}", "unknown item 'gems'"),
    ],
)
def test_a_faulty_expectation_or_profile_is_a_pack_error(text, cause):
    with pytest.raises(Refused, match=cause):
        parse_pack(f"items: {{gold: }}\n{text}")


def test_a_run_too_large_to_hold_is_refused():
    with pytest.raises(Refused, match="worlds, not 100,000"):
        study_of(parse_pack(SAMPLE), worlds=100_000, days=700)


@pytest.mark.slow
def test_the_sample_tells_a_sane_story(play):
    report = report_of(play(SAMPLE, worlds=50))
    assert report.never_offered == report.never_finished == report.loops == []
    assert {each.result for each in report.verdicts} == {"met"}


@pytest.mark.parametrize(
    ("written", "slip"),
    [
        ("{credits: 50}", "{credits: 5000}"),
        pytest.param("{credits: 10}", "{credits: 1000}", marks=pytest.mark.slow),
        pytest.param("{min: 40, max: 60}", "{min: 40, max: 6000}", marks=pytest.mark.slow),
        ("{min: 20, max: 50}", "{min: 20, max: 5000}"),
    ],
)
def test_the_sample_catches_stray_zeros(play, written, slip):
    assert SAMPLE.count(written) == 1
    verdicts = verdicts_on(play(WITHOUT_GOALS.replace(written, slip), worlds=25, days=14))
    assert "failed" in {each.result for each in verdicts}
