"""A process that plays worlds: it reads a study, then answers each range of worlds with a batch until input ends."""

import signal
from collections.abc import Callable

from questledger.adapters.subprocesses import lower_priority, serve
from questledger.domain.simulation.study import ForecastConfig
from questledger.domain.simulation.worlds import WorldBatch, WorldRunner


def _prepare(opening: tuple[ForecastConfig, int, int]) -> Callable[[range], WorldBatch]:
    study, niceness, limit_s = opening
    lower_priority(niceness)
    # Ends this process even if the one that should have stopped it was killed.
    signal.alarm(limit_s)
    return WorldRunner(study).batch


if __name__ == "__main__":
    serve(_prepare)
