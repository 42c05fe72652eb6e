"""Reads of how things stand now. None of them writes."""

from collections.abc import Mapping
from datetime import datetime

from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.values import Value
from questledger.domain.players.decide import settle
from questledger.domain.players.ids import player_id_of, player_key
from questledger.domain.players.journal import Entry
from questledger.domain.players.pending import Scene
from questledger.domain.players.rules.gates import known
from questledger.domain.ports.ledger import Realm
from questledger.domain.refusals import Code, Fault
from questledger.domain.services.queries.reader import NOBODY, Reader
from questledger.domain.services.write.processor import time_for
from questledger.domain.views.paging import Paging
from questledger.domain.views.players import (
    BOARD_PAGE,
    BoardView,
    PlayerView,
    Standing,
    board_view,
    player_view,
    standing_view,
)

PLAYER_NOT_FOUND = Code("player_not_found", Fault.MISSING)


class Present:
    """Answers as if every overdue contract had been settled."""

    def __init__(self, realm: Realm, reader: Reader) -> None:
        self._secret = realm.secret
        self._reader = reader

    async def player(self, player_id: str) -> PlayerView:
        """A player's balances, standings and active contracts."""
        scene, _ = await self.scene(player_id)
        return player_view(scene)

    async def standing(self, player_id: str, faction_id: str) -> Standing:
        """A player's standing and rank with one faction."""
        scene, _ = await self.scene(player_id)
        return standing_view(scene, faction_id)

    async def board(
        self,
        player_id: str,
        board_id: str,
        facts: Mapping[str, Value] | None = None,
        cursor: str | None = None,
        limit: int = BOARD_PAGE,
    ) -> BoardView:
        """A board as this player sees it, given these facts."""
        scene, _ = await self.scene(player_id)
        board = scene.rules.board(board_id)
        paging = Paging(("board", board.id, scene.rules.version), cursor, limit)
        end = paging.after[0] + limit
        next_cursor = paging.cursor_after((end,)) if end < len(board.shown) and not board.board.shared else None
        return board_view(scene, board, known(facts or {}), slice(paging.after[0], end), next_cursor)

    async def moment(self) -> tuple[Rulebook, datetime]:
        """The rules in force, and the time."""
        _, rules, now = await self._reader.read(NOBODY)
        return rules, now

    async def scene(self, player_id: str) -> tuple[Scene, tuple[Entry, ...]]:
        """A registered player now, and the expiry that this assumes, if it is yet to be committed."""
        player_id = player_id_of(player_id)
        player, rules, now = await self._reader.read(player_key(self._secret, player_id))
        if player is None or player.player_id != player_id:
            raise PLAYER_NOT_FOUND(f"The player {player_id!r} is not registered.")
        now = time_for(player, now)
        player, pending = settle(player, rules, now, self._secret)
        return Scene(player, rules, now, self._secret), pending
