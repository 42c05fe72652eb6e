"""Which of a counter's periods a player keeps, reads and can still write to."""

from datetime import datetime

from msgspec.structs import replace

from questledger.domain.content.rulebook import CompiledCounter, CompiledTemplate
from questledger.domain.content.schedule import FOREVER, INSTANT, Period
from questledger.domain.content.terms import counter_type
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import ContractEnded, CounterChanged
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.player import Rise, Tally
from questledger.domain.players.rules.progress import (
    MAX_CLOCK_SKEW,
)

# The `cause` of what a caller's event counted. A ledger event's is its own name.
BY_EVENT = "event"
# How many periods back a late event can count.
MAX_LATE_PERIODS = 10


def counter_value(context: RuleContext, counter_id: ContentId, at: datetime | None = None) -> int:
    """A counter now, or at another moment. What falls due at a reset still reads the period that is ending."""
    if not (tallies := context.player.counters.get(counter_id)):
        return 0
    if (compiled := context.rules.counters.get(counter_id)) is None:
        return tallies[0].value
    position = in_force(compiled, tallies, at or (context.now - INSTANT if context.is_settling else context.now))
    return 0 if position is None else tallies[position].value


def unpaid_rises(context: RuleContext, compiled: CompiledTemplate, at: datetime) -> list[Rise]:
    """The latest rise of each count that an offer reads at a moment, unless the offer has been paid for it."""
    paid, rises = context.player.counts_paid.get(compiled.id), []
    for each in compiled.terms.objectives:
        if each.counter and (counter := context.rules.counters.get(each.counter)):
            position = in_force(counter, tallies := tallies_of(context, counter), at)
            if position is not None and (rise := tallies[position].rise) and not (paid and paid.covers(rise)):
                rises.append(rise)
    return rises


def in_same_period(context: RuleContext, counter_id: ContentId, one: datetime, other: datetime) -> bool:
    """Whether no reset of a counter comes between two moments."""
    compiled = context.rules.counters.get(counter_id)
    return compiled is None or compiled.schedule.period_at(one).holds(other)


def tally_at(context: RuleContext, compiled: CompiledCounter, at: datetime) -> Tally | None:
    """The tally of the period that holds a moment, if the player still has it."""
    position = position_in(tallies := tallies_of(context, compiled), compiled.schedule.period_at(at))
    return None if position is None else tallies[position]


def tallies_of(context: RuleContext, compiled: CompiledCounter) -> tuple[Tally, ...]:
    """The periods of a counter that the player has, the last written first."""
    return context.player.counters.get(compiled.objective.id, ())


def position_in(tallies: tuple[Tally, ...], period: Period) -> int | None:
    """Which tally is that of a period."""
    for position, tally in enumerate(tallies):
        if period.holds(tally.at):
            return position
    return None


def in_force(compiled: CompiledCounter, tallies: tuple[Tally, ...], at: datetime) -> int | None:
    """Which tally is read at a moment. A streak stands through the period after its last event."""
    position = position_in(tallies, period := compiled.schedule.period_at(at))
    if position is None and compiled.counter.mode == "streak" and period.start != FOREVER.start:
        return position_in(tallies, compiled.schedule.period_at(period.start - INSTANT))
    return position


def write_tally(pending: PendingEntry, compiled: CompiledCounter, change: CounterChanged) -> None:
    """Record a change, keeping one other period: the present one, or else the latest that is not in the future.

    The periods that await a held payout or a late event are kept too.
    """
    tallies, period = tallies_of(pending, compiled), compiled.schedule.period_at(change.at)
    if others := [position for position, tally in enumerate(tallies) if not period.holds(tally.at)]:
        limit = pending.now + MAX_CLOCK_SKEW
        others.remove(keeps := max(others, key=lambda each: (tallies[each].at <= limit, tallies[each].at)))
        change = replace(change, keeps=keeps, awaited=_awaited(pending, compiled, others) if others else ())
    if change.step > 0 and change.contract and pending.completed:
        repeating = (pending.rules.templates.get(id_) for id_ in pending.completed if id_ in pending.player.counts_paid)
        readers = (each.id for each in repeating if each and counter_type(change.counter_id) in each.terms.listens_for)
        change = replace(change, caused_by=tuple(readers))
    pending.record(change)


def _awaited(pending: PendingEntry, compiled: CompiledCounter, positions: list[int]) -> tuple[int, ...]:
    """Of the tallies at these positions, those that a late event or a held payout may still need."""
    tallies, since = tallies_of(pending, compiled), open_since(pending, compiled)
    if compiled.counter.mode == "streak" and since != FOREVER.start:
        # A late event continues the streak of the period before its own.
        since = compiled.schedule.period_at(since - INSTANT).start
    return tuple(
        each
        for each in positions
        if since <= (at := tallies[each].at) <= pending.now + MAX_CLOCK_SKEW
        or _awaits_payout(pending, compiled.schedule.period_at(at))
    )


def open_since(pending: PendingEntry, compiled: CompiledCounter) -> datetime:
    """The start of the oldest period in which a late event can count. A ledger event is as late as its cause."""
    grace = pending.rules.longest_grace if compiled.counter.ledger_event else compiled.grace
    start = compiled.schedule.period_at(pending.now).start
    for _ in range(MAX_LATE_PERIODS):
        if start == FOREVER.start or pending.now - start >= grace:
            break
        start = compiled.schedule.period_at(start - INSTANT).start
    return start


def _awaits_payout(pending: PendingEntry, period: Period) -> bool:
    """Whether a pause or a freeze held a payout of this period until the present entry, or still does."""
    ended = (each.contract for each in pending.changes if type(each) is ContractEnded)
    earned = (each.earned_at(pending.now) for each in (*pending.player.contracts.values(), *ended) if each.hold)
    return any(at and period.holds(at) for at in earned)


def too_late_or_early(
    pending: PendingEntry, compiled: CompiledCounter, period: Period, at: datetime, cause: str
) -> str | None:
    """Why an event cannot count in the period of its time, if it cannot."""
    if at > pending.now + MAX_CLOCK_SKEW:
        return "in_the_future"
    if period.end is None or pending.now < period.end:
        return None
    if cause != BY_EVENT and _awaits_payout(pending, period):
        return None
    if cause != BY_EVENT and compiled.schedule.period_at(pending.now).start == period.end:
        return None
    return None if open_since(pending, compiled) <= at else "after_reset"
