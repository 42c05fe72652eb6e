"""What a forecast says about an economy."""

from collections import Counter, defaultdict
from datetime import datetime

import numpy as np
from msgspec import Struct

from questledger.domain.content.values import ContentId
from questledger.domain.outcomes.contexts import Column
from questledger.domain.players.changes import PENALTY_SOURCES
from questledger.domain.simulation.assumptions import Assumption, currencies
from questledger.domain.simulation.estimates import Estimate, percent_true
from questledger.domain.simulation.forecast import Forecast
from questledger.domain.simulation.loop_actions import repeatable_actions
from questledger.domain.simulation.loops import Loop, LoopSearch
from questledger.domain.simulation.verdicts import Verdict, verdicts_on

# So many items, the most paid first, and so many factions are also given for each kind of player.
_SPLIT_BY_KIND = 12
_CAUSES = {
    "contract_completion": "{}",
    "rank_reward": "rank {}",
    "hand_in": "handed in for {}",
    "grant": "granted by the game",
    "spend": "spent in the game",
    "cost": "cost of {}",
    "refund": "refund of {}",
    "mass_grant": "mass grant {}",
    **dict.fromkeys(PENALTY_SOURCES.values(), "penalty of {}"),
}


class PercentileSeries(Struct, frozen=True):
    """A measure's mean and percentiles over all players, for each day."""

    mean: list[float]
    p5: list[float]
    p25: list[float]
    p50: list[float]
    p75: list[float]
    p95: list[float]


class Economy(Struct, frozen=True):
    """One item. `sources` and `sinks` give the mean per player over the run, by cause, the largest first."""

    item_id: ContentId
    name: str
    earned: PercentileSeries
    spent: PercentileSeries
    balance: PercentileSeries
    sources: dict[str, float]
    sinks: dict[str, float]


class RankProgress(Struct, frozen=True):
    """The percent who reach a rank, and the days by which 10, 50 and 90 percent of all players have, if they do."""

    faction_id: ContentId
    rank_id: ContentId
    reached: Estimate
    day_p10: int | None
    day_p50: int | None
    day_p90: int | None


class Usage(Struct, frozen=True):
    """How much a template was played. `cause` is given for one that nobody finished."""

    template_id: ContentId
    offered_percent: float
    finished_percent: float
    completions: float
    losses: float
    cause: str | None


class Cohort(Struct, frozen=True):
    """The players of one kind. The `stranded` had nothing at all to do on the last day that they played."""

    kind: str
    players: int
    minutes_per_day: float
    completions_per_day: float
    idle_percent: float
    ran_out_percent: float
    stranded_percent: float


class KindSummary(Struct, frozen=True):
    """The balances, standings and ranks of one kind of player."""

    kind: str
    balances: dict[ContentId, PercentileSeries]
    standings: dict[ContentId, PercentileSeries]
    ranks: list[RankProgress]


class LoopCoverage(Struct, frozen=True):
    """What the search for loops left out: templates that are `hidden`, or that no bot completed."""

    hidden: list[ContentId]
    never_completed: list[ContentId]
    is_complete: bool


class ForecastReport(Struct, frozen=True, kw_only=True):
    """A forecast in summary. `ran_out_percent` is, for each day, the share of those who played that ran out of work."""

    pack_name: str | None
    worlds: int
    days: int
    seed: int
    start: datetime
    commands: int
    assumptions: list[Assumption]
    economies: list[Economy]
    standings: dict[ContentId, PercentileSeries]
    ranks: list[RankProgress]
    templates: list[Usage]
    never_offered: list[ContentId]
    never_finished: list[ContentId]
    cohorts: list[Cohort]
    ran_out_percent: list[float]
    loops: list[Loop]
    verdicts: list[Verdict]
    # None in a report that version 0.1.0 stored.
    loop_coverage: LoopCoverage | None = None
    kinds: list[KindSummary] = []
    # A capture has real players, so no assumptions, loops or idle time, and `offered` means taken.
    is_capture: bool = False


def report_of(forecast: Forecast) -> ForecastReport:
    """Summarize a forecast."""
    study, totals = forecast.study, forecast.totals
    assert study.profile.start
    templates = _usages(forecast)
    played, idle = forecast.daily("sessions") > 0, forecast.daily("idle_minutes") > 0
    search = LoopSearch([] if study.is_capture else repeatable_actions(study, totals))
    economies = _economies(forecast)
    hidden = [id_ for id_, template in study.pack.templates.items() if template.hidden]
    unplayed = [id_ for id_, each in study.pack.templates.items() if not (each.hidden or totals["completed", id_])]
    return ForecastReport(
        pack_name=study.pack.name,
        worlds=study.worlds,
        days=study.days,
        seed=study.seed,
        start=study.profile.start,
        commands=int(forecast.through(("commands",)).sum()),
        assumptions=forecast.assumptions,
        economies=economies,
        standings={id_: percentiles_of(forecast.daily("standing", id_)) for id_ in study.pack.factions},
        ranks=_rank_progress(forecast, np.ones(study.worlds, bool)),
        templates=templates,
        never_offered=[each.template_id for each in templates if not each.offered_percent],
        never_finished=[each.template_id for each in templates if each.offered_percent and not each.finished_percent],
        cohorts=_cohorts(forecast),
        ran_out_percent=(100 * idle.sum(axis=1) / np.maximum(played.sum(axis=1), 1)).tolist(),
        loops=search.loops,
        loop_coverage=LoopCoverage(hidden, unplayed, search.is_complete),
        verdicts=verdicts_on(forecast),
        kinds=_kinds(forecast, [each.item_id for each in economies]),
        is_capture=study.is_capture,
    )


