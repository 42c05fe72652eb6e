import csv
import json
import re
from html.parser import HTMLParser

import pytest
from click.testing import CliRunner

from questledger.adapters.forecasts.charts import fan_chart
from questledger.adapters.packs import SAMPLE_PACK
from questledger.domain.simulation.report import PercentileSeries
from questledger.entrypoints.cli.main import main

PACK = """
name: "<script>alert(1)</script>"
items: {gold: {name: "[red]<b>Gold\\e[2J"}}
templates: {"=job": {reward: {items: {gold: %d}}}}
expectations: {modest: {reach: {items: {gold: 1000}}, by_day: 1, at_most_percent: 5}}
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.yaml").write_text(PACK % 5)
    (tmp_path / "new.yaml").write_text(PACK % 500)
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_a_report_needs_no_database_and_keeps_text_as_text(run, tmp_path):
    result = run("simulate", "--pack", "old.yaml", "--worlds", 12, "--days", 3, "--html", "r.html", "--csv", "r.csv")
    assert "[red]<b>Gold" in result.stdout
    assert "\x1b" not in result.stdout
    assert sorted(each.name for each in tmp_path.iterdir()) == ["new.yaml", "old.yaml", "r.csv", "r.html"]
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed((tmp_path / "r.html").read_text(encoding="utf-8"))
    assert sum(tag == "svg" for tag, _ in tags) == 7
    assert all(tag != "script" and "src" not in each and each.get("href", "#")[0] == "#" for tag, each in tags)
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [row["day"] for row in rows if row["measure"] == "balance"] == ["1", "2", "3"]
    assert [(row["subject"], row["value"]) for row in rows if row["section"] == "loop"] == [("'=job", "5")]


def test_a_fan_chart_has_classes_and_no_style():
    chart = fan_chart(PercentileSeries(*([float(level)] for level in (3, -1, 2, 3, 4, 5))), '"><script>')
    assert 'class="chart-outer"' in chart
    assert not re.search("style|<script|nan", chart)


def test_a_comparison_shows_what_moved(run, tmp_path):
    result = run("simulate", "--compare", "old.yaml", "new.yaml", "--worlds", 30, "--days", 2, "--html", "c.html")
    assert re.search(r"earned_gold .* \+[\d,]+ to \+[\d,]+", result.stdout)
    assert 'chart-before"' in (tmp_path / "c.html").read_text(encoding="utf-8")


def test_stored_worlds_answer_queries_and_match_their_trace(run, database_url):
    target = ("--database-url", database_url)
    report = json.loads(run("simulate", "--worlds", 1, "--days", 5, "--scope", "s", "--json", *target).stdout)

    def mean(expression, *more):
        return json.loads(run("outcomes", "query", expression, "--scope", "s", "--json", *more, *target).stdout)["mean"]

    trace = run("simulate", "--worlds", 1, "--days", 5, "--trace", 0).stdout
    assert mean("standing_dockers", "--given", "completions_intro > 0") == report["standings"]["dockers"]["p50"][-1]
    assert mean('outcome("item_credits", scope="s_day_2")') == report["economies"][0]["balance"]["p50"][1]
    assert f"item_credits {mean('earned_credits - spent_credits'):,.0f}" in trace
    assert len(re.findall("^day ", trace, re.MULTILINE)) == report["commands"]


def test_a_profile_is_checked_against_the_pack(run, tmp_path):
    (tmp_path / "p.yaml").write_text("players:\n  a: {avoid: [intr]}\n")
    result = run("simulate", "--pack", SAMPLE_PACK, "--profile", "p.yaml")
    assert result.exit_code == 1
    assert "p.yaml:2: players.a.avoid[0]: unknown template 'intr'; did you mean 'intro'?" in result.stderr


def test_a_failed_expectation_fails_the_check_and_the_publish(run, database_url, tmp_path):
    assert run("pack", "check", "old.yaml", "--simulate").exit_code == 0
    checked = run("pack", "check", "--simulate", "new.yaml", "--json")
    assert (checked.exit_code, json.loads(checked.stdout)["expectations"][0]["result"]) == (1, "failed")
    publish = ("pack", "publish", "new.yaml", "--database-url", database_url, "--audit-log", "audit.log")
    refused = run(*publish)
    assert refused.exit_code == 1
    assert "modest" in refused.stderr
    assert run(*publish, "--force").stdout == "Published version 1.\n"
    events = [json.loads(line)["event"] for line in (tmp_path / "audit.log").read_text().splitlines()]
    assert events == ["pack_refused", "pack_published", "pack_forced"]


def test_numbers_go_to_a_sheet_and_back(run, tmp_path):
    sheet = run("pack", "export", "--csv", "old.yaml").stdout
    (tmp_path / "n.csv").write_text(sheet.replace(",5,,5,", ",500,,5,", 1))
    assert "5 -> 500" in run("pack", "apply", "old.yaml", "--csv", "n.csv").stdout
    assert (tmp_path / "old.yaml").read_text() == PACK % 500
    assert run("pack", "export", "old.yaml", "--csv", "new.yaml").exit_code == 2
