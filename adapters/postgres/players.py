"""Loads players: their stored state, plus any entries after it."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from functools import reduce

import msgspec
from cachetools import LRUCache
from msgspec import Raw, Struct

from questledger.adapters.postgres.database import Database, load_statements
from questledger.adapters.postgres.json_params import document
from questledger.adapters.serializers import JOURNAL
from questledger.domain.players.journal import IdempotencyHistory, apply, next_link
from questledger.domain.players.player import Player
from questledger.domain.ports.ledger import LoadResult, VersionedPlayer

# A state is rewritten once it has no more than this many bytes for each entry since the last time.
STATE_BYTES_PER_ENTRY = 1024
# Counted as stored JSON, which is about a sixth of the memory that it takes.
CACHED_STATE_BYTES = 4 * 2**20

_SQL = load_statements("ledger")
_CLAIM = 2
_decode_state = msgspec.json.Decoder(Player).decode
_decode_moment = msgspec.json.Decoder(tuple[int, datetime | None]).decode
_encode_state = msgspec.json.Encoder().encode


class _Wanted(Struct, gc=False):
    key: int
    known: int


class _WantedClaim(Struct, gc=False):
    player: int
    is_event: bool
    name: str


class _Large(Struct, frozen=True, gc=False):
    head: VersionedPlayer
    state_seq: int
    size: int


class PlayerStateCache:
    """Players whose state is too large to read and write for every command, as this process last saw them."""

    def __init__(self) -> None:
        self._cache = LRUCache[int, _Large](CACHED_STATE_BYTES, lambda large: min(large.size, CACHED_STATE_BYTES))

    def among(self, keys: Collection[int]) -> dict[int, _Large]:
        """Those of these players that are held."""
        return {key: self._cache[key] for key in keys if key in self._cache} if self._cache else {}

    def hold(self, head: VersionedPlayer, state_seq: int, size: int) -> None:
        """Note a committed state, and how large it was when last stored."""
        if size > STATE_BYTES_PER_ENTRY:
            self._cache[head.player.key] = _Large(head, state_seq, size)
        elif self._cache:
            self.drop(head.player.key)

    def drop(self, key: int) -> None:
        """Forget a player."""
        self._cache.pop(key, None)

    @staticmethod
    def to_store(player: Player, large: _Large | None) -> Raw | None:
        """The state as JSON, or None while rewriting it would cost too much for the entries since it was stored."""
        if large and large.size > STATE_BYTES_PER_ENTRY * (player.seq - large.state_seq):
            return None
        return Raw(_encode_state(player))


class PostgresPlayerStore:
    """The `PlayerStore`. Every load asks the database, so what is cached is never served stale."""

    def __init__(self, database: Database, state_cache: PlayerStateCache) -> None:
        self._database = database
        self._large = state_cache

    async def load(
        self,
        players: Collection[int],
        keys: Collection[tuple[int, str]] = (),
        event_ids: Collection[tuple[int, str]] = (),
    ) -> LoadResult:
        held = self._large.among(players)
        wanted = [_Wanted(key, held[key].head.player.seq if key in held else 0) for key in players]
        claims = [_WantedClaim(player, False, name) for player, name in keys]
        claims += [_WantedClaim(player, True, name) for player, name in event_ids]
        identity, *rows = await self._database.fetch(_SQL["load"], (document(wanted), document(claims)))
        revision, test_now = _decode_moment(identity[3])
        loaded = LoadResult(identity[1], revision, test_now and test_now.astimezone(UTC), {}, {})
        for part, key, hash_, content, bodies in rows:
            if part == _CLAIM:
                past = loaded.pasts.setdefault(key, IdempotencyHistory())
                if bodies:
                    past.keyed[content] = JOURNAL.decode(bodies[0])
                else:
                    past.event_ids.add(content)
            elif head := self._head(hash_, content, bodies or (), held.get(key)):
                loaded.heads[key] = head
            else:
                self._large.drop(key)
                return await self.load(players, keys, event_ids)
        return loaded

    async def set_test_now(self, now: datetime) -> None:
        await self._database.fetch(_SQL["set_test_now"], (now,))

    def _head(
        self, hash_: bytes, state: str | None, bodies: Sequence[bytes], held: _Large | None
    ) -> VersionedPlayer | None:
        """The player at the stored head, or None if what this process holds is not on the way there."""
        if state is None and held:
            if reduce(next_link, bodies, held.head.hash) != hash_:
                return None
            player, state_seq, size = held.head.player, held.state_seq, held.size
        else:
            assert state is not None, "a player's row has no state"
            player, size = _decode_state(state), len(state)
            state_seq = player.seq
        head = VersionedPlayer(apply(player, map(JOURNAL.decode, bodies)) if bodies else player, hash_)
        if held or size > STATE_BYTES_PER_ENTRY:
            self._large.hold(head, state_seq, size)
        return head
