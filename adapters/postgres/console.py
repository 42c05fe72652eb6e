"""The console's tallies, sessions, forecast runs and player index."""

from datetime import UTC, datetime

import msgspec

from questledger.adapters.postgres.database import Database, load_statements
from questledger.adapters.postgres.json_params import document
from questledger.adapters.serializers import JOURNAL
from questledger.domain.players.journal import Entry
from questledger.domain.ports.delivery import MAX_READ_BYTES
from questledger.domain.ports.forecasts import KEPT_RUNS, Findings, Run
from questledger.domain.ports.stats import HourlyStats, Measure

_SQL = load_statements("console")


class _OnDatabase:
    def __init__(self, database: Database) -> None:
        self._query = database.fetch_unprepared


class PostgresStatsStore(_OnDatabase):
    """The `TallyStore`."""

    async def position(self) -> int:
        return int((await self._query(_SQL["position"]))[0][0])

    async def read(self, after: int, through: int, limit: int) -> tuple[list[Entry], int]:
        ((reached, bodies),) = await self._query(_SQL["read"], (after, through, limit, MAX_READ_BYTES))
        return list(map(JOURNAL.decode, bodies or ())), reached or through

    async def add(self, tallies: HourlyStats, step: tuple[int, int] | None = None) -> None:
        rows = [
            {"hour": hour, "measure": measure, "subject": subject, "amount": str(amount)}
            for (hour, measure, subject), amount in tallies.items()
        ]
        began, reached = step or (None, None)
        await self._query(_SQL["add_tallies"], {"rows": document(rows), "began": began, "reached": reached})

    async def totals(self, since: datetime, until: datetime) -> list[tuple[str, str, int]]:
        rows = await self._query(_SQL["totals"], ([measure.value for measure in Measure], since, until))
        return [(measure, subject, int(amount)) for measure, subject, amount in rows]

    async def hourly(self, measure: Measure, since: datetime, until: datetime) -> dict[datetime, int]:
        rows = await self._query(_SQL["hourly"], (measure.value, since, until))
        return {hour.astimezone(UTC): int(amount) for hour, amount in rows}


class PostgresSessionStore(_OnDatabase):
    """The `PassStore`."""

    async def add(self, digest: bytes, now: datetime, expires_at: datetime) -> None:
        await self._query(_SQL["add_pass"], (now, digest, expires_at))

    async def holds(self, digest: bytes, now: datetime) -> bool:
        return bool(await self._query(_SQL["holds_pass"], (digest, now)))

    async def take(self, digest: bytes, now: datetime) -> bool:
        return bool(await self._query(_SQL["take_pass"], (digest, now)))


class PostgresPlayerIndex(_OnDatabase):
    """The `PlayerIndex`."""

    async def starting_with(self, prefix: str, after: str, limit: int) -> list[str]:
        rows = await self._query(_SQL["starting_with"], {"prefix": prefix, "after": after, "limit": limit})
        return [player_id for (player_id,) in rows]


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
