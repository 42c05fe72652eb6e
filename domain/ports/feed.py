"""The feed: each partition's entries in the order of their positions, and the cursors that point into it."""

from collections.abc import Collection
from enum import StrEnum
from typing import Protocol

from msgspec import Struct
from msgspec.structs import force_setattr, replace

from questledger.domain.players.journal import ERASE, Entry
from questledger.domain.players.player import Player
from questledger.domain.views.journal import JournalEntry, entry_view

# A partition holds the players whose keys share their top bits. A cursor grows with the number of partitions.
KEY_BITS = 63
MAX_PARTITIONS = 64
# A read of the journal stops once it has this many stored bytes.
MAX_READ_BYTES = 2 * 2**20
# The kind of the placeholder for an entry whose stored bytes cannot be decoded.
UNREADABLE = "unreadable"

# Copying a player is cheaper than making one.
_NOBODY = Player("", 0)


class Place(Struct, frozen=True, gc=False, array_like=True):
    """The last entry read in the partition that starts at `first_key`. `mark` is a prefix of its hash."""

    first_key: int
    position: int = 0
    mark: int = 0


# A place in each partition that there was when it was made, the least recently read first.
Cursor = tuple[Place, ...]
START: Cursor = (Place(0),)


def mark_of(hash_: bytes) -> int:
    """A prefix of an entry's hash. It tells entries apart when a restore has reused a position."""
    return int.from_bytes(hash_[:7])


class FeedEntry(Struct, frozen=True, gc=False):
    """An entry at its position in its partition. An erased player has no id. `size` is in stored bytes."""

    position: int
    player: int
    player_id: str | None
    hash: bytes
    entry: Entry
    size: int

    def __post_init__(self) -> None:
        # The notice of an erasure names nobody, even once the player has been restarted.
        if self.entry.kind == ERASE:
            force_setattr(self, "player_id", None)

    def view(self, with_inputs: bool) -> JournalEntry:
        """The entry as callers see it."""
        player = replace(_NOBODY, player_id=self.player_id or "", key=self.player)
        return entry_view(player, self.entry, self.hash, with_inputs=with_inputs)


class Head(Struct, frozen=True, gc=False):
    """A partition and its last entry, which is None if the partition cannot be reached.

    Positions up to `start_position` were shared among the children of a split, so each has only some of them.
    """

    partition: int
    first_key: int
    last: Place | None
    start_position: int = 0
    is_standby: bool = False


Heads = tuple[Head, ...]


class PlaceStatus(StrEnum):
    """Whether a partition has a place. `AHEAD` means that a standby has yet to replay that far."""

    FOUND = "found"
    AHEAD = "ahead"
    LOST = "lost"


class PartitionPage(Struct, frozen=True):
    """The entries after a place, and the partition's last entry up to it, from one snapshot."""

    status: PlaceStatus
    previous: Place
    entries: list[FeedEntry]


class FeedStore(Protocol):
    """Every partition's entries. Within a partition, they become visible in the order of their positions."""

    async def heads(self) -> Heads:
        """Every partition, in the order of its keys. Refuses if none can be reached."""

    async def read(self, head: Head, after: Place, limit: int, max_bytes: int) -> PartitionPage | None:
        """A page of one partition, or None if the partition has been split."""

    async def entries(self, wanted: Collection[tuple[int, int]]) -> dict[tuple[int, int], FeedEntry | None]:
        """Entries by player and seq: None for one that does not exist, and left out if that cannot be known now."""
