"""Writes a batch's commits in one statement, and finds out what happened when the connection drops."""

import asyncio
from collections.abc import Sequence
from time import monotonic

import psycopg
from psycopg import errors

from questledger.adapters.postgres.arrays import literal
from questledger.adapters.postgres.calls import Argument
from questledger.adapters.postgres.database import Database, Rows, load_statements
from questledger.adapters.postgres.partitions import Partitions
from questledger.adapters.postgres.players import UNWRITTEN, PostgresPlayerStore
from questledger.adapters.postgres.rows import commit_columns
from questledger.adapters.postgres.state_cache import CachedPlayer, PlayerStateCache
from questledger.adapters.serializers import STATES
from questledger.domain.players.rules.completion import INSTANCE_NOT_ACTIVE
from questledger.domain.players.rules.issuing import ACTIVE_CONTRACT_EXISTS
from questledger.domain.ports.commit import Commit
from questledger.domain.ports.ledger import COMMIT_UNKNOWN, DUPLICATE_ROW, STALE, CommitResult, Lookup, VersionedPlayer
from questledger.domain.refusals import INTERNAL_ERROR, INVALID_IDS, STORE_UNAVAILABLE, Refusal, RefusalCode, Refused

# How long a commit may take, and then how long to keep asking whether it went through.
COMMIT_S = 10.0
RESOLVE_S = 2.0
# How long to wait for a row. The longer wait is for when no player's rows were the cause, as when a table is locked.
_SHORT_WAIT, _LONG_WAIT = "10ms", "2s"

_SQL = load_statements("ledger")
_UNKNOWN = COMMIT_UNKNOWN(
    "The database was lost during the commit, so this command may or may not have applied. "
    "Send it again with the same idempotency key to find out; it will not apply twice."
).refusal
_PLAYER_LOCKED = STORE_UNAVAILABLE(
    "Another database session holds a lock on this player. Nothing was applied; try again.", sent=False
).refusal
_NAMED_GATES = {"one_active_contract": ACTIVE_CONTRACT_EXISTS, "finished_contract": INSTANCE_NOT_ACTIVE}
_OTHER_GATES: dict[type, RefusalCode] = {errors.UniqueViolation: DUPLICATE_ROW, errors.CheckViolation: INVALID_IDS}


