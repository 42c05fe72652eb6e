"""Stops a running process from using a database that a later release has migrated."""

import asyncio
from contextlib import suppress
from functools import cache

import psycopg

from questledger.adapters.postgres.database import Database, load_statements
from questledger.adapters.postgres.migrator import migration_names
from questledger.domain.refusals import STORE_UNAVAILABLE, Refused

CHECK_EVERY_S = 1.0

_SQL = load_statements("migrator")
_own_migrations = cache(migration_names)


async def check_schema_version(database: Database) -> None:
    """If the database has a migration that this release lacks, refuse this and every later statement."""
    if unknown := {name for name, _ in await database.fetch(_SQL["applied"])} - _own_migrations():
        database.refusal = STORE_UNAVAILABLE(
            f"A later release has applied migration {min(unknown)}, so this process no longer uses the database. "
            "Upgrade Questledger, and restart it.",
            sent=False,
        ).refusal
        raise Refused(database.refusal)


async def watch_schema_version(database: Database) -> None:
    """Repeat the check until it fails, so that no statement has to make it."""
    while not database.refusal:
        await asyncio.sleep(CHECK_EVERY_S)
        # Requests report an outage or a missing table.
        with suppress(Refused, psycopg.Error):
            await check_schema_version(database)
