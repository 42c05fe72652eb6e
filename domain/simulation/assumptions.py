"""What a forecast assumes where the profile is silent. It is derived from the pack, so any pack can be played."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time, timedelta
from math import ceil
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
from questledger.domain.content.payouts import with_options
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
from questledger.domain.content.schedule import placed
from questledger.domain.content.values import Bounds, ContentId, Filter, Range, as_tuple
from questledger.domain.content.zones import zone_named
from questledger.domain.players.rules.gates import in_window
from questledger.domain.simulation.attributes import counter_targets
from questledger.domain.simulation.yields import middle

OBJECTIVE_MINUTES = 5
EVENTS_PER_OBJECTIVE = 8
HOURS_TO_GROW = 10
SESSIONS_TO_SUPPLY = 3
SPENT_PERCENT = 10.0
PLAYERS_IN_GAME = 1000
PLAYERS_IN_GROUP = 30
LOGIN = ContentId("login")
# For an event that no objective asks for, and that a shared goal or a counter listens for.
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
    each_session = given.each_session
    if each_session is None:
        found = {id_: None for pack in packs for id_ in _session_events(pack) if id_ not in given.events}
        each_session = tuple(found) or None
    events = {id_: rate for id_, rate in events.items() if id_ not in (each_session or ())}
    facts = {goal.group_by: "any" for _, goal in goals if goal.group_by} | facts
    sharing = {id_: PLAYERS_IN_GROUP if goal.group_by else PLAYERS_IN_GAME for id_, goal in goals}
    zone = zone_named(packs[0].timezone)
    start = given.start or _start(packs[0], zone)
    profile = replace(
        given,
        start=placed(start, zone),
        events=events | given.events,
        each_session=each_session,
        players_per_goal=sharing | given.players_per_goal,
        # A request carries at most 64 facts.
        facts=dict(list((given.facts | facts | given.facts).items())[:64]),
    )
    if given.players:
        return profile
    needed, items = _needs(packs[0], with_costs=False), packs[0].items
    currency = [id_ for id_ in currencies(packs[0]) if not ((ITEM, id_) in needed or items[id_].regenerates)][:1]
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


def pursued_event(pack: Pack, objective: Objective) -> ContentId | None:
    """The event that advances an objective, directly or through its counter. More play does not advance a streak."""
    if objective.counter is None:
        return objective.event
    counter = pack.counters[objective.counter]
    return None if counter.mode == "streak" else counter.event


def _payouts(pack: Pack) -> Iterator[RewardAmounts]:
    yield from (each for template in pack.templates.values() for each in with_options(template.reward))
    yield from (tier.reward for *_, tier in tiers_of(pack))
    yield from (entry for table in pack.reward_tables.values() for entry in table.entries)
    yield from (rank.reward for faction in pack.factions.values() for rank in faction.ranks.values() if rank.reward)


def _conditions(pack: Pack) -> Iterator[tuple[Condition, bool]]:
    """Every condition of every gate, the least nested first, and whether it is negated."""
    gates = [gate for each in pack.templates.values() for gate in each.gates.values()]
    found = sorted((each for gate in gates for each in walk(gate.condition)), key=lambda each: each[2])
    return ((condition, polarity is Polarity.BARS) for condition, polarity, _ in found)


def _session_events(pack: Pack) -> list[ContentId]:
    """A login, and the event of a streak unless an objective asks for several."""
    objectives = [each for template in pack.templates.values() for each in template.objectives.values()]
    several = {each.event for each in objectives if each.count != 1}
    streaks = [each.event for each in pack.counters.values() if each.mode == "streak" and each.event not in several]
    has_login = LOGIN in [each.event for each in objectives] + [each.event for each in pack.counters.values()]
    return [*filter(None, streaks), *[LOGIN] * has_login]


def _rates(pack: Pack) -> dict[ContentId, EventRate]:
    sizes, counted = defaultdict[ContentId, list[float]](list), defaultdict[ContentId, list[float]](list)
    hurried = defaultdict[ContentId, float](float)
    for template in pack.templates.values():
        for objective in template.objectives.values():
            if event := pursued_event(pack, objective):
                mode = pack.counters[objective.counter].mode if objective.counter else objective.mode
                size = 1 if mode == "best" else middle(objective.count, template.parameters)
                (counted if objective.counter else sizes)[event].append(size)
                if template.time_limit and template.time_limit >= SHORTEST_LIMIT and not objective.counter:
                    hours = template.time_limit / timedelta(hours=1) / len(template.objectives) / 2
                    hurried[event] = max(hurried[event], size / hours)
    rates = {}
    # What only gates read happens by chance, at a rate that opens the last of them.
    for id_, target in sorted(counter_targets(pack).items(), key=lambda each: each[1]):
        if (counter := pack.counters[id_]).event:
            events = HOURS_TO_GROW * GOAL_EVENT_RATE.per_hour
            amount = {"best": target, "sum": ceil(target / events)}.get(counter.mode, 1)
            rates[counter.event] = replace(GOAL_EVENT_RATE, amount=max(1, amount))
    # A counter's targets are long-term, so the lowest sets the rate, and only where no objective does.
    for event, counts in (counted | sizes).items():
        typical = median_low(counts) if event in sizes else min(counts)
        amount = max(1, int(typical // EVENTS_PER_OBJECTIVE))
        per_hour = max(typical * 60 / OBJECTIVE_MINUTES, hurried[event]) / amount
        rates[event] = EventRate(per_hour=min(round(per_hour, 1), MAX_PER_HOUR), amount=amount)
    return rates


def _facts(pack: Pack) -> dict[ContentId, Fact]:
    filters = defaultdict[ContentId, list[Filter]](list)
    for condition, is_negated in _conditions(pack):
        if isinstance(condition, FactGiven):
            name, wanted = condition.id, condition.needed
            filters[name] += as_tuple(wanted)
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


def _needs(pack: Pack, *, with_costs: bool) -> dict[Asset, int]:
    """The most of each asset that any template asks for."""
    needs: dict[Asset, int] = {}

    def need(asset: Asset, amount: int | None) -> None:
        if amount and amount > needs.get(asset, 0):
            needs[asset] = amount

    for template in pack.templates.values():
        for objective in template.objectives.values():
            if objective.hand_in:
                need((ITEM, objective.hand_in), span_of(objective.count, template.parameters).max)
        for kind, id_, amount in assets_in(template.cost) if with_costs and template.cost else ():
            need((kind, id_), span_of(amount, template.parameters).max)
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
        paid |= {(ITEM, id_) for id_, item in pack.items.items() if item.regenerates or (item.start and item.resets)}
        for (kind, id_), amount in _needs(pack, with_costs=True).items():
            if (kind, id_) not in paid and len(income[kind.field]) < 256:
                income[kind.field].setdefault(id_, -(-amount // SESSIONS_TO_SUPPLY))
    return Bundle(**income) if income else None


def _start(pack: Pack, zone: ZoneInfo) -> datetime:
    """The midnight that starts the day on which the most windows are open."""
    templates = [compiled for compiled in Rulebook(pack).templates.values() if compiled.windows]
    windows = [window for compiled in templates for window in compiled.windows]
    edges = {each.from_ for each in windows if each.from_}
    edges |= {each.until - timedelta(days=28) for each in windows if each.until and not each.from_}
    # A window that recurs within four weeks is played without moving the start.
    openings = (each.from_ for compiled in templates for each in compiled.windows_at(_START))
    edges |= {each for each in openings if each and each > _START + timedelta(days=28)}
    moments = [_START + timedelta(hours=12), *sorted(edges)[-50:]]
    best = max(moments, key=lambda moment: sum(in_window(compiled, moment) for compiled in templates))
    return datetime.combine((_START if best is moments[0] else best.astimezone(zone)).date(), time(), zone)
