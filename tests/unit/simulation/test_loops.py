import msgspec
import pytest

from questledger.adapters.forecasts import tables
from questledger.domain.simulation import loops
from questledger.domain.simulation.report import ForecastReport, report_of

PLAYER = "{session_minutes: 60, errand_minutes: 1, success_percent: 80, multiplier_percent: 200}"
PACK = """
items: {gems: , token: }
factions:
  guild: {ranks: {friend: {from: 100}}, %s}
  ally: {spillover: {guild: {percent: 100}}}
templates:
  gift: {max_completions: 1, reward: {reputation: {guild: 100}, items: {token: 5}}}
  %s
"""
FAVOUR = "favour: {reward: {reputation: {guild: 100}}}"
CASH = "cash: {requires: {rank: {guild: friend}}, reward: {reputation: {guild: -100}, items: {gems: 50}}}"
SWAP = "swap: {%s objectives: {o: {hand_in: token}}, reward: {items: {token: 1}}}"


@pytest.fixture
def report(play):
    return lambda *templates, guild="": report_of(
        play(PACK % (guild, "\n  ".join(templates)), player=PLAYER, worlds=3, days=2)
    )


@pytest.mark.parametrize(
    ("templates", "names"),
    [
        ([FAVOUR, CASH], ["favour + cash"]),
        ([CASH], []),
        (["favour: {cooldown: PT1H, reward: {reputation: {guild: 100}}}", CASH], []),
        (["favour: {reward: {reputation: {ally: 100}}}", CASH], ["favour + cash"]),
        (["oath: {max_completions: 1, penalty: {reputation: {guild: 100}}}", CASH], ["cash + oath (abandoned)"]),
        (
            ["favour: {requires: {standing: {guild: {max: 0}}}, reward: {reputation: {guild: 100}}}", CASH],
            ["favour + cash"],
        ),
        (["theft: {reward: {reputation: {guild: -5}, items: {gems: 1}}}", CASH], ["theft"]),
        (["job: {requires: {standing: {guild: {max: 99}}}, reward: {reputation: {guild: 1}, items: {gems: 1}}}"], []),
        ([SWAP % ""], []),
        ([SWAP % "multiplier_percent: {min: 100, max: 200},"], ["swap"]),
        (
            [
                "favour: {objectives: {o: {hand_in: token}}, reward: {reputation: {guild: 100}}}",
                "cash: {requires: {standing: {guild: 100}}, reward: {reputation: {guild: -100}, items: {gems: 3}}}",
                "buy: {objectives: {o: {hand_in: gems, count: 2}}, reward: {items: {token: 1}}}",
            ],
            ["favour + cash + buy"],
        ),
    ],
)
def test_loops_run_through_standing_gates_and_penalties(report, templates, names):
    assert [row[0] for row in tables.loops(report(*templates)).rows] == names


def test_a_loop_gives_its_gain_for_each_contract(report):
    [loop] = report(FAVOUR, CASH).loops

    assert loop.items == {"gems": pytest.approx(25)}


@pytest.mark.parametrize("cap", ["per_day: 100", "up_to: 99"])
def test_a_cap_on_the_standing_breaks_the_loop(report, cap):
    assert report(FAVOUR, CASH, guild=f"caps: {{favour: {{{cap}}}}}").loops == []


def test_the_report_says_what_the_search_left_out(report):
    note = tables.loops(report("secret: {hidden: true}", "elite: {requires: {items: {gems: 1}}}")).note

    assert "None found" in note
    assert "no bot completed (elite); hidden templates (secret)" in note


def test_a_search_that_stops_early_does_not_say_none_found(report, monkeypatch):
    monkeypatch.setattr(loops, "MAX_LINEAR_PROGRAMS", 1)

    note = tables.loops(report(FAVOUR, CASH)).note

    assert "None found" not in note
    assert "stopped at its limit" in note


def test_a_report_stored_without_the_newer_fields_decodes(report):
    stored = msgspec.to_builtins(report(FAVOUR, CASH))
    del stored["loop_coverage"], stored["loops"][0]["abandoned"]

    table = tables.loops(msgspec.json.decode(msgspec.json.encode(stored), type=ForecastReport))

    assert (table.rows[0][0], "older version" in table.note) == ("favour + cash", True)


