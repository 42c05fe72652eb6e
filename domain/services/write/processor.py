"""The write path for one batch: decide, commit, log, and read what could not be decided."""

from collections.abc import Sequence
from datetime import datetime

from questledger.domain.content.pack import Pack
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.players.commands import ContractCommand
from questledger.domain.players.ids import contract_number
from questledger.domain.players.journal import IdempotencyHistory
from questledger.domain.players.player import Player
from questledger.domain.ports.ledger import (
    STALE,
    AuditEvent,
    AuditLog,
    Codec,
    CommitResult,
    ContractInstanceStore,
    DatabaseIdentity,
    LoadResult,
    Lookup,
    PlayerStore,
    VersionedPlayer,
    Writer,
)
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import Refusal, Refused
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.write.batch import CommandBatch, PendingCommand, Result, add_claims

MAX_ATTEMPTS = 200

# What a process decides on until its first read. No commit is accepted on it.
_NO_RULES = Rulebook(Pack(), 0).revised(-1, ())


class CommandProcessor:
    """Decides many commands, and makes them durable in one round trip."""

    def __init__(
        self,
        identity: DatabaseIdentity,
        clock: Clock,
        packs: Packs,
        players: PlayerStore,
        contracts: ContractInstanceStore,
        writer: Writer,
        codec: Codec,
        log: AuditLog,
    ) -> None:
        self._secret = identity.secret
        self._clock = clock
        self._packs = packs
        self._players = players
        self._contracts = contracts
        self._writer = writer
        self._codec = codec
        self._log = log
        self._rules = _NO_RULES
        self._test_now: datetime | None = None

    async def run(self, commands: Sequence[PendingCommand]) -> list[Result | None]:
        """Answer each command, or None for one that must run again: it needed a read, or met a version conflict."""
        revision, batch = self._rules.revision, self._new_batch()
        decided = list(map(batch.decide, commands))
        failures, loaded, outage = {}, None, None
        try:
            result = await self._send(batch, revision)
            failures = result.failures
            if result.loaded:
                await self._follow(result.loaded, commands)
                loaded = result.loaded
            if batch.missing_versions:
                await self._packs.load_terms(batch.missing_versions)
        except Refused as refused:
            outage = refused.refusal
        results: list[Result | None] = []
        events: list[AuditEvent] = []
        for pending, answer in zip(commands, decided, strict=True):
            # Even a refusal or a replay may rest on an earlier command of this batch, so it fails if that one does.
            failure = failures.get(pending.key)
            if answer and failure is None:
                results.append(answer[0])
                events += answer[1]
            elif refusal := _final_refusal(pending, failure, outage):
                results.append(refusal)
                events.append(AuditEvent(pending.request, refusal))
            else:
                pending.attempts += 1
                pending.loaded = loaded
                results.append(None)
        self._log.commands(events)
        return results

    async def run_to_end(self, commands: Sequence[PendingCommand]) -> list[Result]:
        """Answer every command, for a caller that has no `Batcher`."""
        results = await self.run(commands)
        if again := [pending for pending, result in zip(commands, results, strict=True) if result is None]:
            later = iter(await self.run_to_end(again))
            return [next(later) if result is None else result for result in results]
        return [result for result in results if result is not None]

    async def dry_run(
        self, commands: Sequence[PendingCommand], assumed: Player | None = None
    ) -> tuple[list[Result], Player | None]:
        """Answer commands as `run` would, but commit and log nothing.

        Also returns the last command's player as they would be left, for the next dry run to assume.
        """
        while True:
            lookup = Lookup({pending.key for pending in commands})
            for pending in commands:
                add_claims(lookup, pending.key, pending.request.command)
            loaded = await self._players.load(lookup)
            if assumed and assumed.seq:
                loaded.heads[assumed.key] = VersionedPlayer(assumed, b"")
            await self._follow(loaded, commands)
            batch = self._new_batch()
            for pending in commands:
                pending.loaded = loaded
            if len(answers := [answer[0] for answer in map(batch.decide, commands) if answer]) == len(commands):
                return answers, last.player if (last := batch.commits.get(commands[-1].key)) else None
            await self._packs.load_terms(batch.missing_versions)

    def _new_batch(self) -> CommandBatch:
        now = self._test_now or self._clock()
        return CommandBatch(self._rules, now, self._secret, self._players.last_seen, self._codec, self._log)

    async def _send(self, batch: CommandBatch, revision: int) -> CommitResult:
        if commits := [commit for commit in batch.commits.values() if commit.entries]:
            return await self._writer.commit(commits, revision, batch.lookup)
        return CommitResult({}, await self._players.load(batch.lookup) if batch.lookup.players else None)

    async def _follow(self, loaded: LoadResult, commands: Sequence[PendingCommand]) -> None:
        """Adopt the rules that a read found, and load the endings of the finished contracts that commands name."""
        finished = {
            (pending.key, number)
            for pending in commands
            if (head := loaded.heads.get(pending.key))
            and isinstance(command := pending.request.command, ContractCommand)
            if (number := contract_number(pending.key, command.contract_instance_id))
            if number not in head.player.contracts
        }
        for key, entry in await self._contracts.endings(finished) if finished else ():
            if entry is None:
                loaded.unreadable.add(key)
            else:
                loaded.pasts.setdefault(key, IdempotencyHistory()).remember(entry)
        self._rules, self._test_now = await self._packs.rulebook(loaded), loaded.test_now


def _final_refusal(pending: PendingCommand, failure: Refusal | None, outage: Refusal | None) -> Refusal | None:
    """Why a command that has no answer may not run again."""
    if failure is not None and failure is not STALE:
        return failure
    return outage or (STALE if pending.attempts >= MAX_ATTEMPTS else None)
