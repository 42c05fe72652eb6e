"""The composition root. Everything lives as long as the process, so a request pays nothing for its wiring."""

from dishka import AsyncContainer, Provider, make_async_container

from questledger.entrypoints.container.access import access_providers
from questledger.entrypoints.container.delivery import delivery_providers
from questledger.entrypoints.container.ledger import LedgerProvider
from questledger.entrypoints.container.memory import memory_provider
from questledger.entrypoints.container.postgres import PostgresProvider
from questledger.entrypoints.container.process import ProcessProvider
from questledger.entrypoints.container.support import SupportProvider
from questledger.entrypoints.settings import Settings


def make_container(settings: Settings, *, ledger_only: bool = False) -> AsyncContainer:
    """Wire the stores that the settings ask for. Nothing connects until it is first needed.

    `ledger_only` leaves out outcome contexts, forecasts and the console, which take long to import.
    """
    return make_async_container(
        LedgerProvider(),
        ProcessProvider(),
        SupportProvider(),
        PostgresProvider() if settings.database_url else memory_provider(),
        *delivery_providers(settings),
        *access_providers(settings),
        *([] if ledger_only else _analysis_providers(settings)),
        context={Settings: settings},
    )


def _analysis_providers(settings: Settings) -> list[Provider]:
    from questledger.entrypoints.container.console import console_providers
    from questledger.entrypoints.container.outcomes import outcome_providers
    from questledger.entrypoints.container.simulation import SimulationProvider

    return [*outcome_providers(settings), SimulationProvider(), *console_providers(settings)]