LIVE = """
items: {gold: {start: 100}, ore: , gems: , energy: {start: 50, regenerates: {amount: 1, every: PT1M, up_to: 50}}}
factions: {guild: {ranks: {master: {from: 100, reward: {items: {gems: 6}}}}, %s}}
counters:
  jobs: {ledger_event: contract_completed}
  logins: {event: login, mode: streak, resets: "0 0 * * *"}
experiments: {trial: {arms: {a: 1, b: 1}}}
templates:
  %s
"""
BUY = "buy: {%s cost: {items: {gold: 10}}, reward: {items: {ore: 1}}}"
SELL = "sell: {%s cost: {items: {ore: 1}}, reward: {items: {gold: %d}}}"
JOB = "job: {%s reward: {reputation: {guild: 50}}}"
PRESTIGE = "prestige: {requires: {rank: {guild: master}}, reward: {resets: {factions: [guild]}}}"
CHEST = "chest: {requires: {counters: {%s: 2}}, reward: {items: {gems: 9}, resets: {counters: [%s]}}}"
RAID = "raid: {cost: {items: {energy: 10}}, reward: {items: {gold: 10}}}"
REFILL = "refill: {cost: {items: {gold: 10}}, reward: {choose: {x: {items: {ore: 1}}, y: {items: {energy: %d}}}}}"
PERK = "perk: {cost: {reputation: {guild: 50}}, reward: {items: {gems: 4}}}"
BONUS = "bonus: {board: extra, auto_complete: true, objectives: {o: {%s}}, reward: {items: {gems: 1}}}"


@pytest.mark.parametrize(
    ("templates", "guild", "found"),
    [
        ([BUY % "", SELL % ("", 6)], "", []),
        ([BUY % "", SELL % ("", 12)], "", [({"buy", "sell"}, {"gold"})]),
        ([BUY % "cooldown: PT1H,", SELL % ("", 12)], "", []),
        ([JOB % "", PRESTIGE], "", [({"job", "prestige"}, {"gems"})]),
        ([JOB % "", PRESTIGE], "caps: {'*': {per_day: 100}}", []),
        ([JOB % "cost: {items: {energy: 10}},", PRESTIGE], "", []),
        ([JOB % "", CHEST % ("jobs", "jobs")], "", [({"job", "chest"}, {"gems"})]),
        ([JOB % "cooldown: PT10M,", CHEST % ("jobs", "jobs")], "", []),
        ([CHEST % ("logins", "logins")], "", []),
        ([RAID], "", []),
        ([RAID, REFILL % 10], "", []),
        ([RAID, REFILL % 20], "", [({"raid", "refill"}, {"energy"})]),
        ([JOB % "", PERK], "", [({"job", "perk"}, {"gems"})]),
        ([JOB % "cooldown: PT10M,", PERK], "", []),
    ],
)
def test_loops_run_through_costs_counters_and_prestige(play, templates, guild, found):
    forecast = play(LIVE % (guild, "\n  ".join(templates)), player="{session_minutes: 30}", worlds=1, days=2)
    report = report_of(forecast)

    assert report.loop_coverage.never_completed == []
    assert [(set(each.template_ids), set(each.items)) for each in report.loops][:1] == found


@pytest.mark.parametrize(
    ("job", "objective", "found"),
    [
        ("", "ledger_event: contract_completed, where: {template: job}", [{"job", "bonus"}]),
        ("cooldown: PT10M,", "ledger_event: contract_completed, where: {template: job}", []),
        ("", "event: login", []),
    ],
)
def test_an_objective_that_play_does_not_advance_needs_its_cause_in_the_loop(play, job, objective, found):
    pack = LIVE % ("", f"{JOB % job}\n  {BONUS % objective}") + "boards: {main: , extra: {auto_issue: true}}"
    report = report_of(play(pack, player="{session_minutes: 30}", worlds=1, days=1))

    assert report.loop_coverage.never_completed == []
    assert [set(each.template_ids) for each in report.loops] == found


def test_no_loop_joins_two_arms_of_an_experiment(play):
    templates = [BUY % "requires: {experiment: {trial: a}},", SELL % ("requires: {experiment: {trial: b}},", 12)]
    player = "{starts_with: {items: {ore: 1}}}"
    report = report_of(play(LIVE % ("", "\n  ".join(templates)), player=player, worlds=8, days=1))

    assert (report.loop_coverage.never_completed, report.loops) == ([], [])
