"""The one privileged delete."""

from questledger.domain.players.ids import player_id_of, player_key, public_key
from questledger.domain.players.journal import ERASE, Entry, apply, first_link, next_link
from questledger.domain.players.player import Player
from questledger.domain.ports.commit import Commit, HashedEntry
from questledger.domain.ports.ledger import AuditLog, Codec, DatabaseIdentity, PlayerStore
from questledger.domain.ports.support import Eraser
from questledger.domain.services.queries.players import PLAYER_NOT_FOUND, PlayerQueries
from questledger.domain.views.contracts import View


class Erased(View, frozen=True):
    """An erasure. The feed's notice carries the same `player_key` and `seq`."""

    player_key: str
    seq: int
    replayed: bool


class Erasure:
    """Leaves a tombstone under the player's keyed hash, and a notice that starts a chain of its own."""

    def __init__(
        self,
        identity: DatabaseIdentity,
        queries: PlayerQueries,
        players: PlayerStore,
        eraser: Eraser,
        codec: Codec,
        log: AuditLog,
    ) -> None:
        self._secret = identity.secret
        self._queries = queries
        self._players = players
        self._eraser = eraser
        self._codec = codec
        self._log = log

    async def erase(
        self, player_id: str, actor: str, reason: str | None = None, request_id: str | None = None
    ) -> Erased:
        """Delete everything about a player, for good. The reason may name them, so only the log keeps it."""
        key = player_key(self._secret, player_id := player_id_of(player_id))
        head = (await self._players.load([key])).heads.get(key)
        if head is None or head.player.player_id not in (player_id, ""):
            raise PLAYER_NOT_FOUND(f"The player {player_id!r} is not registered.")
        rules, now = await self._queries.rules_and_time()

        def tombstone_after(seq: int) -> Commit:
            notice, link = Entry(seq + 1, ERASE, now, actor, rules.version, []), first_link("")
            body, commit = self._codec.encode(notice), Commit(Player("", key, seq), link, link)
            commit.add(HashedEntry(notice, body, next_link(link, body)), apply(commit.player, [notice]))
            return commit

        changed = await self._eraser.erase(key, tombstone_after)
        tombstone = (await self._players.load([key])).heads[key].player
        erased = Erased(public_key(key), tombstone.seq, replayed=not changed)
        # A repeat is logged too: if the first answer was lost with its process, this is the only witness.
        fields = {"player_key": erased.player_key, "seq": erased.seq, "replayed": erased.replayed}
        self._log.event("player_erased", **fields, actor=actor, reason=reason, request_id=request_id)
        return erased
