"""Plays the console's forecasts in the background, and stores their progress and results."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from questledger.adapters.forecasts.runner import Forecaster
from questledger.domain.ports.forecasts import KEPT_RUNS, Findings, Run, RunStore, StoredContext
from questledger.domain.ports.ledger import AuditLog
from questledger.domain.ports.outcomes import OutcomeMaintenance, OutcomeWriter
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import OVERLOADED, Refused
from questledger.domain.services.forecasts.groups import (
    compare_groups,
    compare_with_forecast,
    matched_to,
    stored_days,
)
from questledger.domain.services.forecasts.repository import ContextRepository
from questledger.domain.simulation.comparison import comparison_of
from questledger.domain.simulation.forecast import Forecast
from questledger.domain.simulation.report import report_of
from questledger.domain.simulation.study import ForecastConfig

# Each run is a new version of these seasons: the second for its only or new pack, and the first for an old one.
SEASONS = ("console_forecast_old", "console_forecast")

_REPORT_EVERY_S = 0.4
_MAX_RUNNING = 2

_Result = tuple[list[StoredContext], Findings]
# It keeps the list that it is given up to date with the worlds that it has been through.
_Work = Callable[[list[int]], Coroutine[None, None, _Result]]


class ForecastRuns:
    """The runs that this process plays."""

    def __init__(
        self,
        store: RunStore,
        forecaster: Forecaster,
        writer: OutcomeWriter,
        maintenance: OutcomeMaintenance,
        repository: ContextRepository,
        clock: Clock,
        log: AuditLog,
    ) -> None:
        self._store = store
        self._forecaster = forecaster
        self._writer = writer
        self._maintenance = maintenance
        self._repository = repository
        self._clock = clock
        self._log = log
        self._tasks: dict[str, asyncio.Task[None]] = {}

    async def start(
        self,
        run_id: str,
        studies: Mapping[str, ForecastConfig],
        actor: str,
        draft_id: str | None = None,
        notes: Sequence[str] = (),
        capture: str | None = None,
    ) -> None:
        """Begin to play one study, or an old and a new one, each under its label. Repeating an id does nothing.

        With the scope of a `capture`, the last study is also compared with those real players.
        """
        now, study = self._clock(), next(iter(studies.values()))
        worlds, days = study.worlds, study.days
        run = Run(id=run_id, packs=list(studies), worlds=worlds, days=days, actor=actor, started_at=now, heard_at=now)
        run = replace(run, draft_id=draft_id, notes=notes, capture=capture)
        await self._begin(run, partial(self._run_studies, list(studies.values()), capture))

    async def compare_arms(
        self, run_id: str, capture: str, experiment: str, arms: Mapping[str, str], actor: str
    ) -> None:
        """Begin to compare two arms among a capture's players. `arms` has an expression for each, under its label."""
        manifest, days = (await self._repository.find(capture)).manifest, await stored_days(self._repository, capture)
        now, worlds, (first, second) = self._clock(), manifest.worlds, arms.values()
        run = Run(id=run_id, packs=list(arms), worlds=worlds, days=days, actor=actor, started_at=now, heard_at=now)

        async def work(played: list[int]) -> _Result:
            def progress(done: int, total: int) -> None:
                played[0] = worlds * done // total

            groups = await compare_groups(self._repository, capture, (first, second), progress)
            return [StoredContext(manifest.scope_id, manifest.context_version)], Findings(groups=groups)

        await self._begin(replace(run, capture=capture, experiment=experiment), work)

    async def wait(self) -> None:
        """Return once no forecast is running."""
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    async def close(self) -> None:
        """Cancel the running forecasts."""
        for task in self._tasks.values():
            task.cancel()
        await self.wait()

    async def _begin(self, run: Run, work: _Work) -> None:
        if len(self._tasks) >= _MAX_RUNNING and run.id not in self._tasks:
            raise OVERLOADED(f"{_MAX_RUNNING} forecasts are under way. Start this one when one has finished.")
        if await self._store.add(run):
            size = {"packs": run.packs, "worlds": run.worlds, "days": run.days}
            self._log.event("forecast_started", forecast_id=run.id, actor=run.actor, **size)
            task = self._tasks[run.id] = asyncio.create_task(self._play(run, work))
            task.add_done_callback(lambda _: self._tasks.pop(run.id))

    async def _play(self, run: Run, begin: _Work) -> None:
        played = [0] * len(run.packs)
        work = asyncio.create_task(begin(played))
        contexts, findings, error = list[StoredContext](), None, None
        try:
            while not (await asyncio.wait([work], timeout=_REPORT_EVERY_S))[0]:
                with suppress(Refused):
                    await self._store.save(replace(run, played=sum(played), heard_at=self._clock()))
            contexts, findings = work.result()
        except Refused as refused:
            error = refused.refusal.detail
        except asyncio.CancelledError:
            work.cancel()
            await asyncio.wait([work])
            error = "The server stopped before the forecast had finished."
        except Exception as failure:
            self._log.exception(failure, forecast_id=run.id)
            error = "The server failed on this forecast. Its log has the cause."
        with suppress(Refused):
            await self._store.save(replace(run, played=sum(played), contexts=contexts, error=error), findings)

    async def _run_studies(self, studies: list[ForecastConfig], capture: str | None, played: list[int]) -> _Result:
        forecasts: list[Forecast] = []

        def progress(worlds: int, _: int) -> None:
            played[len(forecasts)] = worlds

        for study in studies:
            played_as = await matched_to(self._repository, capture, study) if capture else study
            forecasts.append(await self._forecaster.run(played_as, progress))
        if len(forecasts) > 1:
            findings = Findings(comparison=await asyncio.to_thread(comparison_of, *forecasts))
        else:
            findings = Findings(await asyncio.to_thread(report_of, *forecasts))
        if capture:
            findings = replace(findings, groups=await compare_with_forecast(self._repository, capture, forecasts[-1]))
        contexts = []
        for forecast, season_id in zip(forecasts, SEASONS[-len(forecasts) :], strict=True):
            manifests = await self._writer.publish(await asyncio.to_thread(forecast.world_set, season_id))
            contexts.append(StoredContext(season_id, manifests[0].context_version))
            await self._maintenance.prune(KEPT_RUNS, season_id)
        return contexts, findings
