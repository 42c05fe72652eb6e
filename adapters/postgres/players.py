"""Loads players: their stored state, plus any entries after it."""

import asyncio
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import reduce

from questledger.adapters.postgres.arrays import literal
from questledger.adapters.postgres.database import Database, Rows, load_statements
from questledger.adapters.postgres.identity import check_identity
from questledger.adapters.postgres.partitions import Partitions, others_may_answer
from questledger.adapters.postgres.rows import claim_columns
from questledger.adapters.postgres.state_cache import CachedPlayer, PlayerStateCache
from questledger.adapters.serializers import JOURNAL, STATES
from questledger.domain.players.journal import IdempotencyHistory, apply, chain_start, next_link
from questledger.domain.players.player import Player
from questledger.domain.ports.ledger import DatabaseIdentity, ListedPlayer, LoadResult, Lookup, VersionedPlayer
from questledger.domain.refusals import Refused

# The kinds of row that `load_players` and `commit_players` return.
RULES, PLAYER, USED_KEY, USED_EVENT_ID, UNWRITTEN = range(5)

_SQL = load_statements("ledger")
_LOAD_S = 10.0
# What decoding or applying damaged bytes can raise.
_DAMAGE = (ValueError, LookupError, TypeError)


class PostgresPlayerStore:
    """The `PlayerStore`."""

    def __init__(
        self, database: Database, identity: DatabaseIdentity, partitions: Partitions, cache: PlayerStateCache
    ) -> None:
        self._database = database
        self._identity = identity
        self._checked_revision: int | None = None
        self._partitions = partitions
        self._cache = cache
        self.partition_of = partitions.of
        self._rules_at = 0

    def last_seen(self, key: int) -> VersionedPlayer | None:
        return cached.head if (cached := self._cache.get(key)) else None

    async def load(self, lookup: Lookup) -> LoadResult:
        if not lookup.players:
            return await self._load_rules()
        if len(partitions := self._partitions.among(lookup.players)) > 1:
            first, *rest = await asyncio.gather(*(self.load(self.within(each, lookup)) for each in partitions))
            for loaded in rest:
                first.heads.update(loaded.heads)
                first.pasts.update(loaded.pasts)
                first.unreadable.update(loaded.unreadable)
            return first
        cached = self._cache.among(lookup.players)
        return await self._load_from(partitions.pop(), lookup, cached) or await self.load(lookup)

    async def _load_from(self, partition: int, lookup: Lookup, cached: Mapping[int, CachedPlayer]) -> LoadResult | None:
        rows = await self._database.call(
            "load_players", (partition, *self.wanted(lookup, cached), *claim_columns(lookup)), _LOAD_S
        )
        if not rows:
            await self._partitions.was_split(partition)
            return None
        return await self.decode(rows, cached)

    async def _load_rules(self) -> LoadResult:
        """Every partition has the rules. Ask the one that answered last, and then each of the others."""
        ids, first = self._partitions.ids, self._rules_at
        for at in range(first, first + len(ids)):
            try:
                loaded = await self._load_from(ids[at % len(ids)], Lookup(), {})
            except Refused as refused:
                if at == first + len(ids) - 1 or not others_may_answer(refused):
                    raise
            else:
                self._rules_at = at % len(ids)
                break
        return loaded or await self._load_rules()

    async def page(self, after: int, limit: int) -> list[Player]:
        players = []
        for key, head, state, bodies in await self._database.fetch_unprepared(_SQL["players"], (after, limit)):
            try:
                players.append(apply(STATES.decode(state), map(JOURNAL.decode, bodies or ())))
            except _DAMAGE:
                rebuilt = await self._rebuild(key, head)
                players.append(rebuilt.head.player if rebuilt else Player("", key))
        return players

    async def listed(self, after: int, limit: int) -> list[ListedPlayer]:
        return [ListedPlayer(*row) for row in await self._database.fetch_unprepared(_SQL["listed"], (after, limit))]

    async def set_test_now(self, now: datetime) -> None:
        await self._database.fetch(_SQL["set_test_now"], (now,))

    async def check_identity(self) -> None:
        """Refuse if the database no longer holds the ledger that this process started on."""
        await check_identity(self._database, self._identity)

    def within(self, partition: int, lookup: Lookup) -> Lookup:
        """The part of a lookup that concerns one partition."""
        of = self._partitions.of
        return Lookup(
            {key for key in lookup.players if of(key) == partition},
            [each for each in lookup.keys if of(each[0]) == partition],
            [each for each in lookup.event_ids if of(each[0]) == partition],
        )

    @staticmethod
    def wanted(lookup: Lookup, cached: Mapping[int, CachedPlayer]) -> tuple[str | None, str | None]:
        """The keys to read, and the seq up to which this process has each."""
        if not (keys := list(lookup.players)):
            return None, None
        return literal(keys), literal([cached[key].head.player.seq if key in cached else 0 for key in keys])

    async def decode(self, rows: Rows, cached: Mapping[int, CachedPlayer]) -> LoadResult | None:
        """What the database sent on top of `cached`. None if what this process knew was wrong, and is now dropped."""
        if not rows or rows[0][0] != RULES:
            await self._partitions.refresh()
            return None
        _, revision, pack_version, *_, test_now = rows[0]
        # Revision numbers follow the clock, so another ledger has another one, and takes no commit decided on ours.
        if revision != self._checked_revision:
            await self.check_identity()
            await self._database.wait_for_row(_SQL["revision"], (revision,))
            self._checked_revision = revision
        loaded, is_whole = LoadResult(pack_version, revision, test_now and test_now.astimezone(UTC)), True
        for kind, key, state_seq, head, content, bodies, _ in rows[1:]:
            if kind != PLAYER:
                _add_claim(loaded, key, content.decode(), bodies)
                continue
            try:
                found = _caught_up(cached.get(key), state_seq, head, content, bodies)
            except _DAMAGE:
                if not (found := await self._rebuild(key, head)):
                    self._cache.drop(key)
                    loaded.unreadable.add(key)
                    continue
            if found is None:
                self._cache.drop(key)
                is_whole = False
                continue
            loaded.heads[key] = found.head
            # A commit of this process may have cached a later state meanwhile.
            if (latest := self._cache.get(key)) is cached.get(key) or not latest or latest.head.hash == head:
                self._cache.put(key, found)
        return loaded if is_whole else None

    async def _rebuild(self, key: int, head: bytes) -> CachedPlayer | None:
        """A player whose stored state is damaged, from their journal, if that is whole. The next commit stores them."""
        rows = await self._database.fetch_unprepared(
            _SQL["whole_journal"], {"part": self.partition_of(key), "key": key}
        )
        for player_id, bodies in rows:
            try:
                player, link = chain_start(player_id, key, JOURNAL.decode(bodies[0]))
                for body in bodies:
                    player, link = apply(player, [JOURNAL.decode(body)]), next_link(link, body)
                    if link == head:
                        return CachedPlayer(VersionedPlayer(player, head), 0, 0)
            except _DAMAGE:
                break
        return None


def _caught_up(
    cached: CachedPlayer | None, state_seq: int, head: bytes, state: bytes | None, bodies: Sequence[bytes] | None
) -> CachedPlayer | None:
    """The player at the stored head, or None if the cached one is from another history, as after a failover."""
    if state is None and cached:
        if not bodies:
            return cached if cached.head.hash == head else None
        if reduce(next_link, bodies, cached.head.hash) != head:
            return None
        player, state_bytes = cached.head.player, cached.state_bytes
    else:
        state = state or b""
        player, state_bytes = STATES.decode(state), len(state)
        if player.seq != state_seq:
            raise ValueError("the state is not the one that its row names")
    player = apply(player, map(JOURNAL.decode, bodies)) if bodies else player
    return CachedPlayer(VersionedPlayer(player, head), state_seq, state_bytes)


def _add_claim(loaded: LoadResult, key: int, name: str, bodies: Sequence[bytes] | None) -> None:
    past = loaded.pasts.setdefault(key, IdempotencyHistory())
    if bodies is None:
        past.event_ids.add(name)
        return
    try:
        past.keyed[name] = JOURNAL.decode(bodies[0])
    except _DAMAGE:
        loaded.unreadable.add(key)
