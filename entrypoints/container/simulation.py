"""The services of forecasts."""

from dishka import Provider, Scope, provide

from questledger.adapters.forecasts.publisher import Publisher
from questledger.adapters.forecasts.runner import Forecaster, server_limits


class SimulationProvider(Provider):
    """A forecaster limited to a share of the machine, and the publisher that checks expectations."""

    scope = Scope.APP
    publisher = provide(Publisher)

    @provide
    def forecaster(self) -> Forecaster:
        return Forecaster(server_limits())
