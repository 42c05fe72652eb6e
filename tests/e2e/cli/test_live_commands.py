"""Capture, fit, and forecasts from live play, as commands on the journal of scripted players."""

import json
from collections import Counter

import pytest
from click.testing import CliRunner

from questledger.entrypoints.cli.main import main
from tests.support.scripted_players import Habits, Population
from tests.support.servers import AUTH, Server

BRIEF = Habits(focus=0.8, sessions_a_day=0.5, minutes=6, lifetime_days=900, spending="share")


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.slow
def test_the_loop_from_live_players_to_a_forecast(tmp_path, seeded_url, monkeypatch):
    monkeypatch.setattr("questledger.domain.services.forecasts.live.ROUNDS", 1)
    monkeypatch.setattr("questledger.domain.simulation.live.calibration.WORLD_DAYS", [1])
    with Server(tmp_path, "--database-url", seeded_url, "--test-clock", "--no-worker", "--workers", 1) as server:
        population = Population(server.port, AUTH, BRIEF, players=36, days=2, seed=1)
        population.play_until(3)
        played = [each for each in population.players if each.played_s]
        # Registering again journals what has expired.
        now_held = [server.client.put(f"/v1/players/{each.id}").json()["items"]["credits"] for each in played]
        population.play_until(4)
    profile, page = tmp_path / "players.yaml", tmp_path / "page.html"

    def report(*arguments):
        result = run(*arguments, "--json", "--html", page, "--database-url", seeded_url)
        assert result.exit_code == 0, result.output
        assert "player-" not in result.stdout + page.read_text()
        return json.loads(result.stdout)

    stored = report("outcomes", "capture", "--scope", "live", "--days", 2)
    spent = stored["report"]["economies"][0]["sinks"]["spent in the game"] * stored["players"]
    assert (stored["players"], round(spent)) == (len(played), sum(each.spent for each in played))
    assert "Real players of Cloudwharf" in page.read_text()
    exported = run("outcomes", "export", "--scope", "live", "--outcome", "item_credits", "--database-url", seeded_url)
    held = Counter(int(line.split(",")[-1]) for line in exported.stdout.split()[1:])

    fitted = report("profile", "fit", "--output", profile, "--until", "2031-01-10")
    assert (fitted["players"], fitted["profile"]["players"]["regular"]["starts_with"]) == (
        len(played),
        {"items": {"credits": 120}},
    )

    against = report("simulate", "--profile", profile, "--worlds", 10, "--against", "live")
    assert (against["players"], against["days"], "<svg" in page.read_text()) == ([len(played), 10], 2, True)

    ahead = report("simulate", "--profile", profile, "--worlds", len(played), "--days", 1, "--from-live")
    (credits,) = (each for each in ahead["economies"] if each["item_id"] == "credits")
    before = credits["balance"]["mean"][0] - credits["earned"]["mean"][0] + credits["spent"]["mean"][0]
    assert before == pytest.approx(sum(now_held) / len(played))

    groups = report("outcomes", "compare", "item_credits > 150", "item_credits <= 150", "--scope", "live")
    assert groups["players"][0] == sum(count for credits, count in held.items() if credits > 150)


def test_solving_exits_1_when_no_value_will_do(tmp_path):
    (pack := tmp_path / "pack.yaml").write_text("""
    items: {gold: }
    templates: {dig: {max_completions: 1, reward: {items: {gold: 5}}}}
    expectations: {rich: {mean: item_gold, at_least: 99, by_day: 1}}
    """)
    result = run(
        "simulate",
        "--pack",
        pack,
        "--worlds",
        10,
        "--solve",
        "templates.dig.reward.items.gold",
        "--for",
        "rich",
        "--between",
        5,
        9,
    )
    assert (result.exit_code, "No value tried from 5 to 9 meets it." in result.stdout) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("simulate --solve a.b", "needs both"),
        ("simulate --solve a.b --for c --days 3", "cannot go with --days"),
        ("simulate --against live --from-live", "cannot go with --from-live"),
        ("simulate --from-live --data missing", "There is no data"),
        ("profile fit --output missing/players.yaml", "its folder does not exist"),
    ],
)
def test_a_command_that_cannot_work_is_refused_at_once(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run(*arguments.split())
    assert result.exit_code and cause in result.stderr
