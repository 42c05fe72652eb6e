"""Reads a player together with the rules in force and the time."""

from collections.abc import Awaitable, Sequence
from datetime import datetime

from questledger.domain.content.rulebook import Rulebook
from questledger.domain.players.player import Player
from questledger.domain.ports.ledger import PlayerStore
from questledger.domain.ports.system import Clock
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.write.batcher import Batcher

Reading = tuple[Player | None, Rulebook, datetime]

# No player has a negative key.
NOBODY = -1


class Reader:
    """One round trip for each read."""

    def __init__(self, clock: Clock, packs: Packs, players: PlayerStore) -> None:
        self._clock = clock
        self._packs = packs
        self._players = players

    def read(self, key: int) -> Awaitable[Reading]:
        """The player as last committed, if registered."""
        return self._read_one(key)

    async def _read_one(self, key: int) -> Reading:
        return (await self._read_all([key]))[0]

    async def _read_all(self, keys: Sequence[int]) -> list[Reading]:
        loaded = await self._players.load(set(keys))
        rules, now = await self._packs.rulebook(loaded), loaded.test_now or self._clock()
        return [(head.player if (head := loaded.heads.get(key)) else None, rules, now) for key in keys]


class BatchingReader(Reader):
    """Reads that arrive together share one round trip."""

    def __init__(self, clock: Clock, packs: Packs, players: PlayerStore) -> None:
        super().__init__(clock, packs, players)
        self._batcher = Batcher[int, Reading](self._read_all)

    def read(self, key: int) -> Awaitable[Reading]:
        self._batcher.reserve(1)
        return self._batcher.submit(key)
