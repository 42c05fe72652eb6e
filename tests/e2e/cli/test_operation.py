"""Keys, metrics and backups, on a real server with two workers."""

import json
import os
import signal
import socket
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

import httpx
import psycopg
import pytest
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families
from psycopg.conninfo import make_conninfo

from questledger.adapters.postgres import backups
from questledger.adapters.postgres.embedded.session import embedded_postgres
from questledger.entrypoints.cli.banner import KEY_VARIABLE, admin_key
from questledger.entrypoints.cli.main import main
from tests.support.servers import AUTH, Server, environment, eventually, questledger

# A new connection for each request, so that requests spread over the workers.
APART = {"connection": "close"}


def await_both_workers(server):
    seen = set()

    def both_have_answered():
        with suppress(httpx.TransportError):
            # A request id begins with a prefix of the worker's own.
            seen.add(server.client.get("/v1/pauses", headers=APART).headers["x-request-id"].split("-")[0])
        return len(seen) == 2

    eventually(both_have_answered)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("operation")
    with Server(folder, "--data", folder / "data", "--workers", 2, "--allow-private-webhooks") as server:
        server.data = folder / "data"
        await_both_workers(server)
        # A sweep that ended later would put off the one that a test asks for.
        eventually(lambda: scrape(server)["reconciliation_finished_timestamp_seconds",])
        yield server


