"""Putting late events in order, for a counter that other events clear or subtract from."""

from datetime import datetime
from itertools import accumulate

from msgspec import Struct

from questledger.domain.content.schedule import INSTANT
from questledger.domain.content.terms import PinnedObjective
from questledger.domain.players.changes.events import StepsKept
from questledger.domain.players.contract import Step, with_step
from questledger.domain.players.player import Tally
from questledger.domain.players.rules.progress import advanced

# How many of a counter's latest events can still be put in order. Fewer than a contract's, as a counter never ends.
MAX_COUNTER_STEPS = 20


class Reordered(Struct, frozen=True, gc=False):
    """A counter's `value` with a late event, that event's own `result`, and the highest value that it led to.

    The counter had that `peak` until `peak_until`.
    """

    value: int
    result: str
    peak: int
    peak_until: datetime


def reordered(objective: PinnedObjective, tally: Tally, step: Step) -> Reordered:
    """Apply an event at its time, and then again those that occurred after it."""
    steps = with_step(tally.steps, step)
    place = next(place for place, each in enumerate(steps) if each is step)
    old, new = (_values(objective, tally.before_steps, each) for each in (tally.steps, steps))
    _, results = advanced((objective,), (new[place],), step.matches, step.amount)
    raised = (at for at in range(place + 1, len(steps)) if new[at] > old[at - 1])
    peak, until = max(((new[at], steps[at].at - INSTANT) for at in raised), default=(0, step.at))
    return Reordered(new[-1], results[0], peak, max(until, step.at))


def log_of(objective: PinnedObjective, tally: Tally | None, position: int | None, step: Step) -> StepsKept:
    """How the tally at a position logs a step. A full log drops its oldest."""
    if tally is None or not tally.steps:
        return StepsKept(step, None, tally.value if tally else 0)
    if len(tally.steps) < MAX_COUNTER_STEPS:
        return StepsKept(step, position, tally.before_steps)
    oldest = with_step(tally.steps, step)[:1]
    return StepsKept(step, position, _values(objective, tally.before_steps, oldest)[-1], drops_oldest=1)


def next_run(objective: PinnedObjective, tally: Tally, position: int, at: datetime) -> tuple[int, StepsKept] | None:
    """The value and the log of a tally from the first event after a moment that cleared it, if any did."""
    for place, step in enumerate(tally.steps):
        if step.at > at and advanced((objective,), (0,), step.matches, step.amount)[1].get(0) == "reset":
            return _values(objective, 0, tally.steps[place:])[-1], StepsKept(None, position, 0, place)
    return None


def _values(objective: PinnedObjective, start: int, steps: tuple[Step, ...]) -> list[int]:
    """The value before the steps, and after each."""

    def after(value: int, step: Step) -> int:
        return advanced((objective,), (value,), step.matches, step.amount)[0][0]

    return list(accumulate(steps, after, initial=start))
