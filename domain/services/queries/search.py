"""Finding players."""

import re
from unicodedata import normalize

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
        spellings = _spellings(text) if after.isprintable() else []
        ids = {id_ for each in spellings for id_ in await self._index.starting_with(each, after, limit)}
        found = sorted(ids, key=lambda id_: (id_.encode().lower(), id_))[:limit]
        if not found and not after and (owned := _key_in(text.lower())):
            heads = (await self._players.load(Lookup({int(owned[1], 16)}))).heads
            return [head.player.player_id for head in heads.values() if head.player.player_id]
        return found

    async def search_ends(self, text: str, limit: int) -> list[str]:
        """Some of those whose id ends in the text."""
        ids = {id_ for each in _spellings(text.strip()) for id_ in await self._index.ending_with(each, limit)}
        return sorted(ids)[:limit]

    async def recent(self, limit: int) -> list[FeedEntry]:
        """The latest entry of each player who was active last, newest first."""
        entries = await self._reader.latest(_RECENT_ENTRIES)
        latest = {each.player: each for each in entries if each.player_id and each.entry.kind != UNREADABLE}
        return sorted(latest.values(), key=lambda each: (each.entry.recorded_at, each.position), reverse=True)[:limit]


def _spellings(text: str) -> list[str]:
    """The text in each usual case, with accents composed and not. The index ignores the case of ASCII letters only."""
    if not text.isprintable() or len(text) > MAX_ID_CHARS:
        return []
    cases = (text, text.lower(), text.upper(), text.capitalize(), text.title())
    spellings = (*cases, *(normalize("NFC", each) for each in cases), normalize("NFD", text))
    return list({each.encode().lower(): each for each in spellings}.values())
