"""What follows from a command's changes, in the same entry: ledger events, counters' objectives, unlocks and ticks."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from operator import attrgetter

from msgspec.structs import replace

from questledger.domain.content.assets import BALANCE_KINDS
from questledger.domain.content.listeners import reached
from questledger.domain.content.terms import counter_type
from questledger.domain.content.values import ContentId, content_id
from questledger.domain.players.changes import (
    BalancesChanged,
    Change,
    ContractEnded,
    CounterChanged,
    LedgerEventRaised,
    PayoutHeld,
    ProgressUpdated,
    SeasonAmended,
    StandingChanged,
)
from questledger.domain.players.commands import Event
from questledger.domain.players.contract import NO_EXTRAS, Status
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.rules.automatic import (
    MAX_CHAINED_COMPLETIONS,
    issue_for_counters,
    record_unlocks,
)
from questledger.domain.players.rules.completion import auto_complete, pay_or_hold
from questledger.domain.players.rules.completion_gates import gate_is_open
from questledger.domain.players.rules.dispatch import dispatch
from questledger.domain.players.rules.gates import Facts
from questledger.domain.players.rules.ledger_events import Origin, events_of
from questledger.domain.players.rules.offers import counted_progress
from questledger.domain.players.rules.prestige import reached_by
from questledger.domain.players.rules.progress import listening, time_of_progress
from questledger.domain.players.rules.seasons import when_earned
from questledger.domain.players.rules.tallies import in_same_period
from questledger.domain.players.rules.ticks import follow_tick
from questledger.domain.players.rules.waiting import complete_waiting

Templates = tuple[ContentId, ...]

# Nothing follows from any other change.
_MOVING = frozenset({BalancesChanged, StandingChanged, CounterChanged, ContractEnded, PayoutHeld, SeasonAmended})
_EXTRAS = attrgetter("extras")


def has_reactions(pending: PendingEntry) -> bool:
    """Whether anything can follow from a change. A plain pack pays nothing for the rules here."""
    return pending.rules.reacts or any(map(_EXTRAS, pending.player.contracts.values()))


def has_moved(pending: PendingEntry, start: int) -> bool:
    """Whether a change from this position on moved anything that a gate can read."""
    return not _MOVING.isdisjoint(map(type, pending.changes[start:]))


def follow_up(pending: PendingEntry, facts: Facts, occurred_at: datetime | None = None) -> None:
    """React to every change so far, and pay the finished contracts that were waiting, until nothing more follows."""
    while True:
        if pending.reacted < len(pending.changes):
            react(pending, facts, occurred_at)
        complete_waiting(pending, facts)
        if pending.reacted == len(pending.changes):
            return


def end_step(pending: PendingEntry, facts: Facts) -> None:
    """Follow up one of a command's several steps, so that the next pays what it would as a command of its own."""
    follow_up(pending, facts)
    pending.completed = ()


def complete_finished(pending: PendingEntry, numbers: list[int], facts: Facts, react_at: datetime) -> None:
    """Complete those of these contracts that are finished. Each one's gate takes in what those before it led to."""
    now, reacts = pending.now, has_reactions(pending)
    for number in numbers:
        if (contract := pending.player.contracts.get(number)) is None or contract.hold:
            continue
        terms = contract.terms(pending.rules)
        if contract.is_finished(terms) and gate_is_open(when_earned(pending, contract), terms, {}, contract):
            pay_or_hold(pending, contract, terms)
            if reacts:
                pending.now = react_at
                react(pending, facts, contract.earned_at(now))
                pending.now = now


def react(pending: PendingEntry, facts: Facts, occurred_at: datetime | None = None) -> None:
    """Work through the changes that are new, and then through those that this made.

    It ends because a change never writes a template whose completion led to that change.
    """
    listeners, direct = pending.rules.listeners, pending.completed
    # By the position of a change, the templates whose completions led to it.
    causes: dict[int, Templates] = {}
    # The positions of the changes of counters that were followed up with their ledger events.
    followed: set[int] = set()
    while (first := pending.reacted) < len(pending.changes):
        before, pending.before, pending.reacted = pending.before, replace(pending.player), len(pending.changes)
        if not has_moved(pending, first):
            break
        changes = {at: each for at, each in enumerate(pending.changes[first:], first) if type(each) in _MOVING}
        for at, change in changes.items():
            start, count, led_here = len(pending.changes), len(pending.completed), causes.get(at, direct)
            if type(change) is not CounterChanged:
                for event, origin in events_of(pending, change, before):
                    followed.update(_raise(pending, event, origin, facts, led_here))
            elif at not in followed:
                _counter_moved(pending, change, facts)
            if start < len(pending.changes):
                causes.update(_causes_from(pending, start, led_here, pending.completed[count:]))
        if listeners.dependants and (gated := _gated_by(pending, changes.values())):
            start = len(pending.changes)
            record_unlocks(pending, gated, before, min(occurred_at or pending.now, pending.now), facts)
            causes |= dict.fromkeys(range(start, len(pending.changes)), pending.completed)
        follow_ticks(pending, changes.values())
    pending.completed = direct


