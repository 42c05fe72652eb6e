"""What one event does, whether a caller or the ledger raised it: to automatic offers, contracts, counters and goals."""

from datetime import datetime

from questledger.domain.content.pack import LEDGER_PREFIX
from questledger.domain.content.terms import Terms
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import ObjectiveEffect, ProgressUpdated, ValuesSeen
from questledger.domain.players.commands import Event
from questledger.domain.players.contract import NO_EXTRAS, Contract, Status
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.rules.automatic import issue_for_event, issue_for_steps
from questledger.domain.players.rules.completion import auto_complete, forfeit
from questledger.domain.players.rules.counters import count_in_counters
from questledger.domain.players.rules.gates import Facts
from questledger.domain.players.rules.goals import contribute
from questledger.domain.players.rules.ledger_events import Origin
from questledger.domain.players.rules.progress import (
    MAX_CLOCK_SKEW,
    Progress,
    advanced,
    advanced_in_order,
    any_matches,
    can_count,
    depends_on_order,
    listening,
    logged,
    matches_of,
    step_for,
    time_of_progress,
    unseen,
    unused_steps,
)

# The results of an effect that changed something. Any other says why nothing did.
COUNTING = frozenset({"advanced", "lowered", "reset", "failed"})


def dispatch(
    pending: PendingEntry, event: Event, type_: ContentId, facts: Facts, origin: Origin | None = None
) -> list[ObjectiveEffect]:
    """Apply an event to everything that listens for it."""
    listeners = pending.rules.listeners
    effects: list[ObjectiveEffect] = []
    # A late event may concern the offers of an earlier pack.
    if type_ in listeners.templates.types or event.occurred_at:
        issue_for_event(pending, event, type_, facts, origin.before if origin else None)
    # Counters come first, so that the gates and resets of the contracts that this event finishes take it in.
    counted = count_in_counters(pending, event, type_, origin) if type_ in listeners.counters.types else ()
    for number in listening(pending).get(type_, ()):
        if (contract := pending.player.contracts.get(number)) and not (origin and origin.number == number):
            _apply_event(pending, contract, event, type_, facts, effects)
    effects += counted
    if type_ in pending.rules.goals_by_event:
        contribute(pending, event, type_, facts, None if origin else event.id.strip())
    return effects


def _apply_event(
    pending: PendingEntry, contract: Contract, event: Event, type_: str, facts: Facts, effects: list[ObjectiveEffect]
) -> None:
    number, terms = contract.number, contract.terms(pending.rules)
    if contract.hold:
        effects.append(ObjectiveEffect(number, None, "already_finished"))
        return
    is_timely = contract.expires_at is None or contract.issued_at <= pending.now < contract.expires_at
    if (event.occurred_at or not is_timely) and (rejection := _time_rejection(pending, contract, event)):
        effects.append(ObjectiveEffect(number, None, rejection))
        return
    if terms.fail_on and any_matches(terms.fail_on, event, type_):
        effects.append(ObjectiveEffect(number, None, "failed"))
        forfeit(pending, contract, Status.FAILED, pending.now)
        return
    objectives, step = terms.objectives, None
    matches = matches_of(objectives, event, type_)
    if contract.steps or (event.occurred_at and (depends_on_order(objectives) or _hands_on(pending, contract, terms))):
        step = step_for(contract, event.occurred_at, matches, event.amount)
        progress, results = advanced_in_order(terms, contract, step)
    elif terms.counts_values:
        progress, results = _advanced_by_values(pending, contract, terms, event, matches)
    else:
        progress, results = advanced(objectives, contract.progress, matches, event.amount)
    may_be_finished = True
    for position, result in results.items():
        objective, current = objectives[position], progress[position]
        effects.append(ObjectiveEffect(number, objective.id, result, min(current, objective.target), objective.target))
        if current < objective.target and not terms.objectives_needed:
            may_be_finished = False
        if result == "failed":
            forfeit(pending, contract, Status.FAILED, pending.now)
            return
    if not results:
        effects.append(ObjectiveEffect(number, None, "filtered_out"))
    if progress != contract.progress:
        pending.record(ProgressUpdated(number, progress, time_of_progress(pending, terms, event.occurred_at)))
    start = len(pending.changes)
    if (
        may_be_finished
        and terms.auto_complete
        and (refusal_code := auto_complete(pending, pending.player.contracts[number], facts))
    ):
        effects.append(ObjectiveEffect(number, None, refusal_code))
    if step and start < len(pending.changes):
        if unused := unused_steps(terms, contract, step):
            issue_for_steps(pending, contract, unused, facts, start)
    elif step and can_count(matches):
        pending.record(logged(objectives, contract, step))


def _hands_on(pending: PendingEntry, contract: Contract, terms: Terms) -> bool:
    """Whether a contract is followed at once by another, which gets the events that occur after its completion."""
    if not (contract.extras and contract.extras.is_automatic and terms.auto_complete) or terms.counts_values:
        return False
    template = pending.rules.pack.templates.get(contract.template_id)
    return (
        template is not None and not template.cooldown and 1 not in (template.max_completions, template.max_per_period)
    )


def _advanced_by_values(
    pending: PendingEntry, contract: Contract, terms: Terms, event: Event, matches: list[int]
) -> Progress:
    """Apply an event to a contract that has `distinct` objectives, and record the values that they counted."""
    seen, digests, counts = (contract.extras or NO_EXTRAS).seen, dict[int, bytes](), dict[int, int]()
    for position, each in enumerate(terms.objectives):
        if each.distinct_of and matches[position]:
            name = pending.rules.renames.first("objectives", each.id, contract.template_id)
            digests[position], counts[position] = unseen(each, name, event, seen, contract.progress[position])
    progress, results = advanced(terms.objectives, contract.progress, matches, event.amount, counts)
    if counted := b"".join(each for position, each in digests.items() if results.get(position) == "advanced"):
        pending.record(ValuesSeen(contract.number, counted))
    return progress, results


def _time_rejection(pending: PendingEntry, contract: Contract, event: Event) -> str | None:
    at, since = event.occurred_at or pending.now, contract.issued_at if event.occurred_at else None
    if contract.extras and contract.extras.is_automatic:
        since = since and contract.extras.counts_from
        if contract.period and at < contract.issued_at and at < datetime.fromisoformat(contract.period):
            return "before_issue"  # The period that holds the event has a contract of its own.
    if since and event.type.startswith(LEDGER_PREFIX):
        # It is dated earlier only to put it in the right period.
        since = datetime.fromisoformat(contract.period) if contract.period else None
    # A contract that was issued while the clock was ahead must still take today's events.
    if since and at < since <= pending.now:
        return "before_issue"
    if contract.lapsed(at):
        return "after_expiry"
    return "in_the_future" if event.occurred_at and at > pending.now + MAX_CLOCK_SKEW else None
