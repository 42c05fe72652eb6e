"""What differs between two groups of players that share nobody: live and forecast, or the arms of an experiment."""

from collections.abc import Sequence
from math import hypot, sqrt

from msgspec import Struct

from questledger.domain.outcomes.answers import Answer
from questledger.domain.simulation.estimates import MIN_WORLDS, Estimate, t_quantile
from questledger.domain.simulation.report import PercentileSeries


class Gap(Struct, frozen=True):
    """One outcome in two groups. `change` is the second mean less the first, and `effect_size` is Cohen's d.

    It `is_clear` if the interval leaves out zero. `reached_` outcomes are in percent.
    """

    outcome_id: str
    means: tuple[float, float]
    medians: tuple[float, float]
    change: Estimate
    effect_size: float
    is_clear: bool


class GroupComparison(Struct, frozen=True):
    """Two groups over their first `days`: the outcomes that differ, the largest gap first, and some of them by day."""

    scope_id: str
    names: tuple[str, str]
    players: tuple[int, int]
    days: int
    gaps: list[Gap]
    identical: int
    series: dict[str, tuple[PercentileSeries, PercentileSeries]]


def gap_between(outcome_id: str, first: Answer, second: Answer) -> Gap | None:
    """The gap, with Welch's interval. None if both groups have one and the same value."""
    if first.minimum == first.maximum == second.minimum == second.maximum:
        return None
    unit, both = 100 if outcome_id.startswith("reached_") else 1, (first, second)
    difference, errors = (second.mean - first.mean) * unit, [(each.standard_error or 0) * unit for each in both]
    change, error = Estimate(difference), hypot(*errors)
    if min(first.worlds, second.worlds) >= MIN_WORLDS:
        parts = sum((own / error) ** 4 / (each.worlds - 1) for own, each in zip(errors, both, strict=True) if error)
        margin = error and t_quantile(1 / parts) * error
        change = Estimate(difference, difference - margin, difference + margin)
    spread = sqrt(sum(own**2 * each.worlds for own, each in zip(errors, both, strict=True)) / 2)
    return Gap(
        outcome_id,
        (first.mean * unit, second.mean * unit),
        (first.quantiles["0.5"] * unit, second.quantiles["0.5"] * unit),
        change,
        # Two groups that each have one value differ by more than any spread.
        difference / max(spread, abs(difference) / 100),
        change.excludes_zero,
    )


def series_of(days: Sequence[Answer]) -> PercentileSeries:
    """An outcome by day, from each day's answer with the default quantiles."""
    levels = ("0.05", "0.25", "0.5", "0.75", "0.95")
    return PercentileSeries([day.mean for day in days], *([day.quantiles[level] for day in days] for level in levels))
