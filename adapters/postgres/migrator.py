"""Brings a database's schema up to the code's."""

import re
from collections.abc import Callable
from functools import partial
from hashlib import sha256
from importlib.resources import files
from importlib.resources.abc import Traversable
from time import monotonic
from typing import TypeVar

import psycopg
from msgspec import Struct

from questledger.adapters.postgres import citus
from questledger.adapters.postgres.conninfo import cause_of, connected
from questledger.adapters.postgres.database import is_outage, load_statements
from questledger.adapters.postgres.embedded.binaries import OLDEST_MAJOR
from questledger.domain.refusals import STORE_UNAVAILABLE, RefusalCode, RefusalKind

UNSUPPORTED_DATABASE = RefusalCode("unsupported_database", RefusalKind.INVALID)
DATABASE_NEWER = RefusalCode("database_newer", RefusalKind.CONFLICT)
MIGRATION_EDITED = RefusalCode("migration_edited", RefusalKind.CONFLICT)
MIGRATION_FAILED = RefusalCode("migration_failed", RefusalKind.INVALID)

Done = TypeVar("Done")

_SQL = load_statements("migrator")
_CREATED = re.compile(
    r"(?:\bCREATE [A-Z ]*?(?:TABLE|VIEW|SEQUENCE|TYPE|FUNCTION|PROCEDURE|INDEX|TRIGGER)(?: IF NOT EXISTS)?|RENAME TO)"
    r"\s+(\w+)"
)


class _Migration(Struct, frozen=True):
    name: str
    sql: str
    checksum: str


def migrate(
    conninfo: str, folder: Traversable | None = None, progress: Callable[[str], object] | None = None
) -> list[str]:
    """Apply the migrations that the database lacks, each in its own transaction, and return their names.

    `progress` is told of each step of an upgrade, but not of the creation of a new database.
    """
    migrations = _read(folder or files("questledger.migrations"))
    applied: list[str] = []
    with connected(conninfo) as connection:
        _check_server(connection.info)
        # Nearly every call finds nothing to do, and must not wait for the lock to learn that.
        total = len(_attempt("reading the applied migrations", lambda: _pending(connection, migrations)))
        report = progress if progress and total < len(migrations) else lambda _: None
        while len(applied) < total:
            began = monotonic()
            step = partial(_apply_next, connection, migrations, report, f"{len(applied) + 1} of {total}")
            if not (name := _attempt("locking the migrations", step)):
                break
            applied.append(name)
            report(f"Applied {name} in {monotonic() - began:.1f} s.")
    return applied


def migration_names() -> set[str]:
    """The migrations of this release."""
    return {migration.name for migration in _read(files("questledger.migrations"))}


def ledger_names() -> set[str]:
    """The names that migrations create. These objects are the ledger's, whichever role ran the migration."""
    return _created_by(_read(files("questledger.migrations")))


def _created_by(migrations: list[_Migration]) -> set[str]:
    return {"questledger_migrations", *(name for each in migrations for name in _CREATED.findall(each.sql))}


def _read(folder: Traversable) -> list[_Migration]:
    migrations = []
    for file in sorted(folder.iterdir(), key=lambda file: file.name):
        if not file.name.endswith(".sql") or file.name.startswith("."):
            continue
        if not re.fullmatch(r"V\d{3}__\w+\.sql", file.name):
            raise MIGRATION_FAILED(f"migration {file.name} is not named like V001__name.sql")
        sql = file.read_text(encoding="utf-8")
        migrations.append(_Migration(file.name.removesuffix(".sql"), sql, sha256(sql.encode()).hexdigest()))
    return migrations


def _check_server(server: psycopg.ConnectionInfo) -> None:
    if server.server_version < OLDEST_MAJOR * 10_000:
        version = server.parameter_status("server_version")
        raise UNSUPPORTED_DATABASE(f"the server runs PostgreSQL {version}; Questledger needs {OLDEST_MAJOR} or later")
    if (encoding := server.parameter_status("server_encoding")) != "UTF8":
        raise UNSUPPORTED_DATABASE(
            f"database {server.dbname} is encoded as {encoding}; create one with ENCODING 'UTF8' TEMPLATE template0"
        )


def _apply_next(
    connection: psycopg.Connection, migrations: list[_Migration], report: Callable[[str], object], place: str
) -> str | None:
    with connection.transaction():
        connection.execute(_SQL["lock"])
        if not (pending := _pending(connection, migrations)):
            return None
        migration = pending[0]
        report(f"Applying {migration.name} ({place}). It is safe to interrupt, and goes on from here next time.")

        def apply() -> None:
            if len(pending) == len(migrations):
                connection.execute(_SQL["track"])
            connection.execute(_SQL["record"], (migration.name, migration.checksum))
            if not citus.is_distributed(connection):
                connection.execute(migration.sql)
                return
            citus.require_coordinator(connection, "migrate the ledger")
            citus.allow_ddl(connection)
            citus.run_script(connection, migration.sql)
            citus.register(connection, _created_by(migrations), report)

        _attempt(f"migration {migration.name}", apply)
    return migration.name


def _attempt(step: str, work: Callable[[], Done]) -> Done:
    try:
        return work()
    except psycopg.Error as error:
        if is_outage(error):
            raise STORE_UNAVAILABLE(f"{step} was interrupted: {cause_of(error)}", sent=True) from error
        raise MIGRATION_FAILED(f"{step} failed and was rolled back: {cause_of(error)}") from error


def _pending(connection: psycopg.Connection, migrations: list[_Migration]) -> list[_Migration]:
    is_tracked = connection.execute(_SQL["tracked"]).fetchone() == (True,)
    checksums: dict[str, str] = dict(connection.execute(_SQL["applied"])) if is_tracked else {}
    if unknown := sorted(checksums.keys() - {migration.name for migration in migrations}):
        raise DATABASE_NEWER(
            f"the database is newer than this code: it has migration {', '.join(unknown)}; upgrade Questledger"
        )
    for migration in migrations:
        if checksums.get(migration.name, migration.checksum) != migration.checksum:
            raise MIGRATION_EDITED(
                f"migration {migration.name} was edited after it was applied; "
                "restore it and put the change in a new migration"
            )
    return [migration for migration in migrations if migration.name not in checksums]
