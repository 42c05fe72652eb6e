"""Copies the feed into a warehouse, each entry once.

The checkpoint is a write-ahead log of one record. A batch is first stored inside it, together with its cursor, by
compare-and-set. Only then is it added to the tables, which any later run can repeat without effect. So a run can be
killed at any moment, and runs need no lock.
"""

import asyncio
from collections.abc import Callable

from msgspec import Struct

from questledger.domain.players.ids import public_key
from questledger.domain.players.journal import ERASE
from questledger.domain.ports.feed import UNREADABLE, Cursor, FeedEntry, FeedStore, Heads
from questledger.domain.ports.warehouse import EXPORT_MISMATCH, BatchWriter, Checkpoint, Warehouse
from questledger.domain.services.delivery.reader import CursorLost, FeedBatch, FeedReader
from questledger.domain.views.warehouse import Rows


class ExportReport(Struct):
    """What one run added. `unreadable` counts damaged entries, which have a row in `entries` and no other."""

    entries: int = 0
    erased_players: int = 0
    unreadable: int = 0


class WarehouseExport:
    """Exports every entry that was committed before the run began, and perhaps some later ones."""

    ENTRIES_PER_READ = 8000

    def __init__(self, reader: FeedReader, store: FeedStore) -> None:
        self._reader = reader
        self._store = store

    async def run(self, warehouse: Warehouse, progress: Callable[[float], object] = lambda _: None) -> ExportReport:
        """Add what is new, and remove the players who were erased. `progress` gets the share that is done."""
        report, has_more = ExportReport(), True
        last = await asyncio.to_thread(_recover, warehouse)
        # This refuses while a partition cannot be reached, so that a run which succeeds has left nothing out.
        await self._reader.end()
        heads, waiting = await self._store.heads(), (await self._reader.backlog(last.cursor)).entries
        while has_more:
            added = ExportReport()
            checkpoint, has_more = await self._next_batch(warehouse, last, heads, added)
            if not added.entries and last.batch:
                break
            if await asyncio.to_thread(warehouse.commit, checkpoint):
                await asyncio.to_thread(_publish, warehouse, last := checkpoint)
                report.entries += added.entries
                report.erased_players += added.erased_players
                report.unreadable += added.unreadable
                progress(report.entries / max(waiting, report.entries, 1))
            else:
                last, has_more = await asyncio.to_thread(_recover, warehouse), True
        await asyncio.to_thread(_finish, warehouse, last)
        await self._reader.end()
        return report

    async def _next_batch(
        self, warehouse: Warehouse, last: Checkpoint, heads: Heads, added: ExportReport
    ) -> tuple[Checkpoint, bool]:
        """The checkpoint that follows `last`, and whether there are entries after it."""
        batch, erased = last.batch + 1, dict(last.erased)
        writer, page = warehouse.writer(batch), await self._read(last.cursor, heads)
        while True:
            notices = [each for each in page.entries if each.entry.kind == ERASE]
            erased.update((public_key(each.player), each.entry.seq) for each in notices)
            added.entries += len(page.entries)
            added.erased_players += len(notices)
            added.unreadable += sum(each.entry.kind == UNREADABLE for each in page.entries)
            adding = asyncio.to_thread(_add, writer, page.entries)
            if writer.is_full() or not page.has_more:
                await adding
                files = await asyncio.to_thread(writer.files)
                return Checkpoint(last.version + 1, batch, page.cursor, files, erased), page.has_more
            # The database finds the next page meanwhile.
            page, _ = await asyncio.gather(self._read(page.cursor, heads), adding)

    async def _read(self, cursor: Cursor, heads: Heads) -> FeedBatch:
        try:
            return await self._reader.read(cursor, self.ENTRIES_PER_READ, heads)
        except CursorLost as lost:
            raise EXPORT_MISMATCH(
                "The export holds entries that this ledger does not: the ledger was restored from an earlier backup, "
                "or is another one. Nothing was added. Export to a new, empty destination."
            ) from lost


def _add(writer: BatchWriter, entries: list[FeedEntry]) -> None:
    rows = Rows()
    for each in entries:
        rows.add(each.player, each.player_id, each.hash, each.entry)
    writer.add(rows)


def _recover(warehouse: Warehouse) -> Checkpoint:
    """The last checkpoint, once its batch is in the tables."""
    _publish(warehouse, checkpoint := warehouse.checkpoint())
    return checkpoint


def _publish(warehouse: Warehouse, checkpoint: Checkpoint) -> None:
    for table, file in checkpoint.files.items():
        warehouse.publish(checkpoint.batch, table, file)


def _finish(warehouse: Warehouse, last: Checkpoint) -> None:
    """Erase players, once for the whole run because it looks through every batch, and then empty the checkpoint."""
    if last.erased:
        warehouse.erase(last.erased)
    if last.files or last.erased:
        warehouse.commit(Checkpoint(last.version + 1, last.batch, last.cursor))
