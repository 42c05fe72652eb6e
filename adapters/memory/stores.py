"""The stores that read the memory tables."""

from bisect import bisect_left
from collections.abc import Collection
from datetime import datetime
from heapq import nsmallest
from itertools import accumulate, islice

from msgspec.structs import replace

from questledger.adapters.memory.tables import Tables
from questledger.domain.content.values import ContentId
from questledger.domain.players.contract import DUE_ON_RESUMPTION, Contract, Status
from questledger.domain.players.journal import Entry, IdempotencyHistory
from questledger.domain.players.player import Player
from questledger.domain.ports.commit import DeltaRow, HashedEntry, OutcomeRow, deltas_in, outcome_in
from questledger.domain.ports.ledger import PAGE_BYTES, ListedPlayer, LoadResult, Lookup, VersionedPlayer


class _Store:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._players = tables.players

    def _ending(self, player: int, number: int) -> Entry | None:
        rows = self._players.get(player)
        if rows and (row := rows.contracts.get(number)) and row.contract.status is not Status.ACTIVE:
            return rows.journal[rows.index_of(row.seq)].entry
        return None


class MemoryPlayerStore(_Store):
    """The `PlayerStore`."""

    def partition_of(self, key: int) -> int:
        return 0

    def last_seen(self, key: int) -> VersionedPlayer | None:
        return rows.head if (rows := self._players.get(key)) else None

    async def load(self, lookup: Lookup) -> LoadResult:
        heads = {key: rows.head for key in lookup.players if (rows := self._players.get(key))}
        pasts: dict[int, IdempotencyHistory] = {}
        for player, key in lookup.keys:
            if (rows := self._players.get(player)) and (seq := rows.keys.get(key)):
                pasts.setdefault(player, IdempotencyHistory()).keyed[key] = rows.journal[rows.index_of(seq)].entry
        for player, event_id in lookup.event_ids:
            if (rows := self._players.get(player)) and event_id in rows.event_ids:
                pasts.setdefault(player, IdempotencyHistory()).event_ids.add(event_id)
        return LoadResult(len(self._tables.packs), self._tables.revision, self._tables.test_now, heads, pasts)

    async def page(self, after: int, limit: int) -> list[Player]:
        keys = (key for key, rows in self._players.items() if key > after and rows.head.player.player_id)
        return [self._players[key].head.player for key in nsmallest(limit, keys)]

    async def listed(self, after: int, limit: int) -> list[ListedPlayer]:
        return [ListedPlayer(each.key, each.player_id, each.seq) for each in await self.page(after, limit)]

    async def set_test_now(self, now: datetime) -> None:
        self._tables.test_now = now
        self._tables.revise()


class MemoryContractInstanceStore(_Store):
    """The `ContractInstanceStore`."""

    async def get(self, player: int, number: int) -> Contract | None:
        rows = self._players.get(player)
        return row.contract if rows and (row := rows.contracts.get(number)) else None

    async def page(self, player: int, statuses: Collection[Status], after: int, limit: int) -> list[Contract]:
        if (rows := self._players.get(player)) is None:
            return []
        later = (row.contract for number, row in rows.contracts.items() if number > after)
        return list(islice((contract for contract in later if contract.status in statuses), limit))

    async def endings(self, contracts: Collection[tuple[int, int]]) -> list[tuple[int, Entry | None]]:
        return [(player, entry) for player, number in contracts if (entry := self._ending(player, number))]

    async def templates(self, player: int, numbers: Collection[int]) -> dict[int, ContentId]:
        held = rows.contracts if (rows := self._players.get(player)) else {}
        return {number: held[number].contract.template_id for number in numbers if number in held}

    async def overdue_players(
        self, now: datetime, limit: int, skipped: Collection[int] = (), paused: Collection[ContentId] = ()
    ) -> list[str]:
        def is_due(contract: Contract) -> bool:
            due_at = contract.due_at()
            return bool(due_at and due_at <= now) and not (
                due_at == DUE_ON_RESUMPTION and contract.template_id in paused
            )

        players = (rows.head.player for key, rows in self._players.items() if key not in skipped)
        return list(
            islice(
                (each.player_id for each in players if each.due_at and any(map(is_due, each.contracts.values()))), limit
            )
        )

    def clear(self, player: int, number: int) -> None:
        """A test fixture: drop a contract, if it is there, and free its slot. The journal keeps it."""
        if (rows := self._players.get(player)) and rows.contracts.pop(number, None):
            rows.active_slots = {slot: held for slot, held in rows.active_slots.items() if held != number}
            others = {held: contract for held, contract in rows.head.player.contracts.items() if held != number}
            rows.head = replace(rows.head, player=replace(rows.head.player, contracts=others))


class MemoryContractOutcomeStore(_Store):
    """The `ContractOutcomeStore`."""

    async def get(self, player: int, number: int) -> OutcomeRow | None:
        return outcome_in(entry, number) if (entry := self._ending(player, number)) else None

    def clear(self, player: int, number: int) -> None:
        """A test fixture: drop a contract's outcome, if it is there, and with it the finished contract."""
        if self._ending(player, number):
            del self._players[player].contracts[number]


class MemoryFactionStandingStore(_Store):
    """The `FactionStandingStore`."""

    async def get_all(self, player: int) -> dict[ContentId, int]:
        return dict(rows.head.player.standings) if (rows := self._players.get(player)) else {}


class MemoryReputationDeltaStore(_Store):
    """The `ReputationDeltaStore`."""

    async def page(
        self, player: int, faction_id: ContentId | None, after: tuple[int, int], limit: int
    ) -> list[DeltaRow]:
        journal = rows.journal if (rows := self._players.get(player)) else []
        later = (journal[at].entry for at in range(max(0, rows.index_of(after[0])) if rows else 0, len(journal)))
        return list(islice((delta for entry in later for delta in deltas_in(entry, faction_id, after)), limit))


class MemoryJournalStore(_Store):
    """The `JournalStore`."""

    async def page(self, player: int, after: int, limit: int, *, backwards: bool = False) -> list[HashedEntry]:
        wanted = (
            rows.journal[max(0, rows.index_of(after + 1)) : max(0, rows.index_of(after + 1 + limit))][
                :: -1 if backwards else 1
            ]
            if (rows := self._players.get(player))
            else []
        )
        bytes_before = list(accumulate((len(hashed.body) for hashed in wanted), initial=0))
        return wanted[: bisect_left(bytes_before, PAGE_BYTES)]
