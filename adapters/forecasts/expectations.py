"""Tests a pack's expectations by a forecast. numpy is imported only once a pack has some."""

import asyncio
from typing import TYPE_CHECKING

from questledger.domain.content.pack import Pack
from questledger.domain.ports.system import Progress

if TYPE_CHECKING:
    from questledger.adapters.forecasts.runner import Forecaster
    from questledger.domain.simulation.verdicts import Verdict


class ForecastTester:
    """The `ExpectationTester`. Without a forecaster, it takes all the time and cores that it needs."""

    def __init__(self, forecaster: "Forecaster | None" = None) -> None:
        self._forecaster = forecaster

    async def failures(self, pack: Pack, progress: Progress | None) -> "list[Verdict]":
        from questledger.adapters.forecasts.runner import Forecaster
        from questledger.domain.simulation.study import expected_study
        from questledger.domain.simulation.verdicts import verdicts_on

        study = await asyncio.to_thread(expected_study, pack)
        forecast = await (self._forecaster or Forecaster()).run(study, progress)
        return [each for each in await asyncio.to_thread(verdicts_on, forecast) if each.result != "met"]
