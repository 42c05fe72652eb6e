"""Moving a player's counters: by events, resets and corrections."""

from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import replace

from questledger.domain.content.rulebook import CompiledCounter
from questledger.domain.content.schedule import FOREVER, INSTANT
from questledger.domain.content.values import MAX_QUANTITY, ContentId
from questledger.domain.players.changes import Change, CounterChanged, ObjectiveEffect, ProgressUpdated
from questledger.domain.players.changes.events import StepsKept
from questledger.domain.players.commands import Event
from questledger.domain.players.contract import NO_EXTRAS, Contract, Step
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import Player, Tally
from questledger.domain.players.rules.counter_steps import log_of, reordered, without_run
from questledger.domain.players.rules.ledger_events import COMPLETED, Origin, ending_event, events_of, hand_in_events
from questledger.domain.players.rules.progress import (
    advanced,
    depends_on_order,
    matches_of,
    unseen,
    without_event,
)
from questledger.domain.players.rules.tallies import (
    BY_EVENT,
    counter_value,
    in_force,
    open_since,
    position_in,
    tallies_of,
    tally_at,
    too_late_or_early,
    write_tally,
)

# The `seen` of a streak that a reward has reset in a period which had already counted.
_COUNTED = b"\1"


def count_in_counters(pending: PendingEntry, event: Event, type_: str, origin: Origin | None) -> list[ObjectiveEffect]:
    """Apply an event to the counters that listen for it."""
    effects = []
    cause, number = (type_.strip(), origin.number) if origin else (BY_EVENT, 0)
    for id_ in pending.rules.listeners.counters.find(type_, event.attributes):
        if origin and id_ in origin.counted_in:
            continue
        compiled, at = pending.rules.counters[id_], event.occurred_at or pending.now
        if origin and origin.ended:
            at = _within_own_period(pending, compiled, origin.ended, at)
        if effect := _count(pending, compiled, event, type_, cause, at, number):
            effects.append(effect)
    return effects


def count_hand_ins(pending: PendingEntry, contract: Contract, counter_id: ContentId) -> None:
    """Count a contract's hand-ins in one counter, before the contract resets it."""
    for event in hand_in_events(pending, contract, contract.handed_in(pending.rules)):
        if counter_id in pending.rules.listeners.counters.find(event.type, event.attributes):
            compiled, at = pending.rules.counters[counter_id], event.occurred_at or pending.now
            _count(pending, compiled, event, event.type, event.type.strip(), at, contract.number)


def uncount_completion(pending: PendingEntry, contract: Contract, completed_at: datetime, seq: int) -> None:
    """Take a completion of entry `seq` out of the unfinished objectives, and the sums of its period, that count it."""
    event = ending_event(pending, COMPLETED, contract, completed_at)
    for id_ in pending.rules.listeners.counters.find(event.type, event.attributes):
        compiled = pending.rules.counters[id_]
        at = _within_own_period(pending, compiled, contract, event.occurred_at or completed_at)
        _, results = advanced((compiled.objective,), (0,), matches_of((compiled.objective,), event, event.type), 1)
        tally = tally_at(pending, compiled, at)
        if compiled.counter.mode == "sum" and results.get(0) == "advanced" and tally and tally.seq <= seq:
            shift_counter(pending, id_, -1, "reversal", at, contract.number)
    for other in pending.player.contracts.values():
        was_written = other.issued_at <= completed_at and (other.extras or NO_EXTRAS).written_seq <= seq
        if was_written and not (other.hold or other.lapsed(event.occurred_at or completed_at)):
            progress = without_event(other.terms(pending.rules).objectives, other.progress, event)
            if progress != other.progress:
                pending.record(ProgressUpdated(other.number, progress))


def _within_own_period(pending: PendingEntry, compiled: CompiledCounter, contract: Contract, at: datetime) -> datetime:
    """A counter that resets with a contract's board counts the contract in the period in which it was issued."""
    period = compiled.schedule.period_at(contract.issued_at)
    if period.end and period.end <= at and (board := pending.rules.boards.get(contract.board_id)):
        # A counter's first period has no start.
        is_same_start = period.start == FOREVER.start or period.label == contract.period
        if is_same_start and period.end == board.schedule.period_at(contract.issued_at).end:
            return period.end - INSTANT
    return at


def _count(
    pending: PendingEntry, compiled: CompiledCounter, event: Event, type_: str, cause: str, at: datetime, contract: int
) -> ObjectiveEffect | None:
    """Apply an event to a counter, in the period that holds `at`. None if the event does not concern it."""
    objective, id_, tallies = compiled.objective, compiled.objective.id, tallies_of(pending, compiled)
    (match,) = matches_of((objective,), event, type_)
    period = compiled.schedule.period_at(at)
    position = position_in(tallies, period)
    tally = None if position is None else tallies[position]
    before, digests, amounts = tally.value if tally else 0, b"", {}
    if objective.distinct_of:
        if objective.distinct_of not in event.attributes:
            return None
        digests, amounts[0] = unseen(objective, "", event, tally.seen if tally else b"", before)
    (after,), results = advanced((objective,), (before,), (match,), event.amount, amounts)
    if (result := results.get(0)) in (None, "filtered_out"):
        return None
    if rejection := too_late_or_early(pending, compiled, period, at, cause):
        return ObjectiveEffect(0, id_, rejection, counter_value(pending, id_))
    if is_streak := compiled.counter.mode == "streak":
        if result == "advanced" and _has_counted(tally):
            result, after = "already_done", before
        elif result == "advanced":
            after = counter_value(pending, id_, at) + 1
    elif depends_on_order((objective,)) and (when := event.occurred_at or _time_of_undated(tally, at, cause)):
        change = CounterChanged(id_, after, after - before, at, cause, position, contract=contract)
        return _count_in_order(pending, compiled, change, Step(when, event.amount, bytes([match])), str(result))
    if after != before or (is_streak and result == "reset" and counter_value(pending, id_, at)):
        step = after - counter_value(pending, id_, at)
        extends = None if result == "reset" else position
        write_tally(pending, compiled, CounterChanged(id_, after, step, at, cause, extends, None, contract, digests))
        if is_streak and result == "advanced" and period.end:
            _join_streak(pending, compiled, period.end, after, cause)
    return ObjectiveEffect(0, id_, str(result), after)


