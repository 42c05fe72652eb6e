"""What a forecast assumes where the profile is silent. It is derived from the pack, so any pack can be played."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time, timedelta
from statistics import median_low
from zoneinfo import ZoneInfo

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.assets import ITEM, REPUTATION, Amounts, Asset, assets_in
from questledger.domain.content.conditions import Condition, FactGiven, Holding, Polarity, RankHeld, walk
from questledger.domain.content.formulas import span_of
from questledger.domain.content.goals import tiers_of
from questledger.domain.content.measures import DEFAULT_KINDS
from questledger.domain.content.pack import Objective, Pack, RewardAmounts
from questledger.domain.content.profile import (
    MAX_PER_HOUR,
    Bundle,
    EventRate,
    Fact,
    Growth,
    Plain,
    PlayerKind,
    Profile,
    Spending,
)
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.values import Amount, Bounds, ContentId, Filter, Range
from questledger.domain.content.zones import zone_named
from questledger.domain.players.rules.gates import in_window

OBJECTIVE_MINUTES = 5
EVENTS_PER_OBJECTIVE = 8
HOURS_TO_GROW = 10
SESSIONS_TO_SUPPLY = 3
SPENT_PERCENT = 10.0
PLAYERS_IN_GAME = 1000
PLAYERS_IN_GROUP = 30
# For an event that only a shared goal listens for.
GOAL_EVENT_RATE = EventRate(per_hour=6.0, ambient=True)
# Time limits that no player could meet do not raise the assumed rate.
SHORTEST_LIMIT = timedelta(seconds=1)
# A fixed Monday, so that a forecast does not depend on the day that it is run.
_START = datetime(2030, 1, 7, tzinfo=UTC)
_KINDS = (
    PlayerKind(share=50, sessions_per_day=0.7, session_minutes=Range(min=10, max=25), success_percent=85.0),
    PlayerKind(share=40, sessions_per_day=1.3, session_minutes=Range(min=20, max=40), success_percent=90.0),
    PlayerKind(
        share=10, sessions_per_day=2.5, session_minutes=Range(min=30, max=60), success_percent=95.0, choose="greedy"
    ),
)


class Assumption(Struct, frozen=True):
    """One input of a forecast, as its report lists it. It is `assumed` unless a profile stated it."""

    topic: str
    subject: str
    text: str
    assumed: bool


def completed_profile(given: Profile, packs: Sequence[Pack]) -> Profile:
    """The profile with its gaps filled. Of several packs, the first that needs an assumption settles it for all."""
    events, facts = dict[ContentId, EventRate](), dict[ContentId, Fact]()
    for pack in packs:
        events, facts = _rates(pack) | events, _facts(pack) | facts
    goals = [each for pack in reversed(packs) for each in pack.goals.items()]
    events = {goal.event: GOAL_EVENT_RATE for _, goal in goals if goal.event} | events
    facts = {goal.group_by: "any" for _, goal in goals if goal.group_by} | facts
    sharing = {id_: PLAYERS_IN_GROUP if goal.group_by else PLAYERS_IN_GAME for id_, goal in goals}
    zone = zone_named(packs[0].timezone)
    start = given.start or _start(packs[0], zone)
    profile = replace(
        given,
        start=start if start.tzinfo else start.replace(tzinfo=zone),
        events=events | given.events,
        players_per_goal=sharing | given.players_per_goal,
        # A request carries at most 64 facts.
        facts=dict(list((given.facts | facts | given.facts).items())[:64]),
    )
    if given.players:
        return profile
    needed = _needs(packs[0])
    currency = [id_ for id_ in currencies(packs[0]) if (ITEM, id_) not in needed][:1]
    return replace(
        profile,
        players=dict(zip(map(ContentId, DEFAULT_KINDS), _KINDS, strict=True)),
        spending=given.spending or {id_: Spending(percent=SPENT_PERCENT) for id_ in currency},
        income=given.income or _income(packs),
    )


def currencies(pack: Pack) -> list[ContentId]:
    """The items with a balance that the pack pays, the one in the most payouts first."""
    paid = Counter(id_ for payout in _payouts(pack) for id_ in payout.items if not pack.items[id_].external)
    return [id_ for id_, _ in paid.most_common()]


def middle(amount: Amount | Range) -> float:
    """The mean of an amount."""
    span = span_of(amount)
    return (span.min + span.max) / 2


def _payouts(pack: Pack) -> Iterator[RewardAmounts]:
    yield from (template.reward for template in pack.templates.values())
    yield from (tier.reward for *_, tier in tiers_of(pack))
    yield from (entry for table in pack.reward_tables.values() for entry in table.entries)
    yield from (rank.reward for faction in pack.factions.values() for rank in faction.ranks.values() if rank.reward)


def _conditions(pack: Pack) -> Iterator[tuple[Condition, bool]]:
    """Every condition of every gate, the least nested first, and whether it is negated."""
    gates = [gate for each in pack.templates.values() for gate in (each.requires, each.requires_to_complete) if gate]
    found = sorted((each for gate in gates for each in walk(gate.condition)), key=lambda each: each[2])
    return ((condition, polarity is Polarity.BARS) for condition, polarity, _ in found)


def _rates(pack: Pack) -> dict[ContentId, EventRate]:
    def size(objective: Objective) -> float:
        return 1 if objective.mode == "best" else middle(objective.count)

    sizes = defaultdict[ContentId, list[float]](list)
    hurried = defaultdict[ContentId, float](float)
    for template in pack.templates.values():
        for objective in template.objectives.values():
            if objective.event:
                sizes[objective.event].append(size(objective))
                if template.time_limit and template.time_limit >= SHORTEST_LIMIT:
                    hours = template.time_limit / timedelta(hours=1) / len(template.objectives) / 2
                    hurried[objective.event] = max(hurried[objective.event], size(objective) / hours)
    rates = {}
    for event, counts in sizes.items():
        typical = median_low(counts)
        amount = max(1, int(typical // EVENTS_PER_OBJECTIVE))
        per_hour = max(typical * 60 / OBJECTIVE_MINUTES, hurried[event]) / amount
        rates[event] = EventRate(per_hour=min(round(per_hour, 1), MAX_PER_HOUR), amount=amount)
    return rates


def _facts(pack: Pack) -> dict[ContentId, Fact]:
    filters = defaultdict[ContentId, list[Filter]](list)
    for condition, is_negated in _conditions(pack):
        if isinstance(condition, FactGiven):
            name, wanted = condition.id, condition.needed
            filters[name] += wanted if isinstance(wanted, tuple) else [wanted]
            if isinstance(wanted, bool):
                filters[name].append(not wanted)
            elif is_negated and not isinstance(wanted, Bounds):
                filters[name].append("other")
    return {name: _fact(wanted) for name, wanted in filters.items() if wanted}


def _fact(filters: list[Filter]) -> Fact:
    bounds = [each for each in filters if isinstance(each, Bounds)]
    if not bounds:
        choices: tuple[Plain, ...] = tuple(dict.fromkeys(each for each in filters if isinstance(each, str | int)))
        return choices if len(choices) > 1 else choices[0]
    start = min([1, *(each.max for each in bounds if each.max is not None)])
    floors = [each.min for each in bounds if each.min is not None] + [each for each in filters if type(each) is int]
    top = max([start, *floors])
    return Growth(start=start, per_hour=(top - start) / HOURS_TO_GROW, max=top) if top > start else start


def _needs(pack: Pack) -> dict[Asset, int]:
    """The most of each asset that any template asks for."""
    needs: dict[Asset, int] = {}

    def need(asset: Asset, amount: int | None) -> None:
        if amount and amount > needs.get(asset, 0):
            needs[asset] = amount

    for template in pack.templates.values():
        for objective in template.objectives.values():
            if objective.hand_in:
                count = objective.count
                need((ITEM, objective.hand_in), count if isinstance(count, int) else count.max)
    for condition in (condition for condition, is_negated in _conditions(pack) if not is_negated):
        if isinstance(condition, Holding):
            need((condition.asset_kind, condition.id), condition.needed.min)
        elif isinstance(condition, RankHeld) and condition.needed.min:
            need((REPUTATION, condition.id), pack.factions[condition.id].ranks[condition.needed.min].from_)
    return needs


def _income(packs: Sequence[Pack]) -> Bundle | None:
    """What a pack asks for and never pays must come from the game."""
    income = defaultdict[str, Amounts](dict)
    for pack in packs:
        paid = {(kind, id_) for payout in _payouts(pack) for kind, id_, _ in assets_in(payout)}
        paid |= {(REPUTATION, id_) for faction in pack.factions.values() for id_ in faction.spillover}
        for (kind, id_), amount in _needs(pack).items():
            if (kind, id_) not in paid and len(income[kind.field]) < 256:
                income[kind.field].setdefault(id_, -(-amount // SESSIONS_TO_SUPPLY))
    return Bundle(**income) if income else None


def _start(pack: Pack, zone: ZoneInfo) -> datetime:
    """The midnight that starts the day on which the most windows are open."""
    templates = [compiled for compiled in Rulebook(pack).templates.values() if compiled.windows]
    windows = [window for compiled in templates for window in compiled.windows]
    edges = {each.from_ for each in windows if each.from_}
    edges |= {each.until - timedelta(days=28) for each in windows if each.until and not each.from_}
    moments = [_START + timedelta(hours=12), *sorted(edges)[-50:]]
    best = max(moments, key=lambda moment: sum(in_window(compiled, moment) for compiled in templates))
    return datetime.combine((_START if best is moments[0] else best.astimezone(zone)).date(), time(), zone)
