"""The stores that serve history."""

from collections.abc import Collection
from datetime import UTC, datetime

from msgspec.structs import replace

from questledger.adapters.postgres.database import Database, load_statements
from questledger.adapters.serializers import GRANT_SNAPSHOTS, JOURNAL
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import Source, StandingChanged
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.journal import Entry, contract_in
from questledger.domain.ports.commit import DeltaRow, HashedEntry, OutcomeRow
from questledger.domain.ports.ledger import PAGE_BYTES

_SQL = load_statements("ledger")


class _Store:
    def __init__(self, database: Database) -> None:
        self._query = database.fetch_unprepared


class PostgresContractInstanceStore(_Store):
    """The `ContractInstanceStore`."""

    async def get(self, player: int, number: int) -> Contract | None:
        found = await self.page(player, list(Status), number - 1, 1)
        return found[0] if found and found[0].number == number else None

    async def page(self, player: int, statuses: Collection[Status], after: int, limit: int) -> list[Contract]:
        params = {"player": player, "statuses": [each.value for each in statuses], "after": after, "limit": limit}
        contracts = []
        for number, progress, body in await self._query(_SQL["contracts"], params):
            contract = contract_in(JOURNAL.decode(body), number)
            contracts.append(replace(contract, progress=tuple(progress)) if progress else contract)
        return contracts

    async def endings(self, contracts: Collection[tuple[int, int]]) -> list[tuple[int, Entry]]:
        params = ([player for player, _ in contracts], [number for _, number in contracts])
        return [(player, JOURNAL.decode(body)) for player, body in await self._query(_SQL["endings"], params)]

    async def templates(self, player: int, numbers: Collection[int]) -> dict[int, ContentId]:
        return dict(await self._query(_SQL["templates"], (player, list(numbers))))

    async def overdue_players(self, now: datetime, limit: int) -> list[str]:
        return [player_id for (player_id,) in await self._query(_SQL["overdue_players"], (now, limit))]


class PostgresContractOutcomeStore(_Store):
    """The `ContractOutcomeStore`."""

    async def get(self, player: int, number: int) -> OutcomeRow | None:
        for _, seq, granted, recorded_at in await self._query(_SQL["outcome"], (player, number)):
            return OutcomeRow(number, seq, GRANT_SNAPSHOTS.decode(granted), recorded_at.astimezone(UTC))
        return None


class PostgresFactionStandingStore(_Store):
    """The `FactionStandingStore`."""

    async def get_all(self, player: int) -> dict[ContentId, int]:
        return dict(await self._query(_SQL["standings"], (player,)))


class PostgresReputationDeltaStore(_Store):
    """The `ReputationDeltaStore`."""

    async def page(
        self, player: int, faction_id: ContentId | None, after: tuple[int, int], limit: int
    ) -> list[DeltaRow]:
        params = {"player": player, "faction_id": faction_id, "seq": after[0], "position": after[1], "limit": limit}
        return [
            DeltaRow(
                seq, position, StandingChanged(Source(kind, contract, source_id), *shift), recorded_at.astimezone(UTC)
            )
            for seq, position, kind, contract, source_id, *shift, recorded_at in await self._query(
                _SQL["deltas"], params
            )
        ]


class PostgresJournalStore(_Store):
    """The `JournalStore`."""

    async def page(self, player: int, after: int, limit: int, *, backwards: bool = False) -> list[HashedEntry]:
        params = {"player": player, "after": after, "limit": limit, "step": -1 if backwards else 1, "bytes": PAGE_BYTES}
        rows = await self._query(_SQL["journal"], params)
        return [HashedEntry(JOURNAL.decode(body), body, hash_) for body, hash_ in rows]
