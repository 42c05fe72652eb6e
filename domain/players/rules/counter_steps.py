"""Putting late events in order, for a counter that other events clear or subtract from."""

from datetime import datetime
from itertools import accumulate

from msgspec import Struct

from questledger.domain.content.schedule import INSTANT
from questledger.domain.content.terms import PinnedObjective
from questledger.domain.players.changes.events import StepsKept
from questledger.domain.players.contract import Step, with_step
from questledger.domain.players.player import Tally
from questledger.domain.players.rules.progress import advanced, run_start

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
    return StepsKept(step, position, _values(objective, tally.before_steps, oldest)[-1], drops=(0, 1))


def without_run(
    objective: PinnedObjective, tally: Tally, position: int, at: datetime, reached: int
) -> tuple[int, StepsKept]:
    """The value and the log of a tally without the events that a reward uses: those that `reached` a value at a moment.

    The runs before and after them stay, so that a late event still counts in its own.
    """
    steps, values = tally.steps, _values(objective, tally.before_steps, tally.steps)
    first = sum(each.at <= at for each in steps)
    end = next((count for count in range(first, len(values)) if values[count] >= reached), len(steps))
    start = run_start(steps, end)
    before = tally.before_steps if start else 0
    return _values(objective, before, steps[:start] + steps[end:])[-1], StepsKept(None, position, before, (start, end))


def _values(objective: PinnedObjective, start: int, steps: tuple[Step, ...]) -> list[int]:
    """The value before the steps, and after each."""

    def after(value: int, step: Step) -> int:
        return advanced((objective,), (value,), step.matches, step.amount)[0][0]

    return list(accumulate(steps, after, initial=start))
