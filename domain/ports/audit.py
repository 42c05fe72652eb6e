"""What reconciliation and the check of the audit log read."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from msgspec import Struct

from questledger.domain.players.player import Player

# A player's key, and the seq, body and hash of one of their entries.
JournalRow = tuple[int, int, bytes, bytes]


class StoredPlayer(Struct, frozen=True):
    """What is stored about a player beside their journal. `state` is None if it cannot be read.

    An erased player has an empty id.
    """

    key: int
    player_id: str
    seq: int
    head: bytes
    state_seq: int
    state: Player | None
    outcomes: int


class LedgerSnapshot(Protocol):
    """The stores at one instant."""

    async def players(self, after: int, limit: int) -> list[StoredPlayer]:
        """Players in key order."""

    def entries(self, after: int, through: int | None) -> AsyncIterator[list[JournalRow]]:
        """The entries of a range of keys, in key and seq order, a few hundred at a time."""


class ReconciliationStore(Protocol):
    """Opens snapshots without holding up any writer."""

    def open(self) -> AbstractAsyncContextManager[LedgerSnapshot]:
        """A consistent view, for as long as the context lasts."""


class LoggedHash(Struct, frozen=True, gc=False):
    """The hash that the log recorded for an entry."""

    player_id: str
    seq: int
    hash: bytes


class LoggedErasure(Struct, frozen=True, gc=False):
    """An erasure that the log recorded."""

    player_key: str


class Discrepancy(Struct, frozen=True, gc=False):
    """A logged hash that the journal lacks, by its position among those asked about. No player, no `last_seq`."""

    position: int
    last_seq: int | None
    erased: bool


class HashLookup(Protocol):
    """Looks entries up by player and seq."""

    async def discrepancies(self, entries: Sequence[tuple[int, int, bytes]]) -> list[Discrepancy]:
        """Those of these (key, seq, hash) that are not stored exactly so, in order."""
