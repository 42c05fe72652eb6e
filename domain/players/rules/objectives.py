"""How events and hand-ins advance objectives."""

from collections.abc import Sequence
from datetime import timedelta

from questledger.domain.content.values import ContentId, content_id
from questledger.domain.players.changes import EventRecorded, ObjectiveEffect, ProgressUpdated
from questledger.domain.players.commands import Event, HandIn, Report
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.events import fault_of
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.rules.completion import active_contract, auto_complete, forfeit, hand_over
from questledger.domain.players.rules.gates import Facts, normalize_facts
from questledger.domain.players.rules.progress import (
    advanced,
    advanced_in_order,
    any_matches,
    can_count,
    depends_on_order,
    hand_in_step,
    is_blocked,
    logged,
    matches_of,
    step_for,
)
from questledger.domain.players.rules.registry import decides
from questledger.domain.refusals import RefusalCode, RefusalKind

UNKNOWN_OBJECTIVE = RefusalCode("unknown_objective", RefusalKind.MISSING)
OBJECTIVE_NOT_OPEN = RefusalCode("objective_not_open", RefusalKind.CONFLICT)
TOO_MANY_EFFECTS = RefusalCode("too_many_effects", RefusalKind.TOO_LARGE)

# The results of an effect that changed something. Any other says why nothing did.
COUNTING = frozenset({"advanced", "reset", "failed"})
# How far a game server's clock may run ahead of ours.
MAX_CLOCK_SKEW = timedelta(minutes=5)
# Events times the objectives that listen for them. Each pair is decided, stored and reported while others wait.
MAX_EFFECTS = 25_000


@decides(Report)
def report(pending: PendingEntry, command: Report) -> None:
    """Apply each event that was never seen to the contracts that listen for its type."""
    facts = normalize_facts(command.facts)
    seen: set[str] = set()
    listeners = _listeners(pending)
    if len(command.events) > 1:
        _check_effects(pending, command, listeners)
    for event in _in_order(command.events) if len(command.events) > 1 else command.events:
        event_id, type_ = event.id.strip(), content_id(event.type)
        if fault_of(event) or event_id in seen or event_id in pending.history.event_ids:
            continue
        seen.add(event_id)
        effects: list[ObjectiveEffect] = []
        for number in listeners.get(type_, ()) if event.amount else ():
            if contract := pending.player.contracts.get(number):
                _apply_event(pending, contract, event, type_, facts, effects)
        pending.record(EventRecorded(event_id, type_, event.amount, tuple(effects)))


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
    if is_blocked(objectives, contract.progress, objective):
        raise OBJECTIVE_NOT_OPEN(f"The objective {objective.id!r} comes after others that are not done.")
    hand_over(pending, contract, objective, amount := min(needed, command.amount or needed))
    if contract.steps:
        pending.record(logged(objectives, contract, hand_in_step(contract, position, amount)))
    auto_complete(pending, pending.player.contracts[contract.number], normalize_facts(command.facts))


def _listeners(pending: PendingEntry) -> dict[ContentId, dict[int, int]]:
    """For each type of event, the contracts that listen for it, and with how many triggers."""
    listeners: dict[ContentId, dict[int, int]] = {}
    for number, contract in pending.player.contracts.items():
        for type_, triggers in pending.rules.terms(contract.pack_version, contract.template_id).listens_for.items():
            if counts := listeners.get(type_):
                counts[number] = triggers
            else:
                listeners[type_] = {number: triggers}
    return listeners


def _check_effects(pending: PendingEntry, command: Report, listeners: dict[ContentId, dict[int, int]]) -> None:
    triggers = {type_: sum(counts.values()) for type_, counts in listeners.items()}
    if max(triggers.values(), default=0) * len(command.events) <= MAX_EFFECTS:
        return
    fresh = (event for event in command.events if event.id.strip() not in pending.history.event_ids)
    if (effects := sum(triggers.get(content_id(event.type), 0) for event in fresh)) > MAX_EFFECTS:
        raise TOO_MANY_EFFECTS(
            f"These events reach objectives {effects:,} times, and the limit for one report is {MAX_EFFECTS:,}. "
            "None was applied. Send fewer at a time, or add up their amounts."
        )


def _in_order(events: Sequence[Event]) -> Sequence[Event]:
    """The events in the order in which they occurred, if all say when."""
    timed = [(event.occurred_at, position) for position, event in enumerate(events) if event.occurred_at]
    return [events[position] for _, position in sorted(timed)] if len(timed) == len(events) else events


def _apply_event(
    pending: PendingEntry, contract: Contract, event: Event, type_: str, facts: Facts, effects: list[ObjectiveEffect]
) -> None:
    number, terms = contract.number, contract.terms(pending.rules)
    if contract.held_by is not None:
        effects.append(ObjectiveEffect(number, None, "already_finished"))
        return
    if (event.occurred_at or contract.expires_at) and (rejection := _time_rejection(pending, contract, event)):
        effects.append(ObjectiveEffect(number, None, rejection))
        return
    if terms.fail_on and any_matches(terms.fail_on, event, type_):
        effects.append(ObjectiveEffect(number, None, "failed"))
        forfeit(pending, contract, Status.FAILED, pending.now)
        return
    objectives, step = terms.objectives, None
    matches = matches_of(objectives, event, type_)
    if contract.steps or (event.occurred_at and depends_on_order(objectives)):
        step = step_for(contract, event.occurred_at, matches, event.amount)
        progress, results = advanced_in_order(objectives, contract, step)
    else:
        progress, results = advanced(objectives, contract.progress, matches, event.amount)
    may_be_finished = True
    for position, result in results.items():
        objective, current = objectives[position], progress[position]
        effects.append(ObjectiveEffect(number, objective.id, result, current, objective.target))
        if current < objective.target:
            may_be_finished = False
        if result == "failed":
            forfeit(pending, contract, Status.FAILED, pending.now)
            return
    if not results:
        effects.append(ObjectiveEffect(number, None, "filtered_out"))
    if progress != contract.progress:
        pending.record(ProgressUpdated(number, progress))
    if (
        may_be_finished
        and terms.auto_complete
        and (refusal_code := auto_complete(pending, pending.player.contracts[number], facts))
    ):
        effects.append(ObjectiveEffect(number, None, refusal_code))
    if step and number in pending.player.contracts and can_count(matches):
        pending.record(logged(objectives, contract, step))


def _time_rejection(pending: PendingEntry, contract: Contract, event: Event) -> str | None:
    if event.occurred_at is None:
        return "after_expiry" if contract.lapsed(pending.now) else None
    # A contract that was issued while the clock was ahead must still take today's events.
    if event.occurred_at < contract.issued_at <= pending.now:
        return "before_issue"
    if contract.lapsed(event.occurred_at):
        return "after_expiry"
    return "in_the_future" if event.occurred_at > pending.now + MAX_CLOCK_SKEW else None
