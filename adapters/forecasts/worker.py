"""A process that plays worlds: it reads a study, then answers tasks until input ends."""

import signal
from collections.abc import Callable

from questledger.adapters.subprocesses import lower_priority, serve
from questledger.domain.simulation.goals import Communities
from questledger.domain.simulation.study import ForecastConfig
from questledger.domain.simulation.worlds import WorldRunner


def _prepare(setup: tuple[ForecastConfig, int, int]) -> Callable[[int | Communities | range], object]:
    study, niceness, limit_s = setup
    lower_priority(niceness)
    # Ends this process even if the one that should have stopped it was killed.
    signal.alarm(limit_s)
    runner = WorldRunner(study)

    def answer(task: int | Communities | range) -> object:
        """A task is a world of the sample for shared goals, what that sample decided, or the worlds of a batch."""
        if isinstance(task, Communities):
            runner.communities = task
            return None
        return runner.batch(task) if isinstance(task, range) else (task, runner.contributions(task))

    return answer


if __name__ == "__main__":
    serve(_prepare)