@pytest.fixture
def run(monkeypatch):
    """Runs a command in this process, which is quicker than a new one."""
    for name in [name for name in os.environ if name.startswith("QUESTLEDGER_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def backup(run, database_url, tmp_path):
    """A small backup."""
    assert run("backup", tmp_path / "backup", "--database-url", database_url).exit_code == 0
    return tmp_path / "backup"


def scrape(server):
    families = text_string_to_metric_families(server.client.get("/metrics", headers=APART).text)
    return {
        (sample.name.removeprefix("questledger_"), *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in families
        for sample in family.samples
    }


def tables_of(url):
    with psycopg.connect(url) as connection:
        return connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()


@pytest.mark.slow
def test_metrics_add_up_over_workers_and_outlive_them(server):
    def play(players):
        for player in players:
            for method, path in (("PUT", ""), ("PUT", ""), ("POST", "/contracts/none/complete"), ("GET", "/nowhere")):
                server.client.request(method, f"/v1/players/metered-{player}{path}", headers=APART)
            server.client.get("/v1/pack", headers=APART | {"authorization": "none"})

    counted = [
        ("commands_total", "applied", "register"),
        ("commands_total", "replayed", "register"),
        ("commands_total", "refused", "complete"),
        ("refusals_total", "instance_not_found", "command"),
        ("refusals_total", "unauthenticated", "request"),
        ("refusals_total", "route_not_found", "request"),
        ("commit_entries_sum",),
        ("commit_seconds_count",),
    ]
    before = scrape(server)
    play(range(20))
    assert len({event["request_id"].split("-")[0] for event in server.events()}) == 2
    for worker in server.workers():
        os.kill(worker, signal.SIGKILL)
    await_both_workers(server)
    play(range(20, 25))

    for after in (scrape(server) for _ in range(4)):
        assert {name: after[name] - before.get(name, 0) for name in counted} == dict.fromkeys(counted, 25)


def test_metrics_show_what_reconciliation_finds(server):
    server.client.put("/v1/players/tampered")
    tamper = "UPDATE player SET head = previous_head, previous_head = head WHERE player_id = 'tampered'"
    with embedded_postgres(server.data) as url, psycopg.connect(url, autocommit=True) as connection:
        connection.execute(tamper)
        connection.execute("UPDATE background_job SET due_at = now() WHERE name = 'reconciliation'")
        try:
            assert eventually(lambda: scrape(server)["reconciliation_mismatches",]) == 1
        finally:
            connection.execute(tamper)


def test_metrics_show_the_lag_of_the_feed_and_of_each_webhook(server):
    # A receiver that takes connections and never answers.
    with socket.create_server(("127.0.0.1", 0)) as receiver:
        url = f"http://127.0.0.1:{receiver.getsockname()[1]}"
        webhook = server.client.post("/v1/webhooks", json={"url": url}).json()["id"]
        before = scrape(server)
        for player in ("late-1", "late-2"):
            server.client.put(f"/v1/players/{player}")
        assert server.client.get("/v1/feed").json()["items"]

        after = scrape(server)

        server.client.delete(f"/v1/webhooks/{webhook}")
    assert (before["webhook_lag_entries", webhook], after["webhook_lag_entries", webhook]) == (0, 2)
    assert before["webhook_lag_seconds", webhook] == 0 < after["webhook_lag_seconds", webhook]
    assert after["feed_position",] - before["feed_position",] == 2
    assert (after["feed_lag_seconds_count",], after["feed_stalled",], after["database_up",]) == (1, 0, 1)
    assert after["feed_lag_seconds_sum",] > 0


def test_a_key_made_and_revoked_on_the_command_line_reaches_every_worker(server, run):
    def statuses():
        headers = APART | {"authorization": f"Bearer {made.stdout.strip()}"}
        return {server.client.get("/v1/pack/versions", headers=headers).status_code for _ in range(6)}

    made = run("keys", "create", "eu-1", "--role", "game-server", "--data", server.data)
    assert statuses() == {200}

    assert run("keys", "revoke", "eu-1", "--data", server.data).exit_code == 0

    eventually(lambda: statuses() == {401}, timeout_s=5)
    assert run("keys", "list", "--data", server.data).stdout.split()[:3] == ["eu-1", "game_server", "revoked"]
    (listed,) = json.loads(run("keys", "list", "--json", "--data", server.data).stdout)
    assert listed["created_by"].startswith("cli:")


def test_a_backup_taken_under_load_restores_to_sound_books(server, run, tmp_path, empty_database_url):
    file, done = tmp_path / "backup", []

    def play():
        with httpx.Client(base_url=server.url, headers=AUTH, verify=False, trust_env=False) as client:
            for number in count():
                client.put(player := f"/v1/players/saved-{number}")
                contract = client.post(f"{player}/contracts", json={"template_id": "intro"}).json()["contract"]
                client.post(f"{player}/contracts/{contract['contract_instance_id']}/complete").raise_for_status()
                if done:
                    return

    with ThreadPoolExecutor() as pool:
        playing = pool.submit(play)
        try:
            eventually(lambda: server.client.get("/v1/players/saved-1").is_success)
            taken = questledger("backup", file, "--data", server.data, umask=0)
        finally:
            done.append(True)
        playing.result()

    assert (taken.returncode, taken.stderr) == (0, "")
    assert (list(tmp_path.iterdir()), stat.S_IMODE(file.stat().st_mode)) == ([file], 0o600)
    for place in (("--data", tmp_path / "restored"), ("--database-url", empty_database_url)):
        assert run("restore", file, *place).exit_code == 0
        verified = run("audit", "verify", *place)
        assert verified.exit_code == 0
        assert int(verified.stdout.split()[1].replace(",", "")) >= 4
    with Server(tmp_path, "--database-url", empty_database_url, "--workers", 1) as restored:
        (contract,) = restored.client.get("/v1/players/saved-0/contracts").json()["items"]
        again = restored.client.post(f"/v1/players/saved-0/contracts/{contract['contract_instance_id']}/complete")
        assert again.json()["replayed"]
        for path in ("/v1/players/saved-0", "/v1/players/saved-0/journal", "/v1/keys"):
            assert restored.client.get(path).json() == server.client.get(path).json()
        assert restored.client.put("/v1/players/newcomer").is_success


def test_nothing_is_overwritten(run, backup, database_url):
    content = backup.read_bytes()

    assert "exists already" in run("backup", backup, "--database-url", database_url).stderr
    assert "already has tables" in run("restore", backup, "--database-url", database_url).stderr
    assert backup.read_bytes() == content


def test_a_backup_that_is_cut_short_restores_nothing(run, backup, empty_database_url):
    backup.write_bytes(backup.read_bytes()[:-20])

    refused = run("restore", backup, "--database-url", empty_database_url)

    assert (refused.exit_code, tables_of(empty_database_url)) == (1, [])
    assert "end of file" in refused.stderr


def test_other_files_and_databases_are_refused(run, tmp_path, empty_database_url):
    assert "not appear to be a valid" in run("restore", __file__, "--data", tmp_path / "new").stderr
    assert "holds no Questledger data" in run("backup", tmp_path / "file", "--database-url", empty_database_url).stderr
    assert not list(tmp_path.iterdir())


def test_a_backup_that_fails_leaves_no_file(run, database_url, tmp_path):
    with psycopg.connect(database_url) as connection:
        connection.execute("CREATE TABLE guarded AS SELECT 1; ALTER TABLE guarded ENABLE ROW LEVEL SECURITY")
    # pg_dump gives up on reaching a table of which this role sees only some rows.
    reader = make_conninfo(database_url, options="-c role=pg_read_all_data")

    refused = run("backup", tmp_path / "backup", "--database-url", reader)

    assert "row-level security" in refused.stderr
    assert not list(tmp_path.iterdir())


def test_the_password_stays_off_the_command_lines(run, database_url, empty_database_url, tmp_path, monkeypatch):
    passwords, real_run = {}, subprocess.run

    def watch(command, **options):
        assert "s3cret" not in str(command)
        passwords[Path(command[0]).name] = options.get("env", {}).get("PGPASSWORD")
        return real_run(command, **options)

    monkeypatch.setattr(backups.subprocess, "run", watch)
    for command, url in (("backup", database_url), ("restore", empty_database_url)):
        assert run(command, tmp_path / "file", "--database-url", make_conninfo(url, password="s3cret")).exit_code == 0
    assert passwords["pg_dump"] == "s3cret"


@pytest.mark.parametrize("exists", [False, True])
def test_the_admin_key_and_its_folder_are_private(tmp_path, monkeypatch, exists):
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    data = tmp_path / "data"
    if exists:
        data.mkdir(mode=0o755)

    admin_key(data)

    assert [stat.S_IMODE(path.stat().st_mode) for path in (data, data / "admin.key")] == [0o700, 0o600]


def test_a_command_on_the_ledger_does_not_load_numpy(database_url, tmp_path):
    (pack := tmp_path / "pack.yaml").write_text("items: {gold: {}}")

    listed = questledger(
        "pack", "publish", pack, "--database-url", database_url, env=environment(PYTHONPROFILEIMPORTTIME="1")
    )

    imported = {line.rpartition("|")[2].strip() for line in listed.stderr.splitlines()}
    assert listed.returncode == 0 and "psycopg" in imported
    assert "numpy" not in imported
