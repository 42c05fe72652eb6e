"""The stores that serve history."""

from collections.abc import Collection
from datetime import datetime

import msgspec
from msgspec.structs import replace

from questledger.adapters.postgres.arrays import literal
from questledger.adapters.postgres.database import Database, Rows, load_statements
from questledger.adapters.postgres.partitions import Partitions
from questledger.adapters.postgres.players import PostgresPlayerStore
from questledger.adapters.serializers import JOURNAL
from questledger.domain.content.values import ContentId
from questledger.domain.players.contract import DUE_ON_RESUMPTION, Contract, Status
from questledger.domain.players.journal import Entry, contract_in
from questledger.domain.ports.commit import DeltaRow, HashedEntry, OutcomeRow, deltas_in, outcome_in
from questledger.domain.ports.ledger import PAGE_BYTES, PLAYER_UNREADABLE, Lookup
from questledger.domain.refusals import Refused

_SQL = load_statements("ledger")
_ENTRIES_AT_ONCE = 128
_decode_progress = msgspec.json.Decoder(tuple[int, ...]).decode


class _Store:
    def __init__(self, database: Database, partitions: Partitions) -> None:
        self._fetch = database.fetch_unprepared
        self._partitions = partitions

    async def _rows(self, name: str, player: int, **params: object) -> Rows:
        return await self._rows_among(name, [player], player=player, **params)

    async def _rows_among(self, name: str, keys: Collection[int], **params: object) -> Rows:
        return await self._partitions.read(keys, lambda part: self._fetch(_SQL[name], {"part": part, **params}))


class PostgresContractInstanceStore(_Store):
    """The `ContractInstanceStore`."""

    async def get(self, player: int, number: int) -> Contract | None:
        found = await self.page(player, list(Status), number - 1, 1)
        return found[0] if found and found[0].number == number else None

    async def page(self, player: int, statuses: Collection[Status], after: int, limit: int) -> list[Contract]:
        rows = await self._rows("contracts", player, statuses=literal(list(statuses)), after=after, limit=limit)
        contracts = []
        for number, progress, body in rows:
            contract = contract_in(JOURNAL.decode(body), number)
            contracts.append(replace(contract, progress=_decode_progress(progress)) if progress else contract)
        return contracts

    async def endings(self, contracts: Collection[tuple[int, int]]) -> list[tuple[int, Entry | None]]:
        found = list[tuple[int, Entry | None]]()
        players, numbers = [player for player, _ in contracts], [number for _, number in contracts]
        for player, body in await self._rows_among(
            "endings", players, players=literal(players), numbers=literal(numbers)
        ):
            try:
                found.append((player, JOURNAL.decode(body or b"")))
            except ValueError:
                found.append((player, None))
        return found

    async def templates(self, player: int, numbers: Collection[int]) -> dict[int, ContentId]:
        return dict(await self._rows("templates", player, numbers=literal(list(numbers))))

    async def overdue_players(
        self, now: datetime, limit: int, skipped: Collection[int] = (), paused: Collection[ContentId] = ()
    ) -> list[str]:
        params = {
            "now": now,
            "limit": limit,
            "skipped": literal(list(skipped)),
            "held": DUE_ON_RESUMPTION,
            "paused": list(paused),
        }
        rows = await self._partitions.read_reachable(
            lambda part: self._fetch(_SQL["overdue_players"], {"part": part, **params})
        )
        return [player_id for (player_id,) in rows]


class PostgresContractOutcomeStore:
    """The `ContractOutcomeStore`. An outcome is part of the entry that ended its contract."""

    def __init__(self, contracts: PostgresContractInstanceStore) -> None:
        self._contracts = contracts

    async def get(self, player: int, number: int) -> OutcomeRow | None:
        for _, entry in await self._contracts.endings([(player, number)]):
            if entry is None:
                raise Refused(PLAYER_UNREADABLE)
            return outcome_in(entry, number)
        return None


class PostgresFactionStandingStore:
    """The `FactionStandingStore`. Standings are part of the player's state."""

    def __init__(self, players: PostgresPlayerStore) -> None:
        self._players = players

    async def get_all(self, player: int) -> dict[ContentId, int]:
        head = (await self._players.load(Lookup({player}))).heads.get(player)
        return dict(head.player.standings) if head else {}


class PostgresReputationDeltaStore(_Store):
    """The `ReputationDeltaStore`."""

    async def page(
        self, player: int, faction_id: ContentId | None, after: tuple[int, int], limit: int
    ) -> list[DeltaRow]:
        found, first_seq, wanted = list[DeltaRow](), after[0], (faction_id or "").encode()
        while len(found) < limit:
            rows = await self._rows("deltas", player, faction_id=wanted, seq=first_seq, limit=_ENTRIES_AT_ONCE)
            for seq, body in rows:
                if len(found) < limit:
                    found += deltas_in(JOURNAL.decode(body), faction_id, after)
                first_seq = seq + 1
            if len(rows) < _ENTRIES_AT_ONCE:
                break
        return found[:limit]


class PostgresJournalStore(_Store):
    """The `JournalStore`."""

    async def page(self, player: int, after: int, limit: int, *, backwards: bool = False) -> list[HashedEntry]:
        rows = await self._rows(
            "journal", player, after=after, limit=limit, step=-1 if backwards else 1, bytes=PAGE_BYTES
        )
        return [HashedEntry(JOURNAL.decode(body), body, hash_) for body, hash_ in rows]
