"""Runs studies in fresh processes, so that an event loop stays free and no threaded server is forked."""

import asyncio
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress

from msgspec import Struct

from questledger.adapters.text.simulation import assumptions_of
from questledger.domain.refusals import INTERNAL_ERROR, OVERLOADED
from questledger.domain.simulation.forecast import Forecast
from questledger.domain.simulation.study import FORECAST_TOO_LARGE, ForecastConfig

# Told the worlds played so far, and how many there are.
Progress = Callable[[int, int], object]

_BATCH_WORLD_DAYS = 250
# Less work than this finishes before another process would start.
_PROCESS_WORLD_DAYS = 600
_MAX_WAITING = 4


def usable_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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

    def __init__(self, allowance: ResourceLimits = UNLIMITED) -> None:
        self._allowance = allowance
        self._turn = asyncio.Lock()
        self._admitted = 0

    async def run(self, study: ForecastConfig, progress: Progress | None = None) -> Forecast:
        """Play every world of a study. The result is the same on any number of cores."""
        if self._admitted > _MAX_WAITING:
            raise OVERLOADED("Too many forecasts are waiting. Try again shortly.")
        self._admitted += 1
        try:
            async with self._turn, asyncio.timeout(self._allowance.seconds or None):
                return await self._run(study, progress)
        except TimeoutError:
            raise _limit_exceeded(f"takes more than {self._allowance.seconds} s") from None
        finally:
            self._admitted -= 1

    async def _run(self, study: ForecastConfig, progress: Progress | None) -> Forecast:
        allowance, played = self._allowance, 0
        forecast = await asyncio.to_thread(Forecast, study, assumptions_of(study))
        brief = (study, allowance.niceness, allowance.seconds and allowance.seconds + 5)
        opening = await asyncio.to_thread(pickle.dumps, brief)
        cores = min(allowance.cores or usable_cores(), 1 + study.worlds * study.days // _PROCESS_WORLD_DAYS)
        size = max(1, min(_BATCH_WORLD_DAYS // study.days, study.worlds // (4 * cores)))
        ranges = (range(first, min(first + size, study.worlds)) for first in range(0, study.worlds, size))

        def take(answer: bytes) -> None:
            nonlocal played
            forecast.add(batch := pickle.loads(answer))
            if 0 < allowance.result_bytes < forecast.size_bytes:
                raise _limit_exceeded(f"holds more than {allowance.result_bytes / 2**20:g} MiB of results")
            played += len(batch.worlds)
            if progress:
                progress(played, study.worlds)

        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(min(cores, study.worlds)):
                    workers.create_task(_run_worker(opening, ranges, take))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        return forecast


async def _run_worker(opening: bytes, ranges: Iterator[range], take: Callable[[bytes], None]) -> None:
    # -P keeps the working folder off the import path. A session of its own keeps Ctrl-C for this process to handle.
    worker = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", f"{__package__}.worker"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,
    )
    assert worker.stdin and worker.stdout
    try:
        worker.stdin.write(opening)
        for worlds in ranges:
            worker.stdin.write(pickle.dumps(worlds))
            take(await worker.stdout.readexactly(int.from_bytes(await worker.stdout.readexactly(8))))
    except asyncio.IncompleteReadError:
        raise INTERNAL_ERROR(f"A process of the forecast stopped, with status {await worker.wait()}.") from None
    finally:
        with suppress(ProcessLookupError):
            worker.kill()
        await worker.communicate()


def _limit_exceeded(cause: str) -> Exception:
    return FORECAST_TOO_LARGE(
        f"The forecast {cause}, which is the limit here. Ask for fewer worlds or days, or use the command line."
    )
