"""What differs between two packs, played by the same players with the same random numbers."""

import numpy as np
from msgspec import Struct

from questledger.domain.content.assets import BALANCE_KINDS, ITEM
from questledger.domain.content.diff import Difference, diff_packs
from questledger.domain.content.measures import Measure
from questledger.domain.outcomes.contexts import Column
from questledger.domain.simulation.estimates import Estimate, mean_of
from questledger.domain.simulation.forecast import Forecast
from questledger.domain.simulation.report import ForecastReport, report_of

# The other measures are derived from these, or cannot differ.
COMPARED = (
    *("item", "earned", "spent"),
    *(kind.unit for kind in BALANCE_KINDS if kind is not ITEM),
    *("standing", "reached", "restricted_days_to"),
    *("idle_minutes", "empty_sessions", "contracts_completed", "contracts_lost", "completions"),
)


class OutcomeDiff(Struct, frozen=True):
    """A mean before and after, and the mean change within a world. It `moved` if the interval leaves out zero.

    `reached_` outcomes are in percent. Times to a rank are `restricted_days_to_` outcomes, which count every world.
    """

    outcome_id: str
    worlds: int
    old: float
    new: float
    change: Estimate
    moved: bool


class Comparison(Struct, frozen=True):
    """Two reports, the edits between their packs, and every outcome that differs in any world."""

    old: ForecastReport
    new: ForecastReport
    edits: list[Difference]
    shifts: list[OutcomeDiff]
    identical: int


def comparison_of(old: Forecast, new: Forecast) -> Comparison:
    """Compare the forecasts of two studies that `studies_of` made together."""
    ids = {measure: outcome_id for each in (old, new) for outcome_id, measure in each.measures.items()}
    old_has, new_has = set(old.measures.values()), set(new.measures.values())
    shifts, identical = [], 0
    for measure in sorted((each for each in ids if each[0] in COMPARED), key=lambda each: COMPARED.index(each[0])):
        before, after = _column(old, measure, measure in old_has), _column(new, measure, measure in new_has)
        paired = ~np.isnan(before + after)
        before, after = before[paired], after[paired]
        if np.array_equal(before, after):
            identical += bool(len(before))
            continue
        change = mean_of(after - before)
        moved = change.excludes_zero
        shifts.append(OutcomeDiff(ids[measure], len(before), float(before.mean()), float(after.mean()), change, moved))
    return Comparison(report_of(old), report_of(new), diff_packs(old.study.pack, new.study.pack), shifts, identical)


def _column(forecast: Forecast, measure: Measure, is_measured: bool) -> Column:
    if not is_measured:
        return np.full(forecast.study.worlds, np.nan if measure[0] == "restricted_days_to" else 0.0)
    return forecast.through(measure).astype(np.float64) * (100 if measure[0] == "reached" else 1)
