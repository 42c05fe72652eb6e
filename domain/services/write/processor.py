"""One round of the write path: load, decide, commit, log."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from questledger.domain.content.rulebook import Rulebook
from questledger.domain.players.commands import ContractCommand, Report, Reverse, Settle
from questledger.domain.players.decide import PLAYER_NOT_WRITABLE, SYSTEM, decide
from questledger.domain.players.ids import contract_number
from questledger.domain.players.journal import Past, first_link, next_link, reversal_key
from questledger.domain.players.pending import Scene
from questledger.domain.players.player import Player
from questledger.domain.ports.commit import Commit, Sealed
from questledger.domain.ports.ledger import (
    STALE,
    Audited,
    AuditLog,
    Codec,
    ContractInstanceStore,
    Head,
    Loaded,
    PlayerStore,
    Realm,
    Request,
    Writer,
)
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import INTERNAL_ERROR, Refusal, Refused
from questledger.domain.services.packs.packs import Packs
from questledger.domain.views.contracts import View
from questledger.domain.views.receipts import RECEIPTS

Result = View | Refusal

MAX_ATTEMPTS = 200
_CLOCK_SLACK = timedelta(minutes=1)
_BUG = INTERNAL_ERROR("The server failed on this command, and applied none of it. Its log has the cause.").refusal


class Ticket(Struct, gc=False):
    """A request on its way through the rounds. `at` backdates it, to replay a history."""

    request: Request
    player_id: str
    key: int
    attempts: int = 0
    at: datetime | None = None


def time_for(player: Player, now: datetime) -> datetime:
    """The time as this player sees it. A node whose clock is slightly behind must not reopen a closed period."""
    if player.changed_at and now < player.changed_at < now + _CLOCK_SLACK:
        return player.changed_at
    return now


class Rounds:
    """Decides many commands on one read, and makes them durable in one write."""

    def __init__(
        self,
        realm: Realm,
        clock: Clock,
        packs: Packs,
        players: PlayerStore,
        contracts: ContractInstanceStore,
        writer: Writer,
        codec: Codec,
        log: AuditLog,
    ) -> None:
        self._secret = realm.secret
        self._clock = clock
        self._packs = packs
        self._players = players
        self._contracts = contracts
        self._writer = writer
        self._codec = codec
        self._log = log

    async def run(self, tickets: Sequence[Ticket]) -> list[Result | None]:
        """Answer each ticket, or None for one whose player was written elsewhere first and that must go again."""
        try:
            loaded = await self._load(tickets)
            rules = await self._packs.rulebook(loaded)
        except Refused as refused:
            self._log.commands([Audited(ticket.request, refused.refusal) for ticket in tickets])
            return [refused.refusal] * len(tickets)
        now = loaded.test_now or self._clock()
        commits: dict[int, Commit] = {}
        decided = [self._decide(ticket, loaded, commits, rules, now) for ticket in tickets]
        written = [commit for commit in commits.values() if commit.entries]
        failures = await self._writer.commit(written, rules.revision) if written else {}
        results: list[Result | None] = []
        events: list[Audited] = []
        for ticket, (result, audited) in zip(tickets, decided, strict=True):
            # Even a refusal or a replay may rest on an earlier command of this round, so it shares that one's fate.
            if (failure := failures.get(ticket.key)) is None:
                results.append(result)
                events += audited
            elif failure is STALE and ticket.attempts < MAX_ATTEMPTS:
                ticket.attempts += 1
                results.append(None)
            else:
                results.append(failure)
                events.append(Audited(ticket.request, failure))
        self._log.commands(events)
        return results

    async def rehearse(self, tickets: Sequence[Ticket], assumed: Player | None = None) -> tuple[list[Result], Player]:
        """Answer tickets as `run` would, but commit and log nothing.

        Also returns the last ticket's player as they would be left, for the next rehearsal to assume.
        """
        loaded = await self._load(tickets)
        if assumed and assumed.seq:
            loaded.heads[assumed.key] = Head(assumed, b"")
        rules, now = await self._packs.rulebook(loaded), loaded.test_now or self._clock()
        commits: dict[int, Commit] = {}
        results = [self._decide(ticket, loaded, commits, rules, now)[0] for ticket in tickets]
        return results, commits[tickets[-1].key].player

    async def _load(self, tickets: Sequence[Ticket]) -> Loaded:
        keys, event_ids, named = [], [], []
        for ticket in tickets:
            command = ticket.request.command
            if command.idempotency_key:
                keys.append((ticket.key, command.idempotency_key))
            if isinstance(command, ContractCommand):
                named.append((ticket.key, number := contract_number(ticket.key, command.contract_instance_id)))
                if number and isinstance(command, Reverse):
                    keys.append((ticket.key, reversal_key(number)))
            elif isinstance(command, Report):
                event_ids += [(ticket.key, event.id.strip()) for event in command.events]
        loaded = await self._players.load({ticket.key for ticket in tickets}, keys, event_ids)
        finished = {
            (key, number)
            for key, number in named
            if number and (head := loaded.heads.get(key)) and number not in head.player.contracts
            if number <= head.player.issued
        }
        for key, entry in await self._contracts.endings(finished) if finished else ():
            loaded.pasts.setdefault(key, Past()).remember(entry)
        return loaded

    def _decide(
        self, ticket: Ticket, loaded: Loaded, commits: dict[int, Commit], rules: Rulebook, now: datetime
    ) -> tuple[Result, list[Audited]]:
        request, key = ticket.request, ticket.key
        if commit := commits.get(key):
            past = loaded.pasts[key]
        else:
            head = loaded.heads.get(key)
            link = head.hash if head else first_link(ticket.player_id)
            commit = commits[key] = Commit(head.player if head else Player(ticket.player_id, key), link, link)
            past = loaded.pasts.setdefault(key, Past())
        try:
            if commit.player.player_id != ticket.player_id:
                cause = "cannot be used" if commit.player.player_id else "was erased, and cannot be used again"
                raise PLAYER_NOT_WRITABLE(f"The player id {ticket.player_id!r} {cause}.")
            return self._fold(request, commit, past, rules, time_for(commit.player, ticket.at or now))
        except Refused as refused:
            refusal = refused.refusal
        except Exception as error:
            self._log.failure(error, player_id=ticket.player_id, request_id=request.request_id)
            refusal = _BUG
        return refusal, [Audited(request, refusal)]

    def _fold(
        self, request: Request, commit: Commit, past: Past, rules: Rulebook, now: datetime
    ) -> tuple[Result, list[Audited]]:
        command = request.command
        fingerprint = self._codec.fingerprint(command) if command.idempotency_key else None
        decision = decide(commit.player, rules, command, now, self._secret, past, request.actor, fingerprint)
        if isinstance(decision, Refusal):
            return decision, [Audited(request, decision)]
        # Whatever can fail comes before the commit takes anything in, so that a bad command fails alone.
        receipt = RECEIPTS[type(command)](Scene(decision.player, rules, now, self._secret), command, decision)
        bodies = list(map(self._codec.encode, decision.entries))
        audited = []
        for entry, body in zip(decision.entries, bodies, strict=True):
            sealed = Sealed(entry, body, next_link(commit.head, body))
            commit.add(sealed, decision.player)
            past.remember(entry)
            is_asked = entry is decision.basis and not decision.replayed
            cause = request if is_asked else Request(Settle(command.player_id), SYSTEM, request.request_id)
            audited.append(Audited(cause, None, sealed, entry.seq, commit.player.key))
        if decision.replayed and not isinstance(command, Settle):
            audited.append(Audited(request, None, None, decision.basis.seq if decision.basis else None))
        return receipt, audited
