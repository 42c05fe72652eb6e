"""What a process was asked to run on."""

from pathlib import Path

from msgspec import Struct

DEFAULT_DATA = Path("questledger-data")


class Settings(Struct, frozen=True, kw_only=True):
    """Everything that the container needs. With no `database_url`, the stores are in memory."""

    database_url: str | None = None
    # A ClickHouse URL that keeps outcome contexts out of the main database.
    outcomes_url: str | None = None
    admin_key: str | None = None
    # None follows the database, as one-off commands do. A server must match it.
    test_clock: bool | None = None
    # None is standard output.
    audit_log: str | None = None
    run_worker: bool = False
