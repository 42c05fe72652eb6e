"""Checks what is stored about each player against their journal, and the journal against its hashes."""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import suppress

from msgspec import Struct

from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import ContractEnded
from questledger.domain.players.journal import ERASE, apply, chain_start, first_link, next_link
from questledger.domain.players.player import Player
from questledger.domain.ports.audit import ReconciliationStore, StoredPlayer
from questledger.domain.ports.ledger import Codec


class Mismatch(Struct, frozen=True):
    """A difference between what is stored and what the journal gives."""

    player_id: str
    seq: int
    detail: str

    def __str__(self) -> str:
        return f"player {self.player_id!r}, entry {self.seq}: {self.detail}"


class RangeResult(Struct, frozen=True):
    """The result for one range of players. `next_after` is None at the end."""

    players: int
    entries: int
    mismatches: list[Mismatch]
    next_after: int | None


class Reconciler:
    """Replays journals in constant memory."""

    START = -1
    PLAYERS_AT_ONCE = 1000

    def __init__(self, store: ReconciliationStore, codec: Codec) -> None:
        self._store = store
        self._codec = codec

    async def check(self, after: int, limit: int) -> RangeResult:
        """Check the next players in key order."""
        mismatches: list[Mismatch] = []
        entries, strays = 0, dict[int, int]()
        async with self._store.open() as snapshot:
            players = await snapshot.players(after, limit)
            through = players[-1].key if len(players) == limit else None
            replays = {stored.key: _Replay(stored, self._codec) for stored in players}
            async for rows in snapshot.entries(after, through):
                entries += len(rows)
                for key, seq, body, hash_ in rows:
                    if replay := replays.get(key):
                        replay.follow(seq, body, hash_)
                    else:
                        strays.setdefault(key, seq)
        for replay in replays.values():
            mismatches += replay.finish()
        mismatches += [Mismatch(f"(key {key})", seq, "the entry's player is gone") for key, seq in strays.items()]
        return RangeResult(len(players), entries, mismatches, through)

    async def check_all(self) -> AsyncIterator[RangeResult]:
        """Check every player."""
        after: int | None = self.START
        while after is not None:
            yield (checked := await self.check(after, self.PLAYERS_AT_ONCE))
            after = checked.next_after


class _Replay:
    """One player's journal, folded entry by entry. The first break in the chain ends it."""

    def __init__(self, stored: StoredPlayer, codec: Codec) -> None:
        self._stored = stored
        self._codec = codec
        self._player = Player(stored.player_id, stored.key)
        self._head = first_link(stored.player_id)
        self._outcomes = 0
        self._found: list[Mismatch] = []
        self._broken = False

    def follow(self, seq: int, body: bytes, hash_: bytes) -> None:
        if self._broken:
            return None
        if seq > 1 and not self._player.seq:
            with suppress(ValueError):
                self._player, self._head = chain_start(
                    self._stored.player_id, self._stored.key, self._codec.decode(body)
                )
        if seq != self._player.seq + 1:
            return self._break(self._player.seq + 1, "the entry is missing")
        if next_link(self._head, body) != hash_:
            return self._break(seq, "the entry does not match its hash")
        try:
            entry = self._codec.decode(body)
            self._player, self._head = apply(self._player, (entry,)), hash_
        except (ValueError, LookupError):
            return self._break(seq, "the entry cannot be read or applied")
        if not self._stored.player_id and entry.kind != ERASE:
            return self._break(seq, "the player has no id, and this entry is not the notice of an erasure")
        for change in entry.changes:
            if isinstance(change, ContractEnded):
                self._outcomes += change.granted is not None
        if seq == self._stored.state_seq and self._player != self._stored.state:
            self._found += [self._at(seq, detail) for detail in _state_differences(self._stored.state, self._player)]
        return None

    def finish(self) -> list[Mismatch]:
        stored, player, found = self._stored, self._player, self._found
        if self._broken:
            return found
        if (player.seq, self._head) != (stored.seq, stored.head):
            detail = f"the journal ends at entry {player.seq}, which is not the player's head at entry {stored.seq}"
            return [*found, self._at(min(player.seq + 1, stored.seq), detail)]
        if not 1 <= stored.state_seq <= stored.seq:
            found.append(self._at(stored.seq, f"the stored state claims to be as of entry {stored.state_seq}"))
        if stored.outcomes != self._outcomes:
            found.append(self._at(player.seq, f"{stored.outcomes} outcomes are stored for {self._outcomes} payouts"))
        return found

    def _break(self, seq: int, detail: str) -> None:
        self._broken = True
        self._found.append(self._at(seq, detail))

    def _at(self, seq: int, detail: str) -> Mismatch:
        return Mismatch(self._stored.player_id or f"(key {self._stored.key})", seq, detail)


def _state_differences(stored: Player | None, replayed: Player) -> Iterator[str]:
    if stored is None:
        yield "the stored state cannot be read"
        return
    for name in Player.__struct_fields__:
        held, due = getattr(stored, name), getattr(replayed, name)
        if isinstance(due, dict):
            yield from _differences(name, held, due)
        elif held != due:
            yield f"{name} is {held}, and the journal gives {due}"


def _differences(name: str, stored: Mapping[ContentId, object], replayed: Mapping[ContentId, object]) -> Iterator[str]:
    for id_ in sorted(stored.keys() | replayed.keys()) if stored != replayed else ():
        if stored.get(id_) != replayed.get(id_):
            yield f"{name} of {id_} is {stored.get(id_)}, and the journal gives {replayed.get(id_)}"
