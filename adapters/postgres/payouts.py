"""The queue of payouts to many players."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from questledger.adapters.postgres.arrays import literal
from questledger.adapters.postgres.database import Database, load_statements
from questledger.adapters.postgres.json_params import document
from questledger.domain.ports.payouts import DuePayout, GrantReversal, MassPayout, PayoutResult, PayoutStatus

_SQL = load_statements("payouts")
# Adding or reversing a payout writes a row for each of its players, in one statement.
ALL_PLAYERS_S = 600.0


class PostgresPayoutStore:
    """The `PayoutStore`."""

    def __init__(self, database: Database) -> None:
        self._fetch = database.fetch

    async def add_grant(self, payout: MassPayout, keys: Collection[int] | None) -> bool:
        params = (payout.id, payout.created_at, document(payout.terms), None if keys is None else literal([*keys]))
        return await self._fetch(_SQL["add_grant"], params, deadline_s=ALL_PLAYERS_S) == [(True,)]

    async def reverse(self, payout: int, reversal: GrantReversal, now: datetime) -> bool:
        params = (payout, now, document(reversal))
        return await self._fetch(_SQL["reverse"], params, deadline_s=ALL_PLAYERS_S) == [(True,)]

    async def get(self, payout: int) -> MassPayout | None:
        rows = await self._fetch(_SQL["get"], (payout,), prepare=False)
        return _payout(rows[0][0]) if rows else None

    async def grants(self, before: int | None, limit: int) -> list[MassPayout]:
        rows = await self._fetch(_SQL["grants"], {"before": before, "limit": limit}, prepare=False)
        return [_payout(text) for (text,) in rows]

    async def counts(self, payout: int) -> list[tuple[PayoutStatus, str | None, int]]:
        rows = await self._fetch(_SQL["counts"], (payout,), prepare=False)
        return [(PayoutStatus(status), refusal, count) for status, refusal, count in rows]

    async def due(self, now: datetime, limit: int, payout: int | None = None) -> list[DuePayout]:
        rows = await self._fetch(_SQL["due"], (now, limit, payout))
        return [DuePayout(id_, PayoutStatus(status), *rest) for id_, status, *rest in rows]

    async def record(self, payout: int, was: PayoutStatus, results: Sequence[PayoutResult], retry_at: datetime) -> None:
        columns = [literal([getattr(each, name) for each in results]) for name in PayoutResult.__struct_fields__]
        await self._fetch(_SQL["record"], (payout, was.value, retry_at, *columns))

    async def retry(self, payout: int, now: datetime) -> None:
        await self._fetch(_SQL["retry"], (now, payout), prepare=False)

    async def forget(self, player: int, before_seq: int) -> None:
        await self._fetch(_SQL["forget"], (player, before_seq), prepare=False)


def _payout(text: str) -> MassPayout:
    payout = msgspec.json.decode(text, type=MassPayout)
    return replace(payout, created_at=payout.created_at.astimezone(UTC))
