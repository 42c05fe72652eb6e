"""Running small forecasts in the process of a test, and comparing their means."""

from math import sqrt

from questledger.domain.simulation.forecast import Forecast
from questledger.domain.simulation.worlds import WorldRunner


async def play(study):
    return Forecast(study, [], [WorldRunner(study).batch(range(study.worlds))])


def agrees(values, expected):
    """Within four standard errors, which are themselves small enough to tell."""
    error = values.std(ddof=1) / sqrt(len(values))
    return abs(values.mean() - expected) <= 4 * error and error < 0.06 * expected
