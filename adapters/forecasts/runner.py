"""Runs studies in other processes, within resource limits."""

import asyncio
import pickle

from msgspec import Struct

from questledger.adapters.subprocesses import Workers, start_workers, usable_cores
from questledger.adapters.text.simulation import assumptions_of
from questledger.domain.ports.system import Progress
from questledger.domain.refusals import OVERLOADED
from questledger.domain.simulation.forecast import Forecast
from questledger.domain.simulation.goals import Communities, Contributions
from questledger.domain.simulation.study import FORECAST_TOO_LARGE, ForecastConfig
from questledger.domain.simulation.worlds import WorldBatch

_BATCH_WORLD_DAYS = 250
# Less work than this finishes before another process would start.
_PROCESS_WORLD_DAYS = 600
_MAX_WAITING = 4


class ResourceLimits(Struct, frozen=True):
    """What one forecast may use. Zero means no limit."""

    cores: int = 0
    seconds: int = 0
    result_bytes: int = 0
    niceness: int = 0


UNLIMITED = ResourceLimits()


def server_limits() -> ResourceLimits:
    """The limits for a forecast on a machine that also serves requests."""
    return ResourceLimits(cores=max(1, min(4, usable_cores() // 2)), seconds=60, result_bytes=48 * 2**20, niceness=5)


class Forecaster:
    """Runs one forecast at a time, within resource limits. Cancelling a run ends its processes."""

    def __init__(self, limits: ResourceLimits = UNLIMITED) -> None:
        self._limits = limits
        self._lock = asyncio.Lock()
        self._admitted = 0

    async def run(self, study: ForecastConfig, progress: Progress | None = None) -> Forecast:
        """Play every world of a study. The result is the same on any number of cores."""
        if self._admitted > _MAX_WAITING:
            raise OVERLOADED("Too many forecasts are waiting. Try again shortly.")
        self._admitted += 1
        try:
            async with self._lock, asyncio.timeout(self._limits.seconds or None):
                return await self._run(study, progress)
        except TimeoutError:
            raise _limit_exceeded(f"takes more than {self._limits.seconds} s") from None
        finally:
            self._admitted -= 1

    async def _run(self, study: ForecastConfig, progress: Progress | None) -> Forecast:
        limits, played = self._limits, 0
        forecast = await asyncio.to_thread(Forecast, study, assumptions_of(study))
        setup = await asyncio.to_thread(pickle.dumps, (study, limits.niceness, limits.seconds and limits.seconds + 5))
        cores = min(limits.cores or usable_cores(), 1 + study.worlds * study.days // _PROCESS_WORLD_DAYS)
        size = max(1, min(_BATCH_WORLD_DAYS // study.days, study.worlds // (4 * cores)))
        ranges = (range(first, min(first + size, study.worlds)) for first in range(0, study.worlds, size))

        def take(batch: WorldBatch) -> None:
            nonlocal played
            forecast.add(batch)
            if 0 < limits.result_bytes < forecast.size_bytes:
                raise _limit_exceeded(f"holds more than {limits.result_bytes / 2**20:g} MiB of results")
            played += len(batch.worlds)
            if progress:
                progress(played, study.worlds)

        async with start_workers("forecast", f"{__package__}.worker", min(cores, study.worlds), setup) as workers:
            if study.pack.goals:
                await _share_goals(study, workers)
            await workers.share(ranges, take)
        return forecast


async def _share_goals(study: ForecastConfig, workers: Workers) -> None:
    """Play the sample that decides shared goals once, and tell every process the result."""
    sample: list[tuple[int, Contributions]] = []
    await workers.share(iter(range(study.goal_worlds)), sample.append)
    ordered = [contributions for _, contributions in sorted(sample)]
    await workers.broadcast(
        await asyncio.to_thread(Communities, study.pack.goals, study.profile.players_per_goal, ordered)
    )


def _limit_exceeded(cause: str) -> Exception:
    return FORECAST_TOO_LARGE(
        f"The forecast {cause}, which is the limit here. Ask for fewer worlds or days, or use the command line."
    )
