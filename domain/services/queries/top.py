"""Who gained the most of an item.

The worker copies gains from the feed into columns, so no command pays for them. A query sums those columns and the
entries that the worker has yet to copy, so it does not lag while the worker keeps up.
"""

import asyncio
from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from questledger.domain.content.assets import ITEM
from questledger.domain.content.values import ContentId, content_id
from questledger.domain.players.changes import ContractReversed
from questledger.domain.players.commands import ReverseMassGrant, name_of
from questledger.domain.players.inputs import inputs_of
from questledger.domain.players.journal import ERASE, endings_in
from questledger.domain.ports.feed import START, Cursor, FeedEntry
from questledger.domain.ports.gains import GainStore
from questledger.domain.ports.jobs import IDLE_S, JobStore
from questledger.domain.ports.ledger import AuditLog, ContractInstanceStore, Lookup, PlayerStore
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import INVALID_REQUEST
from questledger.domain.services.delivery.reader import CursorLost, FeedReader
from questledger.domain.services.queries.journal_filter import in_utc
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.services.support.payouts import grant_key
from questledger.domain.views.gains import Gain, GainChunk, GainTotals, PlayerNumbers, chunks_of, gains_in, microseconds
from questledger.domain.views.paging import check_limit

DEFAULT_TOP = 10
ENTRIES_PER_STEP = 10_000
MAX_RECENT_ENTRIES = 30_000
_ENTRIES_PER_READ = 2000
_CHUNKS_PER_READ = 50
_QUERIES_AT_ONCE = 2
_LATEST_US = 2**63 - 1
_REVERSES_GRANT = name_of(ReverseMassGrant)


class TopEarner(Struct, frozen=True):
    """A player, and how much they gained."""

    player_id: str
    amount: int


class TopList(Struct, frozen=True):
    """The largest gain first. If the worker is far behind, entries from `uncounted_since` on may be left out."""

    items: list[TopEarner]
    uncounted_since: datetime | None


class RecentGains(Struct):
    """The gains up to a cursor. `erased` players lose whatever was read before these."""

    cursor: Cursor
    gains: list[Gain] = []
    erased: set[int] = set()
    has_more: bool = True

    def chunks(self, numbers: PlayerNumbers) -> list[GainChunk]:
        """The gains as columns. This strikes the erased players from `numbers`, and adds the new ones."""
        numbers.erase(self.erased)
        return chunks_of(self.gains, numbers)


class GainReader:
    """Reads the feed as gains."""

    def __init__(self, reader: FeedReader, contracts: ContractInstanceStore, players: PlayerStore) -> None:
        self._reader = reader
        self._players = players
        self._contracts = contracts

    async def read(self, cursor: Cursor, entries: int) -> RecentGains:
        """The gains in about this many entries after a cursor."""
        recent = RecentGains(cursor)
        while recent.has_more and entries > 0:
            batch = await self._reader.read(recent.cursor, min(entries, _ENTRIES_PER_READ))
            if erased := {each.player for each in batch.entries if each.entry.kind == ERASE}:
                recent.erased |= erased
                recent.gains = [gain for gain in recent.gains if gain[0] not in erased]
            recent.gains += [gain for each in batch.entries for gain in gains_in(each.player, each.entry)]
            # What was reversed is cancelled at the time when it was paid, however much of it could be taken back.
            cancelled = await self._reversed_contracts(batch.entries) + await self._reversed_grants(batch.entries)
            recent.gains += [(key, item, template, at_us, -amount) for key, item, template, at_us, amount in cancelled]
            recent.cursor, recent.has_more = batch.cursor, batch.has_more
            entries -= max(1, len(batch.entries))
        return recent

    async def _reversed_contracts(self, entries: Sequence[FeedEntry]) -> list[Gain]:
        wanted = {
            (each.player, change.contract.number)
            for each in entries
            for change in each.entry.changes
            if type(change) is ContractReversed
        }
        endings = await self._contracts.endings(list(wanted)) if wanted else []
        # One entry may have ended several of them.
        paid_by = {(key, each.contract.number): entry for key, entry in endings if entry for each in endings_in(entry)}
        return [gain for key, number in wanted & paid_by.keys() for gain in gains_in(key, paid_by[key, number], number)]

    async def _reversed_grants(self, entries: Sequence[FeedEntry]) -> list[Gain]:
        reversals = [(each.player, inputs_of(each.entry)) for each in entries if each.entry.kind == _REVERSES_GRANT]
        wanted = [(key, grant_key(inputs["key"])) for key, inputs in reversals if inputs]
        pasts = (await self._players.load(Lookup({key for key, _ in wanted}, wanted))).pasts if wanted else {}
        paid = [(key, pasts[key].keyed[name]) for key, name in wanted if key in pasts and name in pasts[key].keyed]
        return [gain for key, entry in paid for gain in gains_in(key, entry)]


