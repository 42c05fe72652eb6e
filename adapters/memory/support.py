"""Erasure, and the reads of repairs and of checks against the log."""

from collections.abc import Collection, Sequence

from questledger.adapters.memory.tables import PlayerRows, Tables
from questledger.domain.content.values import ContentId
from questledger.domain.ports.audit import Discrepancy
from questledger.domain.ports.commit import Commit
from questledger.domain.ports.ledger import VersionedPlayer
from questledger.domain.ports.support import ContractMatch, LastEntry


class MemorySupportStore:
    """The `Eraser`, the `Roster`, the `RepairStore` and the `HashLookup`."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._players = tables.players

    async def last_entry(self, key: int) -> LastEntry | None:
        rows = self._players.get(key)
        return LastEntry(rows.head.player.player_id, rows.head.player.seq, rows.head.hash) if rows else None

    async def erase(self, tombstone: Commit) -> bool:
        if self._players[key := tombstone.player.key].head.hash != tombstone.previous_head:
            return False
        rows = self._players[key] = PlayerRows(VersionedPlayer(tombstone.player, tombstone.head))
        self._tables.append(rows, tombstone.entries)
        return True

    async def window_end(self, start: int, contracts: int) -> int | None:
        for key in sorted(key for key in self._players if key >= start):
            if (contracts := contracts - len(self._players[key].contracts)) <= 0:
                return key
        return None

    async def registered(self, keys: Collection[int]) -> set[int]:
        return {key for key in keys if key in self._players and self._players[key].head.player.player_id}

    async def matches(
        self, keys: range | list[int], template_id: ContentId, versions: list[int], *, whole: bool
    ) -> list[ContractMatch]:
        found = [
            (
                key,
                -row.seq,
                -number,
                ContractMatch(key, rows.head.player.player_id, number, row.contract.status, row.contract),
            )
            for key, rows in self._players.items()
            if key in keys
            for number, row in rows.contracts.items()
            if row.contract.template_id == template_id and row.contract.pack_version in versions
        ]
        return [match for *_, match in sorted(found)]

    async def discrepancies(self, entries: Sequence[tuple[int, int, bytes]]) -> list[Discrepancy]:
        found = []
        for position, (key, seq, hash_) in enumerate(entries):
            if (rows := self._players.get(key)) is None:
                found.append(Discrepancy(position, None, False))
            elif not 0 <= (index := rows.index_of(seq)) < len(rows.journal) or rows.journal[index].hash != hash_:
                found.append(Discrepancy(position, rows.head.player.seq, index < 0 or not rows.head.player.player_id))
        return found
