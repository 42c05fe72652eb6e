"""Refusals by code. They leave no journal entry, so each process counts its own and adds them to the statistics."""

import asyncio
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from questledger.adapters.observability.metrics import Metrics
from questledger.domain.ports.stats import Measure, StatsStore
from questledger.domain.refusals import Refused
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.services.queries.stats import hour_of

FLUSH_EVERY_S = 2.0


class CountingMetrics(Metrics):
    """Metrics that also keep the counts of refusals that are not yet stored."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__(folder)
        self.unflushed = Counter[str]()
        metered = self.refusals

        def counted(of: str, code: str) -> Any:
            def inc(count: int = 1) -> None:
                metered(of, code).inc(count)
                self.unflushed[code] += count

            return SimpleNamespace(inc=inc)

        self.refusals = cache(counted)


class RefusalCounts:
    """Moves one process's counts to the store."""

    def __init__(self, metrics: CountingMetrics, store: StatsStore, queries: PlayerQueries) -> None:
        self._unflushed = metrics.unflushed
        self._store = store
        self._queries = queries

    async def follow(self) -> None:
        """Flush periodically, until cancelled."""
        while True:
            await asyncio.sleep(FLUSH_EVERY_S)
            await self.flush()

    async def flush(self) -> None:
        """Store what was counted. During an outage, it waits for the next flush."""
        if self._unflushed:
            with suppress(Refused):
                _, now = await self._queries.rules_and_time()
                counts = self._unflushed.copy()
                await self._store.add({(hour_of(now), Measure.REFUSED, code): n for code, n in counts.items()})
                self._unflushed -= counts
