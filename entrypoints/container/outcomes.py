"""The services of outcome contexts."""

from collections.abc import AsyncIterator, Iterator
from importlib.util import find_spec

from dishka import AnyOf, Provider, Scope

from questledger.adapters.outcome_store.bounded_repository import BoundedContextRepository
from questledger.adapters.outcome_store.chunks import ChunkStore
from questledger.adapters.outcome_store.lease import LEASE_S
from questledger.adapters.outcome_store.reader import PackedContexts, PackedSimulations
from questledger.adapters.outcome_store.writer import PackedWriter
from questledger.domain.ports.outcomes import (
    OutcomeContextStore,
    OutcomeMaintenance,
    OutcomeTemplateCatalog,
    OutcomeWriter,
    SimulationCatalogStore,
)
from questledger.domain.refusals import RefusalCode, RefusalKind
from questledger.domain.services.forecasts.repository import ContextRepository
from questledger.entrypoints.settings import Settings

EXTRA_NOT_INSTALLED = RefusalCode("extra_not_installed", RefusalKind.MISSING)


def outcome_provider(settings: Settings) -> Provider:
    """The services of outcome contexts. With an `outcomes_url`, ClickHouse is their store."""
    provider = Provider(Scope.APP)
    if settings.outcomes_url:
        provider.provide(_clickhouse, override=True)
    provider.provide(_contexts, provides=AnyOf[OutcomeContextStore, OutcomeTemplateCatalog])
    provider.provide(PackedSimulations, provides=SimulationCatalogStore)
    provider.provide(_writer, provides=AnyOf[OutcomeWriter, OutcomeMaintenance])
    provider.provide(_repository)
    return provider


def require_extra(extra: str, module: str) -> None:
    """Refuse, with the command that installs it, if an optional extra is not installed."""
    if find_spec(module) is None:
        raise EXTRA_NOT_INSTALLED(f"This needs the {extra} extra: pip install 'questledger[{extra}]'.")


def _clickhouse(settings: Settings) -> Iterator[ChunkStore]:
    require_extra("clickhouse", "clickhouse_connect")
    from questledger.adapters.clickhouse.outcome_chunks import ClickHouseChunkStore

    assert settings.outcomes_url
    store = ClickHouseChunkStore(settings.outcomes_url)
    yield store
    store.close()


async def _contexts(store: ChunkStore, settings: Settings) -> AsyncIterator[PackedContexts]:
    contexts = PackedContexts(store, _lease_s(settings))
    yield contexts
    await contexts.close()


def _writer(store: ChunkStore, settings: Settings) -> PackedWriter:
    return PackedWriter(store, _lease_s(settings))


def _lease_s(settings: Settings) -> float:
    # A look-up in memory needs no round trip, so a lease would save nothing.
    return LEASE_S if settings.database_url or settings.outcomes_url else 0


def _repository(
    contexts: OutcomeContextStore, templates: OutcomeTemplateCatalog, simulations: SimulationCatalogStore
) -> Iterator[ContextRepository]:
    repository = BoundedContextRepository(contexts, templates, simulations)
    yield repository
    repository.threads.shutdown(wait=False, cancel_futures=True)
