"""Means and shares over worlds, with their 95% confidence intervals."""

from math import sqrt

import numpy as np
from msgspec import Struct

from questledger.domain.outcomes.contexts import Column

# With fewer worlds, a spread says too little to put an interval on.
MIN_WORLDS = 10
_Z = 1.959964


class Estimate(Struct, frozen=True):
    """A value, and the interval that sampling error leaves around it, if there are worlds enough for one."""

    value: float
    low: float | None = None
    high: float | None = None

    @property
    def excludes_zero(self) -> bool:
        """Whether it has an interval, and zero is outside it."""
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


def t_quantile(freedom: float) -> float:
    """Student's t for a 95% interval, by the Cornish-Fisher series. Good to three digits from 9 degrees of freedom."""
    return _Z + (_Z**3 + _Z) / (4 * freedom) + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / (96 * freedom**2)


def mean_of(values: Column) -> Estimate:
    """The mean, with Student's interval."""
    mean, count = float(values.mean(dtype=np.float64)), len(values)
    if count < MIN_WORLDS:
        return Estimate(mean)
    margin = t_quantile(count - 1) * float(values.std(ddof=1, dtype=np.float64)) / sqrt(count)
    return Estimate(mean, mean - margin, mean + margin)


def percent_true(values: Column) -> Estimate:
    """The percent of worlds where a value is true, with Wilson's interval, which holds up near 0 and 100."""
    count, hits = len(values), int(np.count_nonzero(values))
    centre = (hits + _Z**2 / 2) / (count + _Z**2)
    margin = _Z * sqrt(hits * (count - hits) / count + _Z**2 / 4) / (count + _Z**2)
    return Estimate(100 * hits / count, max(0.0, 100 * (centre - margin)), min(100.0, 100 * (centre + margin)))


def figure(number: float) -> str:
    """A number, rounded to the precision of a forecast."""
    if abs(number) >= 100 or number == int(number):
        return f"{round(number):,}"
    if abs(number) < 0.01:
        return f"{number:.1g}"
    return f"{number:.{1 if abs(number) >= 10 else 2}f}".rstrip("0").rstrip(".")
