"""Counts the players that a new pack affects."""

import asyncio
from collections import Counter, defaultdict
from copy import copy
from datetime import datetime

from msgspec.structs import replace

from questledger.domain.content.likeness import PackEdit
from questledger.domain.content.renames import Renames
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.timeline import Timeline
from questledger.domain.content.values import ContentId
from questledger.domain.players.player import Player
from questledger.domain.players.renaming import IdsRenamed
from questledger.domain.players.rules.renames import renames_due
from questledger.domain.ports.ledger import PlayerStore
from questledger.domain.services.packs.effects import player_effects, rename_effect, renamed
from questledger.domain.services.packs.player_effect import PlayerEffect, holdings
from questledger.domain.views.effects import Effect

# Few enough that a page holds up other requests for only milliseconds.
PLAYERS_PER_PAGE = 250


class Impact:
    """The effects of one edit, and the players counted for each so far."""

    def __init__(self, edit: PackEdit, known: Renames, timeline: Timeline, now: datetime) -> None:
        self._rules = Rulebook(edit.new, renames=edit.renames)
        self._player_effects = defaultdict[tuple[str, ContentId], list[PlayerEffect]](list)
        for candidate in player_effects(edit, timeline, now):
            self._player_effects[candidate.section, candidate.id].append(candidate)
        # Players keep nothing under an objective's id.
        self._renames = {
            (scope[0], scope[1] or None, new_id): rename_effect(scope, old_id, new_id)
            for scope, old_id, new_id in renamed(known, edit.renames)
            if scope[0] != "objectives"
        }
        self._counts = Counter[Effect]()

    async def effects(self, players: PlayerStore) -> list[Effect]:
        """The effects that concern anyone. Players are read only if the edit can affect them."""
        after = -1
        while (self._player_effects or self._renames) and (page := await players.page(after, PLAYERS_PER_PAGE)):
            for player in page:
                self._counts.update(self._effects_on(player))
            after = page[-1].key
            await asyncio.sleep(0)
        return [replace(effect, players=count) for effect, count in self._counts.items()]

    def _effects_on(self, player: Player) -> set[Effect]:
        found = set()
        if self._rules.renames.former and (due := renames_due(player, self._rules)):
            for each in due:
                if effect := self._renames.get((each.section, each.faction_id, each.new)):
                    found.add(effect)
            IdsRenamed(tuple(due)).apply(player := copy(player))
        for held in self._player_effects.keys() & holdings(player):
            found.update(candidate.effect for candidate in self._player_effects[held] if candidate.concerns(player))
        return found
