"""The one function that turns a command into changes."""

from contextlib import suppress
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import ContractEnded, KeyUsed, PayoutHeld
from questledger.domain.players.commands import (
    Claim,
    Command,
    Complete,
    Import,
    Issue,
    MassGrant,
    Register,
    Report,
    Reroll,
    Restart,
    ReverseMassGrant,
    Settle,
    kind_of,
    name_of,
)
from questledger.domain.players.ids import tag_of
from questledger.domain.players.inputs import encode_inputs
from questledger.domain.players.journal import Entry, IdempotencyHistory, endings_in
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import Player
from questledger.domain.players.renaming import RENAME
from questledger.domain.players.rules import (  # noqa: F401 (importing a module registers its rules)
    adjustments,
    claims,
    completion,
    corrections,
    goals,
    importing,
    issuing,
    mass_payouts,
    objectives,
    restart,
    reversal,
    settlement,
)
from questledger.domain.players.rules.experiments import record_exposure
from questledger.domain.players.rules.gates import Facts, normalize_facts
from questledger.domain.players.rules.late_claims import claim_again, claims_missed_in_grace
from questledger.domain.players.rules.owed import check_counters, pay_owed
from questledger.domain.players.rules.reactions import follow_ticks, follow_up, has_reactions
from questledger.domain.players.rules.registry import RULES, decides
from questledger.domain.players.rules.renames import rename, renames_due
from questledger.domain.players.rules.timekeeping import begin, record_play, time_is_due
from questledger.domain.players.rules.waiting import complete_waiting
from questledger.domain.refusals import Refusal, RefusalCode, RefusalKind, Refused

PLAYER_NOT_WRITABLE = RefusalCode("player_not_writable", RefusalKind.CONFLICT)
IDEMPOTENCY_KEY_REQUIRED = RefusalCode("idempotency_key_required", RefusalKind.MALFORMED)
IDEMPOTENCY_KEY_REUSED = RefusalCode("idempotency_key_reused", RefusalKind.INVALID)
REASON_REQUIRED = RefusalCode("reason_required", RefusalKind.MALFORMED)

SYSTEM = "system"
# The kind of an entry that has only regeneration, decay and resets.
TIME = "time"
# What these unlock waits for the player's next command, so that an operator can still undo them.
_NOT_FOLLOWED_UP = frozenset({Register, Restart, Import, MassGrant, ReverseMassGrant})
# These say nothing of whether the player is about.
_NOT_ACTIVITY = _NOT_FOLLOWED_UP - {Import} | {Reroll, Settle}
# A report does so itself, at its first new event.
_PAYS_NOTHING_FIRST = _NOT_FOLLOWED_UP | {Report, Settle}
_OF_CONTRACTS = frozenset({ContractEnded, PayoutHeld})
_NO_FACTS: Facts = {}


@decides(Register, Settle)
def _nothing(pending: PendingEntry, command: Command) -> None:
    """The rule of a command that only needs the player registered and settled."""


class Decision(Struct, frozen=True, gc=False):
    """An accepted command: the player after it, and the entries to commit.

    `receipt_entry` is the entry that its receipt reports: a new one, an earlier one if `replayed`, or None if there
    was nothing to do.
    """

    player: Player
    entries: tuple[Entry, ...]
    receipt_entry: Entry | None
    replayed: bool


def decide(
    player: Player,
    rules: Rulebook,
    command: Command,
    now: datetime,
    secret: bytes,
    history: IdempotencyHistory,
    actor: str = SYSTEM,
    fingerprint: bytes | None = None,
) -> Decision | Refusal:
    """Decide one command. Pure: the same arguments give the same answer, and none of them is changed."""
    try:
        if earlier := _check_and_find_retry(player, command, history, fingerprint):
            return Decision(player, (), earlier, True)
        settled, entries = settle(player, rules, now, secret)
        if entries:
            expired = {closed.contract.number: entry for entry in entries for closed in endings_in(entry)}
            history = IdempotencyHistory(history.keyed, history.event_ids, history.endings | expired)
        inputs = encode_inputs(command)
        pending = PendingEntry(settled, rules, now, secret, history, tag_of(inputs, now))
        if player.frozen and not command.corrects:
            _replay_only(pending, command)
        else:
            _apply(pending, command, is_new=not (player.seq and player.player_id))
    except completion.AlreadyDone as done:
        return Decision(settled, entries, done.entry, True)
    except Refused as refused:
        return refused.refusal
    if player.seq and not pending.changes:
        if command.idempotency_key is None:
            return Decision(settled, entries, None, True)
        pending.record(KeyUsed())
    entry = Entry(
        pending.player.seq,
        name_of(type(command)),
        now,
        actor,
        rules.version,
        pending.changes,
        command.correlation_id,
        command.reason,
        command.idempotency_key,
        fingerprint,
        rules.revision,
        pending.tag,
        inputs,
    )
    return Decision(pending.player, (*entries, entry), entry, False)


