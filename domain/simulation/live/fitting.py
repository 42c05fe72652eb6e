"""The profile that real players' journals imply, as far as it can be counted directly."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from math import ceil
from statistics import fmean, median_low

from msgspec.structs import replace

from questledger.domain.content.assets import ASSET_KINDS, REPUTATION, Amounts, AssetKind
from questledger.domain.content.measures import DEFAULT_KINDS
from questledger.domain.content.pack import Pack, Template
from questledger.domain.content.profile import (
    MAX_DAYS,
    Bundle,
    EventRate,
    PlayerKind,
    Profile,
    TemplateHabit,
)
from questledger.domain.content.values import MAX_STANDING, ContentId
from questledger.domain.players.contract import Status
from questledger.domain.simulation.assumptions import completed_profile
from questledger.domain.simulation.live.evidence import ERRAND, Evidence
from questledger.domain.simulation.live.kinds import Pattern, find_kinds
from questledger.domain.simulation.live.rates import event_rates, speed_of, time_spent
from questledger.domain.simulation.live.regressions import fitted_facts, range_like, rounded, summed
from questledger.domain.simulation.live.spenders import fitted_spending

# A kind's success at a template leans on everyone's as if on this many more contracts.
_SUCCESS_PRIOR = 10
_MAX_BUNDLE = 256

# The players of each kind.
Members = dict[ContentId, list[Evidence]]


def counted_profile(pack: Pack, players: Sequence[Evidence], population: int = 0) -> tuple[Profile, Members]:
    """A profile whose bots take every offer, and who is of each kind. `calibration` finds choices, and corrects speeds.

    If the players are a sample, `population` is how many they were drawn from.
    """
    patterns, drawn = find_kinds([each.attendance for each in players])
    groups = [
        (pattern, [each for each, at in zip(players, drawn, strict=True) if at == index])
        for index, pattern in enumerate(patterns)
    ]
    groups = sorted((each for each in groups if each[1]), key=lambda each: _minutes_a_day(*each))
    events, names = event_rates(pack, players), _names(len(groups))
    endings = summed(each.endings for each in players)
    claims = summed(each.claims for each in players)
    claimed = {id_ for id_, count in claims.items() if 2 * count > endings[id_, Status.COMPLETED]}
    joins = Counter(each.joined.toordinal() for each in players)
    first = max(min(joins), max(joins) - MAX_DAYS + 1)
    spending = fitted_spending(pack, [[each.visits for each in members] for _, members in groups])
    profile = Profile(
        start=datetime.fromordinal(first),
        joining=tuple(joins[day] for day in range(first, max(joins) + 1)),
        events=events,
        facts=fitted_facts(pack, [each.visits for each in players]),
        players={
            name: replace(_kind(pack, players, claimed, *group), spending=rules)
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
    pack: Pack, players: Sequence[Evidence], claimed: set[ContentId], pattern: Pattern, members: list[Evidence]
) -> PlayerKind:
    visits = [visit for each in members for visit in each.visits]
    first_day = sum(not visit.day for visit in visits)
    later_days = sum(len({visit.day for visit in each.visits} - {0}) for each in members)
    per_day = rounded(min(48.0, (len(visits) - first_day) / later_days if later_days else 1 + pattern.extra_sessions))
    (steps, seconds), speed = time_spent(members), max(0.01, min(speed_of(members, players), 100))
    errand_minutes = speed * seconds[ERRAND] / steps[ERRAND] / 60 if steps[ERRAND] else 4.0
    endings, all_endings = (summed(each.endings for each in among) for among in (members, players))
    own, usual = (
        {id_: _successes(id_, each, ended) for id_, each in pack.templates.items()} for ended in (endings, all_endings)
    )
    won, tried = (sum(each[part] for each in own.values()) for part in (0, 1))
    multipliers = summed(each.multipliers for each in members)
    found = max((endings[id_, Status.COMPLETED] for id_, each in pack.templates.items() if each.hidden), default=0)
    income, starts_with = _gifts(pack, members)
    return PlayerKind(
        share=max(1, round(1000 * pattern.share)),
        days_percent=rounded(100 * pattern.plays),
        sessions_per_day=per_day,
        first_day_sessions=rounded(min(48.0, first_day / len(members))),
        session_minutes=range_like(Counter(visit.minutes for visit in visits), 1440 // ceil(per_day)),
        quit_percent=tuple(rounded(100 * each) for each in pattern.quits),
        quit_exponent=rounded(pattern.quit_exponent),
        multitasks=True,
        speed_percent=rounded(100 * speed),
        errand_minutes=rounded(min(1440, max(0.1, errand_minutes))),
        patience_days=max(PlayerKind().patience_days, *(min(MAX_DAYS, each.longest_days + 1) for each in members)),
        success_percent=rounded(100 * won / tried) if tried else 100.0,
        # Generous, since calibration can only lower it.
        hidden_percent=rounded(min(100.0, 400 * found / len(visits))),
        multiplier_percent=round(fmean(multipliers, multipliers.values())) if multipliers else 100,
        income=income,
        starts_with=starts_with,
        templates={
            id_: TemplateHabit(
                success_percent=rounded(
                    100 * (own[id_][0] + _SUCCESS_PRIOR * good / all_) / (own[id_][1] + _SUCCESS_PRIOR)
                ),
                errand_minutes=0.0 if id_ in claimed else None,
            )
            for id_, (good, all_) in usual.items()
            if all_
        },
    )


def is_paced(template: Template) -> bool:
    """Whether events alone finish a template. Bots then take it as players do, and may run out of time as they do."""
    return any(each.event for each in template.objectives.values()) and not _needs_holdings(template)


def _needs_holdings(template: Template) -> bool:
    return bool(template.requires_to_complete) or any(
        each.hand_in or each.counter for each in template.objectives.values()
    )


def _successes(id_: ContentId, template: Template, endings: Counter[tuple[ContentId, Status]]) -> tuple[int, int]:
    """How many contracts a bot would not have failed, and out of how many."""
    won, expired = endings[id_, Status.COMPLETED], endings[id_, Status.EXPIRED]
    lost = endings[id_, Status.FAILED] + endings[id_, Status.ABANDONED]
    if is_paced(template):
        return won + expired, won + expired + lost
    if template.penalty:
        return won, won + expired + lost
    # A bot leaves what it lacks the holdings for, where a player may take it and give up.
    return won, won + (0 if _needs_holdings(template) else lost)


def _gifts(pack: Pack, members: list[Evidence]) -> tuple[Bundle | None, Bundle | None]:
    """The mean gift of a session after the first, and what the median player has before the first one's."""
    sessions = sum(each.attendance.sessions - 1 for each in members)

    def income(kind: AssetKind) -> Amounts:
        total = summed(Counter(kind.of(each.gifts)) for each in members)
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
