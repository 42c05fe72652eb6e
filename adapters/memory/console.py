"""The console's hourly stats, sessions, forecast runs, drafts and player index."""

from bisect import bisect_left, bisect_right
from collections import Counter
from datetime import datetime
from itertools import islice

from questledger.adapters.memory.tables import Tables
from questledger.domain.content.pack import Pack
from questledger.domain.ports.drafts import KEPT_DRAFTS, Draft
from questledger.domain.ports.feed import START, Cursor
from questledger.domain.ports.forecasts import KEPT_RUNS, Findings, Run
from questledger.domain.ports.stats import HourlyStats, Measure


class MemoryStatsStore:
    """The `StatsStore`."""

    def __init__(self) -> None:
        self._cursor = START
        self._amounts = Counter[tuple[datetime, str, str]]()

    async def cursor(self) -> Cursor:
        return self._cursor

    async def add(self, stats: HourlyStats, step: tuple[Cursor, Cursor] | None = None) -> None:
        if step:
            if step[0] != self._cursor:
                return
            self._cursor = step[1]
        self._amounts.update(stats)

    async def reset(self, cursor: Cursor) -> None:
        if cursor == self._cursor:
            self._cursor = START
            self._amounts = Counter({key: amount for key, amount in self._amounts.items() if key[1] == Measure.REFUSED})

    async def totals(self, since: datetime, until: datetime) -> list[tuple[str, str, int]]:
        totals = Counter[tuple[str, str]]()
        for (hour, measure, subject), amount in self._amounts.items():
            if since <= hour < until:
                totals[str(measure), str(subject)] += amount
        return [(*key, amount) for key, amount in totals.items()]

    async def hourly(self, measure: Measure, since: datetime, until: datetime) -> dict[datetime, int]:
        totals = Counter[datetime]()
        for (hour, own, _), amount in self._amounts.items():
            if own == measure and since <= hour < until:
                totals[hour] += amount
        return totals


class MemorySessionStore:
    """The `SessionStore`."""

    def __init__(self) -> None:
        self._expiries: dict[bytes, datetime] = {}

    async def add(self, digest: bytes, now: datetime, expires_at: datetime) -> None:
        self._expiries = {each: until for each, until in self._expiries.items() if until > now} | {digest: expires_at}

    async def holds(self, digest: bytes, now: datetime) -> bool:
        return self._expiries.get(digest, now) > now

    async def take(self, digest: bytes, now: datetime) -> bool:
        return self._expiries.pop(digest, now) > now


class MemoryPlayerIndex:
    """The `PlayerIndex`. It takes in the players who are new since the last search."""

    def __init__(self, tables: Tables) -> None:
        self._players = tables.players
        self._sorted: list[tuple[bytes, str, int]] = []

    async def starting_with(self, prefix: str, after: str, limit: int) -> list[str]:
        if fresh := len(self._players) - len(self._sorted):
            newest = (rows.head.player for rows in islice(reversed(self._players.values()), fresh))
            self._sorted += [(_folded(player.player_id), player.player_id, player.key) for player in newest]
            self._sorted.sort()
        past = bisect_right(self._sorted, (_folded(after), after), key=lambda each: each[:2])
        start = max(past, bisect_left(self._sorted, (_folded(prefix),)))
        end = bisect_left(self._sorted, (_folded(prefix) + b"\xff",))
        ids = (self._players[self._sorted[at][2]].head.player.player_id for at in range(start, end))
        return list(islice(filter(None, ids), limit))

    async def ending_with(self, suffix: str, limit: int) -> list[str]:
        ids, end = (rows.head.player.player_id for rows in self._players.values()), _folded(suffix)
        return list(islice((id_ for id_ in ids if _folded(id_).endswith(end)), limit))


def _folded(text: str) -> bytes:
    return text.encode().lower()


class MemoryRunStore:
    """The `RunStore`."""

    def __init__(self) -> None:
        self._runs: dict[str, tuple[Run, Findings | None]] = {}

    async def add(self, run: Run) -> bool:
        if is_new := run.id not in self._runs:
            self._runs = dict([*self._runs.items(), (run.id, (run, None))][-KEPT_RUNS:])
        return is_new

    async def save(self, run: Run, findings: Findings | None = None) -> None:
        if run.id in self._runs and self._runs[run.id][1] is None:
            self._runs[run.id] = (run, findings)

    async def all(self) -> list[Run]:
        return [run for run, _ in reversed(self._runs.values())]

    async def findings(self, run_id: str) -> Findings | None:
        return self._runs[run_id][1] if run_id in self._runs else None


class MemoryDraftStore:
    """The `DraftStore`."""

    def __init__(self) -> None:
        self._drafts: dict[str, tuple[Draft, Pack]] = {}

    async def add(self, draft: Draft, pack: Pack) -> None:
        self._drafts.setdefault(draft.id, (draft, pack))
        self._drafts = dict(list(self._drafts.items())[-KEPT_DRAFTS:])

    async def all(self) -> list[Draft]:
        return [draft for draft, _ in reversed(self._drafts.values())]

    async def pack(self, draft_id: str) -> Pack | None:
        return self._drafts[draft_id][1] if draft_id in self._drafts else None
