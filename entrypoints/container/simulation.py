"""The services of forecasts."""

from dishka import Provider, Scope

from questledger.adapters.forecasts.gate import Publisher
from questledger.adapters.forecasts.runner import Forecaster, server_allowance
from questledger.entrypoints.settings import Settings


def simulation_providers(settings: Settings) -> list[Provider]:
    """The providers of a forecaster that leaves room for the ledger, and of the gate on publishing."""
    provider = Provider(Scope.APP)
    provider.provide(lambda: Forecaster(server_allowance()), provides=Forecaster)
    provider.provide(Publisher)
    return [provider]
