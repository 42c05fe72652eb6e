"""What the ledger needs from the outside. Stores know a player by their key."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, Protocol

from msgspec import Struct

from questledger.domain.content.values import ContentId
from questledger.domain.players.commands import Command
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.journal import Entry, IdempotencyHistory
from questledger.domain.players.player import Player
from questledger.domain.ports.commit import Commit, DeltaRow, HashedEntry, OutcomeRow
from questledger.domain.refusals import Refusal, RefusalCode, RefusalKind

WRITE_CONFLICT = RefusalCode("write_conflict", RefusalKind.UNAVAILABLE)
COMMIT_UNKNOWN = RefusalCode("commit_unknown", RefusalKind.UNAVAILABLE)
DUPLICATE_ROW = RefusalCode("duplicate_row", RefusalKind.CONFLICT)
TEST_CLOCK_MISMATCH = RefusalCode("test_clock_mismatch", RefusalKind.CONFLICT)

# The writer's answer for a player whom another process wrote first, or when the rules changed meanwhile.
STALE = WRITE_CONFLICT("Other processes kept writing this player first. Nothing was applied; try again.").refusal

PLAYER_UNREADABLE = RefusalCode("player_unreadable", RefusalKind.BUG)(
    "This player's stored data is damaged. Nothing was applied. `questledger audit verify` names the entry."
).refusal

PAGE_BYTES = 2**20


class DatabaseIdentity(Struct, frozen=True):
    """What is fixed when a database is created."""

    secret: bytes
    test_clock: bool


class VersionedPlayer(Struct, frozen=True, gc=False):
    """A player, and the hash of their latest entry."""

    player: Player
    hash: bytes


class ListedPlayer(Struct, frozen=True, gc=False):
    """A registered player, and the seq of their latest entry."""

    key: int
    player_id: str
    seq: int


class Lookup(Struct, gc=False):
    """Players to read, and the (player, idempotency key) and (player, event id) pairs to look for."""

    players: set[int] = set()
    keys: list[tuple[int, str]] = []
    event_ids: list[tuple[int, str]] = []


class LoadResult(Struct, frozen=True, gc=False):
    """One read, consistent for each player. Unregistered players and empty histories are left out."""

    pack_version: int
    revision: int
    test_now: datetime | None
    heads: dict[int, VersionedPlayer] = {}
    pasts: dict[int, IdempotencyHistory] = {}
    unreadable: set[int] = set()


class CommitResult(Struct, frozen=True, gc=False):
    """Why each player who was not written was not, and the read that followed the commit, if one did."""

    failures: dict[int, Refusal]
    loaded: LoadResult | None = None


class CommandEnvelope(Struct, frozen=True, gc=False):
    """A command, and who sent it. One that is `from_client` came with a player token."""

    command: Command
    actor: str
    request_id: str | None = None
    from_client: bool = False


class AuditEvent(Struct, frozen=True, gc=False):
    """How a command ended. `hashed` is the entry that it wrote; `seq` that of the entry that it wrote or replayed."""

    request: CommandEnvelope
    refusal: Refusal | None
    hashed: HashedEntry | None = None
    seq: int | None = None
    key: int = 0


class PlayerStore(Protocol):
    """Serves the state that commands are decided on."""

    def partition_of(self, key: int) -> int:
        """A player's partition. Players of one partition are committed together."""

    def last_seen(self, key: int) -> VersionedPlayer | None:
        """The player as this process last read or wrote them, if it remembers. They may have changed since."""

    async def load(self, lookup: Lookup) -> LoadResult:
        """Read players, and whichever of these idempotency keys and event ids they have used."""

    async def page(self, after: int, limit: int) -> list[Player]:
        """Players in key order, from the key after `after`. One whose data is damaged has no id and holds nothing."""

    async def listed(self, after: int, limit: int) -> list[ListedPlayer]:
        """The same players as `page`, without reading their states. Refuses if a partition cannot be reached."""

    async def set_test_now(self, now: datetime) -> None:
        """Stop the test clock at this moment, for every process."""


class Writer(Protocol):
    """The only way that anything about a player is written."""

    async def commit(self, commits: Sequence[Commit], revision: int, lookup: Lookup) -> CommitResult:
        """Make each commit durable, whole or not at all, provided that the rules are still at this revision.

        It never raises `Refused`: each commit that is not known to be durable is in the result's `failures`.

        The result may hold a later read of the stale players and those of `lookup`. It then covers the keys and event
        ids of both the commits and `lookup`.
        """

    async def probe(self) -> None:
        """Raise `Refused` if no commit would go through now."""


class ContractInstanceStore(Protocol):
    """Contracts: one active per player, board and slot, and never changed once finished."""

    async def get(self, player: int, number: int) -> Contract | None:
        """One contract."""

    async def page(self, player: int, statuses: Collection[Status], after: int, limit: int) -> list[Contract]:
        """Contracts in the order of issue, from the number after `after`."""

    async def endings(self, contracts: Collection[tuple[int, int]]) -> list[tuple[int, Entry | None]]:
        """For each finished (player, number), the player and the entry that ended it, or None if that is damaged."""

    async def templates(self, player: int, numbers: Collection[int]) -> dict[int, ContentId]:
        """The template of each of these contracts."""

    async def overdue_players(
        self, now: datetime, limit: int, skipped: Collection[int] = (), paused: Collection[ContentId] = ()
    ) -> list[str]:
        """Ids of players with an active contract that is due, other than these keys.

        A contract is due after its deadline and grace. One that a pause held is due unless its template is `paused`.
        """


class ContractOutcomeStore(Protocol):
    """What completed contracts granted: one outcome for each, which never changes."""

    async def get(self, player: int, number: int) -> OutcomeRow | None:
        """The outcome of one contract."""


class FactionStandingStore(Protocol):
    """Standings of registered players, as journaled: the domain reads a missing one as 0, and clamps."""

    async def get_all(self, player: int) -> dict[ContentId, int]:
        """Every standing of this player that ever moved."""


class ReputationDeltaStore(Protocol):
    """Why standings moved: append-only."""

    async def page(
        self, player: int, faction_id: ContentId | None, after: tuple[int, int], limit: int
    ) -> list[DeltaRow]:
        """Deltas in journal order, from the (seq, position) after `after`."""


class JournalStore(Protocol):
    """Entries: append-only."""

    async def page(self, player: int, after: int, limit: int, *, backwards: bool = False) -> list[HashedEntry]:
        """The `limit` entries after the seq `after`, from either end, cut short once they pass `PAGE_BYTES`."""


class Codec(Protocol):
    """Turns values into the bytes that are stored and hashed."""

    def encode(self, entry: Entry) -> bytes:
        """An entry's stored bytes."""

    def decode(self, body: bytes) -> Entry:
        """The entry in stored bytes. Raises ValueError if they hold none."""

    def fingerprint(self, command: Command) -> bytes:
        """The same bytes for a command and its retry, and others for any other command."""


class AuditLog(Protocol):
    """Records each command outside the database, with its entry's hash."""

    def commands(self, events: Sequence[AuditEvent]) -> None:
        """Record commands, after their commit."""

    def event(self, event: str, **fields: Any) -> None:
        """Record something else that a reviewer would ask about."""

    def exception(self, error: BaseException, **fields: Any) -> None:
        """Record a bug."""
