"""The profile that real players' journals imply, as far as it can be counted directly."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from math import ceil, sqrt
from statistics import fmean, median_low
from typing import TypeVar

from msgspec import json
from msgspec.structs import replace

from questledger.domain.content.assets import ASSET_KINDS, REPUTATION, Amounts, AssetKind
from questledger.domain.content.measures import DEFAULT_KINDS
from questledger.domain.content.pack import Objective, Pack
from questledger.domain.content.profile import (
    MAX_DAYS,
    MAX_FILTERS,
    MAX_PER_HOUR,
    Bundle,
    EventRate,
    FilteredRate,
    PlayerKind,
    Profile,
    TemplateHabit,
)
from questledger.domain.content.values import MAX_QUANTITY, MAX_STANDING, ContentId, Range
from questledger.domain.simulation.assumptions import completed_profile
from questledger.domain.simulation.live.evidence import ERRAND, Evidence, Task
from questledger.domain.simulation.live.kinds import Pattern, find_kinds
from questledger.domain.simulation.live.regressions import fitted_facts, rounded
from questledger.domain.simulation.live.spenders import fitted_spending
from questledger.domain.simulation.yields import middle

# A filter needs this many events for a rate of its own.
_STEPS_FOR_A_RATE = 10
# A kind's success at a template leans on everyone's as if on this many more contracts.
_SUCCESS_PRIOR = 10
_MAX_BUNDLE = 256
_Key = TypeVar("_Key")

# The players of each kind.
Members = dict[ContentId, list[Evidence]]


def counted_profile(pack: Pack, players: Sequence[Evidence], population: int = 0) -> tuple[Profile, Members]:
    """A profile whose bots take every offer, and who is of each kind. `calibration` finds choices and speed.

    If the players are a sample, `population` is how many they were drawn from.
    """
    patterns, drawn = find_kinds([each.attendance for each in players])
    groups = [
        (pattern, [each for each, at in zip(players, drawn, strict=True) if at == index])
        for index, pattern in enumerate(patterns)
    ]
    groups = sorted((each for each in groups if each[1]), key=lambda each: _minutes_a_day(*each))
    events, names = _ambient_rates(pack, players) | _event_rates(pack, players), _names(len(groups))
    endings = _summed(each.endings for each in players)
    claims = _summed(each.claims for each in players)
    claimed = {id_ for id_, count in claims.items() if 2 * count > endings[id_, True]}
    joins = Counter(each.joined.toordinal() for each in players)
    first = max(min(joins), max(joins) - MAX_DAYS + 1)
    spending = fitted_spending(pack, [[each.visits for each in members] for _, members in groups])
    profile = Profile(
        start=datetime.fromordinal(first),
        joining=tuple(joins[day] for day in range(first, max(joins) + 1)),
        events=events,
        facts=fitted_facts(pack, [each.visits for each in players]),
        players={
            name: replace(_kind(pack, endings, claimed, *group), spending=rules)
            for name, group, rules in zip(names, groups, spending, strict=True)
        },
        each_session=_each_session(pack, players, events),
        players_per_goal=_players_per_goal(pack, players, max(population, len(players))),
    )
    return profile, {name: members for name, (_, members) in zip(names, groups, strict=True)}


def _each_session(pack: Pack, players: Sequence[Evidence], rates: dict[ContentId, EventRate]) -> tuple[ContentId, ...]:
    """Of the events that a forecast would assume to open a session, those that the game does report."""
    assumed = completed_profile(Profile(events=rates), [pack]).each_session or ()
    return tuple(event for event in assumed if any(event in each.events for each in players))


def _players_per_goal(pack: Pack, players: Sequence[Evidence], population: int) -> dict[ContentId, int]:
    """Everyone, or a player and as many of the others as two contributors' chance of being in one group gives."""
    sharing = {}
    for id_, goal in pack.goals.items():
        sizes = Counter(each.groups[id_] for each in players if id_ in each.groups)
        if not goal.group_by:
            sharing[id_] = population
        elif (count := sizes.total()) > 1:
            together = sum(size * (size - 1) for size in sizes.values()) / (count * (count - 1))
            sharing[id_] = 1 + round(together * (population - 1))
    return sharing


