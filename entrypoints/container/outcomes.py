"""The stores and services of outcome contexts."""

from collections.abc import Iterator
from importlib.util import find_spec

from dishka import AnyOf, Provider, Scope

from questledger.adapters.memory.outcome_chunks import MemoryShelf
from questledger.adapters.outcome_store.bounded_repository import RationedRepository
from questledger.adapters.outcome_store.chunks import Shelf
from questledger.adapters.outcome_store.reader import PackedContexts, PackedSimulations
from questledger.adapters.outcome_store.writer import PackedWriter
from questledger.adapters.postgres.outcome_chunks import PostgresShelf
from questledger.domain.ports.outcomes import (
    OutcomeContextStore,
    OutcomeTemplateCatalog,
    OutcomeUpkeep,
    OutcomeWriter,
    SimulationCatalogStore,
)
from questledger.domain.refusals import Code, Fault
from questledger.domain.services.forecasts.repository import ContextRepository
from questledger.entrypoints.settings import Settings

EXTRA_NOT_INSTALLED = Code("extra_not_installed", Fault.MISSING)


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
    from questledger.adapters.clickhouse.outcome_chunks import ClickHouseShelf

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
    repository = RationedRepository(contexts, templates, simulations)
    yield repository
    repository.threads.shutdown(wait=False, cancel_futures=True)
