"""A fit recovers the profile that wrote the journals."""

from datetime import date, timedelta

import numpy as np
import pytest

from questledger.adapters.forecasts.profiles import profile_format, profile_text
from questledger.adapters.packs import parse_pack
from questledger.domain.content.renames import NO_RENAMES
from questledger.domain.refusals import Refusal
from questledger.domain.simulation.bot_profile import per_hour
from questledger.domain.simulation.forecast import Forecast
from questledger.domain.simulation.live.calibration import ROUNDS, Calibration
from questledger.domain.simulation.live.evidence import HabitSurvey, Visit
from questledger.domain.simulation.live.fitting import counted_profile
from questledger.domain.simulation.live.kinds import find_kinds
from questledger.domain.simulation.live.observation import Attendance, ObservationWindow
from questledger.domain.simulation.live.regressions import fitted_facts
from questledger.domain.simulation.live.spenders import fitted_spending
from questledger.domain.simulation.spending import weights_of
from questledger.domain.simulation.study import study_of
from questledger.domain.simulation.worlds import WorldRunner, history, identity

PACK = parse_pack("""
items: {gold: , bait: }
boards: {main: {resets: "0 5 * * *"}}
templates:
  wolves: {max_per_period: 1, objectives: {a: {event: kill, where: {kind: wolf}, count: 2}}}
  bears: {max_per_period: 1, objectives: {a: {event: kill, where: {kind: bear}}}, reward: {items: {gold: 90}}}
  feast: {max_completions: 1, requires: {facts: {level: {min: 99}, clan: red}}}
profile:
  start: 2030-01-07
  joining: [3, 1]
  events: {kill: {per_hour: 60, filters: [{where: {kind: bear}, per_hour: 15}]}}
  starts_with: {items: {gold: 300}}
  income: {items: {bait: 2}}
  players: {one: {days_percent: 70, templates: {bears: {take_percent: 30}}}}
""")


def evidence_of_bots(pack, worlds):
    survey = HabitSurvey(ObservationWindow(pack, NO_RENAMES, date.min, date(2030, 1, 7) + timedelta(6), 5))
    study, players = study_of(pack, days=5, worlds=1), []
    for world in range(worlds):
        players.append(player := survey.follow(world))
        results = [step.result for step in history(study, *identity(study, world))]
        player.add([entry for result in results if not isinstance(result, Refusal) for entry in result.entries])
        player.finish()
    return survey.summarize(players)


def calibrated(pack, players):
    calibration = Calibration(pack, *counted_profile(pack, players))
    for _ in range(ROUNDS):
        study = calibration.study()
        calibration.correct(Forecast(study, [], [WorldRunner(study).batch(range(study.worlds))]))
    return calibration


def test_an_event_that_only_a_counter_hears_is_fitted_as_ambient():
    pack = parse_pack("""
    counters: {cheers: {event: cheer}}
    templates: {rest: {max_completions: 1, requires: {counters: {cheers: 99999}}}}
    profile: {events: {cheer: {per_hour: 120, amount: 3, ambient: true}}, players: {one: {}}}
    """)
    rate = counted_profile(pack, evidence_of_bots(pack, 4))[0].events["cheer"]
    assert (rate.per_hour, rate.amount, rate.ambient) == (pytest.approx(120, rel=0.1), 3, True)


def test_a_fit_recovers_rates_gifts_joining_and_choices(monkeypatch):
    monkeypatch.setattr("questledger.domain.simulation.live.calibration.WORLD_DAYS", [50, 150, 250, 300, 400, 600, 700])
    calibration = calibrated(PACK, evidence_of_bots(PACK, 79))

    profile = calibration.profile()
    (kind,) = profile.players.values()
    assert profile_format([PACK]).parse(profile_text(profile), "profile").value == profile
    assert [per_hour(profile.events["kill"], {"kind": each}) for each in ("wolf", "bear")] == [60, 15]
    assert (kind.starts_with.items, kind.income.items) == ({"gold": 300}, {"bait": 2})
    assert profile.joining[0] / sum(profile.joining) == pytest.approx(0.75, abs=0.1)
    assert kind.days_percent == pytest.approx(70, abs=8)
    assert kind.templates["bears"].take_percent < 65 < kind.templates["wolves"].take_percent
    assert [each.simulated for each in calibration.fits] == [
        pytest.approx(each.real, rel=0.3) for each in calibration.fits
    ]


