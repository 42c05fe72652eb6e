"""Players as this process last saw them. Nothing is answered from here until the database has confirmed it."""

from collections import OrderedDict
from collections.abc import Iterable

from msgspec import Struct

from questledger.domain.ports.ledger import VersionedPlayer

# A state is rewritten once it has no more than this many bytes for each entry since it was last stored.
STATE_BYTES_PER_ENTRY = 1024
CACHE_BYTES = 32 * 2**20
# A decoded state takes about this much memory, and this much more for each of its stored bytes.
_BYTES_PER_PLAYER, _BYTES_PER_STORED_BYTE = 1500, 6


class CachedPlayer(Struct, frozen=True, gc=False):
    """A player, and the seq and size of their stored state."""

    head: VersionedPlayer
    state_seq: int
    state_bytes: int

    def is_state_due(self, seq: int) -> bool:
        """Whether the commit that ends at this seq should rewrite the state."""
        return self.state_bytes <= STATE_BYTES_PER_ENTRY * (seq - self.state_seq)


class PlayerStateCache:
    """Drops the players who were stored longest ago."""

    def __init__(self) -> None:
        self._players = OrderedDict[int, CachedPlayer]()
        self._stored_bytes = 0
        self.get = self._players.get

    def among(self, keys: Iterable[int]) -> dict[int, CachedPlayer]:
        """Those of these players that are cached."""
        return {key: cached for key in keys if (cached := self.get(key))}

    def put(self, key: int, cached: CachedPlayer) -> None:
        """Remember a committed state."""
        players = self._players
        former = players.pop(key, None)
        players[key] = cached
        self._stored_bytes += cached.state_bytes - (former.state_bytes if former else 0)
        while len(players) * _BYTES_PER_PLAYER + self._stored_bytes * _BYTES_PER_STORED_BYTE > CACHE_BYTES:
            self._stored_bytes -= players.popitem(last=False)[1].state_bytes

    def drop(self, key: int) -> None:
        """Forget a player."""
        if former := self._players.pop(key, None):
            self._stored_bytes -= former.state_bytes
