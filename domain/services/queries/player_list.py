"""Every player, a page at a time."""

from questledger.domain.players.ids import public_key
from questledger.domain.ports.ledger import PlayerStore
from questledger.domain.views.contracts import View
from questledger.domain.views.paging import DEFAULT_LIMIT, Page, Paging


class PlayerSummary(View, frozen=True):
    """A registered player, and the seq of their latest journal entry."""

    player_id: str
    player_key: str
    seq: int


class PlayerList:
    """Pages in the order of player keys, so that a cursor outlives a change of partitions."""

    def __init__(self, players: PlayerStore) -> None:
        self._players = players

    async def page(self, cursor: str | None = None, limit: int = DEFAULT_LIMIT) -> Page[PlayerSummary]:
        """The next players. One who is registered from the first page to the last is listed exactly once."""
        paging = Paging(("players",), cursor, limit)
        rows = await self._players.listed(-1 if cursor is None else paging.after[0], limit + 1)
        return paging.page(
            rows, lambda row: (row.key,), lambda row: PlayerSummary(row.player_id, public_key(row.key), row.seq)
        )
