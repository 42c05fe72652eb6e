"""Each partition's journal in the order of its positions. Every statement on a ledger table stays in one partition."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress

from questledger.adapters.postgres.arrays import literal
from questledger.adapters.postgres.database import Database, Rows, load_statements
from questledger.adapters.postgres.partitions import Partitions
from questledger.adapters.serializers import JOURNAL
from questledger.domain.players.ids import public_key
from questledger.domain.players.journal import Entry
from questledger.domain.ports.feed import UNREADABLE, FeedEntry, Head, Heads, PartitionPage, Place, PlaceStatus, mark_of
from questledger.domain.ports.ledger import AuditLog
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import Refused

_SQL = load_statements("feed")
# However many readers there are, most of the pool stays free for commands.
_READS_AT_ONCE = 3
_HEADS_DEADLINE_S = 3.0
_READ_DEADLINE_S = 8.0
_PROBE_EVERY_S = 1.0


class PostgresFeedStore:
    """The `FeedStore`."""

    def __init__(self, database: Database, partitions: Partitions, clock: Clock, log: AuditLog) -> None:
        self._database = database
        self._partitions = partitions
        self._clock = clock
        self._log = log
        self._reads = asyncio.Semaphore(_READS_AT_ONCE)
        self._probes = asyncio.Semaphore(1)
        # Partitions that did not answer. No reader waits for one until its probe has succeeded.
        self._unreachable: dict[int, asyncio.Task[bool]] = {}

    async def heads(self) -> Heads:
        while True:
            layout = dict(zip(self._partitions.ids, self._partitions.first_keys, strict=True))
            asked = [each for each in layout if self._is_reachable(each)] or list(layout)
            rows, failed = await self._head_rows(asked)
            if len(rows) + len(failed) == len(asked):
                break
            await self._partitions.refresh()
        found = {
            id_: Head(id_, layout[id_], Place(layout[id_], position, mark_of(hash_)), start_position, is_standby)
            for id_, start_position, position, hash_, is_standby in rows
        }
        for each in failed:
            if each not in self._unreachable:
                self._unreachable[each] = asyncio.create_task(self._probe(each))
        return tuple(found.get(id_) or Head(id_, first_key, None) for id_, first_key in layout.items())

    async def read(self, head: Head, after: Place, limit: int, max_bytes: int) -> PartitionPage | None:
        # A forged mark may be too large for a real one's width.
        mark = after.mark.to_bytes(8).removeprefix(b"\0")
        if not (rows := await self._fetch("read", head.partition, after.position, mark, limit, max_bytes)):
            return None
        position, _, status, _, hash_, _ = rows[0]
        previous = Place(head.first_key, position, mark_of(hash_))
        return PartitionPage(PlaceStatus(status), previous, [self._entry(*row) for row in rows[1:]])

    async def entries(self, wanted: Collection[tuple[int, int]]) -> dict[tuple[int, int], FeedEntry | None]:
        groups = defaultdict[int, list[tuple[int, int]]](list)
        for each in wanted:
            groups[self._partitions.of(each[0])].append(each)
        found: dict[tuple[int, int], FeedEntry | None] = {}

        async def find(partition: int, group: list[tuple[int, int]]) -> None:
            with suppress(Refused):
                rows = await self._fetch("entries", partition, *map(literal, zip(*group, strict=True)))
                if not rows and await self._partitions.was_split(partition):
                    found.update(await self.entries(group))
                found.update({(row[1], row[3]): self._entry(*row) if row[0] else None for row in rows})

        await asyncio.gather(*(find(*each) for each in groups.items() if self._is_reachable(each[0])))
        return found

    async def close(self) -> None:
        """Stop probing."""
        for probe in self._unreachable.values():
            probe.cancel()
        await asyncio.gather(*self._unreachable.values(), return_exceptions=True)

    async def _head_rows(self, partitions: Sequence[int]) -> tuple[Rows, list[int]]:
        """The heads of the partitions that exist, and the partitions that failed. One call does unless some fail."""
        try:
            return await self._fetch_heads(partitions), []
        except Refused as refused:
            # With no connection to send it on, no partition would fare better alone.
            if len(partitions) == 1 or not refused.refusal.facts.get("sent"):
                raise
            results = await asyncio.gather(*map(self._head_or_none, partitions))
            if all(each is None for each in results):
                raise
        failed = [partition for partition, rows in zip(partitions, results, strict=True) if rows is None]
        return [row for rows in results for row in rows or ()], failed

    async def _fetch_heads(self, partitions: Sequence[int]) -> Rows:
        return await self._database.fetch(_SQL["heads"], (literal(partitions),), deadline_s=_HEADS_DEADLINE_S)

    async def _head_or_none(self, partition: int) -> Rows | None:
        with suppress(Refused):
            async with self._reads:
                return await self._fetch_heads([partition])
        return None

    def _is_reachable(self, partition: int) -> bool:
        if (probe := self._unreachable.get(partition)) and probe.done():
            if probe.result():
                del self._unreachable[partition]
            else:
                self._unreachable[partition] = asyncio.create_task(self._probe(partition))
        return partition not in self._unreachable

    async def _probe(self, partition: int) -> bool:
        await asyncio.sleep(_PROBE_EVERY_S)
        with suppress(Refused):
            async with self._probes:
                await self._fetch_heads([partition])
                return True
        return False

    async def _fetch(self, name: str, *params: object) -> Rows:
        async with self._reads:
            return await self._database.fetch(_SQL[name], params, deadline_s=_READ_DEADLINE_S)

    def _entry(
        self, position: int, player: int, player_id: str | None, seq: int, hash_: bytes, body: bytes
    ) -> FeedEntry:
        try:
            entry = JOURNAL.decode(body)
            if entry.seq != seq:
                raise ValueError(f"the stored bytes are those of entry {entry.seq}")
        except ValueError as error:
            self._log.event("entry_unreadable", player_key=public_key(player), seq=seq, detail=str(error))
            entry = Entry(seq, UNREADABLE, self._clock(), "", 0, [])
        return FeedEntry(position, player, player_id, hash_, entry, len(body))
