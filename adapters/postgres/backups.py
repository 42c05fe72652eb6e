"""Backups: pg_dump's archive of one moment, written whole or not at all, and restored in one transaction."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from questledger.adapters.postgres.conninfo import INVALID_DATABASE_URL, cause_of, with_defaults
from questledger.adapters.postgres.database import load_statements
from questledger.adapters.postgres.embedded.binaries import OLDEST_MAJOR, find_installation, postgres_program
from questledger.adapters.postgres.embedded.launcher import opened
from questledger.domain.refusals import STORE_UNAVAILABLE, RefusalCode, RefusalKind, Refused

BACKUP_FAILED = RefusalCode("backup_failed", RefusalKind.UNAVAILABLE)
RESTORE_FAILED = RefusalCode("restore_failed", RefusalKind.INVALID)
WOULD_OVERWRITE = RefusalCode("would_overwrite", RefusalKind.CONFLICT)

_SQL = load_statements("backups") | load_statements("migrator") | load_statements("database")
# Unlike `password`, these have no environment variable to travel in.
_OTHER_SECRETS = {"sslpassword", "oauth_client_secret", "scram_client_key", "scram_server_key"}


def back_up(conninfo: str, file: Path) -> None:
    """Write a new, owner-only file. Servers may go on writing meanwhile."""
    _refuse_existing(file)
    with _connected(conninfo) as connection:
        if connection.execute(_SQL["tracked"]).fetchone() != (True,):
            raise BACKUP_FAILED(f"database {connection.info.dbname} holds no Questledger data")
        pg_dump = _program("pg_dump", connection)
    try:
        with tempfile.TemporaryDirectory(prefix=".questledger-partial-", dir=file.parent) as aside:
            draft = Path(aside, "draft")
            draft.touch(mode=0o600)
            with draft.open("wb") as output:
                _run(BACKUP_FAILED, [pg_dump, "--format=custom", "--compress=1"], conninfo, output)
                os.fsync(output.fileno())
            _refuse_existing(file)
            draft.rename(file)
        with opened(file.parent) as folder:
            os.fsync(folder)
    except OSError as error:
        raise BACKUP_FAILED(f"cannot write {file}: {error.strerror}") from error


def check_backup(file: Path) -> None:
    """Refuse a file whose table of contents is not that of a Questledger database."""
    contents = _run(RESTORE_FAILED, [postgres_program("pg_restore"), "--list", file.absolute()])
    if b" questledger_migrations " not in contents:
        raise RESTORE_FAILED(f"{file} is a backup of some other database than Questledger's")


def restore(conninfo: str, file: Path) -> None:
    """Fill a database that has no tables."""
    with _connected(conninfo) as connection:
        with connection.transaction():
            # A server that starts now waits for this lock, and does not migrate the empty database under us.
            connection.execute(_SQL["lock"])
            connection.execute(_SQL["stay_idle"])
            if table := connection.execute(_SQL["contents"]).fetchone():
                raise WOULD_OVERWRITE(
                    f"the database already has tables, such as {table[0]}: "
                    "restore into a new data folder or an empty database"
                )
            portable = ["--no-owner", "--no-privileges", "--no-tablespaces", "--no-comments"]
            pg_restore = _program("pg_restore", connection)
            _run(RESTORE_FAILED, [pg_restore, "--single-transaction", *portable, file.absolute()], conninfo)
        connection.execute(_SQL["analyze"])


def _refuse_existing(file: Path) -> None:
    if os.path.lexists(file):
        raise WOULD_OVERWRITE(f"{file} exists already: choose another name, or delete it first")


@contextmanager
def _connected(conninfo: str) -> Iterator[psycopg.Connection]:
    try:
        with psycopg.connect(with_defaults(conninfo), autocommit=True, prepare_threshold=None) as connection:
            # pg_dump and pg_restore empty their session's search_path, which a pooler would pass on to a live server.
            if connection.execute(_SQL["backend_pid"]).fetchone() != (connection.info.backend_pid,):
                raise INVALID_DATABASE_URL("the URL leads to a pooler such as PgBouncer: give PostgreSQL's own address")
            yield connection
    except psycopg.Error as error:
        # Not chained: the driver's error holds the connection, and so the password.
        raise STORE_UNAVAILABLE(f"cannot use the database: {cause_of(error)}", sent=False) from None


def _program(name: str, connection: psycopg.Connection) -> Path:
    major = max(OLDEST_MAJOR, connection.info.server_version // 10_000)
    # The server's own version first: what a newer one writes may not load into this server.
    with suppress(Refused):
        if (matching := find_installation(major).programs / name).is_file():
            return matching
    return postgres_program(name, oldest_major=major)


def _run(code: RefusalCode, command: list[Path | str], conninfo: str = "", output: IO[bytes] | None = None) -> bytes:
    program, *arguments = command
    environment = dict(os.environ)
    if settings := conninfo_to_dict(conninfo):
        if exposed := _OTHER_SECRETS & settings.keys():
            raise INVALID_DATABASE_URL(f"other users could see {min(exposed)}: move it to a libpq service file")
        if password := settings.pop("password", None):
            environment["PGPASSWORD"] = str(password)
        arguments[:0] = ["--no-password", f"--dbname={make_conninfo('', **settings)}"]
    finished = subprocess.run(
        [program, *arguments], env=environment, stdout=output or subprocess.PIPE, stderr=subprocess.PIPE, check=False
    )
    if finished.returncode:
        cause = " ".join(finished.stderr.decode(errors="replace").splitlines()[:2])
        raise code(f"nothing was written: {cause or f'{program} ended with status {finished.returncode}'}")
    return finished.stdout