def percentiles_of(table: Column) -> PercentileSeries:
    """The daily percentiles of an array of days by worlds, such as `Forecast.daily` gives."""
    values = table.astype(np.float64)
    return PercentileSeries(values.mean(axis=1).tolist(), *np.percentile(values, (5, 25, 50, 75, 95), axis=1).tolist())


def _economies(forecast: Forecast) -> list[Economy]:
    pack, flows = forecast.study.pack, defaultdict[tuple[str, str], Counter[str]](Counter)
    for key, amount in sorted(forecast.totals.items()):
        if key[0] in ("in", "out"):
            direction, item_id, kind, subject = key
            flows[direction, item_id][_CAUSES.get(kind, kind.replace("_", " ")).format(subject)] += amount

    def by_cause(direction: str, item_id: str) -> dict[str, float]:
        return {cause: amount / forecast.study.worlds for cause, amount in flows[direction, item_id].most_common()}

    return [
        Economy(
            id_,
            pack.items[id_].name or id_,
            percentiles_of(forecast.daily("earned", id_)),
            percentiles_of(forecast.daily("spent", id_)),
            percentiles_of(forecast.daily("item", id_)),
            by_cause("in", id_),
            by_cause("out", id_),
        )
        for id_ in dict.fromkeys([*currencies(pack), *pack.items])
        if flows["in", id_] or forecast.daily("peak_item", id_).any()
    ]


def _kinds(forecast: Forecast, item_ids: list[ContentId]) -> list[KindSummary]:
    study = forecast.study
    groups = {kind: among for kind in study.profile.players if (among := forecast.through(("kind", kind))).any()}
    return [
        KindSummary(
            kind,
            {id_: percentiles_of(forecast.daily("item", id_)[:, among]) for id_ in item_ids[:_SPLIT_BY_KIND]},
            {
                id_: percentiles_of(forecast.daily("standing", id_)[:, among])
                for id_ in list(study.pack.factions)[:_SPLIT_BY_KIND]
            },
            _rank_progress(forecast, among),
        )
        for kind, among in groups.items()
    ]


def _rank_progress(forecast: Forecast, among: Column) -> list[RankProgress]:
    progress = []
    for faction_id, faction in forecast.study.pack.factions.items():
        for rank_id in sorted(faction.ranks, key=lambda id_: faction.ranks[id_].from_):
            days = np.nan_to_num(forecast.through(("days_to", faction_id, rank_id))[among], nan=np.inf)
            if days.any():
                found = np.quantile(days, (0.1, 0.5, 0.9), method="inverted_cdf")
                early, median, late = (int(day) if np.isfinite(day) else None for day in found)
                progress.append(RankProgress(faction_id, rank_id, percent_true(np.isfinite(days)), early, median, late))
    return progress


def _usages(forecast: Forecast) -> list[Usage]:
    totals, worlds = forecast.totals, forecast.study.worlds
    unmet_by_template = {
        key[1]: key[2] for _, key in sorted((count, key) for key, count in totals.items() if key[0] == "unmet")
    }
    usages = []
    for id_, template in forecast.study.pack.templates.items():
        finished = int(np.count_nonzero(forecast.daily("completions", id_)[-1]))
        endings = {status: count for status in ("failed", "expired", "abandoned") if (count := totals[status, id_])}
        if finished:
            cause = None
        elif totals["issued", id_]:
            cause = ", ".join(f"{word} {n:,}" for word, n in {"taken": totals["issued", id_], **endings}.items())
        elif forecast.study.is_capture:
            cause = "never taken"
        elif id_ in unmet_by_template:
            cause = f"unmet: {unmet_by_template[id_]}"
        else:
            cause = "never chosen" if totals["offered", id_] else "never found" if template.hidden else "never drawn"
        offered, done = 100 * totals["offered", id_] / worlds, totals["completed", id_] / worlds
        usages.append(Usage(id_, offered, 100 * finished / worlds, done, sum(endings.values()) / worlds, cause))
    return usages


def _cohorts(forecast: Forecast) -> list[Cohort]:
    study, sessions = forecast.study, forecast.daily("sessions")
    last = study.days - 1 - np.argmax(sessions[::-1] > 0, axis=0), np.arange(study.worlds)
    stranded = (sessions[last] > 0) & (forecast.daily("empty_sessions")[last] == sessions[last])
    minutes, idle, done = (
        forecast.through((name,)) for name in ("played_minutes", "idle_minutes", "contracts_completed")
    )
    groups: dict[str, Column] = {kind: forecast.through(("kind", kind)) for kind in study.profile.players}
    if len(groups) > 1:
        groups["(all)"] = np.ones(study.worlds, bool)
    return [
        Cohort(
            kind,
            int(among.sum()),
            float(minutes[among].mean()) / study.days,
            float(done[among].mean()) / study.days,
            100 * int(idle[among].sum()) / max(1, int(minutes[among].sum())),
            100 * float((idle[among] > 0).mean()),
            100 * float(stranded[among].mean()),
        )
        for kind, among in groups.items()
        if among.any()
    ]