class PostgresWriter:
    """The `Writer`."""

    def __init__(
        self, database: Database, partitions: Partitions, players: PostgresPlayerStore, cache: PlayerStateCache
    ) -> None:
        self._database = database
        self._partitions = partitions
        self._players = players
        self._cache = cache

    async def commit(self, commits: Sequence[Commit], revision: int, lookup: Lookup) -> CommitResult:
        keys = [commit.player.key for commit in commits]
        if len(partitions := self._partitions.among([*keys, *lookup.players])) == 1:
            return await self._commit(partitions.pop(), commits, revision, lookup)
        of = self._partitions.of
        groups = [[commit for commit in commits if of(commit.player.key) == each] for each in partitions]
        return await self._commit_apart(groups, revision)

    async def probe(self) -> None:
        # No revision is negative, so each call takes the partition's lock and writes nothing.
        arguments = (-1, _LONG_WAIT, *commit_columns([], [], [], Lookup()), literal([-1]), literal([0]))
        calls = [self._database.call("commit_players", (each, *arguments), COMMIT_S) for each in self._partitions.ids]
        results = await asyncio.gather(*calls, return_exceptions=True)
        if all(isinstance(result, BaseException) for result in results):
            raise results[0] if isinstance(results[0], Refused) else STORE_UNAVAILABLE(f"Commits fail: {results[0]}")
        await self._players.check_identity()

    async def _commit(
        self, partition: int, commits: Sequence[Commit], revision: int, lookup: Lookup, row_wait: str = _SHORT_WAIT
    ) -> CommitResult:
        cached = self._cache.among(lookup.players)
        known, states = [], list[bytes | None]()
        for commit in commits:
            player = commit.player
            if before := self._cache.get(player.key):
                cached[player.key] = before
            known.append(before.head.player.seq if before else 0)
            is_due = not before or before.head.hash != commit.previous_head or before.is_state_due(player.seq)
            states.append(STATES.encode(player) if is_due else None)
        columns = commit_columns(commits, known, states, lookup)
        params = (partition, revision, row_wait, *columns, *self._players.wanted(lookup, cached))
        try:
            rows = await self._database.call("commit_players", params, COMMIT_S)
        except Refused as refused:
            if isinstance(refused.__cause__, errors.LockNotAvailable) and row_wait == _SHORT_WAIT:
                return await self._pass_locked(partition, commits, revision, refused)
            if _may_have_applied(refused):
                return CommitResult(await self._resolve(commits, params))
            return CommitResult({commit.player.key: refused.refusal for commit in commits})
        except psycopg.Error as error:
            return await self._isolate(commits, revision, error)
        stale = _unwritten(rows)
        for commit, state in zip(commits, states, strict=True):
            if (key := commit.player.key) not in stale:
                head = VersionedPlayer(commit.player, commit.head)
                if state is None:
                    self._cache.put(key, CachedPlayer(head, cached[key].state_seq, cached[key].state_bytes))
                else:
                    self._cache.put(key, CachedPlayer(head, commit.player.seq, len(state)))
        if not rows:
            return CommitResult(stale)
        try:
            loaded = await self._players.decode(rows[len(stale) :], cached)
        except Refused as refused:
            # The commit stands. The players that it left unwritten cannot be decided again without this read.
            return CommitResult(dict.fromkeys(stale, refused.refusal))
        for key in stale.keys() - loaded.heads.keys() if loaded else ():
            self._cache.drop(key)
        return CommitResult(stale, loaded)

    async def _commit_apart(self, groups: Sequence[Sequence[Commit]], revision: int) -> CommitResult:
        results = await asyncio.gather(*(self.commit(group, revision, Lookup()) for group in groups if group))
        return CommitResult({key: refusal for result in results for key, refusal in result.failures.items()})

    async def _pass_locked(
        self, partition: int, commits: Sequence[Commit], revision: int, timeout: Refused
    ) -> CommitResult:
        """A lock was not granted in time. Refuse the players whose rows are locked, and commit the others."""
        keys = [commit.player.key for commit in commits]
        try:
            rows = await self._database.call("locked_players", (partition, literal(keys)))
        except Refused:
            return CommitResult(dict.fromkeys(keys, timeout.refusal))
        locked = {key: _PLAYER_LOCKED for (key,) in rows}
        if not (others := [commit for commit in commits if commit.player.key not in locked]):
            return CommitResult(locked)
        result = await self._commit(partition, others, revision, Lookup(), _SHORT_WAIT if locked else _LONG_WAIT)
        return CommitResult(locked | result.failures)

    async def _resolve(self, commits: Sequence[Commit], params: Sequence[Argument]) -> dict[int, Refusal]:
        """Send the same bytes again. That waits on the first try's lock, and at most one of the two applies."""
        players = [commit.player for commit in commits]
        for player in players:
            self._cache.drop(player.key)
        keys = [each.key for each in players]
        sent = (literal(keys), literal([each.seq for each in players]), [commit.head for commit in commits])
        deadline = monotonic() + RESOLVE_S
        while monotonic() < deadline:
            try:
                stale = _unwritten(await self._database.call("commit_players", params, COMMIT_S))
                ours = await self._partitions.read(
                    keys, lambda part: self._database.fetch_unprepared(_SQL["committed"], (*sent, part))
                )
            except (Refused, psycopg.Error):
                await asyncio.sleep(0.05)
            else:
                return dict.fromkeys(stale.keys() - {key for (key,) in ours}, STALE)
        return {player.key: _UNKNOWN for player in players}

    async def _isolate(self, commits: Sequence[Commit], revision: int, error: psycopg.Error) -> CommitResult:
        """The database refused some row. Halve the batch until that player's commit fails alone."""
        constraint = _constraint_of(error)
        if isinstance(error, errors.SerializationFailure | errors.DeadlockDetected) or constraint == "journal_in_order":
            for commit in commits:
                self._cache.drop(commit.player.key)
            return CommitResult({commit.player.key: STALE for commit in commits})
        if len(commits) == 1:
            code = _NAMED_GATES.get(constraint) or _OTHER_GATES.get(type(error), INTERNAL_ERROR)
            refused = code(f"The database refused the write: {error.diag.message_primary or error}")
            return CommitResult({commits[0].player.key: refused.refusal})
        half = len(commits) // 2
        first = await self.commit(commits[:half], revision, Lookup())
        return CommitResult(first.failures | (await self.commit(commits[half:], revision, Lookup())).failures)


def _unwritten(rows: Rows) -> dict[int, Refusal]:
    return {row[1]: STALE for row in rows if row[0] == UNWRITTEN}


def _constraint_of(error: psycopg.Error) -> str:
    """Citus passes on an error's text but not its fields, and adds a shard's number to each name."""
    text = error.diag.message_primary if isinstance(error, errors.UniqueViolation) else error.diag.message_detail
    named = error.diag.constraint_name or text or ""
    return next((name for name in (*_NAMED_GATES, "journal_in_order") if name in named), "")


def _may_have_applied(refused: Refused) -> bool:
    """An ERROR means that the statement was rolled back, unless Citus lost or gave up on the node that ran it."""
    if not refused.refusal.facts.get("sent"):
        return False
    cause = refused.__cause__
    if not isinstance(cause, psycopg.Error) or cause.diag.severity_nonlocalized != "ERROR":
        return True
    state, is_within_call = cause.sqlstate or "", "PL/pgSQL" in (cause.diag.context or "")
    return state.startswith("08") or (state.startswith(("57", "58")) and not is_within_call)