def _minutes_a_day(pattern: Pattern, members: list[Evidence]) -> float:
    minutes = fmean(visit.minutes for each in members for visit in each.visits)
    return pattern.plays * (1 + pattern.extra_sessions) * minutes


def _names(count: int) -> list[ContentId]:
    """The usual names from the lightest player to the heaviest, so that expectations which use them keep working."""
    if count < len(DEFAULT_KINDS):
        return list(map(ContentId, DEFAULT_KINDS[2 - count : 2]))
    names = [DEFAULT_KINDS[at * len(DEFAULT_KINDS) // count] for at in range(count)]
    return [
        ContentId(f"{name}_{nth}" if (nth := names[: at + 1].count(name)) > 1 else name)
        for at, name in enumerate(names)
    ]


def _kind(
    pack: Pack,
    all_endings: Counter[tuple[ContentId, bool]],
    claimed: set[ContentId],
    pattern: Pattern,
    members: list[Evidence],
) -> PlayerKind:
    visits = [visit for each in members for visit in each.visits]
    per_day = rounded(min(48.0, 1 + pattern.extra_sessions))
    steps, seconds = _time_spent(members)
    endings, multipliers = _summed(each.endings for each in members), _summed(each.multipliers for each in members)
    found = max((endings[id_, True] for id_, template in pack.templates.items() if template.hidden), default=0)
    income, starts_with = _gifts(pack, members)
    return PlayerKind(
        share=max(1, round(1000 * pattern.share)),
        days_percent=rounded(100 * pattern.plays),
        sessions_per_day=per_day,
        session_minutes=_span(Counter(visit.minutes for visit in visits), 1440 // ceil(per_day)),
        quit_percent=tuple(rounded(100 * each) for each in pattern.quits),
        errand_minutes=rounded(min(1440, max(0.1, seconds[ERRAND] / steps[ERRAND] / 60))) if steps[ERRAND] else 4.0,
        success_percent=rounded(100 * sum(n for (_, won), n in endings.items() if won) / endings.total())
        if endings
        else 100.0,
        # Generous, since calibration can only lower it.
        hidden_percent=rounded(min(100.0, 400 * found / len(visits))),
        multiplier_percent=round(fmean(multipliers, multipliers.values())) if multipliers else 100,
        income=income,
        starts_with=starts_with,
        templates={
            id_: TemplateHabit(
                success_percent=_success_percent(id_, endings, all_endings),
                errand_minutes=0.0 if id_ in claimed else None,
            )
            for id_ in pack.templates
            if all_endings[id_, True] or all_endings[id_, False]
        },
    )


def _success_percent(
    id_: ContentId, own: Counter[tuple[ContentId, bool]], everyone: Counter[tuple[ContentId, bool]]
) -> float:
    usual = everyone[id_, True] / (everyone[id_, True] + everyone[id_, False])
    return rounded(
        100 * (own[id_, True] + _SUCCESS_PRIOR * usual) / (own[id_, True] + own[id_, False] + _SUCCESS_PRIOR)
    )


def _event_rates(pack: Pack, players: Sequence[Evidence]) -> dict[ContentId, EventRate]:
    """How fast everyone advances objectives, by type of event and by filter."""
    steps, seconds = _time_spent(players)
    tasks = defaultdict[ContentId, defaultdict[bytes, list[Task]]](lambda: defaultdict(list))
    for task in sorted(steps.keys() - {ERRAND}):
        objective = _objective(pack, task)
        tasks[ContentId(objective.event or "")][json.encode(objective.where, order="sorted")].append(task)
    amounts = _by_event(each.amounts for each in players)

    def rate(event: ContentId, among: list[Task]) -> float:
        hours = sum(seconds[task] for task in among) / 3600
        return _per_hour(sum(steps[task] for task in among), hours, amounts[event] or Counter([1]))

    return {
        event: EventRate(
            per_hour=rate(event, [task for among in filters.values() for task in among]),
            amount=_span(amounts[event] or Counter([1])),
            filters=tuple(
                FilteredRate(where=_objective(pack, among[0]).where, per_hour=rate(event, among))
                for among in filters.values()
                if len(filters) > 1 and sum(steps[task] for task in among) >= _STEPS_FOR_A_RATE
            )[:MAX_FILTERS],
        )
        for event, filters in sorted(tasks.items())
    }


def _ambient_rates(pack: Pack, players: Sequence[Evidence]) -> dict[ContentId, EventRate]:
    """How often the events come that counters and shared goals hear, and that no objective asks for."""
    pursued = {objective.event for template in pack.templates.values() for objective in template.objectives.values()}
    assumed, hours = completed_profile(Profile(), [pack]).events, sum(each.attendance.minutes for each in players) / 60
    return {
        event: EventRate(
            per_hour=_per_hour(amounts.total(), hours, amounts),
            amount=_span(amounts),
            ambient=True,
            attributes=assumed[event].attributes if event in assumed else {},
        )
        for event, amounts in sorted(_by_event(each.ambient for each in players).items())
        if event not in pursued
    }


def _by_event(counters: Iterable[Counter[tuple[ContentId, int]]]) -> dict[ContentId, Counter[int]]:
    amounts = defaultdict[ContentId, Counter[int]](Counter)
    for (event, amount), count in _summed(counters).items():
        amounts[event][max(1, amount)] += count
    return amounts


def _per_hour(events: int, hours: float, amounts: Counter[int]) -> float:
    # A range has a whole or half number for its mean, and the rate makes up the difference.
    scale = fmean(amounts, amounts.values()) / middle(_span(amounts))
    return rounded(min(MAX_PER_HOUR, max(0.001, scale * events / max(hours, 1e-9))))


def _objective(pack: Pack, task: Task) -> Objective:
    return pack.templates[ContentId(task[0])].objectives[ContentId(task[1])]


def _time_spent(players: Sequence[Evidence]) -> tuple[Counter[Task], dict[Task, float]]:
    seconds = defaultdict[Task, float](float)
    for each in players:
        for task, spent in each.seconds.items():
            seconds[task] += spent
    return _summed(each.steps for each in players), seconds


def _gifts(pack: Pack, members: list[Evidence]) -> tuple[Bundle | None, Bundle | None]:
    """The mean gift of a session after the first, and what the median player has before the first one's."""
    sessions = sum(each.attendance.sessions - 1 for each in members)

    def income(kind: AssetKind) -> Amounts:
        total = _summed(Counter(kind.of(each.gifts)) for each in members)
        return {id_: round(amount / max(1, sessions)) for id_, amount in total.items()}

    def start(kind: AssetKind) -> Amounts:
        held, usual = [kind.of(each.imported + each.welcome) for each in members], income(kind)
        ids = {id_ for each in held for id_ in each if id_ not in pack.items or not pack.items[id_].external}
        medians = {id_: median_low(each.get(id_, 0) for each in held) for id_ in sorted(ids)}
        return {id_: amount - usual.get(id_, 0) for id_, amount in medians.items() if amount}

    return _bundle(pack, income), _bundle(pack, start)


def _bundle(pack: Pack, amounts_of: Callable[[AssetKind], Amounts]) -> Bundle | None:
    fields = {}
    for kind in ASSET_KINDS:
        known = {id_: amount for id_, amount in amounts_of(kind).items() if id_ in kind.defined_in(pack)}
        kept = [(id_, n) for id_, n in known.items() if (0 < abs(n) <= MAX_STANDING if kind is REPUTATION else n > 0)]
        fields[kind.field] = dict(kept[:_MAX_BUNDLE])
    return Bundle(**fields) if any(fields.values()) else None


def _span(counts: Counter[int], most: int = MAX_QUANTITY) -> int | Range:
    """A range from 1 up with the mean of some numbers, and as much of their spread as fits."""
    mean = min(most, fmean(counts, counts.values()))
    spread = sqrt(3 * fmean([(number - mean) ** 2 for number in counts], counts.values()))
    low = round(mean - min(spread, mean - 1, most - mean))
    high = min(most, round(2 * mean) - low)
    return Range(min=low, max=high) if high > low else low


def _summed(counters: Iterable[Counter[_Key]]) -> Counter[_Key]:
    total = Counter[_Key]()
    for counter in counters:
        total.update(counter)
    return Counter({key: count for key, count in total.items() if count})
