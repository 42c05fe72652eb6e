"""Outcome queries within a share of a process's threads and memory."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from questledger.domain.outcomes.answers import Answer, Query
from questledger.domain.outcomes.contexts import Column, OutcomeContext
from questledger.domain.ports.outcomes import OutcomeContextStore, OutcomeTemplateCatalog, SimulationCatalogStore
from questledger.domain.refusals import OVERLOADED
from questledger.domain.services.forecasts.repository import ContextRepository

_THREADS = 2
_RUNNING = 4
_MAX_WAITING = 256


class BoundedContextRepository(ContextRepository):
    """Shares a process with the ledger, so it holds the columns of only a few queries at once."""

    _admitted = 0

    def __init__(
        self, contexts: OutcomeContextStore, templates: OutcomeTemplateCatalog, simulations: SimulationCatalogStore
    ) -> None:
        self.threads = ThreadPoolExecutor(_THREADS, "outcomes")
        self._running = asyncio.Semaphore(_RUNNING)
        super().__init__(contexts, templates, simulations, lambda work: asyncio.wrap_future(self.threads.submit(work)))

    async def query(self, query: Query, resolved: Sequence[OutcomeContext] = ()) -> Answer:
        async with self._admission():
            return await super().query(query, resolved)

    async def columns(
        self, contexts: Sequence[OutcomeContext], outcome_ids: Sequence[str] | None
    ) -> list[dict[str, Column]]:
        async with self._admission():
            return await super().columns(contexts, outcome_ids)

    @asynccontextmanager
    async def _admission(self) -> AsyncIterator[None]:
        if self._admitted >= _RUNNING + _MAX_WAITING:
            raise OVERLOADED("Too many outcome queries are waiting. Try again shortly.")
        self._admitted += 1
        try:
            async with self._running:
                yield
        finally:
            self._admitted -= 1