def _apply(pending: PendingEntry, command: Command, *, is_new: bool) -> None:
    """Run a command's rule, and whatever follows from its changes."""
    kind, rules, given = type(command), pending.rules, getattr(command, "facts", None)
    pending.has_facts, facts = given is not None, normalize_facts(given) if given else _NO_FACTS
    if is_new and rules.timeline.version:
        begin(pending)
    missed = claims_missed_in_grace(pending) if rules.timeline.boards else ()
    owed: tuple[ContentId, ...] = ()
    if _pays_owed_first(pending, command):
        if isinstance(command, Complete) and command.multiplier_percent is not None:
            pending.asked_for = completion.number_of(pending.player, command.contract_instance_id)
        owed = pay_owed(pending, facts)
    if rest := _not_yet_paid(pending, command, owed) if owed else command:
        RULES[kind](pending, rest)
    if not ((rules.reacts or pending.player.contracts) and (pending.changes or is_new or kind is Settle)):
        return
    if kind in _NOT_FOLLOWED_UP:
        follow_ticks(pending, pending.changes[:])
    elif has_reactions(pending):
        if rules.listeners.counted and not (command.corrects or kind is Settle):
            check_counters(pending, facts)
        follow_up(pending, facts)
        if missed and pending.late:
            earliest = min(pending.late.values())
            claim_again(pending, [each for each in missed if earliest < each.reset_at], facts)
    else:
        complete_waiting(pending, facts)
    if rules.reacts and kind not in _NOT_ACTIVITY:
        record_play(pending)
        if not command.corrects:
            record_exposure(pending)


def _pays_owed_first(pending: PendingEntry, command: Command) -> bool:
    """Whether what was already payable is paid before a command's rule, which might otherwise close it."""
    if not (pending.rules.listeners.counted or pending.player.contracts):
        return False
    if isinstance(command, Issue):
        # On an automatic board it costs nothing, and its receipt could not tell its contract from the others.
        return not issuing.board_for(pending.rules, command).board.auto_issue
    return not (command.corrects or type(command) in _PAYS_NOTHING_FIRST)


def _not_yet_paid(pending: PendingEntry, command: Command, paid: tuple[ContentId, ...]) -> Command | None:
    """What is left of a command that may have asked for a payout which has just been made."""
    if isinstance(command, Complete):
        ending = completion.just_ended(pending, completion.number_of(pending.player, command.contract_instance_id))
        return None if ending and ending.granted is not None else command
    if (
        isinstance(command, Claim)
        and command.template_id
        and pending.rules.id_of("templates", command.template_id) in paid
    ):
        return replace(command, quantity=command.quantity - 1) if command.quantity > 1 else None
    return command


def settle(player: Player, rules: Rulebook, now: datetime, secret: bytes) -> tuple[Player, tuple[Entry, ...]]:
    """The player after renames and what fell due, with the entries for them. Reads use it without committing."""
    entries: tuple[Entry, ...] = ()
    since, timeline = player.changed_at, rules.timeline
    if rules.renames.former and (due := renames_due(player, rules)):
        pending = PendingEntry(player, rules, now, secret, IdempotencyHistory(), tag_of(b"", now))
        rename(pending, due)
        player, entries = pending.player, (_system_entry(pending, RENAME),)
    is_timed = timeline.version and since and player.player_id and time_is_due(player, timeline, since, now)
    if not is_timed and (player.due_at is None or now < player.due_at):
        return player, entries
    # A contract that settling issues has the same id whenever that is, so an id from a read can be used in a command.
    pending = PendingEntry(player, rules, now, secret, IdempotencyHistory(), tag_of(b"", since or now))
    pending.cannot_refuse = pending.is_settling = True
    pending.settled_at = since or now
    kind = "expire" if settlement.settle_due(pending, since or now) else "settle"
    if not pending.changes:
        return player, entries
    if is_timed and _OF_CONTRACTS.isdisjoint(map(type, pending.changes)):
        kind = TIME
        if pending.player.may_be_imported():
            pending.record(KeyUsed())
    return pending.player, (*entries, _system_entry(pending, kind))


def _system_entry(pending: PendingEntry, kind: str) -> Entry:
    rules, seq, tag = pending.rules, pending.player.seq, tag_of(b"", pending.now)
    return Entry(seq, kind, pending.now, SYSTEM, rules.version, pending.changes, revision=rules.revision, tag=tag)


def _replay_only(pending: PendingEntry, command: Command) -> None:
    """Accept a frozen player's command only if it changes nothing, as a retry does."""
    with suppress(Refused):
        RULES[type(command)](pending, command)
        if not pending.changes:
            return
    raise PLAYER_NOT_WRITABLE(f"The player {pending.player.player_id!r} is frozen.", frozen=True)


def _check_and_find_retry(
    player: Player, command: Command, history: IdempotencyHistory, fingerprint: bytes | None
) -> Entry | None:
    """Refuse what may not be written, and find the entry of a command that is a retry."""
    key = command.idempotency_key
    if key is None and command.needs_key:
        raise IDEMPOTENCY_KEY_REQUIRED(f"A {kind_of(command)} needs an idempotency key, so that a retry applies once.")
    if command.needs_reason and not (command.reason or "").strip():
        raise REASON_REQUIRED(f"`{kind_of(command)}` needs a reason, for the journal.")
    if not player.seq and not isinstance(command, Register | Import):
        raise PLAYER_NOT_WRITABLE(f"The player {player.player_id!r} is not registered.")
    if key is None or (earlier := history.keyed.get(key)) is None:
        return None
    if earlier.fingerprint != fingerprint:
        raise IDEMPOTENCY_KEY_REUSED(f"The key {key!r} was used for another request, at seq {earlier.seq}.")
    return earlier