class GainIndexer:
    """Stores each gain once, however many workers run it. It waits for a full step, which compresses best."""

    NAME = "gains"
    REST_PER_SECOND_WORKED = 9
    REST_WHEN_CAUGHT_UP_S = 1.0
    LONGEST_WAIT = timedelta(minutes=10)

    def __init__(
        self, store: GainStore, gains: GainReader, reader: FeedReader, jobs: JobStore, clock: Clock, log: AuditLog
    ) -> None:
        self._store = store
        self._gains = gains
        self._reader = reader
        self._jobs = jobs
        self._clock = clock
        self._log = log
        self._folded_at: datetime | None = None

    async def step(self) -> float:
        if not await self._jobs.claim(self.NAME, lease_s=30):
            return IDLE_S
        began, rest_s = self._clock(), self.REST_WHEN_CAUGHT_UP_S
        backlog = await self._reader.backlog((await self._store.checkpoint())[1])
        is_due = self._folded_at is None or began - self._folded_at >= self.LONGEST_WAIT
        if is_due or backlog.entries >= ENTRIES_PER_STEP:
            self._folded_at = began
            if await self.fold():
                rest_s = min((self._clock() - began).total_seconds() * self.REST_PER_SECOND_WORKED, IDLE_S)
        await self._jobs.save(self.NAME, None, rest_s)
        return rest_s

    async def fold(self, entries: int = ENTRIES_PER_STEP) -> bool:
        """Store the gains of the next entries, and say whether more may be waiting."""
        step, cursor = await self._store.checkpoint()
        try:
            recent = await self._gains.read(cursor, entries)
        except CursorLost:
            await self._store.reset(step + 1)
            self._log.event("gains_reset", detail="the journal has lost entries, so the top list is counted again")
            return True
        if recent.cursor != cursor:
            numbers = PlayerNumbers(await self._store.key_pages())
            chunks = await asyncio.to_thread(recent.chunks, numbers)
            await self._store.add(step + 1, recent.cursor, chunks, numbers.changed_pages())
        return recent.has_more


class TopEarners:
    """Answers at a cost that grows with the item's gains in the period, and not with the journal."""

    def __init__(
        self, store: GainStore, gains: GainReader, reader: FeedReader, queries: PlayerQueries, players: PlayerStore
    ) -> None:
        self._store = store
        self._gains = gains
        self._reader = reader
        self._queries = queries
        self._players = players
        self._running = asyncio.Semaphore(_QUERIES_AT_ONCE)

    async def top(
        self,
        item_id: str,
        template_id: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int = DEFAULT_TOP,
    ) -> TopList:
        """Those who gained the most from `since` up to `until`. Former ids of the item and the template count too."""
        check_limit(limit)
        since, until = in_utc(since), in_utc(until)
        since_us = microseconds(since) if since else -_LATEST_US
        until_us = microseconds(until) if until else _LATEST_US
        if since_us >= until_us:
            raise INVALID_REQUEST("`since` must be before `until`.")
        rules, _ = await self._queries.rules_and_time()
        item_ids = rules.renames.ids("items", _checked_id("item", item_id))
        template_ids = (
            None if template_id is None else rules.renames.ids("templates", _checked_id("template", template_id))
        )
        async with self._running:
            step, recent = await self._recent()
            recent.gains = [gain for gain in recent.gains if gain[1] in item_ids]
            numbers = PlayerNumbers(await self._store.key_pages() if step else ())
            chunks = await asyncio.to_thread(recent.chunks, numbers)
            totals = GainTotals(len(numbers.keys), template_ids, since_us, until_us)
            totals.add(chunks)
            for id_ in item_ids:
                steps = range(1, step + 1)
                while steps and (page := await self._store.chunks(id_, since_us, until_us, steps, _CHUNKS_PER_READ)):
                    await asyncio.to_thread(totals.add, [chunk for _, chunk in page])
                    steps = range(page[-1][0] + 1, steps.stop)
            largest = await asyncio.to_thread(totals.largest, numbers.keys, limit)
        if not largest:
            # Content that has left the pack keeps its gains, so only an id with none can be called a mistake.
            rules.asset_id(ITEM, item_id)
            if template_id is not None:
                rules.template(template_id)
        uncounted_since = (await self._reader.backlog(recent.cursor)).since if recent.has_more else None
        return TopList(await self._named(largest), uncounted_since)

    async def _recent(self) -> tuple[int, RecentGains]:
        """The last stored step that holds, and the gains after it."""
        # This refuses while a partition cannot be reached, as its recent entries would be missed.
        await self._reader.end()
        step, cursor = await self._store.checkpoint()
        try:
            return step, await self._gains.read(cursor, MAX_RECENT_ENTRIES)
        except CursorLost:
            return 0, await self._gains.read(START, MAX_RECENT_ENTRIES)

    async def _named(self, totals: list[tuple[int, int]]) -> list[TopEarner]:
        heads = (await self._players.load(Lookup({key for key, _ in totals}))).heads
        ids = {key: head.player.player_id for key, head in heads.items()}
        return [TopEarner(player_id, amount) for key, amount in totals if (player_id := ids.get(key))]


def _checked_id(noun: str, text: str) -> ContentId:
    if not (id_ := content_id(text)) or not id_.isprintable():
        raise INVALID_REQUEST(f"The {noun} id is empty or has an unprintable character.")
    return id_
