"""The stores and services of outcome contexts."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.util import find_spec

from dishka import AnyOf, Provider, Scope

from questledger.adapters.memory.outcome_shelf import MemoryShelf
from questledger.adapters.packed.reader import PackedContexts, PackedSimulations
from questledger.adapters.packed.shelf import Shelf
from questledger.adapters.packed.writer import PackedWriter
from questledger.adapters.postgres.outcome_shelf import PostgresShelf
from questledger.domain.outcomes.answers import Answer, Query
from questledger.domain.outcomes.contexts import Column, OutcomeContext
from questledger.domain.outcomes.ports import (
    OutcomeContextStore,
    OutcomeTemplateCatalog,
    OutcomeUpkeep,
    OutcomeWriter,
    SimulationCatalogStore,
)
from questledger.domain.outcomes.repository import ContextRepository
from questledger.domain.refusals import OVERLOADED, Code, Fault
from questledger.entrypoints.settings import Settings

EXTRA_NOT_INSTALLED = Code("extra_not_installed", Fault.MISSING)

_THREADS = 2
_RUNNING = 4
_MAX_WAITING = 256


class _RationedRepository(ContextRepository):
    """Shares a process with the ledger, so it holds the columns of only a few questions at once."""

    _admitted = 0

    def __init__(
        self, contexts: OutcomeContextStore, templates: OutcomeTemplateCatalog, simulations: SimulationCatalogStore
    ) -> None:
        self.threads = ThreadPoolExecutor(_THREADS, "outcomes")
        self._running = asyncio.Semaphore(_RUNNING)
        super().__init__(contexts, templates, simulations, lambda work: asyncio.wrap_future(self.threads.submit(work)))

    async def query(self, query: Query, resolved: Sequence[OutcomeContext] = ()) -> Answer:
        async with self._turn():
            return await super().query(query, resolved)

    async def columns(
        self, contexts: Sequence[OutcomeContext], outcome_ids: Sequence[str] | None
    ) -> list[dict[str, Column]]:
        async with self._turn():
            return await super().columns(contexts, outcome_ids)

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        if self._admitted >= _RUNNING + _MAX_WAITING:
            raise OVERLOADED("Too many outcome queries are waiting. Try again shortly.")
        self._admitted += 1
        try:
            async with self._running:
                yield
        finally:
            self._admitted -= 1


def outcome_providers(settings: Settings) -> list[Provider]:
    """The providers for the store that the settings choose."""
    provider = Provider(Scope.APP)
    shelf = _clickhouse if settings.outcomes_url else PostgresShelf if settings.database_url else MemoryShelf
    provider.provide(shelf, provides=Shelf)
    provider.provide(_contexts, provides=AnyOf[OutcomeContextStore, OutcomeTemplateCatalog])
    provider.provide(PackedSimulations, provides=SimulationCatalogStore)
    provider.provide(_writer, provides=AnyOf[OutcomeWriter, OutcomeUpkeep])
    provider.provide(_repository)
    return [provider]


def require_extra(extra: str, module: str) -> None:
    """Refuse, with the command that mends it, if an optional extra is not installed."""
    if find_spec(module) is None:
        raise EXTRA_NOT_INSTALLED(f"This needs the {extra} extra: pip install 'questledger[{extra}]'.")


def _clickhouse(settings: Settings) -> Iterator[Shelf]:
    require_extra("clickhouse", "clickhouse_connect")
    from questledger.adapters.clickhouse.outcome_shelf import ClickHouseShelf

    assert settings.outcomes_url
    shelf = ClickHouseShelf(settings.outcomes_url)
    yield shelf
    shelf.close()


def _contexts(shelf: Shelf) -> PackedContexts:
    return PackedContexts(shelf)


def _writer(shelf: Shelf) -> PackedWriter:
    return PackedWriter(shelf)


def _repository(
    contexts: OutcomeContextStore, templates: OutcomeTemplateCatalog, simulations: SimulationCatalogStore
) -> Iterator[ContextRepository]:
    repository = _RationedRepository(contexts, templates, simulations)
    yield repository
    repository.threads.shutdown(wait=False, cancel_futures=True)
