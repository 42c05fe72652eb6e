"""Brings a database's schema up to the code's."""

import re
from hashlib import sha256
from importlib.resources import files
from importlib.resources.abc import Traversable

import psycopg
from msgspec import Struct

from questledger.adapters.postgres.conninfo import cause_of, with_defaults
from questledger.adapters.postgres.database import is_outage, load_statements
from questledger.adapters.postgres.embedded.binaries import OLDEST_MAJOR
from questledger.domain.refusals import STORE_UNAVAILABLE, RefusalCode, RefusalKind

UNSUPPORTED_DATABASE = RefusalCode("unsupported_database", RefusalKind.INVALID)
DATABASE_NEWER = RefusalCode("database_newer", RefusalKind.CONFLICT)
MIGRATION_EDITED = RefusalCode("migration_edited", RefusalKind.CONFLICT)
MIGRATION_FAILED = RefusalCode("migration_failed", RefusalKind.INVALID)

_SQL = load_statements("migrator")


class _Migration(Struct, frozen=True):
    name: str
    sql: str
    checksum: str


def migrate(conninfo: str, folder: Traversable | None = None) -> list[str]:
    """Apply the migrations that the database lacks, each in its own transaction, and return their names."""
    migrations = _read(folder or files("questledger.migrations"))
    try:
        connection = psycopg.connect(with_defaults(conninfo), autocommit=True, prepare_threshold=None)
    except psycopg.Error as error:
        # Not chained: the driver's error holds the connection, and so the password.
        raise STORE_UNAVAILABLE(f"cannot reach the database: {cause_of(error)}", sent=False) from None
    applied = []
    with connection:
        _check_server(connection.info)
        while name := _apply_next(connection, migrations):
            applied.append(name)
    return applied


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


def _apply_next(connection: psycopg.Connection, migrations: list[_Migration]) -> str | None:
    step = "reading the applied migrations"
    try:
        with connection.transaction():
            connection.execute(_SQL["lock"])
            tracked = connection.execute(_SQL["tracked"]).fetchone() == (True,)
            pending = _pending(migrations, dict(connection.execute(_SQL["applied"])) if tracked else {})
            if not pending:
                return None
            migration = pending[0]
            step = f"migration {migration.name}"
            if not tracked:
                connection.execute(_SQL["track"])
            connection.execute(_SQL["record"], (migration.name, migration.checksum))
            connection.execute(migration.sql)
    except psycopg.Error as error:
        if is_outage(error):
            raise STORE_UNAVAILABLE(f"{step} was interrupted: {cause_of(error)}", sent=True) from error
        raise MIGRATION_FAILED(f"{step} failed and was rolled back: {cause_of(error)}") from error
    return migration.name


def _pending(migrations: list[_Migration], checksums: dict[str, str]) -> list[_Migration]:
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
