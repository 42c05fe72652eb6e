import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from questledger.adapters.postgres.migrator import migrate
from questledger.domain.refusals import Refused


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "V001__notes.sql").write_text("CREATE TABLE notes (text text);\nINSERT INTO notes VALUES ('100%s');\n")
    (tmp_path / "V003__more.sql").write_text("INSERT INTO notes VALUES ('three');")
    return tmp_path


def column(conninfo, sql="SELECT text FROM notes ORDER BY 1"):
    with psycopg.connect(conninfo) as connection:
        return [value for (value,) in connection.execute(sql)]


def refusal_of(*arguments):
    with pytest.raises(Refused) as caught:
        migrate(*arguments)
    return caught.value.refusal


def test_the_packaged_migrations_apply_once(empty_database_url):
    names = [file.name for file in files("questledger.migrations").iterdir() if file.name.endswith(".sql")]

    assert migrate(empty_database_url) == sorted(name.removesuffix(".sql") for name in names)
    assert migrate(empty_database_url) == []


def test_a_migration_that_arrives_out_of_order_is_applied(empty_database_url, folder):
    assert migrate(empty_database_url, folder) == ["V001__notes", "V003__more"]
    (folder / "V002__late.sql").write_text("INSERT INTO notes VALUES ('late');")

    assert migrate(empty_database_url, folder) == ["V002__late"]
    assert column(empty_database_url) == ["100%s", "late", "three"]


def test_racing_starts_apply_each_migration_once(empty_database_url, folder):
    (folder / "V000__slow.sql").write_text("SELECT pg_sleep(0.1);")
    strict = make_conninfo(empty_database_url, options="-c default_transaction_isolation=serializable")

    with ThreadPoolExecutor(6) as pool:
        applied = [name for names in pool.map(migrate, [strict] * 6, [folder] * 6) for name in names]

    assert sorted(applied) == ["V000__slow", "V001__notes", "V003__more"]
    assert column(empty_database_url) == ["100%s", "three"]


def test_a_killed_migration_leaves_nothing_and_blocks_no_one(empty_database_url, folder):
    (folder / "V002__stuck.sql").write_text("INSERT INTO notes VALUES ('once'); SELECT pg_advisory_xact_lock(7);")
    script = f"import sys, pathlib, {migrate.__module__} as m; m.migrate(sys.argv[1], pathlib.Path(sys.argv[2]))"
    with psycopg.connect(empty_database_url) as obstacle:
        obstacle.execute("SELECT pg_advisory_xact_lock(7)")
        with subprocess.Popen([sys.executable, "-c", script, empty_database_url, folder]) as process:
            while not column(empty_database_url, "SELECT pid FROM pg_locks WHERE objid = 7 AND NOT granted"):
                assert process.poll() is None
                time.sleep(0.02)
            process.kill()

    assert migrate(empty_database_url, folder) == ["V002__stuck", "V003__more"]
    assert column(empty_database_url) == ["100%s", "once", "three"]


def test_a_failing_migration_is_named_and_rolled_back(empty_database_url, folder):
    (folder / "V002__broken.sql").write_text("INSERT INTO notes VALUES ('half'); SELECT 1 / 0;")

    detail = refusal_of(empty_database_url, folder).detail

    assert detail == "migration V002__broken failed and was rolled back: division by zero"
    assert column(empty_database_url) == ["100%s"]


def test_an_edited_or_unknown_migration_is_refused_but_line_endings_are_not_edits(empty_database_url, folder):
    migrate(empty_database_url, folder)
    first, last = sorted(folder.iterdir())
    first.write_bytes(first.read_bytes().replace(b"\n", b"\r\n"))
    assert migrate(empty_database_url, folder) == []

    last.write_text("SELECT;")
    edited = refusal_of(empty_database_url, folder)
    last.unlink()
    newer = refusal_of(empty_database_url, folder)

    assert (edited.code, newer.code) == ("migration_edited", "database_newer")
    assert "V003__more" in edited.detail
    assert "V003__more" in newer.detail


def test_a_misnamed_migration_is_not_skipped(postgres, folder):
    (folder / "V4_typo.sql").touch()

    assert "V4_typo.sql" in refusal_of(postgres, folder).detail


def test_a_database_that_is_not_utf8_is_refused(postgres):
    with psycopg.connect(postgres, autocommit=True) as connection:
        connection.execute("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")

    assert "latin is encoded as LATIN1" in refusal_of(make_conninfo(postgres, dbname="latin")).detail


def test_an_old_server_is_refused(postgres, monkeypatch):
    monkeypatch.setattr(psycopg.ConnectionInfo, "server_version", 140_011)

    assert "needs 15 or later" in refusal_of(postgres).detail


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("postgresql://game:hunter2@/game?host={folder}", "store_unavailable"),
        ("host={folder} password=hunter2", "store_unavailable"),
        ("postgresql://game:x@hunter2@localhost/game", "invalid_database_url"),
        ("postgresql://game:hunter2/x@localhost/game", "invalid_database_url"),
        ("postgresql://game:12/hunter2@localhost/game", "invalid_database_url"),
        ("postgresql://game:%hunter2@localhost/game", "invalid_database_url"),
        ("mysql://game:hunter2@localhost/game", "invalid_database_url"),
        ("", "invalid_database_url"),
    ],
)
def test_a_bad_url_is_refused_without_showing_the_password(url, code, tmp_path):
    with pytest.raises(Refused) as caught:
        migrate(url.format(folder=tmp_path))

    assert caught.value.refusal.code == code
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
