"""The services of forecasts."""

from dishka import Provider, Scope, provide

from questledger.adapters.forecasts.publisher import Publisher
from questledger.adapters.forecasts.runner import Forecaster, server_limits


class SimulationProvider(Provider):
    """A forecaster that leaves room for the ledger, and the gate on publishing."""

    scope = Scope.APP
    publisher = provide(Publisher)

    @provide
    def forecaster(self) -> Forecaster:
        return Forecaster(server_limits())