def test_a_fit_shares_time_among_open_contracts_and_leaves_expiry_to_the_clock():
    pack = parse_pack("""
    boards: {main: {max_active: 2, resets: "0 5 * * *", on_reset: expire}}
    counters: {kills: {event: kill}}
    templates:
      fish: {objectives: {a: {event: catch, count: 999}}, penalty: {reputation: {guild: -1}}}
      hunt: {objectives: {a: {event: kill, where: {kind: bear}, count: 999}}}
    factions: {guild: }
    profile:
      events: {catch: {per_hour: 120}, kill: {per_hour: 40, ambient: 30}}
      players: {one: {multitasks: true}}
    """)
    profile, _ = counted_profile(pack, evidence_of_bots(pack, 6))

    (kind,), catch, kill = profile.players.values(), profile.events["catch"], profile.events["kill"]
    assert (catch.per_hour, kill.per_hour, kill.ambient) == pytest.approx((120, 40, 30), rel=0.15)
    assert kind.templates["fish"].success_percent == 100
    # A bot's joining is a session of its own.
    assert (kind.first_day_sessions, kind.sessions_per_day) == (2, 1)


def test_an_offer_that_a_shared_board_did_not_draw_is_not_taken_for_unwanted(monkeypatch):
    monkeypatch.setattr("questledger.domain.simulation.live.calibration.WORLD_DAYS", [30] * ROUNDS)
    text = """
    boards: {main: {shared: true, offers: 1, resets: "0 5 * * *"}}
    profile: {players: {one: {session_minutes: 5}}}
    templates:
      drawn: {max_per_period: 1}
    """
    players = evidence_of_bots(parse_pack(text), 4)

    (kind,) = calibrated(parse_pack(text + "  undrawn: {max_per_period: 1}"), players).profile().players.values()

    assert kind.templates["undrawn"].take_percent == kind.templates["drawn"].take_percent > 90


def test_purchases_are_fitted_as_spending_once_and_take_no_time(monkeypatch):
    monkeypatch.setattr("questledger.domain.simulation.live.calibration.WORLD_DAYS", [250] * ROUNDS)
    pack = parse_pack("""
    items: {gold: {start: 500}, hat: }
    boards: {main: , shop: }
    templates:
      dig: {reward: {items: {gold: 10}}}
      hat: {board: shop, cost: {items: {gold: 20}}, reward: {items: {hat: 1}}}
    profile: {players: {one: {session_minutes: 8, templates: {hat: {take_percent: 40}}}}}
    """)
    players = evidence_of_bots(pack, 40)

    calibration = calibrated(pack, players)

    (kind,) = calibration.profile().players.values()
    assert (kind.templates["hat"].errand_minutes, kind.spending) == (0, {})
    assert kind.errand_minutes == 4
    assert sum(each.attendance.spending_sessions for each in players) > 40
    (hats,) = (each for each in calibration.fits if each.template_id == "hat")
    assert hats.simulated == pytest.approx(hats.real, rel=0.25)


def attendance(random, plays, quits, minutes):
    days = int(random.integers(3, 29))
    alive = min(days, random.geometric(quits))
    active = [1, *(day for day in range(2, alive + 1) if random.random() < plays)]
    logs = random.normal(np.log(minutes), 0.3, len(active))
    return Attendance(days, len(active), active[-1], len(active), 0, int(np.exp(logs).sum()), logs.sum(), logs @ logs)


def test_rare_visitors_and_recent_joiners_are_not_taken_for_quitters():
    random = np.random.default_rng(5)
    truths = [(0.2, 0.02, 10)] * 700 + [(0.9, 0.1, 60)] * 300

    patterns, drawn = find_kinds([attendance(random, *each) for each in truths])

    rare, keen = sorted(patterns, key=lambda each: each.plays)
    assert (rare.share, rare.plays, keen.plays) == pytest.approx((0.7, 0.2, 0.9), abs=0.03)
    assert (rare.quits[-1], keen.quits[-1]) == pytest.approx((0.02, 0.1), rel=0.25)
    assert (drawn[:700] == patterns.index(rare)).mean() > 0.98


