"""Hourly totals of the whole ledger. They are folded from the feed, so that no command pays for them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from msgspec import Struct

from questledger.domain.players.changes import BalancesChanged, ContractEnded, ContractIssued
from questledger.domain.players.commands import name_of
from questledger.domain.players.journal import Entry
from questledger.domain.players.renaming import RENAME
from questledger.domain.ports.jobs import IDLE_S, JobStore
from questledger.domain.ports.ledger import AuditLog
from questledger.domain.ports.stats import HourlyStats, Measure, StatsStore
from questledger.domain.ports.system import Clock
from questledger.domain.services.command_table import COMMANDS
from questledger.domain.services.delivery.reader import CursorLost, FeedReader
from questledger.domain.services.queries.players import PlayerQueries

HOUR = timedelta(hours=1)


def hour_of(moment: datetime) -> datetime:
    """The start of a moment's hour in UTC."""
    return moment.astimezone(UTC).replace(minute=0, second=0, microsecond=0)


def stats_of(entries: Iterable[Entry]) -> HourlyStats:
    """What entries add. Neither an opening balance from an import nor what is given back is a payout."""
    stats = defaultdict[tuple[datetime, str, str], int](int)
    hour = end = datetime.min.replace(tzinfo=UTC)
    entered, joined, ended, paid, taken = Measure.ENTRIES, Measure.JOINED, Measure.ENDED, Measure.PAID, Measure.TAKEN
    for entry in entries:
        if not hour <= entry.recorded_at < end:
            end = (hour := hour_of(entry.recorded_at)) + HOUR
        stats[hour, entered, entry.kind] += 1
        if entry.seq == 1:
            stats[hour, joined, ""] += 1
        for change in entry.changes:
            if type(change) is ContractEnded:
                stats[hour, ended, change.contract.status] += 1
            elif type(change) is ContractIssued and entry.kind not in ("issue", "import"):
                stats[hour, Measure.SELF_ISSUED, ""] += 1
            elif type(change) is BalancesChanged and change.source.kind not in ("import", RENAME):
                for item_id, amount in (*change.items.items(), *change.external_items.items()):
                    gained = Measure.RETURNED if change.source.kind in ("refund", "reversal") else paid
                    stats[hour, gained if amount > 0 else taken, item_id] += abs(amount)
    return stats


class Rollup:
    """Counts each entry once, however many workers run it, on a small share of one process's time."""

    NAME = "rollup"
    ENTRIES_AT_ONCE = 2000
    REST_PER_SECOND_WORKED = 9
    REST_WHEN_CAUGHT_UP_S = 2.0

    def __init__(self, store: StatsStore, reader: FeedReader, jobs: JobStore, clock: Clock, log: AuditLog) -> None:
        self._store = store
        self._reader = reader
        self._log = log
        self._jobs = jobs
        self._clock = clock

    async def step(self) -> float:
        if not await self._jobs.claim(self.NAME, lease_s=30):
            return IDLE_S
        began = self._clock()
        behind = await self.fold()
        worked_s = (self._clock() - began).total_seconds()
        rest_s = min(worked_s * self.REST_PER_SECOND_WORKED, IDLE_S) if behind else self.REST_WHEN_CAUGHT_UP_S
        await self._jobs.save(self.NAME, None, rest_s)
        return rest_s

    async def fold(self) -> bool:
        """Count the next entries of the feed, and say whether more may be waiting."""
        cursor = await self._store.cursor()
        try:
            batch = await self._reader.read(cursor, self.ENTRIES_AT_ONCE)
        except CursorLost:
            await self._store.reset(cursor)
            self._log.event(
                "stats_reset", detail="the journal has lost entries that were counted, so it is counted again"
            )
            return True
        if batch.cursor != cursor:
            await self._store.add(stats_of(each.entry for each in batch.entries), (cursor, batch.cursor))
        return batch.has_more


class Activity(Struct, frozen=True):
    """Totals from `since` on, and the entries in each hour. `uncounted_since` is the time of the first not counted."""

    since: datetime
    totals: dict[str, Counter[str]]
    hourly: list[int]
    uncounted_since: datetime | None

    @property
    def commands(self) -> int:
        """How many entries a caller asked for. The rest are the ledger's own, such as expiries."""
        return sum(self.totals[Measure.ENTRIES][name_of(kind)] for kind, spec in COMMANDS.items() if spec.route)


class Overview:
    """Reads the hourly totals."""

    def __init__(self, store: StatsStore, reader: FeedReader, queries: PlayerQueries) -> None:
        self._store = store
        self._reader = reader
        self._queries = queries

    async def activity(self, hours: int) -> Activity:
        """The last hours, the present one included."""
        _, now = await self._queries.rules_and_time()
        until = hour_of(now) + HOUR
        since = until - hours * HOUR
        backlog = await self._reader.backlog(await self._store.cursor())
        totals: dict[str, Counter[str]] = {measure.value: Counter() for measure in Measure}
        for measure, subject, amount in await self._store.totals(since, until):
            totals[measure][subject] = amount
        by_hour = await self._store.hourly(Measure.ENTRIES, since, until)
        hourly = [by_hour.get(since + step * HOUR, 0) for step in range(hours)]
        return Activity(since, totals, hourly, backlog.since)
