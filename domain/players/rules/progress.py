"""What one event does to a contract's objectives, in the order in which events occurred."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from hashlib import blake2b

from msgspec.structs import replace

from questledger.domain.content.pack import LEDGER_PREFIX, Trigger
from questledger.domain.content.terms import PinnedObjective, Terms
from questledger.domain.content.values import MAX_QUANTITY, ContentId, Value, passes
from questledger.domain.players.changes import StepLogged
from questledger.domain.players.commands import Event
from questledger.domain.players.contract import Contract, Step, with_step
from questledger.domain.players.pending import PendingEntry

# How many of a contract's latest events can still be put in order.
MAX_STEPS = 100
# How far a game server's clock may run ahead of ours.
MAX_CLOCK_SKEW = timedelta(minutes=5)

# How an event relates to an objective, as bits. Steps store them.
_LISTENS, _PASSES, _RESETS, _FAILS, _SUBTRACTS = 1, 2, 4, 8, 16

Objectives = Sequence[PinnedObjective]
# The progress after an event, and its result for each objective that it concerned, by position.
Progress = tuple[tuple[int, ...], dict[int, str]]


def listening(pending: PendingEntry) -> dict[ContentId, dict[int, int]]:
    """For each type of event, the contracts that listen for it, and with how many triggers. Some may have ended."""
    if (listeners := pending.listening) is None:
        listeners = pending.listening = {}
        held: dict[ContentId, int] = {}
        for number, contract in pending.player.contracts.items():
            # Of a template's held contracts, one is enough to tell the caller that it is finished.
            if contract.hold and held.setdefault(contract.template_id, number) != number:
                continue
            for type_, triggers in pending.rules.terms(contract.pack_version, contract.template_id).listens_for.items():
                if counts := listeners.get(type_):
                    counts[number] = triggers
                else:
                    listeners[type_] = {number: triggers}
    return listeners


def time_of_progress(pending: PendingEntry, terms: Terms, occurred_at: datetime | None = None) -> datetime | None:
    """When progress was made, as a contract records it. A completion gate can be judged as of that time."""
    return occurred_at or (pending.now if terms.requires_to_complete else None)


def is_slightly_ahead(event: Event, now: datetime) -> bool:
    """Whether an event is dated in the future by no more than a game server's clock may run ahead."""
    return event.occurred_at is not None and now < event.occurred_at <= now + MAX_CLOCK_SKEW


def matches_of(objectives: Objectives, event: Event, type_: str) -> list[int]:
    """How an event relates to each objective."""
    found = []
    for objective in objectives:
        match = 0
        if (trigger := objective.trigger) and trigger.type == type_:
            match = _LISTENS if trigger.where and not _passes(trigger, event) else _LISTENS | _PASSES
        if objective.reset_on and any_matches(objective.reset_on, event, type_):
            match |= _RESETS
        if objective.fail_on and any_matches(objective.fail_on, event, type_):
            match |= _FAILS
        if objective.minus_on and any_matches(objective.minus_on, event, type_):
            match |= _SUBTRACTS
        found.append(match)
    return found


def advanced(
    objectives: Objectives,
    before: tuple[int, ...],
    matches: Sequence[int],
    amount: int,
    new_values: Mapping[int, int] = {},
) -> Progress:
    """Apply one event. Whether an objective is open is judged as it stood before the event.

    `new_values` says, for the position of each `distinct` objective, how many values it has not seen. An objective
    that events subtract from is never closed, and counts past its target.
    """
    progress, results = list(before), {}
    for position, match in enumerate(matches):
        if not match:
            continue
        objective, current = objectives[position], before[position]
        limit = MAX_QUANTITY if objective.minus_on else objective.target
        is_done = current >= limit and not match & _SUBTRACTS
        if is_done or (objective.after and is_blocked(objectives, before, objective)):
            if match & _LISTENS:
                results[position] = "already_done" if is_done else "not_yet_open"
        elif match & _FAILS and current < objective.target:
            return before, {position: "failed"}
        elif match & _RESETS:
            results[position], progress[position] = "reset", 0
        elif match & _SUBTRACTS:
            results[position], progress[position] = "lowered", max(0, current - amount)
        elif not match & _PASSES:
            results[position] = "filtered_out"
        elif objective.keeps_best and amount <= current:
            results[position] = "not_the_best"
        elif not (step := new_values.get(position, 0) if objective.distinct_of else amount):
            results[position] = "no_new_value"
        else:
            results[position] = "advanced"
            progress[position] = min(limit, step if objective.keeps_best else current + step)
    return tuple(progress), results


def without_event(objectives: Objectives, progress: tuple[int, ...], event: Event) -> tuple[int, ...]:
    """Progress less an event that it counted. An objective stays as it is if it is done, or may not have it."""
    return tuple(
        max(0, current - event.amount)
        if match & _PASSES
        and current < each.target
        and not (each.keeps_best or each.distinct_of or each.after or each.reset_on)
        else current
        for each, current, match in zip(objectives, progress, matches_of(objectives, event, event.type), strict=True)
    )