def test_quitting_that_slows_with_age_is_carried_on():
    random, attendances = np.random.default_rng(5), []
    for level in random.random(2000):
        alive = int((np.cumprod([1, *(1 - 0.2 * day**-0.6 for day in range(1, 14))]) > level).sum())
        attendances.append(Attendance(14, alive, alive, alive, 0, 20 * alive, 3.0 * alive, 9.1 * alive))

    (found,), _ = find_kinds(attendances)

    assert (*found.quits, found.quit_exponent) == pytest.approx((0.2, 0.2 * 2**-0.6, 0.6), rel=0.2)


def test_two_clear_kinds_are_found_among_few_players_and_one_kind_is_not_split():
    random = np.random.default_rng(5)
    light, heavy = ([attendance(random, *each) for _ in range(20)] for each in [(0.5, 0.01, 6), (0.9, 0.01, 18)])
    assert [len(find_kinds(each)[0]) for each in (light + heavy, light, heavy)] == [2, 1, 1]


def test_a_fit_counts_the_players_who_share_each_goal():
    pack = parse_pack("""
    goals:
      war: {event: kill, target: 999999}
      siege: {event: kill, target: 999999, group_by: guild}
    profile: {facts: {guild: [owls, foxes]}, players: {one: {}}, events: {kill: {per_hour: 4, ambient: true}}}
    """)
    profile, _ = counted_profile(pack, evidence_of_bots(pack, 20), 600)
    assert profile.players_per_goal == {"war": 600, "siege": pytest.approx(300, rel=0.2)}
    assert profile_format([pack]).parse(profile_text(profile), "profile").value == profile


@pytest.mark.parametrize(
    ("spent", "rule"),
    [
        (lambda held: held // 4, (0, 25, 0)),
        (lambda held: 500 * (held > 800), (500, 0, 800)),
        (lambda held: max(0, held - 300), (0, 100, 300)),
    ],
)
def test_spending_is_fitted_to_the_balance(spent, rule):
    visits = [Visit(0, 0, 1, {}, {"gold": spent(held)}, {"gold": held - spent(held)}) for held in range(4, 2000, 4)]
    found = fitted_spending(PACK, [[visits]])[0]["gold"]
    assert (found.amount, found.percent, found.above, found.chance_percent) == pytest.approx((*rule, 100), abs=4)


def test_savers_and_spenders_of_one_kind_keep_their_own_rules():
    pack = parse_pack("""
    items: {gold: }
    templates: {rest: {}}
    profile:
      income: {items: {gold: 100}}
      spending: {gold: [{share: 1, chance_percent: 0}, {share: 3, percent: 40, chance_percent: 80}]}
      players: {one: {sessions_per_day: 3, session_minutes: 5}}
    """)
    players = evidence_of_bots(pack, 40)
    savers = sum(not each.attendance.spending_sessions for each in players)

    (found,) = fitted_spending(pack, [[each.visits for each in players]])

    saving, spending = rules = found["gold"]
    assert 5 <= savers <= 15 and (saving.chance_percent, saving.share) == (0, pytest.approx(25 * savers, abs=5))
    assert (spending.percent, spending.chance_percent) == pytest.approx((40, 80), abs=5)
    assert [np.argmax(weights_of(rules, [(500, spent)] * 4)) for spent in (0, 200)] == [0, 1]


def test_bots_send_no_login_if_the_game_never_did():
    text = """
    counters: {streak: {event: login, mode: streak, resets: "0 4 * * *"}}
    templates: {rest: {}}
    profile: {each_session: [], players: {one: {session_minutes: 5}}}
    """
    pack = parse_pack(text)
    assert counted_profile(pack, evidence_of_bots(pack, 3))[0].each_session == ()


def test_facts_grow_with_play_and_copy_no_text_that_the_pack_lacks():
    players = [
        [
            Visit(day, hours, 1, {"level": 3 + 2 * hours, "clan": clan, "email": "a@b"}, {}, {})
            for day, hours in enumerate((0, pace, 5 * pace))
        ]
        for pace, clan in enumerate(["red"] * 5 + ["Anna's friends"] * 15, 1)
    ]
    facts = fitted_facts(PACK, players)
    assert facts.keys() == {"level", "clan"}
    assert (facts["level"].per_hour, facts["level"].per_day) == pytest.approx((2, 0), abs=0.01)
    assert facts["clan"] == ("other",) * 15 + ("red",) * 5
