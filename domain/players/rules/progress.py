"""What one event does to a contract's objectives, in the order in which events occurred."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from questledger.domain.content.pack import Trigger
from questledger.domain.content.terms import PinnedObjective
from questledger.domain.content.values import passes
from questledger.domain.players.changes import StepLogged
from questledger.domain.players.commands import Event
from questledger.domain.players.contract import Contract, Step

# How many of a contract's latest events can still be put in order.
MAX_STEPS = 100

# How an event relates to an objective, as bits. Steps store them.
_LISTENS, _PASSES, _RESETS, _FAILS = 1, 2, 4, 8

Objectives = Sequence[PinnedObjective]
# The progress after an event, and its result for each objective that it concerned, by position.
Progress = tuple[tuple[int, ...], dict[int, str]]


def matches_of(objectives: Objectives, event: Event, type_: str) -> list[int]:
    """How an event relates to each objective."""
    found = []
    for objective in objectives:
        match = 0
        if (trigger := objective.trigger) and trigger.event == type_:
            match = _LISTENS if trigger.where and not _passes(trigger, event) else _LISTENS | _PASSES
        if objective.reset_on and any_matches(objective.reset_on, event, type_):
            match |= _RESETS
        if objective.fail_on and any_matches(objective.fail_on, event, type_):
            match |= _FAILS
        found.append(match)
    return found


def advanced(objectives: Objectives, before: tuple[int, ...], matches: Sequence[int], amount: int) -> Progress:
    """Apply one event. Whether an objective is open is judged as it stood before the event."""
    progress, results = list(before), {}
    for position, match in enumerate(matches):
        if not match:
            continue
        objective, current = objectives[position], before[position]
        if current >= objective.target or (objective.after and is_blocked(objectives, before, objective)):
            if match & _LISTENS:
                results[position] = "already_done" if current >= objective.target else "not_yet_open"
        elif match & _FAILS:
            return before, {position: "failed"}
        elif match & _RESETS:
            results[position], progress[position] = "reset", 0
        elif not match & _PASSES:
            results[position] = "filtered_out"
        elif objective.keeps_best and amount <= current:
            results[position] = "not_the_best"
        else:
            results[position] = "advanced"
            progress[position] = min(objective.target, amount if objective.keeps_best else current + amount)
    return tuple(progress), results


def can_count(matches: Iterable[int]) -> bool:
    """Whether an event could change any objective, in some order."""
    return any(match > _LISTENS for match in matches)


def depends_on_order(objectives: Objectives) -> bool:
    """Whether the same events can give other progress in another order."""
    return any(objective.after or objective.reset_on or objective.fail_on for objective in objectives)


def step_for(contract: Contract, at: datetime | None, matches: Sequence[int], amount: int) -> Step:
    """An event as a contract logs it. One without a time follows the latest that is logged."""
    return Step(at or contract.steps[-1].at, amount, bytes(matches))


def hand_in_step(contract: Contract, position: int, amount: int) -> Step:
    """A hand-in as a contract logs it."""
    matches = [_PASSES if each == position else 0 for each in range(len(contract.progress))]
    return step_for(contract, None, matches, amount)


def advanced_in_order(objectives: Objectives, contract: Contract, step: Step) -> Progress:
    """Apply an event at its time, and then again those that occurred after it."""
    if not contract.steps or contract.steps[-1].at <= step.at:
        return advanced(objectives, contract.progress, step.matches, step.amount)
    progress, own = contract.progress_before_steps, dict[int, str]()
    for each in contract.steps_with(step):
        progress, results = advanced(objectives, progress, each.matches, each.amount)
        if "failed" in results.values():
            return contract.progress, results
        if each is step:
            own = results
    for position, (before, after) in enumerate(zip(contract.progress, progress, strict=True)):
        if objectives[position].hand_in:
            # What was handed in is spent, even if the objective turns out not to have been open.
            progress = (*progress[:position], before, *progress[position + 1 :])
        elif before != after:
            own[position] = "advanced" if after > before else "reset"
    return progress, dict(sorted(own.items()))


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
    return any(trigger.event == type_ and _passes(trigger, event) for trigger in triggers)


def _passes(trigger: Trigger, event: Event) -> bool:
    for name, wanted in trigger.where.items():  # noqa: SIM110
        if not passes(event.attributes.get(name), wanted):
            return False
    return True
