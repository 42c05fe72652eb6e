"""Finds the value of one number at which an expectation just holds.

Every value is played with the same players and random numbers, so the estimate moves with the value and not by chance.
"""

from itertools import pairwise
from typing import Literal

from msgspec import Struct

from questledger.domain.simulation.estimates import Estimate

# The search stops when two values are this close, as a share of the larger: for the answer, and for its interval.
_PRECISION, _INTERVAL_PRECISION = 0.01, 0.25
MAX_TRIALS = 40

Edge = Literal["value", "low", "high"]


class Trial(Struct, frozen=True):
    """What the expectation measured at one value."""

    value: float
    found: Estimate
    is_met: bool


class Crossing(Struct, frozen=True):
    """The value nearest to one of the expectation's limits that meets it, and which way from there it goes on holding.

    From `low` to `high`, the limit lies within the 95% interval of the estimate. None is past the end of the range.
    """

    limit: float
    value: float
    holds: Literal["above", "below"]
    low: float | None
    high: float | None


class Solution(Struct, frozen=True, kw_only=True):
    """`never` and `always` say that the expectation holds at no value tried in the range, or at every one."""

    path: str
    expectation_id: str
    expected: str
    current: float
    searched: tuple[float, float]
    worlds: int
    days: int
    result: Literal["solved", "never", "always"]
    crossings: list[Crossing]
    trials: list[Trial]


class Search:
    """Regula falsi, kept away from the ends of its bracket. A limit's sign is 1 for a minimum, -1 for a maximum."""

    def __init__(self, starts: list[float], limits: list[tuple[float, int]], is_whole: bool) -> None:
        self.trials: list[Trial] = []
        self._starts, self._limits, self._is_whole = starts, limits, is_whole

    def add(self, trial: Trial) -> None:
        """Take the result of the value that `next_value` gave."""
        self.trials = sorted([*self.trials, trial], key=lambda each: each.value)

    def next_value(self) -> float | None:
        """The value to play next, or None when the search is over."""
        tried = {trial.value for trial in self.trials}
        wanted = list(self._starts)
        edges: tuple[tuple[Edge, float], ...] = (
            ("value", _PRECISION),
            ("low", _INTERVAL_PRECISION),
            ("high", _INTERVAL_PRECISION),
        )
        for edge, precision in edges:
            for limit, sign in self._limits:
                if bracket := self._bracket(edge, limit, sign):
                    left, right = (each.value for each in bracket)
                    if right - left > precision * max(abs(left), abs(right)):
                        wanted.append(self._between(left, right, min(0.9, max(0.1, _share(bracket, edge, limit)))))
        return next((value for value in wanted if value not in tried), None) if len(tried) < MAX_TRIALS else None

    def crossings(self) -> list[Crossing]:
        """Where the expectation starts or stops holding, from the lowest value up."""
        found = []
        for limit, sign in self._limits:
            if not (bracket := self._bracket("value", limit, sign)):
                continue
            is_above = _meets(bracket[1], "value", limit, sign)
            value = bracket[is_above].value
            # The estimate's upper end meets a minimum before the estimate does, and its lower end after.
            sooner: Edge = "high" if sign > 0 else "low"
            later: Edge = "low" if sign > 0 else "high"
            low, high = (self._edge(edge, limit, sign) for edge in ((sooner, later) if is_above else (later, sooner)))
            low, high = None if low is None else min(low, value), None if high is None else max(high, value)
            found.append(Crossing(limit, value, "above" if is_above else "below", low, high))
        return sorted(found, key=lambda each: each.value)

    def _bracket(self, edge: Edge, limit: float, sign: int) -> tuple[Trial, Trial] | None:
        pairs = pairwise(self.trials)
        return next((each for each in pairs if len({_meets(trial, edge, limit, sign) for trial in each}) > 1), None)

    def _edge(self, edge: Edge, limit: float, sign: int) -> float | None:
        bracket = self._bracket(edge, limit, sign)
        return bracket and self._between(bracket[0].value, bracket[1].value, _share(bracket, edge, limit))

    def _between(self, left: float, right: float, share: float) -> float:
        value = left + share * (right - left)
        if not self._is_whole:
            return float(f"{value:.4g}")
        return min(max(round(value), left + 1), right - 1) if right - left > 1 and 0 < share < 1 else round(value)


def _at(trial: Trial, edge: Edge) -> float:
    found: float | None = getattr(trial.found, edge)
    return trial.found.value if found is None else found


def _meets(trial: Trial, edge: Edge, limit: float, sign: int) -> bool:
    return sign * (_at(trial, edge) - limit) >= 0


def _share(bracket: tuple[Trial, Trial], edge: Edge, limit: float) -> float:
    """How far between two trials a straight line reaches the limit."""
    left, right = (_at(trial, edge) for trial in bracket)
    return (limit - left) / (right - left)
