"""Reads a player together with the rules in force and the time."""

from collections import defaultdict
from collections.abc import Awaitable, Sequence
from datetime import datetime

from questledger.domain.content.rulebook import Rulebook
from questledger.domain.players.pending import time_for
from questledger.domain.players.player import Player
from questledger.domain.players.rules.settlement import versions_to_settle
from questledger.domain.ports.ledger import PLAYER_UNREADABLE, LoadResult, Lookup, PlayerStore
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import Refused
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.write.batcher import Backlog, Batcher

Reading = tuple[Player | None, Rulebook, datetime]

# No player has a negative key.
NOBODY = -1


class Reader:
    """One round trip for each read."""

    def __init__(self, clock: Clock, packs: Packs, players: PlayerStore) -> None:
        self._clock = clock
        self._packs = packs
        self._players = players

    async def read(self, key: int) -> Reading:
        """The player as last committed, if registered."""
        loaded = await self.load(key)
        if key in loaded.unreadable:
            raise Refused(PLAYER_UNREADABLE)
        head, rules = loaded.heads.get(key), await self._packs.rulebook(loaded)
        now = loaded.test_now or self._clock()
        if head and (head.player.contracts or rules.timeline.boards):
            await self._packs.load_terms(versions_to_settle(rules, head.player, time_for(head.player, now)))
        return head.player if head else None, rules, now

    def load(self, key: int) -> Awaitable[LoadResult]:
        """The player as stored, with the hash of their latest entry."""
        return self._players.load(Lookup({key} - {NOBODY}))


class BatchingReader(Reader):
    """Reads of one partition that arrive together share one round trip."""

    def __init__(self, clock: Clock, packs: Packs, players: PlayerStore) -> None:
        super().__init__(clock, packs, players)
        self._backlog = Backlog()
        self._batchers = defaultdict[int, Batcher[int, LoadResult]](lambda: Batcher(self._load_all, self._backlog))

    def load(self, key: int) -> Awaitable[LoadResult]:
        self._backlog.reserve(1)
        # The rules alone can come from any partition, so they share no batch with players.
        return self._batchers[NOBODY if key == NOBODY else self._players.partition_of(key)].submit(key, key)

    async def _load_all(self, keys: Sequence[int]) -> list[LoadResult]:
        loaded = await self._players.load(Lookup({*keys} - {NOBODY}))
        # Compiled here, once, if they have changed.
        await self._packs.rulebook(loaded)
        return [loaded] * len(keys)
