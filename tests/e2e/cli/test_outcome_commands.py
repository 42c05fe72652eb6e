import json

import pytest
from click.testing import CliRunner

from questledger.entrypoints.cli.main import main


@pytest.fixture
def run(database_url, tmp_path, monkeypatch):
    """Runs `questledger outcomes` in a folder that holds a season's table and a folder of its games."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "season.csv").write_text("team,wins,theta[1]\nKC,12,0.5\nKC,14,6.5\nKC,9,7\nKC,14,1\n")
    (tmp_path / "games").mkdir()
    (tmp_path / "games" / "g1.csv").write_text("home_win\n1\n1\n0\n0\n")

    def run(*arguments, status=0):
        result = CliRunner().invoke(
            main, ["outcomes", *arguments, "--database-url", database_url], catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result.stderr if status else result.stdout

    return run


def test_a_season_is_imported_with_its_games_then_asked_exported_and_pruned(run, tmp_path):
    (tmp_path / "run.yaml").write_text('description: "Week\\e[2J 1"\nslots: {team: [KC]}\nmeta: {seed: 7}\n')
    season = ("import", "season.csv", "--scope", "nfl", "--ignore", "team")
    assert "Published 2 contexts" in run(*season, "--game", "games", "--simulation", "run.yaml")
    run("import", "games/g1.csv", "--scope", "g2", "--season", "nfl")

    given = ("--given", 'outcome("home_win", scope="g2")')
    answer = json.loads(run("query", 'wins >= 12 and not outcome("theta[1]") > 5', "--scope", "nfl", *given, "--json"))
    histogram = run("query", "wins", "--scope", "nfl", "--bins", "2").splitlines()[-2:]

    assert (answer["probability"], answer["versions"]) == (0.5, {"nfl": 1, "g2": 1})
    assert histogram == [" 9 to 11  25.0%  " + "█" * 13 + "▍", "12 to 14  75.0%  " + "█" * 40]
    assert "Week [2J 1\nGames of nfl in the same worlds: g1, g2" in run("discover", "--scope", "nfl")
    run("export", "out.parquet", "--scope", "nfl", "--outcome", "wins")
    run("import", "out.parquet", "--scope", "nfl")
    assert run("export", "--scope", "nfl").split() == ["wins", "12", "14", "9", "14"]
    assert "Deleted 1 context" in run("prune", "--keep", "1")
    assert [each["scope_id"] for each in json.loads(run("list", "--json"))] == ["g1", "g2", "nfl"]


def test_templates_come_from_a_file_and_errors_name_their_place(run, tmp_path):
    (tmp_path / "t.yaml").write_text("templates:\n  - {outcome_id_template: good, expression: wins > 12}\n")
    (tmp_path / "out.csv").write_text("kept")
    assert "'KC' is not a number" in run("import", "season.csv", "--scope", "nfl", status=1)
    run("import", "season.csv", "--scope", "nfl", "--ignore", "team")

    run("templates", "t.yaml")

    assert run("query", "-theta[1]", "--scope", "nfl").startswith("mean       -3.75")
    assert "= wins > 12" in run("templates")
    assert run("query", "good", "--scope", "nfl").startswith("probability  0.5 ± 0.29")
    assert run("query", "1 + win", "--scope", "nfl", status=1).endswith("  1 + win\n      ^\n")
    assert "Did you mean wins?" in run("export", "out.csv", "--scope", "nfl", "--outcome", "win", status=1)
    assert (tmp_path / "out.csv").read_text() == "kept"
    assert "No such file" in run("export", "nowhere/out.csv", "--scope", "nfl", status=1)
    assert "no file gone.csv" in run("import", "season.csv", "--scope", "nfl", "--game", "g=gone.csv", status=2)


def test_the_chains_of_a_fit_are_imported_together(run, tmp_path):
    for n in (1, 2):
        (tmp_path / f"{n}.csv").write_text(f"lp__,é\n-9,80\n# Adaptation terminated\n-1,{n}\n", "cp1252")

    run("import", "1.csv", "2.csv", "--scope", "fit", "--game", "g=2.csv", "--game", "g=1.csv", "--encoding", "cp1252")

    assert run("export", "--scope", "fit", "--outcome", "é").split() == ["é", "1", "2"]
    assert run("export", "--scope", "g", "--outcome", "é").split() == ["é", "2", "1"]


def test_a_url_chooses_clickhouse(run, tmp_path):
    elsewhere = ("--outcomes-url", f"chdb://{tmp_path / 'clickhouse'}")

    run("import", "games/g1.csv", "--scope", "s", *elsewhere)

    assert json.loads(run("query", "home_win", "--scope", "s", "--json", *elsewhere))["probability"] == 0.5
    assert "has not been imported" in run("query", "home_win", "--scope", "s", status=1)
    assert "must start with clickhouse://" in run("list", "--outcomes-url", "mysql://x", status=1)
