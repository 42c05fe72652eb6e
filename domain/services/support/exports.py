"""Everything that is stored about one player."""

from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import datetime
from functools import partial
from typing import Any

from msgspec import Struct

from questledger.domain.content.values import ContentId
from questledger.domain.players.ids import public_key
from questledger.domain.ports.ledger import AuditLog
from questledger.domain.services.queries.history import HistoryQueries
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.views.paging import MAX_LIMIT, Page
from questledger.domain.views.players import PlayerView, player_view


class Holdings(Struct, frozen=True):
    """The part of an export that does not grow with the player's history."""

    exported_at: datetime
    player_key: str
    player: PlayerView
    completions: dict[ContentId, int]
    paid_ranks: dict[ContentId, tuple[ContentId, ...]]
    cooldowns: dict[ContentId, datetime]


class Export(Struct, frozen=True):
    """A player's holdings, and their histories by name, each read a page at a time."""

    holdings: Holdings
    histories: dict[str, AsyncIterator[list[Any]]]


class Exports:
    """Answers a player's request for their data."""

    def __init__(self, queries: PlayerQueries, history: HistoryQueries, log: AuditLog) -> None:
        self._queries = queries
        self._history = history
        self._log = log

    async def export(self, player_id: str, actor: str, request_id: str | None = None) -> Export:
        """Begin an export. What is written while it is read may show in its histories too."""
        context, _ = await self._queries.context(player_id)
        player = context.player
        counters = (player.completions, player.paid_ranks, player.cooldowns)
        self._log.event("player_exported", player_id=player.player_id, actor=actor, request_id=request_id)
        return Export(
            Holdings(context.now, public_key(player.key), player_view(context), *counters),
            {
                "contracts": all_pages(partial(self._history.contracts, player_id)),
                "journal": all_pages(partial(self._history.journal, player_id)),
            },
        )


async def all_pages(read: Callable[..., Awaitable[Page[Any]]]) -> AsyncIterator[list[Any]]:
    """The items of each page in turn."""
    cursor = None
    while True:
        page = await read(cursor=cursor, limit=MAX_LIMIT)
        yield page.items
        if (cursor := page.next_cursor) is None:
            return
