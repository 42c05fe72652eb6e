"""The composition root. Everything lives as long as the process, so a request pays nothing for its wiring."""

from dishka import AsyncContainer, make_async_container

from questledger.entrypoints.container.access import access_providers
from questledger.entrypoints.container.console import console_providers
from questledger.entrypoints.container.delivery import delivery_providers
from questledger.entrypoints.container.ledger import LedgerProvider
from questledger.entrypoints.container.memory import memory_provider
from questledger.entrypoints.container.outcomes import outcome_providers
from questledger.entrypoints.container.postgres import PostgresProvider
from questledger.entrypoints.container.process import ProcessProvider
from questledger.entrypoints.container.simulation import simulation_providers
from questledger.entrypoints.container.support import support_providers
from questledger.entrypoints.settings import Settings


def make_container(settings: Settings) -> AsyncContainer:
    """Wire the stores that the settings ask for. Nothing connects until it is first needed."""
    return make_async_container(
        LedgerProvider(),
        ProcessProvider(),
        PostgresProvider() if settings.database_url else memory_provider(),
        *outcome_providers(settings),
        *delivery_providers(settings),
        *support_providers(settings),
        *simulation_providers(settings),
        *access_providers(settings),
        *console_providers(settings),
        context={Settings: settings},
    )
