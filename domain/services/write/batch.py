"""One batch of commands, decided in order and ready to commit. Nothing here waits."""

from collections.abc import Callable
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.rulebook import Rulebook, TermsNotLoaded
from questledger.domain.players.commands import Command, Import, Register, Report, Restart, Reverse, Settle
from questledger.domain.players.decide import PLAYER_NOT_WRITABLE, SYSTEM, decide
from questledger.domain.players.ids import canonical_key, contract_number, player_id_of, player_key
from questledger.domain.players.journal import first_link, next_link, reversal_key
from questledger.domain.players.pending import RuleContext, time_for
from questledger.domain.players.player import Player
from questledger.domain.ports.commit import Commit, HashedEntry
from questledger.domain.ports.ledger import (
    PLAYER_UNREADABLE,
    AuditEvent,
    AuditLog,
    Codec,
    CommandEnvelope,
    LoadResult,
    Lookup,
    VersionedPlayer,
)
from questledger.domain.refusals import INTERNAL_ERROR, INVALID_REQUEST, Refusal, Refused
from questledger.domain.services.access.clients import as_sent, check_client_may_play
from questledger.domain.services.command_table import COMMANDS
from questledger.domain.views.contracts import View
from questledger.domain.views.receipts import Rerolled, keep_receipt
from questledger.domain.views.released import ClientFilter

Result = View | Refusal
Decided = tuple[Result, list[AuditEvent]]

_BUG = INTERNAL_ERROR("The server failed on this command, and applied none of it. Its log has the cause.").refusal


class PendingCommand(Struct, gc=False):
    """A command that is yet to be answered. `loaded` is a read that was made for it; `at` backdates it."""

    request: CommandEnvelope
    player_id: str
    key: int
    attempts: int = 0
    loaded: LoadResult | None = None
    at: datetime | None = None


def pending_command(request: CommandEnvelope, secret: bytes) -> PendingCommand:
    """Resolve the command's player id and key."""
    player_id = player_id_of(request.command.player_id)
    return PendingCommand(request, player_id, player_key(secret, player_id))


def add_claims(lookup: Lookup, key: int, command: Command) -> None:
    """Ask for the idempotency keys and event ids that a command may have used before."""
    if sent := command.idempotency_key:
        lookup.keys += [(key, spelling) for spelling in {sent, canonical_key(sent)}]
    if isinstance(command, Report):
        lookup.event_ids += [(key, event.id.strip()) for event in command.events]
    elif isinstance(command, Reverse) and (number := contract_number(key, command.contract_instance_id)):
        lookup.keys.append((key, reversal_key(number)))


