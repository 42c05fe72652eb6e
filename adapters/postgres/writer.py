"""Writes a round's commits in one statement, and finds out what happened when the connection drops."""

import asyncio
from collections.abc import Sequence
from time import monotonic

import psycopg
from psycopg import errors

from questledger.adapters.postgres.database import Database, Params, load_statements
from questledger.adapters.postgres.json_params import document
from questledger.adapters.postgres.players import PlayerStateCache
from questledger.adapters.postgres.rows import rows_of
from questledger.domain.players.rules.completion import INSTANCE_NOT_ACTIVE
from questledger.domain.players.rules.issuing import ACTIVE_CONTRACT_EXISTS
from questledger.domain.ports.commit import Commit
from questledger.domain.ports.ledger import COMMIT_UNKNOWN, DUPLICATE_ROW, STALE, VersionedPlayer
from questledger.domain.refusals import INTERNAL_ERROR, INVALID_IDS, Refusal, RefusalCode, Refused

# How long to keep asking whether a commit went through.
RESOLVE_S = 2.0

_SQL = load_statements("ledger")
_UNKNOWN = COMMIT_UNKNOWN(
    "The database was lost during the commit, so this command may or may not have applied. "
    "Send it again with the same idempotency key to find out; it will not apply twice."
).refusal
_NAMED_GATES = {"one_active_contract": ACTIVE_CONTRACT_EXISTS, "finished_contract": INSTANCE_NOT_ACTIVE}
_OTHER_GATES: dict[type, RefusalCode] = {errors.UniqueViolation: DUPLICATE_ROW, errors.CheckViolation: INVALID_IDS}


class PostgresWriter:
    """The `Writer`."""

    def __init__(self, database: Database, state_cache: PlayerStateCache) -> None:
        self._database = database
        self._large = state_cache

    async def commit(self, commits: Sequence[Commit], revision: int) -> dict[int, Refusal]:
        commits = sorted(commits, key=lambda commit: commit.player.key)
        keys = [commit.player.key for commit in commits]
        held = self._large.among(keys)
        states = [self._large.to_store(commit.player, held.get(commit.player.key)) for commit in commits]
        params = (revision, "{" + ",".join(map(str, keys)) + "}", *map(document, rows_of(commits, states)))
        try:
            failures = await self._send(commits, params)
        except (errors.SerializationFailure, errors.DeadlockDetected):
            return dict.fromkeys(keys, STALE)
        except psycopg.Error as error:
            return await self._isolate(commits, revision, error)
        for key, commit, state in zip(keys, commits, states, strict=True):
            if key not in failures:
                stored = (held[key].state_seq, held[key].size) if state is None else (commit.player.seq, len(state))
                self._large.hold(VersionedPlayer(commit.player, commit.head), *stored)
        return failures

    async def _send(self, commits: Sequence[Commit], params: Params) -> dict[int, Refusal]:
        try:
            return dict.fromkeys((await self._database.fetch(_SQL["commit"], params))[0][0], STALE)
        except Refused as refused:
            cause = refused.__cause__
            rolled_back = isinstance(cause, psycopg.Error) and cause.diag.severity_nonlocalized == "ERROR"
            if refused.refusal.facts.get("sent") and not rolled_back:
                return await self._resolve(commits, params)
            return {commit.player.key: refused.refusal for commit in commits}

    async def _resolve(self, commits: Sequence[Commit], params: Params) -> dict[int, Refusal]:
        """Send the same bytes again. That waits on the first try's row locks, and at most one of the two applies."""
        deadline = monotonic() + RESOLVE_S
        while monotonic() < deadline:
            try:
                stale = set((await self._database.fetch(_SQL["commit"], params))[0][0])
                sent = [(each.player.key, each.player.seq, each.head) for each in commits]
                ours = await self._database.fetch(
                    _SQL["committed"], [list(column) for column in zip(*sent, strict=True)]
                )
            except (Refused, psycopg.Error):
                await asyncio.sleep(0.05)
            else:
                return dict.fromkeys(stale.difference(key for (key,) in ours), STALE)
        return {commit.player.key: _UNKNOWN for commit in commits}

    async def _isolate(self, commits: Sequence[Commit], revision: int, error: psycopg.Error) -> dict[int, Refusal]:
        """The database refused some row. Halve the round until that player's commit fails alone."""
        if len(commits) == 1:
            return {commits[0].player.key: _refusal(error)}
        half = len(commits) // 2
        return await self.commit(commits[:half], revision) | await self.commit(commits[half:], revision)


def _refusal(error: psycopg.Error) -> Refusal:
    code = _NAMED_GATES.get(error.diag.constraint_name or "") or _OTHER_GATES.get(type(error), INTERNAL_ERROR)
    return code(f"The database refused the write: {error.diag.message_primary or error}").refusal