def unseen(objective: PinnedObjective, name: str, event: Event, seen: bytes, current: int) -> tuple[bytes, int]:
    """The digests of the values that an event gives a `distinct` objective and that it lacks, and their number."""
    given = event.attributes.get(objective.distinct_of or "", [])
    values = given if isinstance(given, list) else [given]
    if event.type.startswith(LEDGER_PREFIX):
        values = values[:1]  # The rest are other ids of the same thing.
    fresh = [each for each in digests_of(name, values) if each not in seen][: max(0, objective.target - current)]
    return b"".join(fresh), len(fresh)


def digests_of(name: str, values: Iterable[Value]) -> list[bytes]:
    """One digest for each different value, under the `name` of what counts it. 1.0 is 1, and true is not."""
    spelled = (repr(int(each) if isinstance(each, float) and each.is_integer() else each) for each in values)
    return [blake2b(f"{name}\0{each}".encode(), digest_size=8).digest() for each in dict.fromkeys(spelled)]


def can_count(matches: Iterable[int]) -> bool:
    """Whether an event could change any objective, in some order."""
    return any(match > _LISTENS for match in matches)


def depends_on_order(objectives: Objectives) -> bool:
    """Whether the same events can give other progress in another order.

    Steps keep no attributes, so a contract with a `distinct` objective takes events in the order of their arrival.
    """
    return any(each.after or each.reset_on or each.fail_on or each.minus_on for each in objectives) and not any(
        each.distinct_of for each in objectives
    )


def step_for(contract: Contract, at: datetime | None, matches: Sequence[int], amount: int) -> Step:
    """An event as a contract logs it. One without a time follows the latest that is logged."""
    return Step(at or contract.steps[-1].at, amount, bytes(matches))


def hand_in_step(contract: Contract, position: int, amount: int) -> Step:
    """A hand-in as a contract logs it."""
    matches = [_PASSES if each == position else 0 for each in range(len(contract.progress))]
    return step_for(contract, None, matches, amount)


def advanced_in_order(terms: Terms, contract: Contract, step: Step) -> Progress:
    """Apply an event at its time, and then again those that occurred after it, until the contract completes itself."""
    objectives, completes_itself = terms.objectives, terms.auto_complete and not terms.requires_to_complete
    if not contract.steps or contract.steps[-1].at <= step.at:
        return advanced(objectives, contract.progress, step.matches, step.amount)
    progress, own = _before_steps(objectives, contract), dict[int, str]()
    for each in with_step(contract.steps, step):
        progress, results = advanced(objectives, progress, each.matches, each.amount)
        if "failed" in results.values():
            return contract.progress, results
        if each is step:
            own = results
        if own and completes_itself and replace(contract, progress=progress).is_finished(terms):
            break
    for position, (before, after) in enumerate(zip(contract.progress, progress, strict=True)):
        if objectives[position].hand_in:
            # What was handed in is spent, even if the objective turns out not to have been open.
            progress = (*progress[:position], before, *progress[position + 1 :])
        elif before != after:
            own[position] = "advanced" if after > before else "lowered" if objectives[position].minus_on else "reset"
    return progress, dict(sorted(own.items()))


def _before_steps(objectives: Objectives, contract: Contract) -> tuple[int, ...]:
    """The progress from which steps are applied again. What a counter has reached is in no step, and stays."""
    both = zip(objectives, contract.progress_before_steps, contract.progress, strict=True)
    return tuple(current if each.counter else before for each, before, current in both)


def run_start(steps: Sequence[Step], end: int) -> int:
    """The position after the last of the first `end` steps that resets the first objective, or else 0."""
    return next((place for place in range(end, 0, -1) if steps[place - 1].matches[0] & _RESETS), 0)


def unused_steps(terms: Terms, contract: Contract, step: Step) -> tuple[Step, ...]:
    """The logged events that a contract which this one finishes did not use.

    Those are the later ones and, if it has one objective, the run that a reset ended before the one that was paid.
    """
    if not contract.steps:
        return ()
    progress, steps = _before_steps(terms.objectives, contract), with_step(contract.steps, step)
    for end, each in enumerate(steps, 1):
        progress, _ = advanced(terms.objectives, progress, each.matches, each.amount)
        if each.at >= step.at and replace(contract, progress=progress).is_finished(terms):
            start = run_start(steps, end) if len(progress) == 1 else 0
            return steps[max(0, run_start(steps, start - 1) - 1) : start] + steps[end:]
    return ()


def logged(objectives: Objectives, contract: Contract, step: Step) -> StepLogged:
    """The change that logs a step, given the contract as it was before. A full log drops its oldest step."""
    start = contract.progress_before_steps if contract.steps else contract.progress
    if is_full := len(contract.steps) >= MAX_STEPS:
        oldest = step if step.at < contract.steps[0].at else contract.steps[0]
        start, _ = advanced(objectives, start, oldest.matches, oldest.amount)
    return StepLogged(contract.number, step, start, is_full)


def is_blocked(objectives: Objectives, progress: Sequence[int], objective: PinnedObjective) -> bool:
    """Whether an objective waits for others."""
    return any(progress[earlier] < objectives[earlier].target for earlier in objective.after)


def any_matches(triggers: Iterable[Trigger], event: Event, type_: str) -> bool:
    """Whether an event matches one of these triggers."""
    return any(trigger.type == type_ and _passes(trigger, event) for trigger in triggers)


def _passes(trigger: Trigger, event: Event) -> bool:
    for name, wanted in trigger.where.items():  # noqa: SIM110
        if not passes(event.attributes.get(name), wanted):
            return False
    return True
