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
