"""The row that is fixed when a database is first opened."""

import secrets

from questledger.adapters.postgres.database import Database, load_statements
from questledger.adapters.postgres.schema_version import check_schema_version
from questledger.domain.ports.ledger import TEST_CLOCK_MISMATCH, DatabaseIdentity
from questledger.domain.refusals import STORE_UNAVAILABLE

_SQL = load_statements("ledger")


async def open_identity(database: Database, test_clock: bool | None) -> DatabaseIdentity:
    """Read the identity row, creating it if need be. Refuses the other clock mode; None accepts either."""
    if not (rows := await database.fetch(_SQL["realm"])):
        await database.fetch(_SQL["create_realm"], (secrets.token_bytes(32), bool(test_clock)))
        rows = await database.fetch(_SQL["realm"])
    identity = DatabaseIdentity(*rows[0])
    if test_clock not in (None, identity.test_clock):
        made = (
            "with --test-clock, so it needs" if identity.test_clock else "without --test-clock, so it cannot run with"
        )
        raise TEST_CLOCK_MISMATCH(
            f"This database was created {made} that flag. Use another database for the other mode."
        )
    return identity


async def check_identity(database: Database, identity: DatabaseIdentity) -> None:
    """Refuse if the database now has a later schema, or another ledger, whose secret gives players other keys."""
    await check_schema_version(database)
    if [DatabaseIdentity(*row) for row in await database.fetch(_SQL["realm"])] != [identity]:
        raise STORE_UNAVAILABLE(
            "The database now holds another ledger than the one that this process started on. Restart the process.",
            sent=False,
        )
