"""Finds the ledger in a database, without creating or migrating anything."""

import psycopg

from questledger.adapters.postgres.database import load_statements
from questledger.domain.refusals import RefusalCode, RefusalKind

LEDGER_IN_OTHER_SCHEMA = RefusalCode("ledger_in_other_schema", RefusalKind.CONFLICT)

_SQL = load_statements("backups")


def ledger_schema(connection: psycopg.Connection) -> str | None:
    """The schema of the ledger, or None if the database has none. Refuses if the search_path misses it."""
    schemas: dict[str, bool] = dict(connection.execute(_SQL["ledgers"]).fetchall())
    visible = next((schema for schema, is_visible in schemas.items() if is_visible), None)
    if schemas and visible is None:
        raise LEDGER_IN_OTHER_SCHEMA(
            f"database {connection.info.dbname} has a ledger in the schema {', '.join(schemas)}, which role "
            f"{connection.info.user} does not see. Connect as the ledger's role, or give this one USAGE on the schema "
            "and set its search_path. A second ledger needs a database of its own."
        )
    return visible
