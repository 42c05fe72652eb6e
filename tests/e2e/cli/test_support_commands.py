"""The commands of docs/support.md and docs/audit.md, on PostgreSQL."""

import asyncio
import gzip
import json
import re
import shutil
import subprocess
from pathlib import Path

import psycopg
import pytest
from click.testing import CliRunner

from questledger.domain.players import commands as c
from questledger.entrypoints.cli.main import main
from tests.support.local_game import PLAYER, Game, refused
from tests.support.wired_ledger import PACK, open_stack

ROOT = Path(__file__).parents[3]
AUDIT_PAGE = (ROOT / "docs" / "audit.md").read_text()


@pytest.fixture
def run(database_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    play(database_url, c.Register("p1"), c.Issue("p1", "hunt"), c.Report("p1", [c.Event("e", "kill", 2)]))
    play(database_url, c.Register("p2"))

    def run(*arguments, status=0, **options):
        result = CliRunner().invoke(
            main, [*arguments, "--database-url", database_url], catch_exceptions=False, **options
        )
        assert result.exit_code == status, result.output
        return result

    return run


def play(database_url, *commands, log="server.log"):
    async def work():
        async with open_stack(database_url, audit_log=log) as stack:
            await stack.run_all(commands)

    asyncio.run(work())


def test_an_import_names_bad_rows_keeps_its_log_and_is_safe_to_repeat(run):
    Path("players.csv").write_text("player_id,items.iron,standings.guild\na,5,1\nb,2,500\np1,9,\n,1,\nc,1,\n")

    dry = run("players", "import", "players.csv", "--dry-run", status=1)
    assert not Path("questledger-logs").exists()
    first = run("players", "import", "players.csv", status=1)
    again = run("players", "import", "players.csv", "--json", status=1)

    assert first.stdout == dry.stdout.replace("Would import", "Imported") and "+6  items.iron" in first.stdout
    assert re.findall(r"Line (\d)", first.stderr) == ["3", "4", "5"]
    assert list(json.loads(again.stdout).values())[:4] == [0, 2, 1, 2]
    log = re.search(r"The audit log goes to (.+)", first.stderr)[1]
    assert "Checked 2 logged entries against the journal: no" in run("audit", "verify", "--log", log).stdout


def test_a_second_file_adds_to_the_first_and_a_doubtful_one_imports_nothing(run):
    Path("items.csv").write_text(
        "player_id,items.iron\n" + "".join(f"n{n},1\n" for n in range(600)) + "é,5\n", "cp1252"
    )
    Path("standings.csv").write_text("player_id,items.iron,standings.guild\né,,7\n", "utf-8")

    def held():
        player = json.loads(run("players", "export", "é").stdout)["player"]
        return player["items"], player["standings"]

    assert "Line 602 is not UTF-8" in run("players", "import", "items.csv", status=1).stderr
    assert "Imported 601 players" in run("players", "import", "items.csv", "--encoding", "cp1252").stdout
    run("players", "import", "standings.csv")
    assert held() == ({"iron": 5}, {"guild": 7})
    run("players", "import", "standings.csv", "--replace")
    assert held() == ({"iron": 0}, {"guild": 7})


def test_a_wrong_reward_is_paused_repaired_and_explained(run):
    repair = ("contracts", "repair", "hunt", "--pack-version", "1", "--reverse")

    run("contracts", "pause", "hunt", "--reason", "pays too much")
    assert "pays too much" in run("contracts", "paused").stdout
    dry = run(*repair, "--dry-run")
    assert "needs a reason" in run(*repair, status=1).stderr
    done = run(*repair, "--reason", "pays too much")
    run("contracts", "resume", "hunt")

    assert done.stdout == dry.stdout.replace("Would change", "Changed") and "-10  items.iron" in done.stdout
    assert run("contracts", "paused").stdout == ""
    told = run("audit", "show", "p1", "--template", "hunt").stdout
    assert "+10 iron, for completing hunt #1" in told and "-10 iron, by the reversal of hunt #1" in told
    latest = run("audit", "show", "p1", "--newest-first", "--limit", "1", "--since", "2020-01-01", "--json")
    assert json.loads(latest.stdout)["reason"] == "pays too much"


def test_a_player_is_exported_and_then_erased_only_on_request(run):
    run("players", "export", "p1", "-o", "p1.json")
    run("players", "erase", "p1", input="n\n", status=1)
    erased = run("players", "erase", "nobody", "p1", "--yes", "--audit-log", "erase.log", status=1)

    export = json.loads(Path("p1.json").read_text())
    assert (export["completions"], len(export["journal"])) == ({"hunt": 1}, 3)
    assert export["player_key"] in erased.stdout and "'nobody' is not registered" in erased.stderr
    run("audit", "verify", "--log", "server.log", "erase.log")
    assert "none of these logs records the erasure" in run("audit", "verify", "--log", "server.log", status=1).stdout


def test_a_history_that_was_replaced_whole_passes_alone_and_fails_against_the_log(run, database_url):
    tables = "player, journal, claim, contract_instance"
    with psycopg.connect(database_url) as connection:
        connection.execute(f"SET session_replication_role = replica; TRUNCATE {tables}")
    play(database_url, c.Register("p1"), c.Grant("p1", {"iron": 999}, idempotency_key="k"), log="forger.log")

    run("audit", "verify")
    found = run("audit", "verify", "--log", "server.log", status=1).stdout

    assert "'p1', entry 1: the journal's entry is missing or is not the one" in found
    assert "'p2', entry 1: the log has this entry, and the player is gone" in found


def test_logs_are_read_in_any_order_among_other_lines(run):
    *_, first, second, third, fourth = Path("server.log").read_bytes().splitlines(keepends=True)
    Path("a.log").write_bytes(b"Listening on \xff\n[1, 2]\n" + fourth + b"web-1 | " + first + third[:60])
    Path("b.log.gz").write_bytes(gzip.compress(third[:60] + third + second))
    Path("other.log").write_text("nothing to see\n")

    checked = run("audit", "verify", "--log", "a.log", "--log", "b.log.gz").stdout

    assert "Checked 4 logged entries against the journal: no mismatches. Passed over 3 lines" in checked
    assert "prove nothing" in run("audit", "verify", "--log", "other.log", status=1).stderr


@pytest.mark.skipif(not shutil.which("jq"), reason="the recipes are written for jq")
def test_the_recipes_answer_their_questions_from_the_log_alone(tmp_path):
    game = Game(PACK)
    game.run(c.Grant(PLAYER, {"iron": 5}, idempotency_key="k", reason="apology", correlation_id="T-1"), actor="desk")
    contract_id = game.finish("escort").contract.contract_instance_id
    with refused("insufficient_items"):
        game.run(c.Spend(PLAYER, {"iron": 99}, idempotency_key="s"))
    game.run(c.Spend(PLAYER, {"iron": 7}, idempotency_key="s"))
    game.run(c.Reverse(PLAYER, contract_id, reason="exploit", correlation_id="T-1"), actor="desk")
    game.pause("escort")
    (tmp_path / "audit.log").write_text("".join(json.dumps(event) + "\n" for event in game.audit_log()))

    recipes = re.findall(r"```sh\n(jq .*?)```\n\n```text\n(.*?)```", AUDIT_PAGE, re.DOTALL)

    assert len(recipes) == AUDIT_PAGE.count("```sh\njq ") >= 6
    for recipe, shown in recipes:
        answer = subprocess.run(recipe, shell=True, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
        assert answer == shown


def test_every_event_that_is_logged_is_documented():
    sources = [
        path.read_text() for part in ("domain", "adapters", "entrypoints") for path in (ROOT / part).rglob("*.py")
    ]
    events = {name for source in sources for name in re.findall(r'\.event\(\s*"(\w+)"', source)}

    assert len(events) > 15
    assert [name for name in events if f"`{name}`" not in AUDIT_PAGE] == []


def test_a_grant_is_previewed_paid_once_listed_and_reversed(run):
    Path("list.csv").write_text("player_id,minutes\np1,3\nnobody,4\n")
    grant = ("players", "grant", "--item", "iron=5", "--item", "herb=1", "--key", "sorry")

    assert "Would pay 2 players: 10 iron, 2 herb in all." in run(*grant, "--all", "--dry-run").stdout
    for _ in range(2):
        paid = run(*grant, "--from", "list.csv", "--reason", "outage", status=1)
        assert "1 paid" in paid.stdout and "'nobody' is not registered" in paid.stderr
    assert re.search(r"sorry +paid +1 ", run("players", "grants").stdout)
    assert "up to 5 iron, 1 herb from 1 player" in run("players", "reverse-grant", "sorry", "--dry-run").stdout
    assert "1 gave it all back" in run("players", "reverse-grant", "sorry", "--reason", "oops").stdout
    assert "either --all or --from" in run(*grant, status=2).stderr
    assert "ID=N" in run(*grant, "--all", "--item", "iron=1,000", status=2).stderr
    assert "by the reversal of the mass grant sorry" in run("audit", "show", "p1").stdout


def test_an_empty_value_as_from_an_unset_variable_neither_widens_a_repair_nor_starts_another_ledger(run):
    repair = ("contracts", "repair", "hunt", "--pack-version", "1", "--reverse", "--reason", "oops")

    migrated = CliRunner().invoke(main, ["migrate", "--database-url", ""])

    assert migrated.exit_code == 2 and "--database-url is empty" in migrated.stderr
    for option in ("--since", "--until"):
        assert "Write it as" in run(*repair, option, "", status=2).stderr


def test_a_repair_takes_times_and_players_and_a_restart_passes_the_audit(run):
    repair = ("contracts", "repair", "hunt", "--pack-version", "1", "--reverse", "--dry-run")
    assert "1 reversed" in run(*repair, "--player", "p1", "--since", "2020-01-01").stdout
    assert "of 0 players" in run(*repair, "--until", "2020-01-01").stdout

    run("players", "erase", "p1", "--yes", "--audit-log", "server.log")
    assert "can play again" in run("players", "restart", "p1", "--audit-log", "server.log").stdout
    run("audit", "verify", "--log", "server.log")
