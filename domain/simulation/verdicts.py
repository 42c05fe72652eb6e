"""Whether a forecast meets a pack's expectations. Each is an outcome expression, evaluated as a query would be."""

from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct

from questledger.domain.content.assets import BALANCE_KINDS
from questledger.domain.content.expressions import parse, reference
from questledger.domain.content.measures import Measure, day_scope
from questledger.domain.content.pack import Expectation, Milestones
from questledger.domain.content.validation.findings import safe_text
from questledger.domain.outcomes.catalogs import TemplateCatalog
from questledger.domain.outcomes.contexts import Column, Manifest, OutcomeContext, ScopeType
from questledger.domain.outcomes.evaluation import evaluate
from questledger.domain.outcomes.plans import UNKNOWN_OUTCOME, Plan
from questledger.domain.refusals import Refused
from questledger.domain.simulation.estimates import Estimate, figure, mean_of, percent_true
from questledger.domain.simulation.forecast import Forecast

_RUN = "forecast"


class Verdict(Struct, frozen=True):
    """One expectation, in words, and what was found. One that looks past the run's last day is `untested`."""

    id: str
    result: Literal["met", "failed", "untested"]
    expected: str
    found: str
    interval: str = ""
    estimate: Estimate | None = None

    def __str__(self) -> str:
        interval = f" (95% interval {self.interval})" if self.interval else ""
        return f"{self.id}: expected {self.expected}; found {self.found}{interval}"


def verdicts_on(forecast: Forecast) -> list[Verdict]:
    """A verdict on each of the pack's expectations."""
    if not (expectations := forecast.study.pack.expectations):
        return []
    ids = {measure: outcome_id for outcome_id, measure in forecast.measures.items()}
    manifest = Manifest(
        context_id=_RUN,
        scope_id=_RUN,
        scope_type=ScopeType.SEASON,
        season_id=_RUN,
        context_version=1,
        world_set=_RUN,
        worlds=forecast.study.worlds,
        outcome_count=len(ids),
        size_bytes=forecast.size_bytes,
        published_at=datetime.min.replace(tzinfo=UTC),
    )
    context = OutcomeContext(manifest, dict.fromkeys(forecast.measures), {})
    return [_verdict(forecast, context, id_, expectation, ids) for id_, expectation in expectations.items()]


def _verdict(
    forecast: Forecast, context: OutcomeContext, id_: str, expectation: Expectation, ids: dict[Measure, str]
) -> Verdict:
    text = _as_expression(expectation.reach, ids) if expectation.reach else expectation.where or expectation.mean or ""
    is_mean = expectation.mean is not None
    low = expectation.at_least if is_mean else expectation.at_least_percent
    high = expectation.at_most if is_mean else expectation.at_most_percent
    unit = "" if is_mean else "%"
    limits = " and ".join(
        f"{words} {limit:,.10g}{unit}" for words, limit in (("at least", low), ("at most", high)) if limit is not None
    )
    expected = f"a mean {_line(text)} of {limits}" if is_mean else f"{limits} of players with {_line(text)}"
    expected += f" by day {expectation.by_day}" + (f", given {_line(expectation.given)}" if expectation.given else "")
    if expectation.by_day > forecast.study.days:
        return Verdict(id_, "untested", expected, f"nothing: the run ends on day {forecast.study.days}")
    try:
        values = _values(forecast, context, text, expectation.given, expectation.by_day)
    except Refused as refused:
        if forecast.study.is_capture and refused.refusal.code == UNKNOWN_OUTCOME.name:
            return Verdict(id_, "untested", expected, "nothing: it names an outcome that was not captured")
        return Verdict(id_, "failed", expected, f"no answer. {refused}")
    estimate = mean_of(values) if is_mean else percent_true(values)
    interval = ""
    if estimate.low is not None and estimate.high is not None:
        interval = f"{figure(estimate.low)} to {figure(estimate.high)}{unit}"
    met = (low is None or estimate.value >= low) and (high is None or estimate.value <= high)
    return Verdict(id_, "met" if met else "failed", expected, figure(estimate.value) + unit, interval, estimate)


def _values(forecast: Forecast, context: OutcomeContext, text: str, given: str | None, last_day: int) -> Column:
    days = {day_scope(day): day for day in range(1, last_day + 1)}
    plan = Plan(dict.fromkeys((_RUN, *days), context), TemplateCatalog(), {})
    result, condition = plan.add(parse(text), _RUN), plan.add(parse(given, "`given`"), _RUN) if given else None

    def column(scope_id: str, outcome_id: str) -> Column:
        measure = forecast.measures[outcome_id]
        return forecast.through(measure, last_day) if scope_id == _RUN else forecast.on(measure, days[scope_id])

    columns = {scope_id: {id_: column(scope_id, id_) for id_ in ids} for scope_id, ids in plan.leaves.items()}
    return evaluate(plan, columns, forecast.study.worlds, result, condition)


def _as_expression(reach: Milestones, ids: dict[Measure, str]) -> str:
    """The expression that a `reach` is short for."""
    completed = dict.fromkeys(reach.completed, 1) if isinstance(reach.completed, tuple) else reach.completed
    floors = {f"peak_{kind.unit}": kind.of(reach) for kind in BALANCE_KINDS} | {"completions": completed}
    parts = [f"{reference(ids[name, id_])} >= {n}" for name, amounts in floors.items() for id_, n in amounts.items()]
    for id_, standing in reach.standing.items():
        name, sign = ("peak_standing", ">=") if standing >= 0 else ("lowest_standing", "<=")
        parts.append(f"{reference(ids[name, id_])} {sign} {standing}")
    return " and ".join(parts + [reference(ids["reached", id_, rank_id]) for id_, rank_id in reach.rank.items()])


def _line(text: str) -> str:
    return safe_text(" ".join(text.split()))
