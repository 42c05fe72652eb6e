"""One round of the write path: load, decide, commit, log."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from questledger.domain.content.rulebook import Rulebook
from questledger.domain.players.commands import ContractCommand, Report, Reverse, Settle
from questledger.domain.players.decide import PLAYER_NOT_WRITABLE, SYSTEM, decide
from questledger.domain.players.ids import contract_number
from questledger.domain.players.journal import IdempotencyHistory, first_link, next_link, reversal_key
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.player import Player
from questledger.domain.ports.commit import Commit, HashedEntry
from questledger.domain.ports.ledger import (
    STALE,
    AuditEvent,
    AuditLog,
    Codec,
    CommandEnvelope,
    ContractInstanceStore,
    DatabaseIdentity,
    LoadResult,
    PlayerStore,
    VersionedPlayer,
    Writer,
)
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import INTERNAL_ERROR, Refusal, Refused
from questledger.domain.services.command_table import COMMANDS
from questledger.domain.services.packs.packs import Packs
from questledger.domain.views.contracts import View

Result = View | Refusal

MAX_ATTEMPTS = 200
_CLOCK_SLACK = timedelta(minutes=1)
_BUG = INTERNAL_ERROR("The server failed on this command, and applied none of it. Its log has the cause.").refusal


class PendingCommand(Struct, gc=False):
    """A request on its way through the rounds. `at` backdates it, to replay a history."""

    request: CommandEnvelope
    player_id: str
    key: int
    attempts: int = 0
    at: datetime | None = None


def time_for(player: Player, now: datetime) -> datetime:
    """The time as this player sees it. A node whose clock is slightly behind must not reopen a closed period."""
    if player.changed_at and now < player.changed_at < now + _CLOCK_SLACK:
        return player.changed_at
    return now


class CommandProcessor:
    """Decides many commands on one read, and makes them durable in one write."""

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

    async def run(self, batch: Sequence[PendingCommand]) -> list[Result | None]:
        """Answer each ticket, or None for one whose player was written elsewhere first and that must go again."""
        try:
            loaded = await self._load(batch)
            rules = await self._packs.rulebook(loaded)
        except Refused as refused:
            self._log.commands([AuditEvent(pending.request, refused.refusal) for pending in batch])
            return [refused.refusal] * len(batch)
        now = loaded.test_now or self._clock()
        commits: dict[int, Commit] = {}
        decided = [self._decide(pending, loaded, commits, rules, now) for pending in batch]
        written = [commit for commit in commits.values() if commit.entries]
        failures = await self._writer.commit(written, rules.revision) if written else {}
        results: list[Result | None] = []
        events: list[AuditEvent] = []
        for pending, (result, audited) in zip(batch, decided, strict=True):
            # Even a refusal or a replay may rest on an earlier command of this round, so it shares that one's fate.
            if (failure := failures.get(pending.key)) is None:
                results.append(result)
                events += audited
            elif failure is STALE and pending.attempts < MAX_ATTEMPTS:
                pending.attempts += 1
                results.append(None)
            else:
                results.append(failure)
                events.append(AuditEvent(pending.request, failure))
        self._log.commands(events)
        return results

    async def dry_run(
        self, batch: Sequence[PendingCommand], assumed: Player | None = None
    ) -> tuple[list[Result], Player]:
        """Answer tickets as `run` would, but commit and log nothing.

        Also returns the last ticket's player as they would be left, for the next rehearsal to assume.
        """
        loaded = await self._load(batch)
        if assumed and assumed.seq:
            loaded.heads[assumed.key] = VersionedPlayer(assumed, b"")
        rules, now = await self._packs.rulebook(loaded), loaded.test_now or self._clock()
        commits: dict[int, Commit] = {}
        results = [self._decide(pending, loaded, commits, rules, now)[0] for pending in batch]
        return results, commits[batch[-1].key].player

    async def _load(self, batch: Sequence[PendingCommand]) -> LoadResult:
        keys, event_ids, named = [], [], []
        for pending in batch:
            command = pending.request.command
            if command.idempotency_key:
                keys.append((pending.key, command.idempotency_key))
            if isinstance(command, ContractCommand):
                named.append((pending.key, number := contract_number(pending.key, command.contract_instance_id)))
                if number and isinstance(command, Reverse):
                    keys.append((pending.key, reversal_key(number)))
            elif isinstance(command, Report):
                event_ids += [(pending.key, event.id.strip()) for event in command.events]
        loaded = await self._players.load({pending.key for pending in batch}, keys, event_ids)
        finished = {
            (key, number)
            for key, number in named
            if number and (head := loaded.heads.get(key)) and number not in head.player.contracts
            if number <= head.player.issued
        }
        for key, entry in await self._contracts.endings(finished) if finished else ():
            loaded.pasts.setdefault(key, IdempotencyHistory()).remember(entry)
        return loaded

    def _decide(
        self, pending: PendingCommand, loaded: LoadResult, commits: dict[int, Commit], rules: Rulebook, now: datetime
    ) -> tuple[Result, list[AuditEvent]]:
        request, key = pending.request, pending.key
        if commit := commits.get(key):
            past = loaded.pasts[key]
        else:
            head = loaded.heads.get(key)
            link = head.hash if head else first_link(pending.player_id)
            commit = commits[key] = Commit(head.player if head else Player(pending.player_id, key), link, link)
            past = loaded.pasts.setdefault(key, IdempotencyHistory())
        try:
            if commit.player.player_id != pending.player_id:
                cause = "cannot be used" if commit.player.player_id else "was erased, and cannot be used again"
                raise PLAYER_NOT_WRITABLE(f"The player id {pending.player_id!r} {cause}.")
            return self._fold(request, commit, past, rules, time_for(commit.player, pending.at or now))
        except Refused as refused:
            refusal = refused.refusal
        except Exception as error:
            self._log.exception(error, player_id=pending.player_id, request_id=request.request_id)
            refusal = _BUG
        return refusal, [AuditEvent(request, refusal)]

    def _fold(
        self, request: CommandEnvelope, commit: Commit, past: IdempotencyHistory, rules: Rulebook, now: datetime
    ) -> tuple[Result, list[AuditEvent]]:
        command = request.command
        fingerprint = self._codec.fingerprint(command) if command.idempotency_key else None
        decision = decide(commit.player, rules, command, now, self._secret, past, request.actor, fingerprint)
        if isinstance(decision, Refusal):
            return decision, [AuditEvent(request, decision)]
        # Whatever can fail comes before the commit takes anything in, so that a bad command fails alone.
        receipt = COMMANDS[type(command)].receipt(
            RuleContext(decision.player, rules, now, self._secret), command, decision
        )
        bodies = list(map(self._codec.encode, decision.entries))
        audited = []
        for entry, body in zip(decision.entries, bodies, strict=True):
            hashed = HashedEntry(entry, body, next_link(commit.head, body))
            commit.add(hashed, decision.player)
            past.remember(entry)
            is_asked = entry is decision.receipt_entry and not decision.replayed
            cause = request if is_asked else CommandEnvelope(Settle(command.player_id), SYSTEM, request.request_id)
            audited.append(AuditEvent(cause, None, hashed, entry.seq, commit.player.key))
        if decision.replayed and not isinstance(command, Settle):
            audited.append(
                AuditEvent(request, None, None, decision.receipt_entry.seq if decision.receipt_entry else None)
            )
        return receipt, audited
