"""The composition root. Everything lives as long as the process, so a request pays nothing for its wiring."""

from dishka import AsyncContainer, Provider, make_async_container

from questledger.entrypoints.container import memory, postgres
from questledger.entrypoints.container.access import AccessProvider
from questledger.entrypoints.container.delivery import DeliveryProvider
from questledger.entrypoints.container.ledger import LedgerProvider
from questledger.entrypoints.container.process import ProcessProvider
from questledger.entrypoints.container.scans import ScanProvider
from questledger.entrypoints.container.warehouse import top_list_provider
from questledger.entrypoints.settings import Settings


def make_container(settings: Settings, *, ledger_only: bool = False) -> AsyncContainer:
    """Wire the stores that the settings ask for. Nothing connects until it is first needed.

    `ledger_only` leaves out outcome contexts, forecasts, the top list and the console, which are slow to import.
    """
    backend = postgres if settings.database_url else memory
    return make_async_container(
        backend.ledger_stores(),
        LedgerProvider(),
        ProcessProvider(),
        ScanProvider(),
        DeliveryProvider(),
        AccessProvider(),
        *([] if ledger_only else [backend.analysis_stores(), *_analysis_services(settings)]),
        context={Settings: settings},
    )


def _analysis_services(settings: Settings) -> list[Provider]:
    from questledger.entrypoints.container.console import ConsoleProvider
    from questledger.entrypoints.container.outcomes import outcome_provider
    from questledger.entrypoints.container.simulation import SimulationProvider

    return [outcome_provider(settings), SimulationProvider(), ConsoleProvider(), top_list_provider(settings)]
