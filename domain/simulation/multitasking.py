"""How a simulated player works on several contracts at once: each gets an equal share of their time."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from math import log

from questledger.domain.content.rulebook import CompiledTemplate
from questledger.domain.content.values import ContentId
from questledger.domain.players.contract import Contract
from questledger.domain.simulation.player import SimulatedPlayer

# A contract, or an offer that takes no slot.
Task = Contract | CompiledTemplate


class Multitasker:
    """Steps come at random, as a Poisson process for each task. The `Worker` takes them, and asks this for the time."""

    def __init__(self, simulated: SimulatedPlayer) -> None:
        self._simulated = simulated
        self._has_step = False
        self._next_step_s = 0.0

    def spend_time(self, _: int | ContentId, span: timedelta) -> bool:
        """Allow the one step whose time has passed, and note how long the next would take with full attention."""
        is_allowed, self._has_step = self._has_step, False
        self._next_step_s = 0.0 if is_allowed else max(span.total_seconds(), 1e-6)
        return is_allowed

    def play(self, tasks: Sequence[Task], work: Callable[[Task], bool]) -> None:
        """Play until the session ends, or any task has ended or has no more steps. `work` says whether one ended."""
        simulated, busy, rates = self._simulated, [], []
        for task in tasks:
            if (rate := self._rate_after(task, work, has_step=False)) is None:
                return
            if rate:
                busy.append(task)
                rates.append(rate)
        while rates and all(rates):
            rolled, total = divmod(simulated.roll(f"step\0{simulated.now}"), 2**64), sum(rates)
            seconds = -log((rolled[0] + 1) / 2**64) * len(rates) / total
            if seconds >= (simulated.session_end - simulated.now).total_seconds():
                simulated.wait(simulated.session_end)
                return
            simulated.wait(simulated.now + timedelta(seconds=seconds) + timedelta.resolution)
            position, level = 0, rolled[1] / 2**64 * total
            while position + 1 < len(rates) and (level := level - rates[position]) >= 0:
                position += 1
            rates[position] = self._rate_after(busy[position], work, has_step=True) or 0.0

    def _rate_after(self, task: Task, work: Callable[[Task], bool], *, has_step: bool) -> float | None:
        """The task's steps a second once it has been worked on, or None if that ended a contract."""
        self._has_step, self._next_step_s = has_step, 0.0
        return None if work(task) else self._next_step_s and 1 / self._next_step_s
