"""Backups: a pg_dump archive of the ledger's schema, read back once written, and restored in one transaction."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import IO

import psycopg
from msgspec import Struct
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.sql import SQL, Identifier

from questledger.adapters.postgres.archives import Archive, ArchivedObject, first_lines, in_schema
from questledger.adapters.postgres.citus import is_distributed
from questledger.adapters.postgres.conninfo import INVALID_DATABASE_URL, cause_of, connected
from questledger.adapters.postgres.database import load_statements
from questledger.adapters.postgres.embedded.binaries import OLDEST_MAJOR, client_programs
from questledger.adapters.postgres.embedded.launcher import sync
from questledger.adapters.postgres.migrator import ledger_names, migration_names
from questledger.adapters.postgres.schemas import ledger_schema
from questledger.domain.refusals import RefusalCode, RefusalKind

BACKUP_FAILED = RefusalCode("backup_failed", RefusalKind.UNAVAILABLE)
RESTORE_FAILED = RefusalCode("restore_failed", RefusalKind.INVALID)
WOULD_OVERWRITE = RefusalCode("would_overwrite", RefusalKind.CONFLICT)

_SQL = load_statements("backups")
_MIGRATION_LOCK = load_statements("migrator")["lock"]
# Unlike `password`, these cannot be passed in an environment variable.
_OTHER_SECRETS = {"sslpassword", "oauth_client_secret", "scram_client_key", "scram_server_key"}
# How an object that someone added to the ledger's schema fails when it needs an extension, a role or a schema.
_NOT_PORTABLE = (
    errors.UndefinedObject,
    errors.UndefinedFunction,
    errors.UndefinedTable,
    errors.InvalidSchemaName,
    errors.DuplicateObject,
    errors.InsufficientPrivilege,
)


class Contents(Struct, frozen=True):
    """The number of rows in each table that was saved or restored, and the objects that were not."""

    rows: dict[str, int]
    left_out: list[str]


def back_up(conninfo: str, file: Path) -> Contents:
    """Write a new, owner-only file. Servers may go on writing meanwhile."""
    _refuse_existing(file)
    with connected(conninfo) as connection:
        if (schema := ledger_schema(connection)) is None:
            raise BACKUP_FAILED(f"database {connection.info.dbname} holds no Questledger data")
        if is_distributed(connection):
            raise BACKUP_FAILED(
                "nothing was written: the ledger is distributed, and a dump has no snapshot across nodes. Keep a base "
                "backup and the WAL archive of every node, run SELECT citus_create_restore_point('NAME') on the "
                "coordinator, and recover every node to that name. See docs/scaling.md"
            )
        _require_session(connection, conninfo)
        # The oldest that can read the server writes the file that the most versions of pg_restore can read.
        _, pg_dump = client_programs("pg_dump", max(OLDEST_MAJOR, connection.info.server_version // 10_000))[0]
        unrelated = connection.execute(_SQL["unrelated"], [list(ledger_names())]).fetchall()
    options = ["--no-publications", f"--schema={Identifier(schema).as_string()}"]
    options += [f"--exclude-table={Identifier(*name).as_string()}" for name in unrelated if name[0] == schema]
    try:
        with tempfile.TemporaryDirectory(prefix=".questledger-partial-", dir=file.parent) as folder:
            partial = Path(folder, "backup")
            partial.touch(mode=0o600)
            with partial.open("wb") as output:
                _dump(pg_dump, options, conninfo, output)
                os.fsync(output.fileno())
            with open_backup(partial).entries() as entries:
                rows = {each.name: sum(block.count(b"\n") for block in each.rows) for each in entries if each.rows}
            _refuse_existing(file)
            partial.rename(file)
        sync(file.parent)
    except OSError as error:
        raise BACKUP_FAILED(f"cannot write {file}: {error.strerror}") from error
    return Contents(rows, [".".join(name) for name in unrelated])


def open_backup(file: Path, schema: str | None = None) -> Archive:
    """Refuses a file that holds no ledger. `schema` chooses among several."""
    return Archive(file, ledger_names(), schema)


def restore(conninfo: str, archive: Archive) -> Contents:
    """Load a ledger into the connection's default schema, which must have no tables. Commits only once checked."""
    with connected(conninfo) as connection, connection.transaction():
        # A server that starts now waits for this lock, and so does not migrate the database during the restore.
        connection.execute(_MIGRATION_LOCK)
        connection.execute(_SQL["restore_settings"])
        if table := connection.execute(_SQL["existing_table"]).fetchone():
            raise WOULD_OVERWRITE(
                f"the database already has tables, such as {table[0]}: "
                "restore into a new data folder or an empty database"
            )
        ((schema,),) = connection.execute(_SQL["default_schema"])
        if schema is None:
            raise RESTORE_FAILED(f"the search_path of role {connection.info.user} names no schema that it can use")
        contents = _load(connection, archive, schema)
        _check(connection, contents)
    return contents


