"""Finding players."""

import re

from questledger.domain.content.values import MAX_ID_CHARS
from questledger.domain.ports.feed import UNREADABLE, FeedEntry
from questledger.domain.ports.ledger import Lookup, PlayerStore
from questledger.domain.ports.support import PlayerIndex
from questledger.domain.services.delivery.reader import FeedReader

_RECENT_ENTRIES = 500
# A player's public key, alone or at the start of the id of something that they own.
_key_in = re.compile(r"([0-7][0-9a-f]{15})(-[\w.-]+)?").fullmatch


class PlayerSearch:
    """Looks players up, at a cost that does not grow with their number."""

    def __init__(self, index: PlayerIndex, players: PlayerStore, reader: FeedReader) -> None:
        self._index = index
        self._players = players
        self._reader = reader

    async def search(self, text: str, after: str, limit: int) -> list[str]:
        """Those whose id begins with the text, or else the owner of the contract, outcome or change with that id."""
        text = text.strip()
        if not (text + after).isprintable() or len(text) > MAX_ID_CHARS:
            return []
        found = await self._index.starting_with(text, after, limit)
        if not found and not after and (owned := _key_in(text.lower())):
            heads = (await self._players.load(Lookup({int(owned[1], 16)}))).heads
            return [head.player.player_id for head in heads.values() if head.player.player_id]
        return found

    async def recent(self, limit: int) -> list[FeedEntry]:
        """The latest entry of each player who was active last, newest first."""
        entries = await self._reader.latest(_RECENT_ENTRIES)
        latest = {each.player: each for each in entries if each.player_id and each.entry.kind != UNREADABLE}
        return sorted(latest.values(), key=lambda each: (each.entry.recorded_at, each.position), reverse=True)[:limit]
