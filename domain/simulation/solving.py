"""Finds the value of one number at which an expectation just holds.

Every value is played with the same players and random numbers, so the estimate moves with the value and not by chance.
A pilot, which plays only a few of the worlds, tells which side of a limit a distant value is on. The answer and its
interval come only from values that were played in full.
"""

from itertools import pairwise, product
from math import inf
from typing import Literal

from msgspec import Struct

from questledger.domain.simulation.estimates import Estimate

# The search stops when two values are this close, as a share of the larger: for the answer, and for its interval.
_PRECISION, _INTERVAL_PRECISION = 0.01, 0.25
# Values that are closer than this share of the interval, about a standard error, differ only by chance.
_CHANCE = 0.25
MAX_TRIALS = 40

Edge = Literal["value", "low", "high"]
# The values that bound the interval also narrow the search for the answer.
_EDGES: tuple[Edge, ...] = ("low", "high", "value")


class Trial(Struct, frozen=True):
    """What the expectation measured at one value, in this many worlds."""

    value: float
    found: Estimate
    is_met: bool
    worlds: int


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
    """Regula falsi, with bisection where that stalls. A limit's sign is 1 for a minimum, -1 for a maximum."""

    def __init__(self, starts: list[float], limits: list[tuple[float, int]], is_whole: bool, worlds: int) -> None:
        self.trials: list[Trial] = []
        self._starts, self._limits, self._is_whole, self._worlds = starts, limits, is_whole, worlds
        # When each edge was last looked for: the width of its bracket, and how far the nearer end missed the limit.
        self._progress: dict[tuple[Edge, float], tuple[float, float]] = {}

    def add(self, trial: Trial) -> None:
        """Take the result of the value that `next_value` gave, in place of its pilot."""
        others = (each for each in self.trials if each.value != trial.value)
        self.trials = sorted([*others, trial], key=lambda each: each.value)

    def next_value(self) -> tuple[float, bool] | None:
        """The value to play next and whether a pilot may do, or None when the search is over."""
        tried = {trial.value for trial in self.trials}
        for start in self._starts:
            if start not in tried:
                return start, True
        crossed = [(limit, sign) for limit, sign in self._limits if self._bracket("value", limit, sign)]
        for trial in filter(self._is_pilot, self.trials):
            if not (crossed and all(_is_clear_of(trial, limit) for limit, _ in self._limits)):
                return trial.value, False
        for (limit, sign), edge in product(crossed, _EDGES):
            if not (bracket := self._bracket(edge, limit, sign)):
                continue
            pilots = list(filter(self._is_pilot, bracket))
            value = self._inside(bracket, edge, limit, sign) if len(tried) < MAX_TRIALS else None
            if value is not None and value not in tried:
                return value, len(pilots) == 2 and edge != "value"
            if pilots:
                return pilots[0].value, False
        return None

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

    def _is_pilot(self, trial: Trial) -> bool:
        return trial.worlds < self._worlds

    def _inside(self, bracket: tuple[Trial, Trial], edge: Edge, limit: float, sign: int) -> float | None:
        """The value that should narrow a bracket most, or None if it is narrow enough."""
        left, right = (each.value for each in bracket)
        width, precision, chance = right - left, _INTERVAL_PRECISION, 0.0
        if edge == "value":
            low, high = self._edge("low", limit, sign), self._edge("high", limit, sign)
            precision, chance = _PRECISION, 0 if low is None or high is None else _CHANCE * abs(high - low)
        if width <= max(chance, precision * max(abs(left), abs(right))):
            return None
        share, miss = _share(bracket, edge, limit), min(abs(_at(each, edge) - limit) for each in bracket)
        last_width, last_miss = self._progress.get((edge, limit), (inf, inf))
        self._progress[edge, limit] = width, miss
        if width > 0.6 * last_width and miss >= 0.6 * last_miss:
            return self._between(left, right, 0.5)
        # Close to one end, a value just past the edge leaves a bracket that is narrow enough.
        step = min(0.5, 0.9 * max(chance, precision * abs(left if share < 0.5 else right)) / width)
        return self._between(left, right, min(1 - step, max(step, share)) if step or 0 < share < 1 else 0.5)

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


def _is_clear_of(pilot: Trial, limit: float) -> bool:
    """Whether a limit is over three standard errors from a pilot. A mean that all its worlds agree on shows none."""
    margin = abs(_at(pilot, "high" if limit > pilot.found.value else "low") - pilot.found.value)
    return 0 < 1.5 * margin < abs(limit - pilot.found.value)


def _at(trial: Trial, edge: Edge) -> float:
    found: float | None = getattr(trial.found, edge)
    return trial.found.value if found is None else found


def _meets(trial: Trial, edge: Edge, limit: float, sign: int) -> bool:
    return sign * (_at(trial, edge) - limit) >= 0


def _share(bracket: tuple[Trial, Trial], edge: Edge, limit: float) -> float:
    """How far between two trials a straight line reaches the limit."""
    left, right = (_at(trial, edge) for trial in bracket)
    return (limit - left) / (right - left)
