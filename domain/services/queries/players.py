"""Reads of a player's current state. None of them writes."""

from collections.abc import Mapping
from datetime import datetime

from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.values import Value
from questledger.domain.players.decide import settle
from questledger.domain.players.ids import player_id_of, player_key
from questledger.domain.players.journal import Entry
from questledger.domain.players.pending import RuleContext, time_for
from questledger.domain.players.rules.gates import normalize_facts
from questledger.domain.ports.ledger import DatabaseIdentity
from questledger.domain.refusals import RefusalCode, RefusalKind
from questledger.domain.services.queries.reader import NOBODY, Reader
from questledger.domain.views.players import (
    BOARD_PAGE,
    BoardView,
    PlayerView,
    Standing,
    board_view,
    page_of,
    player_view,
    standing_view,
)
from questledger.domain.views.released import ClientFilter

PLAYER_NOT_FOUND = RefusalCode("player_not_found", RefusalKind.MISSING)


class PlayerQueries:
    """Answers as if every overdue contract had been settled."""

    def __init__(self, identity: DatabaseIdentity, reader: Reader) -> None:
        self._secret = identity.secret
        self._reader = reader

    async def player(self, player_id: str) -> PlayerView:
        """A player's balances, standings and active contracts."""
        return player_view(*await self.context(player_id))

    async def standing(self, player_id: str, faction_id: str) -> Standing:
        """A player's standing and rank with one faction."""
        context, _ = await self.context(player_id)
        return standing_view(context, faction_id)

    async def board(
        self,
        player_id: str,
        board_id: str,
        facts: Mapping[str, Value] | None = None,
        cursor: str | None = None,
        limit: int = BOARD_PAGE,
        *,
        for_client: bool = False,
    ) -> BoardView:
        """A board as this player sees it, given these facts."""
        context, _ = await self.context(player_id)
        board = context.rules.board(board_id, context.now if for_client else None)
        view = board_view(context, board, normalize_facts(facts or {}), *page_of(context, board, cursor, limit))
        return ClientFilter(context.rules, context.now).board(view) if for_client else view

    async def rules_and_time(self) -> tuple[Rulebook, datetime]:
        """The rules in force, and the time."""
        _, rules, now = await self._reader.read(NOBODY)
        return rules, now

    async def context(self, player_id: str) -> tuple[RuleContext, tuple[Entry, ...]]:
        """A registered player now, and the expiry that this assumes, if it is yet to be committed."""
        player_id = player_id_of(player_id)
        player, rules, now = await self._reader.read(player_key(self._secret, player_id))
        if player is None or player.player_id != player_id:
            raise PLAYER_NOT_FOUND(f"The player {player_id!r} is not registered.")
        now = time_for(player, now)
        player, pending = settle(player, rules, now, self._secret)
        return RuleContext(player, rules, now, self._secret), pending