def _load(connection: psycopg.Connection, archive: Archive, schema: str) -> Contents:
    contents, required = Contents({}, list(archive.left_out)), ledger_names()
    ((source,),) = connection.execute("SELECT quote_ident(%s)", [archive.schema])
    with archive.entries() as entries:
        for entry in entries:
            try:
                with connection.transaction():
                    _execute(connection, entry, in_schema(entry.sql, source.encode(), schema.encode()), contents)
            except psycopg.Error as error:
                # The name of a trigger or a constraint follows its table's, and a function's precedes its arguments.
                name = entry.name.partition("(")[0].rpartition(" ")[2]
                if name in required or not isinstance(error, _NOT_PORTABLE):
                    raise RESTORE_FAILED(f"nothing was restored: {entry.name}: {cause_of(error)}") from None
                contents.left_out.append(f"{entry.kind} {entry.name} ({cause_of(error)})")
                for _ in entry.rows or ():
                    pass
    return contents


def _execute(connection: psycopg.Connection, entry: ArchivedObject, sql: bytes, contents: Contents) -> None:
    if entry.rows is None:
        connection.execute(sql)
        return
    rows = 0
    with connection.cursor().copy(sql) as copy:
        for block in entry.rows:
            copy.write(block)
            rows += block.count(b"\n")
    contents.rows[entry.name] = rows


def _check(connection: psycopg.Connection, contents: Contents) -> None:
    """Read the restored tables by their plain names, as a server will."""
    applied = {name for (name,) in connection.execute(_SQL["migrations"])}
    if not applied:
        raise RESTORE_FAILED("nothing was restored: the file holds the ledger's tables without their rows")
    if unknown := applied - migration_names():
        raise RESTORE_FAILED(f"nothing was restored: a newer release made the backup ({min(unknown)}). Upgrade first")
    for table, expected in contents.rows.items():
        ((found,),) = connection.execute(SQL("SELECT count(*) FROM ONLY {}").format(Identifier(table)))
        if found != expected:
            raise RESTORE_FAILED(f"nothing was restored: {table} has {found:,} rows, and the backup {expected:,}")
        connection.execute(SQL("ANALYZE {}").format(Identifier(table)))


def _refuse_existing(file: Path) -> None:
    if os.path.lexists(file):
        raise WOULD_OVERWRITE(f"{file} exists already: choose another name, or delete it first")


def _require_session(connection: psycopg.Connection, conninfo: str) -> None:
    """Refuse a transaction pooler, which would pass the empty search_path that pg_dump sets on to live servers."""

    def backend(of: psycopg.Connection) -> object:
        return of.execute(_SQL["backend_pid"]).fetchone()

    # A pooler announces a process id that it made up.
    if (own := backend(connection)) == (connection.info.backend_pid,):
        return
    # A transaction pooler either moves this client between backends, or lends its idle backend to the other client.
    with connected(conninfo) as other:
        if all(backend(connection) == backend(connection) == own != backend(other) for _ in range(10)):
            return
    raise INVALID_DATABASE_URL(
        "the URL leads to a pooler in transaction mode, and pg_dump needs a session of its own: "
        "give a pooler in session mode, or PostgreSQL's own address"
    )


def _dump(pg_dump: Path, options: list[str], conninfo: str, output: IO[bytes]) -> None:
    environment, settings = dict(os.environ), conninfo_to_dict(conninfo)
    if exposed := _OTHER_SECRETS & settings.keys():
        raise INVALID_DATABASE_URL(f"other users could see {min(exposed)}: move it to a libpq service file")
    if password := settings.pop("password", None):
        environment["PGPASSWORD"] = str(password)
    command = [str(pg_dump), "--format=custom", "--compress=1", "--encoding=UTF8", "--no-password", *options]
    command.append(f"--dbname={make_conninfo('', **settings)}")
    finished = subprocess.run(command, env=environment, stdout=output, stderr=subprocess.PIPE, check=False)
    if finished.returncode:
        raise BACKUP_FAILED(f"nothing was written: {first_lines(finished.stderr)}")
