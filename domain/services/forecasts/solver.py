"""Solves for one number of a pack: plays the values that the search asks for."""

from collections.abc import Callable, Coroutine

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.pack import Pack
from questledger.domain.content.suggestions import Suggester
from questledger.domain.content.validation.findings import safe_text
from questledger.domain.content.values import content_id
from questledger.domain.refusals import INVALID_REQUEST, Refused
from questledger.domain.simulation.estimates import MIN_WORLDS
from questledger.domain.simulation.forecast import Forecast
from questledger.domain.simulation.solving import Search, Solution, Trial
from questledger.domain.simulation.study import ForecastConfig
from questledger.domain.simulation.verdicts import Verdict, verdicts_on

Play = Callable[[ForecastConfig], Coroutine[None, None, Forecast]]

_RANGE_FACTOR = 10
_HALVINGS = 20
_PILOT_WORLDS = 20


class Unknown(Struct, frozen=True):
    """A number of a pack. `pack_with` gives the pack with another value there, or refuses one that is not valid."""

    path: str
    current: float
    is_whole: bool
    pack_with: Callable[[float], Pack]


async def solve(
    study: ForecastConfig, unknown: Unknown, expectation_id: str, play: Play, between: tuple[float, float] | None = None
) -> Solution:
    """Where an expectation just holds. The default range is a tenth to ten times the value, as far as it is valid."""
    expectations = study.pack.expectations
    if (expectation := expectations.get(id_ := content_id(expectation_id))) is None:
        raise INVALID_REQUEST(f"The pack has no expectation '{safe_text(id_)}'{Suggester(expectations).hint(id_)}")
    if unknown.path.startswith(("expectations", "profile")):
        raise INVALID_REQUEST(f"{unknown.path} is not a rule of the game. Name a number that players meet.")
    if study.worlds < MIN_WORLDS:
        raise INVALID_REQUEST(f"Solving needs at least {MIN_WORLDS} worlds, to give an interval.")
    low, high = _checked(unknown, between) if between else _default_range(unknown)
    bounds = (
        (expectation.at_least, 1),
        (expectation.at_least_percent, 1),
        (expectation.at_most, -1),
        (expectation.at_most_percent, -1),
    )
    starts = [low, high, *([unknown.current] if low < unknown.current < high else [])]
    limits = [(limit, sign) for limit, sign in bounds if limit is not None]
    search, expected = Search(starts, limits, unknown.is_whole, study.worlds), ""
    pilot_worlds = max(_PILOT_WORLDS, study.worlds // 10)
    pilot = replace(study, worlds=pilot_worlds, goal_worlds=min(study.goal_worlds, pilot_worlds // 2))

    async def verdict_at(value: float, size: ForecastConfig) -> Verdict:
        pack = replace(unknown.pack_with(value), expectations={id_: expectation})
        return verdicts_on(await play(replace(size, pack=pack, days=expectation.by_day)))[0]

    while wanted := search.next_value():
        value, may_be_pilot = wanted
        size = pilot if may_be_pilot and 4 * pilot.worlds <= study.worlds else study
        verdict = await verdict_at(value, size)
        if verdict.estimate is None and size is pilot:
            # None of its few worlds met the expectation's `given`.
            verdict = await verdict_at(value, size := study)
        if verdict.estimate is None:
            raise INVALID_REQUEST(f"With {unknown.path} at {value:,}, {id_} has {verdict.found}")
        search.add(Trial(value, verdict.estimate, verdict.result == "met", size.worlds))
        expected = verdict.expected
    met = {trial.is_met for trial in search.trials}
    return Solution(
        path=unknown.path,
        expectation_id=id_,
        expected=expected,
        current=unknown.current,
        searched=(low, high),
        worlds=study.worlds,
        days=expectation.by_day,
        result="solved" if len(met) > 1 else "always" if True in met else "never",
        crossings=search.crossings() if len(met) > 1 else [],
        trials=search.trials,
    )


def _checked(unknown: Unknown, between: tuple[float, float]) -> tuple[float, float]:
    low, high = between
    if not -(10**17) < low < high < 10**17:
        raise INVALID_REQUEST("The range needs two finite numbers, the lower one first.")
    if unknown.is_whole:
        if low % 1 or high % 1:
            raise INVALID_REQUEST(f"{unknown.path} is a whole number, so the ends of its range must be too.")
        low, high = int(low), int(high)
    for end in (low, high):
        unknown.pack_with(end)
    return low, high


def _default_range(unknown: Unknown) -> tuple[float, float]:
    ends = (unknown.current / _RANGE_FACTOR, unknown.current * _RANGE_FACTOR or _RANGE_FACTOR**2)
    low, high = sorted(_furthest_valid(unknown, end) for end in ends)
    return low, high


def _furthest_valid(unknown: Unknown, end: float) -> float:
    good, bad, value = unknown.current, end, end
    for _ in range(_HALVINGS):
        if (value := round(value) if unknown.is_whole else float(f"{value:.4g}")) == good:
            break
        try:
            unknown.pack_with(value)
        except Refused:
            if value == bad != end:
                break
            bad = value
        else:
            good = value
        value = (good + bad) / 2
    return good
