"""The commands that advance objectives: reports of events, and hand-ins."""

from collections.abc import Sequence

from msgspec.structs import replace

from questledger.domain.content.schedule import INSTANT
from questledger.domain.content.values import ContentId, content_id
from questledger.domain.players.changes import EventRecorded
from questledger.domain.players.commands import Event, HandIn, Report
from questledger.domain.players.events import fault_of, within_years
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.rules.completion import OBJECTIVE_NOT_OPEN, active_contract, auto_complete, hand_over
from questledger.domain.players.rules.dispatch import dispatch
from questledger.domain.players.rules.due_payouts import final_in_grace
from questledger.domain.players.rules.gates import Facts, normalize_facts
from questledger.domain.players.rules.late_claims import claim_again, claims_missed_in_grace, with_late_claims
from questledger.domain.players.rules.owed import pay_owed
from questledger.domain.players.rules.progress import (
    hand_in_step,
    is_blocked,
    is_slightly_ahead,
    listening,
    logged,
)
from questledger.domain.players.rules.reactions import (
    complete_finished,
    follow_up,
    has_moved,
    has_reactions,
    react,
)
from questledger.domain.players.rules.registry import decides
from questledger.domain.refusals import RefusalCode, RefusalKind, Refused

UNKNOWN_OBJECTIVE = RefusalCode("unknown_objective", RefusalKind.MISSING)
TOO_MANY_EFFECTS = RefusalCode("too_many_effects", RefusalKind.TOO_LARGE)

# Events times the objectives that listen for them. Each pair is decided, stored and reported while others wait.
MAX_EFFECTS = 25_000


@decides(Report)
def report(pending: PendingEntry, command: Report) -> None:
    """Apply each event that was never seen to the contracts that listen for its type."""
    facts = normalize_facts(command.facts)
    seen: set[str] = set()
    count, reacts = 0, has_reactions(pending)
    if len(command.events) > 1:
        _check_effects(pending, command, listening(pending))
    events = [*map(within_years, _in_order(command.events) if len(command.events) > 1 else command.events)]
    if pending.rules.timeline.version:
        events = [_in_running_season(pending, event) for event in events]
    in_grace = final_in_grace(pending) if reacts else ()
    for event in with_late_claims(pending, events, facts) if pending.rules.timeline.boards else events:
        event_id, type_ = event.id.strip(), content_id(event.type)
        if fault_of(event) or event_id in seen or event_id in pending.history.event_ids:
            continue
        seen.add(event_id)
        # What was reached or finished earlier is paid before this event can undo it, or miss what it unlocks.
        if len(seen) == 1:
            pay_owed(pending, facts)
        pending.completed, start, issued = (), len(pending.changes), pending.player.issued
        if in_grace:
            at = event.occurred_at or pending.now
            _pay_before(pending, [each.number for each in in_grace if each.lapsed(at)], facts)
        pending.occurred_at = event.occurred_at
        effects = dispatch(pending, event, type_, facts) if event.amount else []
        pending.record(EventRecorded(event_id, type_, event.amount, tuple(effects)))
        if reacts and effects:
            react(pending, facts, event.occurred_at)
            # What counters and automatic contracts add is not known beforehand.
            if (count := count + len(effects)) > MAX_EFFECTS and len(seen) > 1:
                raise _too_many(f"over {MAX_EFFECTS:,}")
        # Every command ends with this step too, but cannot date an unlock. The first event may bring a gate's fact.
        is_needed = pending.may_have_waiting and (len(events) > 1 or (reacts and event.occurred_at))
        if is_needed and (len(seen) == 1 or pending.has_deferred or has_moved(pending, start)):
            follow_up(pending, facts, event.occurred_at)
        if event.occurred_at and pending.player.issued != issued:
            in_grace = final_in_grace(pending)
        pending.occurred_at = None


def _pay_before(pending: PendingEntry, numbers: list[int], facts: Facts) -> None:
    """Pay the finished ones of these contracts in their grace, and what a reset would have claimed with them."""
    contracts = filter(None, map(pending.player.contracts.get, numbers))
    if not any(each.is_finished(each.terms(pending.rules)) for each in contracts):
        return
    missed = claims_missed_in_grace(pending)
    complete_finished(pending, numbers, facts, pending.now)
    claim_again(pending, missed, facts)
    pending.completed = ()


def _in_running_season(pending: PendingEntry, event: Event) -> Event:
    """Nothing is paid into a season that has not begun, so an event dated in one moves to the end of this one."""
    if event.occurred_at and is_slightly_ahead(event, pending.now):
        end = pending.rules.timeline.resets.period_at(pending.now).end
        if end and end <= event.occurred_at:
            return replace(event, occurred_at=end - INSTANT)
    return event


@decides(HandIn)
def hand_in(pending: PendingEntry, command: HandIn) -> None:
    """Spend items on one objective, never more than it needs."""
    contract = active_contract(pending, command)
    objectives = contract.terms(pending.rules).objectives
    wanted = pending.rules.id_of("objectives", command.objective_id, contract.template_id)
    position = next(
        (at for at, objective in enumerate(objectives) if objective.id == wanted and objective.hand_in), None
    )
    if position is None:
        raise UNKNOWN_OBJECTIVE(f"The contract has no hand-in objective {command.objective_id!r}.")
    objective = objectives[position]
    if (needed := objective.target - contract.progress[position]) <= 0:
        raise OBJECTIVE_NOT_OPEN(f"The objective {objective.id!r} is already done.")
    if contract.is_finished(contract.terms(pending.rules)):
        raise OBJECTIVE_NOT_OPEN(f"The contract is finished without the objective {objective.id!r}.")
    if is_blocked(objectives, contract.progress, objective):
        raise OBJECTIVE_NOT_OPEN(f"The objective {objective.id!r} comes after others that are not done.")
    hand_over(pending, contract, objective, amount := min(needed, command.amount or needed))
    if contract.steps:
        pending.record(logged(objectives, contract, hand_in_step(contract, position, amount)))
    auto_complete(pending, pending.player.contracts[contract.number], normalize_facts(command.facts))


def _check_effects(pending: PendingEntry, command: Report, listeners: dict[ContentId, dict[int, int]]) -> None:
    triggers = {type_: sum(counts.values()) for type_, counts in listeners.items()}
    if max(triggers.values(), default=0) * len(command.events) <= MAX_EFFECTS:
        return
    fresh = (event for event in command.events if event.id.strip() not in pending.history.event_ids)
    if (effects := sum(triggers.get(content_id(event.type), 0) for event in fresh)) > MAX_EFFECTS:
        raise _too_many(f"{effects:,}")


def _too_many(times: str) -> Refused:
    return TOO_MANY_EFFECTS(
        f"These events reach objectives {times} times, and the limit for one report is {MAX_EFFECTS:,}. "
        "None was applied. Send fewer at a time, or add up their amounts."
    )


def _in_order(events: Sequence[Event]) -> Sequence[Event]:
    """The events in the order in which they occurred, if all say when."""
    timed = [(event.occurred_at, position) for position, event in enumerate(events) if event.occurred_at]
    return [events[position] for _, position in sorted(timed)] if len(timed) == len(events) else events
