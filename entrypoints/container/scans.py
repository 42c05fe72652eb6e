"""Scans of the whole journal, and the pool that runs them."""

import pickle
import time
from collections.abc import Callable, Sequence

from dishka import AsyncContainer, Provider, Scope, provide, provide_all
from msgspec.structs import replace

from questledger.adapters.subprocesses import start_workers, usable_cores
from questledger.domain.ports.ledger import Codec
from questledger.domain.ports.scan import KeyRange, Query, Result, Scan, ScanPool, ScanStore
from questledger.domain.ports.system import Progress
from questledger.domain.refusals import Refusal, Refused
from questledger.domain.services.audit.replay import Replay
from questledger.domain.services.audit.scanner import JournalScanner
from questledger.domain.services.backtests.backtest import Backtest
from questledger.domain.services.forecasts.surveys import SurveyScan
from questledger.entrypoints.settings import STDERR, Settings


class ProcessScanPool:
    """The `ScanPool`. Each process has a container of its own, and so its own connections."""

    # Less work than this finishes before another process would start.
    PROCESS_ENTRIES = 30_000
    MAX_PROCESSES = 8

    def __init__(self, settings: Settings, container: AsyncContainer) -> None:
        self._settings = settings
        self._container = container

    async def run(
        self,
        service: type[Scan[Query, Result]],
        query: Query,
        ranges: Sequence[KeyRange],
        take: Callable[[Result], object],
        progress: Progress | None = None,
    ) -> None:
        done, total = 0, sum(each.entries for each in ranges)

        def count(answer: tuple[KeyRange, Result] | Refusal) -> None:
            nonlocal done
            if isinstance(answer, Refusal):
                raise Refused(answer)
            take(answer[1])
            done += answer[0].entries
            if progress:
                progress(done, total)

        processes = min(usable_cores(), self.MAX_PROCESSES, len(ranges), total // self.PROCESS_ENTRIES)
        if processes and self._settings.database_url:
            settings = replace(self._settings, audit_log=STDERR, metrics_folder=None, first_pack=None)
            setup = pickle.dumps((settings, service, query))
            async with start_workers("scan", "questledger.entrypoints.scan_worker", processes, setup) as workers:
                await workers.share(iter(ranges), count)
        else:
            work = await (await self._container.get(service)).prepare(query)
            for keys in ranges:
                count((keys, await work(keys)))


class ScanProvider(Provider):
    """The services that read every player's journal."""

    scope = Scope.APP
    pool = provide(ProcessScanPool, provides=ScanPool)
    services = provide_all(Replay, Backtest, SurveyScan)

    @provide
    def scanner(self, store: ScanStore, codec: Codec) -> JournalScanner:
        return JournalScanner(store, codec, time.monotonic)
