"""The totals of shared goals."""

from collections.abc import Collection, Sequence

import msgspec

from questledger.adapters.postgres.arrays import literal
from questledger.adapters.postgres.database import Database, load_statements
from questledger.adapters.postgres.json_params import document
from questledger.adapters.postgres.payouts import ALL_PLAYERS_S
from questledger.domain.content.values import ContentId
from questledger.domain.ports.goals import Contributor, FoldState, GoalStatus, GoalTotal
from questledger.domain.ports.payouts import MassPayout

_SQL = load_statements("goals")
_decode_total = msgspec.json.Decoder(GoalTotal).decode


class PostgresGoalStore:
    """The `GoalStore`."""

    def __init__(self, database: Database) -> None:
        self._fetch = database.fetch
        self._query = database.fetch_unprepared

    async def state(self) -> FoldState:
        ((text,),) = await self._fetch(_SQL["state"])
        return msgspec.json.decode(text, type=FoldState)

    async def save(
        self,
        state: FoldState,
        totals: Sequence[GoalTotal] = (),
        contributors: Sequence[Contributor] = (),
        erased: Sequence[int] = (),
        *,
        starts_over: bool = False,
    ) -> bool:
        columns = [literal([getattr(each, name) for each in contributors]) for name in Contributor.__struct_fields__]
        params = (state.step, document(state), starts_over, document([*totals]), literal(erased), *columns)
        return await self._fetch(_SQL["save"], params) == [(True,)]

    async def totals(self, ids: Collection[int]) -> dict[int, GoalTotal]:
        rows = await self._query(_SQL["totals"], (literal([*ids]),))
        return {total.id: total for total in (_decode_total(text) for (text,) in rows)}

    async def unfinished(self) -> list[tuple[ContentId, str, GoalStatus, int]]:
        rows = await self._query(_SQL["unfinished"])
        return [(goal_id, period, GoalStatus(status), highest) for goal_id, period, status, highest in rows]

    async def highest(self, goal_id: ContentId, period: str, status: GoalStatus | None, limit: int) -> list[GoalTotal]:
        rows = await self._query(_SQL["highest"], (goal_id, period, status and status.value, limit))
        return [_decode_total(text) for (text,) in rows]

    async def players_by_amount(self, total_id: int) -> dict[int, int]:
        return dict(await self._query(_SQL["players_by_amount"], (total_id,)))

    async def win(self, payout: MassPayout, least: int | None) -> bool:
        params = (payout.id, payout.created_at, document(payout.terms), least)
        return await self._fetch(_SQL["win"], params, deadline_s=ALL_PLAYERS_S) == [(True,)]

    async def leaders(self, total_id: int, limit: int) -> list[Contributor]:
        return [Contributor(*row) for row in await self._query(_SQL["leaders"], (total_id, limit))]

    async def contributed(self, player: int, total_ids: Collection[int]) -> dict[int, int]:
        return dict(await self._query(_SQL["contributed"], (player, literal([*total_ids]))))

    async def forget(self, player: int, before_seq: int) -> None:
        await self._query(_SQL["forget"], (player, before_seq))
