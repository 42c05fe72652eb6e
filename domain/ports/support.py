"""What erasure, repairs and player search need from a store."""

from collections.abc import Collection
from typing import Protocol

from msgspec import Struct

from questledger.domain.content.values import ContentId
from questledger.domain.players.contract import Contract, Status
from questledger.domain.ports.commit import Commit


class LastEntry(Struct, frozen=True):
    """Where a player's chain ends. An erased player has an empty id."""

    player_id: str
    seq: int
    hash: bytes


class Eraser(Protocol):
    """Deletes a player's rows."""

    async def last_entry(self, key: int) -> LastEntry | None:
        """The end of a player's chain, even if their data is damaged. None if there is no such player."""

    async def erase(self, tombstone: Commit) -> bool:
        """Replace a player with this commit. False if their chain no longer ends in its `previous_head`."""


class ContractMatch(Struct, frozen=True, gc=False):
    """A contract that a repair names."""

    key: int
    player_id: str
    number: int
    status: Status
    contract: Contract | None


class Roster(Protocol):
    """Tells which players exist, without reading them."""

    async def registered(self, keys: Collection[int]) -> set[int]:
        """Those of these players who are registered, and not erased."""


class RepairStore(Protocol):
    """Finds contracts by walking the table in key order, so that ordinary writes pay for no index."""

    async def window_end(self, start: int, contracts: int) -> int | None:
        """The key of the player who holds the nth contract from the key `start` on, if there are that many."""

    async def matches(
        self, keys: range | list[int], template_id: ContentId, versions: list[int], *, whole: bool
    ) -> list[ContractMatch]:
        """The contracts of these keys, which are sorted, by player and with the latest to change first.

        Unless they are asked for `whole`, a match need not have its `contract`.
        """


class PlayerIndex(Protocol):
    """Player ids in order, with the case of ASCII letters ignored."""

    async def starting_with(self, prefix: str, after: str, limit: int) -> list[str]:
        """The ids that begin with a prefix, from the one that follows `after`."""

    async def ending_with(self, suffix: str, limit: int) -> list[str]:
        """Some of the ids that end in a suffix."""
