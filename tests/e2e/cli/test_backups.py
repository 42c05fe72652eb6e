"""Backups across schemas, roles, poolers and versions, upgrades of the embedded cluster, and wrong targets."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest
from click.testing import CliRunner
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from questledger.adapters.postgres import archives, backups
from questledger.adapters.postgres.embedded import cluster
from questledger.adapters.postgres.embedded.binaries import client_programs, find_installation, newest_installation
from questledger.adapters.postgres.embedded.session import embedded_postgres
from questledger.entrypoints.cli.main import main
from tests.support.clusters import new_database, postgres_program
from tests.support.servers import free_port, questledger

PACK = "items: {gold: {}}\nfactions: {town: {}}\nboards: {main: {}}\ntemplates: {intro: {}}\n"
PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Runs a command in this process, in an empty folder."""
    for name in [name for name in os.environ if name.startswith("QUESTLEDGER_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    Path("pack.yaml").write_text(PACK)
    Path("players.ndjson").write_text('{"player_id": "ada", "items": {"gold": 5}}\n')

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.description and [row[0] for row in cursor]


def start_ledger(run, *target):
    run("migrate", *target)
    run("pack", "publish", "pack.yaml", *target)
    run("players", "import", "players.ndjson", *target)


def assert_works(run, *target):
    Path("more.ndjson").write_text('{"player_id": "bob", "items": {"gold": 1}}\n')
    run("players", "import", "more.ndjson", *target)
    run("players", "erase", "bob", "--yes", *target)
    assert "no mismatches" in run("audit", "verify", *target)
    assert "ada" in run("players", "export", "ada", *target)


def role_with_schema(url, schema):
    """The URL of a new role that can create objects in one schema, and nowhere else."""
    role = f"role_{uuid4().hex}"
    sql(url, f"CREATE ROLE {role} LOGIN; CREATE SCHEMA {schema} AUTHORIZATION {role}")
    sql(url, f"ALTER ROLE {role} SET search_path = {schema}")
    return make_conninfo(url, user=role)


def ledger_schemas(url):
    return sql(url, "SELECT schemaname FROM pg_tables WHERE tablename = 'questledger_migrations'")


@pytest.mark.parametrize("schema", [pytest.param("questledger", marks=pytest.mark.slow), '"It\'s a ""Ledger"".*"'])
def test_a_backup_moves_between_schemas_and_roles(run, postgres, empty_database_url, schema):
    source = role_with_schema(empty_database_url, schema)
    start_ledger(run, "--database-url", source)
    assert "1 player," in run("backup", "first", "--database-url", source)

    with new_database(postgres) as public, new_database(postgres) as other:
        assert "1 player," in run("restore", "first", "--database-url", public)
        run("backup", "second", "--database-url", public)
        run("restore", "second", "--database-url", other_role := role_with_schema(other, "games"))

        assert (ledger_schemas(public), ledger_schemas(other)) == (["public"], ["games"])
        assert_works(run, "--database-url", public)
        assert_works(run, "--database-url", other_role)


def test_no_second_ledger_is_made_beside_one_in_another_schema(run, empty_database_url):
    run("migrate", "--database-url", role_with_schema(empty_database_url, "ledger"))

    served = questledger("serve", "--port", free_port(), "--database-url", empty_database_url, timeout=30)
    assert (served.returncode, "in the schema ledger" in served.stderr) == (1, True)
    for command in (["migrate"], ["audit", "verify"], ["backup", "file"]):
        assert "in the schema ledger" in run(*command, "--database-url", empty_database_url, status=1)

    assert ledger_schemas(empty_database_url) == ["ledger"]


@pytest.mark.slow
def test_extensions_and_other_peoples_objects_are_left_out(run, postgres, empty_database_url):
    admin, owner = empty_database_url, role_with_schema(empty_database_url, "ledger")
    start_ledger(run, "--database-url", owner)
    sql(
        admin,
        """CREATE EXTENSION pg_stat_statements SCHEMA ledger; CREATE EXTENSION pg_trgm SCHEMA ledger;
        CREATE INDEX fuzzy ON ledger.questledger_migrations USING gin (name ledger.gin_trgm_ops);
        CREATE TABLE ledger.secrets (id serial); CREATE TABLE public.reports ();
        CREATE PUBLICATION copies FOR TABLE ledger.questledger_migrations;
        CREATE FUNCTION ledger.spy() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER spy AFTER INSERT ON ledger.questledger_migrations EXECUTE FUNCTION ledger.spy();
        ALTER TABLE ledger.outcome_catalog OWNER TO questledger; GRANT ALL ON ledger.outcome_catalog TO PUBLIC""",
    )
    sql(owner, "CREATE TABLE notes AS SELECT 'mine' AS text")

    saved = run("backup", "file", "--database-url", owner)
    dump = [postgres_program("pg_dump"), "-Fc", "-f", "whole", admin]
    subprocess.run(dump, check=True)

    assert "ledger.secrets" in saved and "public.reports" in saved
    for file in ("file", "whole"):
        with new_database(postgres) as url:
            target = role_with_schema(url, "games")
            restored = run("restore", file, "--database-url", target)
            assert "fuzzy" in restored and "spy" in restored
            assert sql(target, "SELECT count(*) FROM outcome_catalog UNION ALL SELECT count(*) FROM notes") == [0, 1]
            assert_works(run, "--database-url", target)


def test_a_file_with_two_ledgers_needs_a_choice(run, database_url, empty_database_url):
    sql(database_url, "CREATE SCHEMA spare; CREATE TABLE spare.questledger_migrations (name text)")
    subprocess.run([postgres_program("pg_dump"), "-Fc", "-f", "whole", database_url], check=True)
    target = ("--database-url", empty_database_url)

    assert "choose one with --schema" in run("restore", "whole", *target, status=1)
    assert "without their rows" in run("restore", "whole", "--schema", "spare", *target, status=1)
    assert ledger_schemas(empty_database_url) == []
    assert "NO PLAYERS" in run("restore", "whole", "--schema", "public", *target)


@pytest.mark.slow
def test_a_backup_by_a_newer_pg_dump_restores_into_an_older_server(run, database_url, empty_database_url, monkeypatch):
    if (server := find_installation().major) == newest_installation().major:
        pytest.skip("no PostgreSQL here is newer than the test server")
    start_ledger(run, "--database-url", database_url)
    run("backup", "matching", "--database-url", database_url)
    with monkeypatch.context() as patch:
        patch.setattr(backups, "client_programs", lambda *asked: client_programs(*asked)[-1:])
        run("backup", "newer", "--database-url", database_url)

    with monkeypatch.context() as patch:
        patch.setattr(archives, "client_programs", lambda *asked: client_programs(*asked, server)[:1])
        assert backups.open_backup(Path("matching")).schema == "public"
        assert "needs a newer pg_restore" in run("restore", "newer", "--database-url", empty_database_url, status=1)
    run("restore", "newer", "--database-url", empty_database_url)

    assert_works(run, "--database-url", empty_database_url)


@contextmanager
def pooler(postgres, mode, round_robin):
    # PgBouncer will not run as root, so it starts inside the cluster's folder as the cluster's owner.
    folder = Path(conninfo_to_dict(postgres)["host"])
    (folder / "pooler.ini").write_text(
        "[databases]\n* = host=/proc/self/cwd user=questledger\n[pgbouncer]\nunix_socket_dir = /proc/self/cwd\n"
        f"listen_port = 6433\nauth_type = any\npool_mode = {mode}\nserver_round_robin = {round_robin}\n"
    )
    with subprocess.Popen([PGBOUNCER, "-q", "pooler.ini"], cwd=folder, user=folder.stat().st_uid) as process:
        try:
            while not (folder / ".s.PGSQL.6433").exists():
                assert process.poll() is None
                time.sleep(0.01)
            yield lambda url: make_conninfo(url, port=6433)
        finally:
            process.kill()
            (folder / ".s.PGSQL.6433").unlink()


@pytest.mark.parametrize("round_robin", [0, 1])
def test_only_a_backup_through_a_transaction_pooler_is_refused(
    run, postgres, database_url, empty_database_url, round_robin
):
    with pooler(postgres, "session", round_robin) as pooled:
        run("backup", "file", "--database-url", pooled(database_url))

    with pooler(postgres, "transaction", round_robin) as pooled:
        for _ in range(2):
            assert "transaction mode" in run("backup", "other", "--database-url", pooled(database_url), status=1)
        run("restore", "file", "--database-url", pooled(empty_database_url))
        assert sql(pooled(empty_database_url), "SHOW check_function_bodies") == ["on"]
        run("keys", "list", "--database-url", pooled(empty_database_url))


KILLED_UPGRADE = """
import os, pathlib, sys
from questledger.adapters.postgres.embedded.upgrade import upgrade

rename = pathlib.Path.rename
def rename_and_die(path, target):
    renamed = rename(path, target)
    if target.name.startswith(sys.argv[2]):
        os.kill(os.getpid(), 9)
    return renamed

pathlib.Path.rename = rename_and_die
upgrade(pathlib.Path(sys.argv[1]))
"""


@pytest.mark.slow
def test_the_embedded_cluster_moves_to_a_new_major_version_even_if_killed_on_the_way(run, monkeypatch):
    def settings():
        with embedded_postgres(Path("data")) as url:
            return sql(url, "SELECT current_setting('server_version_num')::int / 10000") + sql(url, "SHOW work_mem")

    def kill_after_renaming(name):
        assert subprocess.run([sys.executable, "-c", KILLED_UPGRADE, "data", name]).returncode == -signal.SIGKILL

    old, new = find_installation(16), newest_installation().major
    monkeypatch.setattr(cluster, "find_installation", lambda major=None: find_installation(major or old.major))
    with embedded_postgres(Path("data")), monkeypatch.context() as patch:
        start_ledger(run, "--data", "data")
        patch.setattr(cluster, "_EXCLUSIVE_WAIT_S", 0.1)
        assert "stop its servers" in run("upgrade-postgres", "--data", "data", status=1)
    with Path("data/postgres/cluster/postgresql.conf").open("a") as file:
        file.write("work_mem = 17MB\n")

    kill_after_renaming("cluster.next")
    assert settings() == [16, "17MB"]
    kill_after_renaming("cluster.16")

    with embedded_postgres(Path("data")):
        assert settings() == [new, "17MB"]
        assert_works(run, "--data", "data")
    assert "already on" in run("upgrade-postgres", "--data", "data")
    assert "later than 16" in run("upgrade-postgres", "--data", "data", "--to", 16, status=1)
    (kept,) = Path("data/postgres").glob("cluster.*")
    Path("data/postgres/cluster").rename("unwanted")
    kept.rename("data/postgres/cluster")
    assert f"to PostgreSQL {new}, and checked it: 1 player" in run("upgrade-postgres", "--data", "data")
    assert not Path("data/postgres/upgrade").exists()


LEDGER_COMMANDS = [
    ["pack", "publish", "pack.yaml"],
    ["pack", "versions"],
    ["keys", "create", "eu", "--role", "admin"],
    ["players", "import", "players.ndjson"],
    ["contracts", "paused"],
    ["audit", "verify"],
]


def test_commands_from_the_wrong_folder_name_it_and_make_nothing(run, tmp_path):
    for command in [*LEDGER_COMMANDS, ["backup", "file"], ["upgrade-postgres"], ["outcomes", "list"]]:
        assert f"no data in {tmp_path / 'questledger-data'}" in run(*command, status=1)

    assert "no data in" in questledger("worker", timeout=30).stderr
    assert sorted(each.name for each in tmp_path.iterdir()) == ["pack.yaml", "players.ndjson"]


def test_commands_on_an_empty_database_name_it_and_make_nothing(run, empty_database_url):
    for command in [*LEDGER_COMMANDS, ["backup", "file"]]:
        refusal = run(*command, "--database-url", empty_database_url, status=1)
        assert conninfo_to_dict(empty_database_url)["dbname"] in refusal

    assert ledger_schemas(empty_database_url) == []


def test_a_folder_made_by_an_import_of_outcomes_is_no_ledger_until_one_is_started(run):
    Path("draws.csv").write_text("x\n1\n2\n")
    with embedded_postgres(Path("questledger-data")):
        assert "a new database is made" in run("outcomes", "import", "draws.csv", "--scope", "fit")
        run("outcomes", "query", "x", "--scope", "fit")

        assert "only outcome contexts" in run("pack", "publish", "pack.yaml", status=1)

        run("migrate")
        run("pack", "publish", "pack.yaml")


def test_a_ledger_with_no_players_does_not_pass_an_audit(run, database_url):
    assert "nothing was checked" in run("audit", "verify", "--database-url", database_url, status=1)
