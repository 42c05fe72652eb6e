"""The console's hourly stats, sessions, forecast runs, drafts and player index."""

from datetime import UTC, datetime

import msgspec

from questledger.adapters.postgres.database import Database, Rows, load_statements
from questledger.adapters.postgres.json_params import document
from questledger.adapters.postgres.partitions import Partitions
from questledger.domain.content.pack import Pack
from questledger.domain.ports.drafts import KEPT_DRAFTS, Draft
from questledger.domain.ports.feed import START, Cursor
from questledger.domain.ports.forecasts import KEPT_RUNS, Findings, Run
from questledger.domain.ports.stats import HourlyStats, Measure
from questledger.domain.refusals import Refused

_SQL = load_statements("console")


class _OnDatabase:
    def __init__(self, database: Database) -> None:
        self._query = database.fetch_unprepared


class PostgresStatsStore(_OnDatabase):
    """The `StatsStore`."""

    async def cursor(self) -> Cursor:
        ((text,),) = await self._query(_SQL["stats_cursor"])
        return msgspec.json.decode(text, type=Cursor)

    async def add(self, stats: HourlyStats, step: tuple[Cursor, Cursor] | None = None) -> None:
        rows = [
            {"hour": hour, "measure": measure, "subject": subject, "amount": str(amount)}
            for (hour, measure, subject), amount in stats.items()
        ]
        await self._query(_SQL["add_stats"], (document(rows), *(map(document, step) if step else (None, None))))

    async def reset(self, cursor: Cursor) -> None:
        await self._query(_SQL["reset_stats"], (document(START), document(cursor), Measure.REFUSED.value))

    async def totals(self, since: datetime, until: datetime) -> list[tuple[str, str, int]]:
        rows = await self._query(_SQL["totals"], ([measure.value for measure in Measure], since, until))
        return [(measure, subject, int(amount)) for measure, subject, amount in rows]

    async def hourly(self, measure: Measure, since: datetime, until: datetime) -> dict[datetime, int]:
        rows = await self._query(_SQL["hourly"], (measure.value, since, until))
        return {hour.astimezone(UTC): int(amount) for hour, amount in rows}


class PostgresSessionStore(_OnDatabase):
    """The `SessionStore`."""

    async def add(self, digest: bytes, now: datetime, expires_at: datetime) -> None:
        await self._query(_SQL["add_session"], (now, digest, expires_at))

    async def holds(self, digest: bytes, now: datetime) -> bool:
        return bool(await self._query(_SQL["holds_session"], (digest, now)))

    async def take(self, digest: bytes, now: datetime) -> bool:
        return bool(await self._query(_SQL["take_session"], (digest, now)))


class PostgresPlayerIndex(_OnDatabase):
    """The `PlayerIndex`. It leaves out the players of a partition that cannot be reached."""

    def __init__(self, database: Database, partitions: Partitions) -> None:
        super().__init__(database)
        self._partitions = partitions

    async def starting_with(self, prefix: str, after: str, limit: int) -> list[str]:
        rows = await self._search("starting_with", {"prefix": prefix, "after": after, "limit": limit})
        return [player_id for _, player_id in sorted(rows)[:limit]]

    async def ending_with(self, suffix: str, limit: int) -> list[str]:
        rows = await self._search("ending_with", {"suffix": suffix, "limit": limit})
        return [player_id for (player_id,) in rows[:limit]]

    async def _search(self, statement: str, params: dict[str, object]) -> Rows:
        async def search(partition: int | None) -> Rows:
            return await self._query(_SQL[statement], params | {"part": partition})

        try:
            return await search(None)
        except Refused:
            return await self._partitions.read_reachable(search)


class PostgresRunStore(_OnDatabase):
    """The `RunStore`."""

    async def add(self, run: Run) -> bool:
        added = await self._query(_SQL["add_run"], (run.id, document(run)))
        await self._query(_SQL["drop_old_runs"], (KEPT_RUNS,))
        return bool(added)

    async def save(self, run: Run, findings: Findings | None = None) -> None:
        await self._query(_SQL["save_run"], (document(run), findings and msgspec.json.encode(findings), run.id))

    async def all(self) -> list[Run]:
        return [msgspec.json.decode(text, type=Run) for (text,) in await self._query(_SQL["runs"])]

    async def findings(self, run_id: str) -> Findings | None:
        rows = await self._query(_SQL["findings"], (run_id,))
        return msgspec.json.decode(rows[0][0], type=Findings) if rows else None


class PostgresDraftStore(_OnDatabase):
    """The `DraftStore`."""

    async def add(self, draft: Draft, pack: Pack) -> None:
        await self._query(_SQL["add_draft"], (draft.id, document(draft), msgspec.json.encode(pack)))
        await self._query(_SQL["drop_old_drafts"], (KEPT_DRAFTS,))

    async def all(self) -> list[Draft]:
        return [msgspec.json.decode(text, type=Draft) for (text,) in await self._query(_SQL["drafts"])]

    async def pack(self, draft_id: str) -> Pack | None:
        rows = await self._query(_SQL["draft_pack"], (draft_id,))
        return msgspec.json.decode(rows[0][0], type=Pack) if rows else None
