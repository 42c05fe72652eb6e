"""Erases a player. Nothing else deletes from the journal."""

from questledger.domain.players.ids import player_id_of, player_key, public_key
from questledger.domain.players.journal import ERASE, Entry, apply, first_link, next_link
from questledger.domain.players.player import Player
from questledger.domain.ports.commit import Commit, HashedEntry
from questledger.domain.ports.goals import GoalStore
from questledger.domain.ports.ledger import STALE, AuditLog, Codec, DatabaseIdentity
from questledger.domain.ports.payouts import PayoutStore
from questledger.domain.ports.support import Eraser
from questledger.domain.refusals import Refused
from questledger.domain.services.goals.fold import GoalFold, GoalJob
from questledger.domain.services.queries.players import PLAYER_NOT_FOUND, PlayerQueries
from questledger.domain.services.write.processor import MAX_ATTEMPTS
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
        eraser: Eraser,
        payouts: PayoutStore,
        goals: GoalStore,
        fold: GoalFold,
        codec: Codec,
        log: AuditLog,
    ) -> None:
        self._secret = identity.secret
        self._queries = queries
        self._eraser = eraser
        self._payouts = payouts
        self._goals = goals
        self._fold = fold
        self._codec = codec
        self._log = log

    async def erase(
        self, player_id: str, actor: str, reason: str | None = None, request_id: str | None = None
    ) -> Erased:
        """Delete everything about a player, for good. The reason may name them, so only the log keeps it."""
        key = player_key(self._secret, player_id := player_id_of(player_id))
        rules, now = await self._queries.rules_and_time()
        for _ in range(MAX_ATTEMPTS):
            if (last := await self._eraser.last_entry(key)) is None or last.player_id not in (player_id, ""):
                raise PLAYER_NOT_FOUND(f"The player {player_id!r} is not registered.")
            if not last.player_id:
                erased = Erased(public_key(key), last.seq, replayed=True)
                break
            # Others' rewards depend on the player's contributions, which must be counted before their entries go.
            while rules.goals and await self._fold.advance(GoalJob.GRACE):
                pass
            notice = Entry(last.seq + 1, ERASE, now, actor, rules.version, [])
            body, tombstone = self._codec.encode(notice), Commit(Player("", key, last.seq), last.hash, last.hash)
            tombstone.add(HashedEntry(notice, body, next_link(first_link(""), body)), apply(tombstone.player, [notice]))
            if await self._eraser.erase(tombstone):
                erased = Erased(public_key(key), notice.seq, replayed=False)
                break
        else:
            raise Refused(STALE)
        # A repeat is logged too: if the first answer was lost with its process, this is the only record.
        fields = {"player_key": erased.player_key, "seq": erased.seq, "replayed": erased.replayed}
        self._log.event("player_erased", **fields, actor=actor, reason=reason, request_id=request_id)
        await self._goals.forget(key, erased.seq)
        await self._payouts.forget(key, erased.seq)
        return erased