def _time_of_undated(tally: Tally | None, now: datetime, cause: str) -> datetime | None:
    """An event without a time follows the latest that is logged. A ledger event's time is known: the present."""
    latest = tally.steps[-1].at if tally and tally.steps else None
    return latest if cause == BY_EVENT else max(now, latest or now)


def _count_in_order(
    pending: PendingEntry, compiled: CompiledCounter, change: CounterChanged, step: Step, result: str
) -> ObjectiveEffect:
    """Log an event, and make its change. That is worked out again if the event occurred before others."""
    objective, position = compiled.objective, change.extends
    tally = None if position is None else tallies_of(pending, compiled)[position]
    log = log_of(objective, tally, position, step)
    if tally and tally.steps and step.at < tally.steps[-1].at:
        late, before = reordered(objective, tally, step), tally.value
        if late.peak > max(before, late.value):
            # It reached that value before a later event lowered it. The tally that is written comes first.
            write_tally(
                pending,
                compiled,
                replace(change, value=late.peak, step=late.peak - before, at=late.peak_until, logs=log),
            )
            change, before = replace(change, extends=0), late.peak
            log = StepsKept(None, 0, log.before_steps)
        change, result = replace(change, value=late.value, step=late.value - before), late.result
    write_tally(pending, compiled, replace(change, extends=None if result == "reset" else change.extends, logs=log))
    return ObjectiveEffect(0, objective.id, result, change.value)


def set_counter(pending: PendingEntry, counter_id: ContentId, value: int, cause: str, seen: bytes = b"") -> None:
    """Start a counter again from a number, and forget its earlier periods."""
    step = value - counter_value(pending, counter_id)
    pending.record(CounterChanged(counter_id, value, step, pending.now, cause, seen=seen))


def clear_counter(pending: PendingEntry, counter_id: ContentId, cause: str, at: datetime, contract: int) -> None:
    """Put a counter back to zero in the period that holds a moment. Its other periods and its other runs stay."""
    compiled = pending.rules.counters.get(counter_id)
    if compiled is None or (position := in_force(compiled, tallies := tallies_of(pending, compiled), at)) is None:
        return
    step, is_streak = -counter_value(pending, counter_id, at), compiled.counter.mode == "streak"
    value, log = 0, None
    if (tally := tallies[position]).steps:
        moved = pending.counter_change
        reached = moved.value if moved and moved.counter_id == counter_id else tally.value
        value, log = without_run(compiled.objective, tally, position, at, reached)
    seen = _COUNTED if is_streak and _has_counted(tally_at(pending, compiled, at)) else b""
    change = CounterChanged(counter_id, value, value + step, at, cause, contract=contract, seen=seen, logs=log)
    write_tally(pending, compiled, change)
    if is_streak and (end := compiled.schedule.period_at(at).end):
        _join_streak(pending, compiled, end, 0, cause)
        # A late event must not join the periods that were used to an earlier streak.
        since = open_since(pending, compiled)
        for _ in range(-step - 1):
            at = compiled.schedule.period_at(at).start - INSTANT
            if compiled.schedule.period_at(at).start <= since or not (used := tally_at(pending, compiled, at)):
                break
            change = CounterChanged(counter_id, 0, -used.value, at, cause, contract=contract, seen=_COUNTED)
            write_tally(pending, compiled, change)


def _has_counted(tally: Tally | None) -> bool:
    """Whether a streak has already taken in this tally's period."""
    return tally is not None and (tally.value > 0 or tally.seen == _COUNTED)


def shift_counter(
    pending: PendingEntry, counter_id: ContentId, step: int, cause: str, at: datetime, contract: int = 0
) -> None:
    """Move the tally that is read at a moment, no further than zero."""
    compiled = pending.rules.counters[counter_id]
    position = in_force(compiled, tallies := tallies_of(pending, compiled), at)
    before, at = (0, at) if position is None else (tallies[position].value, tallies[position].at)
    if (after := min(max(0, before + step), MAX_QUANTITY)) != before:
        write_tally(
            pending, compiled, CounterChanged(counter_id, after, after - before, at, cause, position, None, contract)
        )


def _join_streak(pending: PendingEntry, compiled: CompiledCounter, at: datetime, length: int, cause: str) -> None:
    """A late change has made a streak this long, just before a period that already had an event."""
    if (later := tally_at(pending, compiled, at)) and later.value:
        shift_counter(pending, compiled.objective.id, length + 1 - later.value, cause, at)
        if end := compiled.schedule.period_at(at).end:
            _join_streak(pending, compiled, end, length + 1, cause)


def count_ledger_events(pending: PendingEntry, changes: Iterable[Change], before: Player) -> None:
    """Count the ledger events of these changes in counters alone, to see on a fork what gates will read."""
    for change in changes:
        for event, origin in events_of(pending, change, before):
            count_in_counters(pending, event, event.type, origin)
