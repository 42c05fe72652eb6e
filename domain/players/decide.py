"""The one function that turns a command into changes."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec import Struct

from questledger.domain.content.rulebook import Rulebook
from questledger.domain.players import commands
from questledger.domain.players.commands import Command, Import, Register, kind_of
from questledger.domain.players.journal import Entry, IdempotencyHistory, endings_in
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import Player
from questledger.domain.players.rules import (
    adjustments,
    completion,
    corrections,
    importing,
    issuing,
    objectives,
    reversal,
)
from questledger.domain.refusals import Refusal, RefusalCode, RefusalKind, Refused

PLAYER_NOT_WRITABLE = RefusalCode("player_not_writable", RefusalKind.CONFLICT)
IDEMPOTENCY_KEY_REQUIRED = RefusalCode("idempotency_key_required", RefusalKind.MALFORMED)
IDEMPOTENCY_KEY_REUSED = RefusalCode("idempotency_key_reused", RefusalKind.INVALID)
REASON_REQUIRED = RefusalCode("reason_required", RefusalKind.MALFORMED)

SYSTEM = "system"


def _nothing(draft: PendingEntry, command: Command) -> None:
    """The rule of a command that only needs the player registered and settled."""


RULES: dict[type[Command], Callable[[PendingEntry, Any], None]] = {
    commands.Register: _nothing,
    commands.Settle: _nothing,
    commands.Issue: issuing.issue,
    commands.Reroll: issuing.reroll,
    commands.Complete: completion.complete,
    commands.Abandon: completion.abandon,
    commands.Fail: completion.fail,
    commands.Report: objectives.report,
    commands.HandIn: objectives.hand_in,
    commands.Grant: adjustments.grant,
    commands.Spend: adjustments.spend,
    commands.ChangeReputation: adjustments.change_reputation,
    commands.SetStanding: adjustments.set_standing,
    commands.Reverse: reversal.reverse,
    commands.Void: corrections.void,
    commands.Reterm: corrections.reterm,
    commands.SetProgress: corrections.set_progress,
    commands.ForceComplete: corrections.force_complete,
    commands.Correct: corrections.correct,
    commands.Freeze: corrections.freeze,
    commands.Unfreeze: corrections.freeze,
    commands.Import: importing.import_player,
}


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
    past: IdempotencyHistory,
    actor: str = SYSTEM,
    fingerprint: bytes | None = None,
) -> Decision | Refusal:
    """Decide one command. Pure: the same arguments give the same answer, and none of them is changed."""
    try:
        if earlier := _admit(player, command, past, fingerprint):
            return Decision(player, (), earlier, True)
        settled, entries = settle(player, rules, now, secret)
        if entries:
            expired = {closed.contract.number: entries[0] for closed in endings_in(entries[0])}
            past = IdempotencyHistory(past.keyed, past.event_ids, past.endings | expired)
        draft = PendingEntry(settled, rules, now, secret, past)
        if player.frozen and not command.corrects:
            _replay_only(draft, command)
        else:
            RULES[type(command)](draft, command)
    except completion.AlreadyDone as done:
        return Decision(settled, entries, done.entry, True)
    except Refused as refused:
        return refused.refusal
    if player.seq and not draft.changes:
        return Decision(settled, entries, None, True)
    entry = Entry(
        draft.player.seq,
        kind_of(command),
        now,
        actor,
        rules.version,
        draft.changes,
        command.correlation_id,
        command.reason,
        command.idempotency_key,
        fingerprint,
    )
    return Decision(draft.player, (*entries, entry), entry, False)


def settle(player: Player, rules: Rulebook, now: datetime, secret: bytes) -> tuple[Player, tuple[Entry, ...]]:
    """The player once overdue contracts have expired, and the entry that says so. Reads use it without committing."""
    if player.due_at is None or now < player.due_at:
        return player, ()
    draft = PendingEntry(player, rules, now, secret, IdempotencyHistory())
    draft.cannot_refuse = True
    completion.expire(draft)
    return draft.player, (Entry(draft.player.seq, "expire", now, SYSTEM, rules.version, draft.changes),)


def _replay_only(draft: PendingEntry, command: Command) -> None:
    """Let play reach a frozen player only if it changes nothing, as a retry does."""
    with suppress(Refused):
        RULES[type(command)](draft, command)
        if not draft.changes:
            return
    raise PLAYER_NOT_WRITABLE(f"The player {draft.player.player_id!r} is frozen.", frozen=True)


def _admit(player: Player, command: Command, past: IdempotencyHistory, fingerprint: bytes | None) -> Entry | None:
    """Refuse what may not be written, and find the entry of a command that is a retry."""
    key = command.idempotency_key
    if key is None and command.needs_key:
        raise IDEMPOTENCY_KEY_REQUIRED(f"A {kind_of(command)} needs an idempotency key, so that a retry applies once.")
    if command.needs_reason and not (command.reason or "").strip():
        raise REASON_REQUIRED(f"`{kind_of(command)}` needs a reason, for the journal.")
    if not player.seq and not isinstance(command, Register | Import):
        raise PLAYER_NOT_WRITABLE(f"The player {player.player_id!r} is not registered.")
    if key is None or (earlier := past.keyed.get(key)) is None:
        return None
    if earlier.fingerprint != fingerprint:
        raise IDEMPOTENCY_KEY_REUSED(f"The key {key!r} was used for another request, at seq {earlier.seq}.")
    return earlier