class CommandBatch:
    """Decides each command on the read that was made for it, or else optimistically, on the player as last seen.

    The commit of an entry confirms the state, the rules and the unused keys that it was decided on. A refusal or a
    replay commits nothing, so an optimistic one is discarded, and its player is added to `lookup` to be read.
    """

    def __init__(
        self,
        rules: Rulebook,
        now: datetime,
        secret: bytes,
        last_seen: Callable[[int], VersionedPlayer | None],
        codec: Codec,
        log: AuditLog,
    ) -> None:
        self.commits: dict[int, Commit] = {}
        self.lookup = Lookup()
        self.missing_versions: set[int] = set()
        self._rules = rules
        self._now = now
        self._secret = secret
        self._last_seen = last_seen
        self._codec = codec
        self._log = log

    def decide(self, pending: PendingCommand) -> Decided | None:
        """A command's result and log events, should its player's commit succeed. None if it needs a read first."""
        key, loaded = pending.key, pending.loaded
        is_confirmed = loaded is not None and loaded.revision == self._rules.revision
        if loaded and key in loaded.unreadable:
            return _refused(pending, PLAYER_UNREADABLE)
        decided = None
        if key not in self.lookup.players and (commit := self.commits.get(key) or self._begin(pending)):
            try:
                decided = self._apply(pending, commit, is_confirmed)
            except TermsNotLoaded as missing:
                self.missing_versions.add(missing.version)
            except Refused as refused:
                decided = _refused(pending, refused.refusal) if is_confirmed else None
            except Exception as error:
                if is_confirmed:
                    self._log.exception(error, player_id=pending.player_id, request_id=pending.request.request_id)
                    decided = _refused(pending, _BUG)
        if decided is None:
            self.lookup.players.add(key)
        if decided is None or loaded:
            # A stale commit returns a fresh read, which must also cover this command's claims.
            add_claims(self.lookup, key, pending.request.command)
        return decided

    def _begin(self, pending: PendingCommand) -> Commit | None:
        key, loaded = pending.key, pending.loaded
        if head := loaded.heads.get(key) if loaded else self._last_seen(key):
            commit = Commit(head.player, head.hash, head.hash)
        elif loaded or isinstance(pending.request.command, Register | Import):
            link = first_link(pending.player_id)
            commit = Commit(Player(pending.player_id, key), link, link)
        else:
            return None
        if loaded and key in loaded.pasts:
            commit.history = loaded.pasts[key]
        self.commits[key] = commit
        return commit

    def _apply(self, pending: PendingCommand, commit: Commit, is_confirmed: bool) -> Decided | None:
        request, player, history, rules = pending.request, commit.player, commit.history, self._rules
        command, fingerprint = request.command, None
        if player.player_id != pending.player_id and (player.player_id or not isinstance(command, Restart)):
            cause = "cannot be used" if player.player_id else "was erased, and cannot be used until it is restarted"
            raise PLAYER_NOT_WRITABLE(f"The player id {pending.player_id!r} {cause}.")
        if sent := command.idempotency_key:
            # Entries of format 1 hold their keys as they were sent, and only a read finds those.
            if (canonical := canonical_key(sent)) != sent and sent not in history.keyed:
                if not is_confirmed:
                    return None
                if not canonical:
                    raise INVALID_REQUEST("The idempotency key is blank.")
                command = replace(command, idempotency_key=canonical)
            fingerprint = self._codec.fingerprint(as_sent(command) if request.from_client else command)
        now = time_for(player, pending.at or self._now)
        shown = ClientFilter(rules, now) if request.from_client else None
        if shown and command.idempotency_key not in history.keyed:
            check_client_may_play(RuleContext(player, rules, now, self._secret), command)
        decision = decide(player, rules, command, now, self._secret, history, request.actor, fingerprint)
        if isinstance(decision, Refusal):
            return _refused(pending, shown.refusal(decision) if shown else decision) if is_confirmed else None
        if decision.replayed and not is_confirmed:
            return None
        # Everything that can fail runs before the commit is changed, so that a bad command fails alone.
        receipt = COMMANDS[type(command)].receipt(
            RuleContext(decision.player, rules, now, self._secret), command, decision
        )
        # A reroll's receipt is stored, as filtered.
        if shown and not (type(receipt) is Rerolled and decision.replayed):
            receipt = shown.receipt(receipt)
        if type(receipt) is Rerolled and not decision.replayed:
            receipt = keep_receipt(decision, receipt)
        bodies = list(map(self._codec.encode, decision.entries))
        events = []
        for entry, body in zip(decision.entries, bodies, strict=True):
            hashed = HashedEntry(entry, body, next_link(commit.head, body))
            commit.add(hashed, decision.player)
            is_asked = entry is decision.receipt_entry and not decision.replayed
            sender = request if is_asked else CommandEnvelope(Settle(command.player_id), SYSTEM, request.request_id)
            events.append(AuditEvent(sender, None, hashed, entry.seq, pending.key))
        if decision.replayed and not isinstance(command, Settle):
            first = decision.receipt_entry
            events.append(AuditEvent(request, None, None, first.seq if first else None))
        return receipt, events


def _refused(pending: PendingCommand, refusal: Refusal) -> Decided:
    return refusal, [AuditEvent(pending.request, refusal)]
