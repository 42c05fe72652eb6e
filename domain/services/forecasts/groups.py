"""Compares groups of stored players with each other, or with a forecast. It reads one outcome at a time."""

from collections.abc import Awaitable, Callable
from datetime import datetime

from msgspec import convert
from msgspec.structs import replace

from questledger.domain.content.expressions import reference
from questledger.domain.outcomes.answers import Answer, Provenance, Query, summarize
from questledger.domain.outcomes.contexts import Manifest
from questledger.domain.ports.system import Progress
from questledger.domain.refusals import INVALID_REQUEST
from questledger.domain.services.forecasts.repository import ContextRepository
from questledger.domain.simulation.comparison import COMPARED
from questledger.domain.simulation.forecast import Forecast, scope_ids
from questledger.domain.simulation.groups import Gap, GroupComparison, gap_between, series_of
from questledger.domain.simulation.mass_grants import CapturedGrant
from questledger.domain.simulation.study import ForecastConfig

# An outcome's distribution in a group: on one day, or with None over the whole run.
_Group = Callable[[str, int | None], Awaitable[Answer]]

_PREFIXES = tuple(f"{family}_" for family in (*COMPARED, "sessions", "played_minutes"))
# Of each of these families, so many outcomes are also given by day: those with the largest gaps.
_BY_DAY = {"item_": 3, "standing_": 3, "sessions": 1}


async def stored_days(repository: ContextRepository, scope_id: str) -> int:
    """How many days a stored capture or forecast covers."""
    return (await _run_of(repository, scope_id))[1]


async def matched_to(repository: ContextRepository, scope_id: str, study: ForecastConfig) -> ForecastConfig:
    """The study, made comparable with a capture. Its bots get the same mass grants, as far as its pack has the items.

    They start on the day that the first captured player joined, unless the study states a start.
    """
    catalog = await repository.simulation((await repository.find(scope_id)).manifest)
    meta = catalog.meta if catalog else {}
    if study.stated.start is None and (start := convert(meta.get("start"), datetime | None)):
        study = replace(study, profile=replace(study.profile, start=start))
    grants = convert(meta.get("mass_grants", ()), list[CapturedGrant])
    known = (
        replace(each, items={id_: n for id_, n in each.items.items() if id_ in study.pack.items}) for each in grants
    )
    return replace(study, mass_grants=tuple(each for each in known if each.items and each.players > 0))


async def compare_groups(
    repository: ContextRepository, scope_id: str, groups: tuple[str, str], progress: Progress | None = None
) -> GroupComparison:
    """Two groups of a stored capture or forecast, each given as an expression that holds for its players."""
    manifest, days, outcome_ids = await _run_of(repository, scope_id)
    both = Query(scope_id, f"({groups[0]}) and ({groups[1]})", context_version=manifest.context_version)
    first, second = (_stored(repository, manifest, days, group) for group in groups)
    # Asking each group alone first makes an error point into the expression as it was given.
    for group in (first, second):
        await group(outcome_ids[0], None)
    if shared := round((await repository.query(both)).mean * manifest.worlds):
        raise INVALID_REQUEST(f"The groups must share no player, and {shared:,} are in both.")
    return await _compared(manifest, groups, first, second, outcome_ids, days, progress)


async def compare_with_forecast(
    repository: ContextRepository, scope_id: str, forecast: Forecast, progress: Progress | None = None
) -> GroupComparison:
    """A stored capture, and a forecast of as many days, on the outcomes that both have."""
    manifest, days, outcome_ids = await _run_of(repository, scope_id)
    if forecast.study.days != days:
        raise INVALID_REQUEST(f"{scope_id!r} covers {days} days, and the forecast {forecast.study.days}.")

    async def simulated(outcome_id: str, day: int | None) -> Answer:
        measure = forecast.measures[outcome_id]
        values = forecast.on(measure, day) if day else forecast.through(measure)
        return summarize(values, Query("", ""), Provenance(len(values), {}, "", 0))

    shared = [id_ for id_ in outcome_ids if id_ in forecast.measures]
    live = _stored(repository, manifest, days, None)
    return await _compared(manifest, (manifest.scope_id, "forecast"), live, simulated, shared, days, progress)


async def _run_of(repository: ContextRepository, scope_id: str) -> tuple[Manifest, int, list[str]]:
    context = await repository.find(scope_id)
    manifest, catalog = context.manifest, await repository.simulation(context.manifest)
    days = catalog.meta.get("days") if catalog and manifest.scope_id == manifest.season_id else None
    if type(days) is not int or "sessions" not in context.stored_ids:
        raise INVALID_REQUEST(f"{scope_id!r} is not a season that `outcomes capture` or `simulate --scope` stored.")
    return manifest, days, [id_ for id_ in context.stored_ids if f"{id_}_".startswith(_PREFIXES)]


def _stored(repository: ContextRepository, manifest: Manifest, days: int, given: str | None) -> _Group:
    scopes = scope_ids(manifest.scope_id, days)

    async def answer(outcome_id: str, day: int | None) -> Answer:
        expression = reference(outcome_id, scopes[day] if day else None)
        return await repository.query(Query(manifest.scope_id, expression, given, manifest.context_version))

    return answer


async def _compared(
    manifest: Manifest,
    names: tuple[str, str],
    first: _Group,
    second: _Group,
    outcome_ids: list[str],
    days: int,
    progress: Progress | None,
) -> GroupComparison:
    gaps, players, total = list[Gap](), (0, 0), len(outcome_ids) + sum(_BY_DAY.values()) * days
    report = progress or (lambda *_: None)
    for done, id_ in enumerate(outcome_ids):
        one, other = await first(id_, None), await second(id_, None)
        players = one.worlds, other.worlds
        gaps += filter(None, [gap_between(id_, one, other)])
        report(done, total)
    gaps.sort(key=lambda gap: (not gap.is_clear, -abs(gap.effect_size)))
    series = {}
    for prefix, count in _BY_DAY.items():
        for id_ in [gap.outcome_id for gap in gaps if gap.outcome_id.startswith(prefix)][:count]:
            by_day = [[await group(id_, day) for day in range(1, days + 1)] for group in (first, second)]
            series[id_] = series_of(by_day[0]), series_of(by_day[1])
            report(len(outcome_ids) + len(series) * days, total)
    report(total, total)
    return GroupComparison(manifest.scope_id, names, players, days, gaps, len(outcome_ids) - len(gaps), series)
