"""The services of forecasts."""

from dishka import Provider, Scope, provide

from questledger.adapters.forecasts.expectations import ForecastTester
from questledger.adapters.forecasts.runner import Forecaster, server_limits
from questledger.domain.ports.packs import ExpectationTester
from questledger.domain.services.forecasts.live import LivePlay


class SimulationProvider(Provider):
    """A forecaster limited to a share of the machine, which also tests expectations."""

    scope = Scope.APP
    live = provide(LivePlay)

    @provide(override=True)
    def tester(self, forecaster: Forecaster) -> ExpectationTester:
        return ForecastTester(forecaster)

    @provide
    def forecaster(self) -> Forecaster:
        return Forecaster(server_limits())
