"""The stores and services of the console."""

from collections.abc import AsyncIterator

from dishka import Provider, Scope, provide, provide_all

from questledger.adapters.forecasts.runner import Forecaster
from questledger.adapters.forecasts.runs import ForecastRuns
from questledger.adapters.memory import console as memory
from questledger.adapters.observability.refusal_counts import RefusalCounts
from questledger.adapters.postgres import console as postgres
from questledger.domain.ports.access import SessionStore
from questledger.domain.ports.forecasts import RunStore
from questledger.domain.ports.ledger import AuditLog
from questledger.domain.ports.outcomes import OutcomeMaintenance, OutcomeWriter
from questledger.domain.ports.stats import StatsStore
from questledger.domain.ports.support import PlayerIndex
from questledger.domain.ports.system import Clock
from questledger.domain.services.queries.search import PlayerSearch
from questledger.domain.services.queries.stats import Overview, Rollup
from questledger.entrypoints.console.sessions import Sessions
from questledger.entrypoints.settings import Settings


class _ConsoleProvider(Provider):
    scope = Scope.APP
    services = provide_all(Sessions, PlayerSearch, Overview, Rollup, RefusalCounts)

    @provide
    async def forecast_runs(
        self,
        store: RunStore,
        player: Forecaster,
        writer: OutcomeWriter,
        maintenance: OutcomeMaintenance,
        clock: Clock,
        log: AuditLog,
    ) -> AsyncIterator[ForecastRuns]:
        yield (runs := ForecastRuns(store, player, writer, maintenance, clock, log))
        await runs.close()


def console_providers(settings: Settings) -> list[Provider]:
    """The providers for the stores that the settings choose."""
    provider, durable = _ConsoleProvider(), settings.database_url
    provider.provide(postgres.PostgresStatsStore if durable else memory.MemoryStatsStore, provides=StatsStore)
    provider.provide(postgres.PostgresSessionStore if durable else memory.MemorySessionStore, provides=SessionStore)
    provider.provide(postgres.PostgresPlayerIndex if durable else memory.MemoryPlayerIndex, provides=PlayerIndex)
    provider.provide(postgres.PostgresRunStore if durable else memory.MemoryRunStore, provides=RunStore)
    return [provider]
