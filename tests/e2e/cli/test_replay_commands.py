"""`audit replay` and `backtest`, on PostgreSQL."""

import asyncio
import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from questledger.domain.players import commands as c
from questledger.entrypoints.cli.main import main
from tests.support.forgery import forge
from tests.support.wired_ledger import PACK, open_stack

MARKUP = "<b>p1"


@pytest.fixture
def run(database_url, tmp_path, monkeypatch):
    async def play():
        async with open_stack(database_url) as stack:
            for id_ in (MARKUP, "p2"):
                await stack.run_all([c.Register(id_), c.Issue(id_, "hunt"), c.Report(id_, [c.Event("e", "kill", 2)])])
            await stack.run(c.Spend("p2", {"iron": 10}, idempotency_key="shop"))

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, [*arguments, "--database-url", database_url], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    monkeypatch.chdir(tmp_path)
    asyncio.run(play())
    Path("same.yaml").write_text(PACK)
    Path("draft.yaml").write_text(PACK.replace("iron: 10", "iron: 8"))
    return run


def test_replay_names_a_wrong_amount_that_verify_cannot_see(run, database_url):
    def richer(entry):
        changes = [replace(each, items={"iron": 300}) if hasattr(each, "items") else each for each in entry.changes]
        return replace(entry, changes=changes)

    assert run("audit", "replay").stdout == "Replayed 7 entries of 2 players: no mismatches.\n"
    forge(database_url, MARKUP, 3, richer)

    named = run("audit", "replay", "--html", "replay.html", status=1).stdout

    assert "no mismatches" in run("audit", "verify").stdout
    assert named.startswith(f"player '{MARKUP}', entry 3: it moved +300 of the item iron, and the rules give +10\n")
    assert json.loads(run("audit", "replay", "--json", status=1).stdout)["mismatches"][0]["seq"] == 3
    assert "&lt;b&gt;p1" in Path("replay.html").read_text()


def test_a_backtest_says_what_changes_and_what_no_longer_fits(run):
    printed = " ".join(run("backtest", "--pack", "draft.yaml", "--html", "report.html").stdout.split())

    page = Path("report.html").read_text()
    for text in (printed, page):
        assert "Players did not get to react" in text and "refuses 1 of 7 commands (14.3%)" in text
    assert "iron gained 20 16 -4 -20.0%" in printed and "iron p2 0 8 +8" in printed
    assert "&lt;b&gt;p1" in page and MARKUP not in page
    assert "The draft makes no difference." in " ".join(run("backtest", "--pack", "same.yaml").stdout.split())
    sample = json.loads(run("backtest", "--pack", "draft.yaml", "--sample", "1", "--json").stdout)
    assert (sample["players"], sample["players_in_ledger"], sample["differs"]) == (1, 2, True)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--pack", "missing.yaml"], 1, "missing.yaml"),
        (["--pack", "draft.yaml", "--since", "last week"], 2, "Write it as"),
        (["--pack", "draft.yaml", "--since", "2999-01-01"], 1, "sent a command since 2999-01-01"),
        (["--pack", "draft.yaml", "--html", "nowhere/report.html"], 1, "its folder does not exist"),
    ],
)
def test_a_backtest_names_the_cause_of_bad_input(run, arguments, status, message):
    assert message in run("backtest", *arguments, status=status).stderr
