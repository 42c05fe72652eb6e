"""Erasure, and the reads of repairs and of checks against the log."""

from collections.abc import Awaitable, Collection, Sequence

from psycopg.errors import IntegrityConstraintViolation, UniqueViolation

from questledger.adapters.postgres.arrays import literal
from questledger.adapters.postgres.conninfo import cause_of
from questledger.adapters.postgres.database import Database, Rows, load_statements
from questledger.adapters.postgres.json_params import document
from questledger.adapters.postgres.partitions import Partitions
from questledger.adapters.postgres.state_cache import PlayerStateCache
from questledger.adapters.serializers import JOURNAL, STATES
from questledger.domain.content.values import ContentId
from questledger.domain.players.contract import Status
from questledger.domain.players.journal import contract_in, first_link
from questledger.domain.ports.audit import Discrepancy
from questledger.domain.ports.commit import Commit
from questledger.domain.ports.support import ContractMatch, LastEntry
from questledger.domain.refusals import STORE_UNAVAILABLE

_SQL = load_statements("support")


class PostgresSupportStore:
    """The `Eraser`, the `Roster`, the `RepairStore` and the `HashLookup`."""

    def __init__(self, database: Database, partitions: Partitions, cache: PlayerStateCache) -> None:
        self._database = database
        self._partitions = partitions
        self._cache = cache

    async def last_entry(self, key: int) -> LastEntry | None:
        rows = await self._partitions.read(
            [key], lambda part: self._database.fetch_unprepared(_SQL["last_entry"], (part, key))
        )
        return LastEntry(*rows[0]) if rows else None

    async def erase(self, tombstone: Commit) -> bool:
        player, (notice,) = tombstone.player, tombstone.entries
        where = (player.key, self._partitions.of(player.key), tombstone.previous_head)
        params = (*where, player.seq, notice.hash, notice.body, STATES.encode(player))
        try:
            ((erased,),) = await self._database.fetch(_SQL["erase"], params)
        except (IntegrityConstraintViolation, UniqueViolation) as error:
            # Citus moved the partition during the call, so its deletes reached the new node from outside the function.
            raise STORE_UNAVAILABLE(f"Nothing was erased; try again: {cause_of(error)}", sent=False) from error
        self._cache.drop(player.key)
        return bool(erased)

    async def window_end(self, start: int, contracts: int) -> int | None:
        rows = await self._database.fetch_unprepared(_SQL["window_end"], (start, contracts - 1))
        return rows[0][0] if rows else None

    async def registered(self, keys: Collection[int]) -> set[int]:
        return {key for (key,) in await self._database.fetch_unprepared(_SQL["registered"], (literal([*keys]),))}

    async def matches(
        self, keys: range | list[int], template_id: ContentId, versions: list[int], *, whole: bool
    ) -> list[ContractMatch]:
        listed = literal(keys) if isinstance(keys, list) else None
        params = {"first": keys[0], "last": keys[-1], "listed": listed, "template": template_id, "versions": versions}
        rows = await self._database.fetch_unprepared(_SQL["matches"], params | {"whole": whole})
        return [
            ContractMatch(
                key, player_id, number, Status(status), contract_in(JOURNAL.decode(body), number) if body else None
            )
            for key, player_id, number, status, body in rows
        ]

    async def discrepancies(self, entries: Sequence[tuple[int, int, bytes]]) -> list[Discrepancy]:
        def fetch(part: int) -> Awaitable[Rows]:
            seen = [
                {"place": place, "player": key, "seq": seq, "hash": hash_}
                for place, (key, seq, hash_) in enumerate(entries)
                if self._partitions.of(key) == part
            ]
            return self._database.fetch_unprepared(
                _SQL["discrepancies"], {"part": part, "seen": document(seen), "notice_link": first_link("")}
            )

        return [Discrepancy(*row) for row in sorted(await self._partitions.read([key for key, *_ in entries], fetch))]