def _causes_from(
    pending: PendingEntry, start: int, causes: Templates, together: Templates
) -> Iterator[tuple[int, Templates]]:
    """The causes of each change from a position on. The changes of a payout come just before its contract's end.

    A template without a limit counts all that were completed with it. Otherwise a cycle of them would multiply.
    """
    paying = causes
    for at in reversed(range(start, len(pending.changes))):
        change = pending.changes[at]
        if type(change) is PayoutHeld or (type(change) is ContractEnded and change.contract.status is Status.COMPLETED):
            compiled = pending.rules.templates.get(change.contract.template_id)
            paying = (*causes, compiled.id) if compiled and compiled.template.is_limited else causes + together
        # Only the event itself raises a counter.
        yield at, causes if isinstance(change, CounterChanged) else paying


def _raise(pending: PendingEntry, event: Event, origin: Origin, facts: Facts, causes: Templates) -> range:
    """Dispatch a ledger event. It may write again a template that was completed, unless that is among its causes.

    Its counts are followed up at once, or a reward that resets a counter would clear the next event's count too.
    Returns the positions of the changes that it looked through for them.
    """
    completed, start = pending.completed, len(pending.changes)
    pending.completed = barred = causes if len(completed) < MAX_CHAINED_COMPLETIONS else completed
    if effects := dispatch(pending, event, ContentId(event.type), facts, origin):
        pending.record(LedgerEventRaised(content_id(event.type), event.id, event.amount, tuple(effects)))
    positions = range(start, len(pending.changes))
    for change in pending.changes[start:]:
        if type(change) is CounterChanged:
            _counter_moved(pending, change, facts)
    pending.completed = completed + pending.completed[len(barred) :]
    return positions


def follow_ticks(pending: PendingEntry, changes: Iterable[Change]) -> None:
    """Start or stop the regeneration and decay of what these changes moved."""
    if (timeline := pending.rules.timeline).assets:
        for section, id_ in filter(timeline.timed.__contains__, moved_by(changes)):
            follow_tick(pending, section, id_)


def moved_by(changes: Iterable[Change]) -> list[tuple[str, ContentId]]:
    """The section and id of each thing whose number these changes moved."""
    moved = []
    for change in changes:
        if type(change) is BalancesChanged:
            for kind in BALANCE_KINDS:
                for id_ in getattr(change, kind.field):
                    moved.append((kind.section, id_))
        elif type(change) is ContractEnded or type(change) is PayoutHeld:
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
    pending.counter_change = change
    for number in listening(pending).get(counter_type(change.counter_id), ()):
        if (contract := pending.player.contracts.get(number)) is None or contract.hold:
            continue
        # An automatic offer counts from before its first event.
        extras = contract.extras or NO_EXTRAS
        since = (extras.counts_from or change.at) if extras.is_automatic else contract.issued_at
        if not contract.lapsed(at := max(change.at, since)):
            then, terms = RuleContext(pending.player, pending.rules, at, pending.secret), contract.terms(pending.rules)
            progress = counted_progress(then, terms, contract.progress)
            if since <= change.at:
                progress = reached_by(pending, terms, progress, change)
            # Reads show the counter itself, so progress is stored only when an objective is done.
            if replace(contract, progress=progress).objectives_done(terms) > contract.objectives_done(terms):
                made_at = time_of_progress(pending, terms, change.at if pending.occurred_at else None)
                pending.record(ProgressUpdated(number, progress, made_at))
                auto_complete(pending, pending.player.contracts[number], facts)

    # Support's changes keep the time of the counter's last event, but reach a target now.
    at = pending.now if change.cause in ("correction", "reversal") else change.at
    id_, value = change.counter_id, change.value
    written = issue_for_counters(
        pending, lambda rules: reached(rules.listeners.thresholds, id_, value), at, facts, change
    )
    pending.counter_change = None
    # The count includes events that occurred later, so a target that its own period cannot pay was reached with those.
    latest = max((each.at for each in pending.player.counters[id_]), default=at)
    if at < latest and in_same_period(pending, id_, at, latest):
        thresholds = pending.rules.listeners.thresholds
        done = {
            *reached(thresholds, id_, value - change.step),
            *pending.completed,
            *(each.template_id for each in written),
        }
        crossed = [each for each in reached(thresholds, id_, value) if each not in done]
        issue_for_counters(pending, lambda rules: filter(rules.listeners.counted.__contains__, crossed), latest, facts)


def _gated_by(pending: PendingEntry, changes: Iterable[Change]) -> dict[ContentId, None]:
    """The automatic offers whose gates read something that these changes moved."""
    return {id_: None for each in moved_by(changes) for id_ in pending.rules.listeners.dependants.get(each, ())}
