"""What follows from a command's changes, in the same entry: ledger events, counters' objectives, unlocks and ticks."""

from bisect import bisect_right
from datetime import datetime

from msgspec.structs import replace

from questledger.domain.content.assets import BALANCE_KINDS
from questledger.domain.content.terms import counter_type
from questledger.domain.content.values import ContentId, content_id
from questledger.domain.players.changes import (
    BalancesChanged,
    Change,
    ContractEnded,
    CounterChanged,
    LedgerEventRaised,
    ProgressUpdated,
    StandingChanged,
)
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.rules.automatic import issue_for_counters, record_unlocks
from questledger.domain.players.rules.completion import auto_complete, complete_waiting
from questledger.domain.players.rules.dispatch import dispatch, listening
from questledger.domain.players.rules.gates import Facts
from questledger.domain.players.rules.ledger_events import events_of
from questledger.domain.players.rules.offers import counted_progress
from questledger.domain.players.rules.ticks import start_or_stop

# Nothing follows from any other change.
_MOVING = frozenset({BalancesChanged, StandingChanged, CounterChanged, ContractEnded})


def has_reactions(pending: PendingEntry) -> bool:
    """Whether anything can follow from a change. A plain pack pays nothing for the rules here."""
    if pending.rules.reacts:
        return True
    for contract in pending.player.contracts.values():  # noqa: SIM110
        if contract.extras:
            return True
    return False


def follow_up(pending: PendingEntry, facts: Facts) -> None:
    """React to every change so far, and pay the finished contracts that were waiting, until nothing more follows."""
    while True:
        react(pending, facts)
        complete_waiting(pending, facts)
        if pending.reacted == len(pending.changes):
            return


def react(pending: PendingEntry, facts: Facts, occurred_at: datetime | None = None) -> None:
    """Work through the changes that are new, and then through those that this made.

    It ends because the rules write a template's contract at most once for each event or command of the caller.
    """
    while pending.reacted < len(pending.changes):
        changes = [each for each in pending.changes[pending.reacted :] if type(each) in _MOVING]
        before, pending.before, pending.reacted = pending.before, replace(pending.player), len(pending.changes)
        if not changes:
            return
        for change in changes:
            if type(change) is CounterChanged:
                _counter_moved(pending, change, facts)
            else:
                for event, origin in events_of(pending, change, before):
                    if effects := dispatch(pending, event, ContentId(event.type), facts, origin):
                        pending.record(
                            LedgerEventRaised(content_id(event.type), event.id, event.amount, tuple(effects))
                        )
        if dependants := pending.rules.listeners.dependants:
            gated = {id_: None for each in moved_by(changes) for id_ in dependants.get(each, ())}
            if gated:
                record_unlocks(pending, gated, before, min(occurred_at or pending.now, pending.now), facts)
        follow_ticks(pending, changes)


def follow_ticks(pending: PendingEntry, changes: list[Change]) -> None:
    """Start or stop the regeneration and decay of what these changes moved."""
    if (timeline := pending.rules.timeline).assets:
        version = pending.player.watermark.version if pending.player.watermark else timeline.version
        for each in moved_by(changes):
            if (timed := timeline.timed.get(each)) and timed.key in timeline.assets:
                start_or_stop(pending, timed, timed.rule_in(version), pending.now)


def moved_by(changes: list[Change]) -> list[tuple[str, ContentId]]:
    """The section and id of each thing whose number these changes moved."""
    moved = []
    for change in changes:
        if type(change) is BalancesChanged:
            for kind in BALANCE_KINDS:
                for id_ in getattr(change, kind.field):
                    moved.append((kind.section, id_))
        elif type(change) is ContractEnded:
            moved.append(("templates", change.contract.template_id))
        elif type(change) is StandingChanged:
            moved.append(("factions", change.faction_id))
        elif type(change) is CounterChanged:
            moved.append(("counters", change.counter_id))
    return moved


def _counter_moved(pending: PendingEntry, change: CounterChanged, facts: Facts) -> None:
    """Mark as done the objectives that a counter has reached, in the period in which it moved."""
    if change.step <= 0:
        return
    for number in listening(pending).get(counter_type(change.counter_id), ()):
        if (contract := pending.player.contracts.get(number)) is None or contract.held_by is not None:
            continue
        if not contract.lapsed(at := max(change.at, contract.issued_at)):
            then, terms = RuleContext(pending.player, pending.rules, at, pending.secret), contract.terms(pending.rules)
            progress = counted_progress(then, terms, contract.progress)
            # Reads show the counter itself, so progress is stored only when an objective is done.
            if replace(contract, progress=progress).objectives_done(terms) > contract.objectives_done(terms):
                pending.record(ProgressUpdated(number, progress))
                auto_complete(pending, pending.player.contracts[number], facts)
    thresholds = pending.rules.listeners.thresholds.get(change.counter_id, [])
    if passed := thresholds[: bisect_right(thresholds, change.value, key=lambda each: each[0])]:
        issue_for_counters(pending, [id_ for _, id_ in passed], change.at, facts)
