"""The services of the console."""

from collections.abc import AsyncIterator

from dishka import Provider, Scope, provide, provide_all

from questledger.adapters.forecasts.runner import Forecaster
from questledger.adapters.forecasts.runs import ForecastRuns
from questledger.adapters.observability.refusal_counts import RefusalCounts
from questledger.domain.ports.forecasts import RunStore
from questledger.domain.ports.ledger import AuditLog
from questledger.domain.ports.outcomes import OutcomeMaintenance, OutcomeWriter
from questledger.domain.ports.system import Clock
from questledger.domain.services.forecasts.repository import ContextRepository
from questledger.domain.services.queries.search import PlayerSearch
from questledger.domain.services.queries.stats import Overview, Rollup
from questledger.entrypoints.console.causes import Causes
from questledger.entrypoints.console.drafts import Drafts
from questledger.entrypoints.console.sessions import Sessions


class ConsoleProvider(Provider):
    """Sessions, search, statistics and forecast runs."""

    scope = Scope.APP
    services = provide_all(Sessions, Causes, Drafts, PlayerSearch, Overview, Rollup, RefusalCounts)

    @provide
    async def forecast_runs(
        self,
        store: RunStore,
        forecaster: Forecaster,
        writer: OutcomeWriter,
        maintenance: OutcomeMaintenance,
        repository: ContextRepository,
        clock: Clock,
        log: AuditLog,
    ) -> AsyncIterator[ForecastRuns]:
        yield (runs := ForecastRuns(store, forecaster, writer, maintenance, repository, clock, log))
        await runs.close()
