"""What a process was asked to run on."""

from pathlib import Path

from msgspec import Struct

from questledger.domain.content.pack import Pack

DEFAULT_DATA = Path("questledger-data")
STDOUT, STDERR = 1, 2

# Each stalled body holds one of the server's request slots. Past this many, the oldest get a shorter deadline.
MAX_STALLED = 512


class Settings(Struct, frozen=True, kw_only=True):
    """Everything that the container needs. With no `database_url`, the stores are in memory."""

    database_url: str | None = None
    # A ClickHouse URL that keeps outcome contexts out of the main database.
    outcomes_url: str | None = None
    admin_key: str | None = None
    # None follows the database, as one-off commands do. A server must match it.
    test_clock: bool | None = None
    # A path or a file descriptor.
    audit_log: str | int = STDOUT
    # A command waits for a slow log. A server queues its events, and drops them when the queue is full.
    log_may_block: bool = True
    run_worker: bool = False
    # Wait for the database at start-up, as a server's worker does, and do not fail.
    awaits_database: bool = False
    allow_private_webhooks: bool = False
    # The origins whose pages may call the API, each as a browser spells it.
    cors_origins: tuple[str, ...] = ()
    # Where the workers of one server add up their metrics.
    metrics_folder: Path | None = None
    # What memory stores start on. None is the sample pack.
    first_pack: Pack | None = None
    # This server's URL, and a key, for the backend of the demo's game. Without them the game is not served.
    demo_game: tuple[str, str] | None = None
