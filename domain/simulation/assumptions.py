"""What a forecast assumes where no profile speaks, worked out from the pack so that any pack can be played."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time, timedelta
from statistics import median_low
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from questledger.domain.content.measures import DEFAULT_KINDS
from questledger.domain.content.pack import Gate, Objective, Pack, Payout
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
from questledger.domain.players.rules.gates import in_window

OBJECTIVE_MINUTES = 5
EVENTS_PER_OBJECTIVE = 8
HOURS_TO_GROW = 10
SESSIONS_TO_SUPPLY = 3
SPENT_PERCENT = 10.0
# Nobody hurries for a time limit that no one could meet.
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


def completed_profile(given: Profile, packs: Sequence[Pack]) -> Profile:
    """The profile with its gaps filled. Of several packs, the first that needs an assumption settles it for all."""
    events, facts = dict[ContentId, EventRate](), dict[ContentId, Fact]()
    for pack in packs:
        events, facts = _rates(pack) | events, _facts(pack) | facts
    zone = ZoneInfo(packs[0].timezone)
    start = given.start or _start(packs[0], zone)
    profile = replace(
        given,
        start=start if start.tzinfo else start.replace(tzinfo=zone),
        events=events | given.events,
        # A request carries at most 64 facts.
        facts=dict(list((given.facts | facts | given.facts).items())[:64]),
    )
    if given.players:
        return profile
    needed = _needs(packs[0])["items"]
    currency = [id_ for id_ in currencies(packs[0]) if id_ not in needed][:1]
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


def middle(amount: Amount) -> float:
    """The mean of an amount."""
    return amount if isinstance(amount, int) else (amount.min + amount.max) / 2


def _payouts(pack: Pack) -> Iterator[Payout]:
    yield from (template.reward for template in pack.templates.values())
    yield from (entry for table in pack.reward_tables.values() for entry in table.entries)
    yield from (rank.reward for faction in pack.factions.values() for rank in faction.ranks.values() if rank.reward)


def _gates(pack: Pack) -> Iterator[tuple[Gate, bool]]:
    """Every gate, and whether it stands under a `not`."""
    stack = [(gate, False) for each in pack.templates.values() for gate in (each.requires, each.requires_to_complete)]
    for gate, negated in stack:
        if gate:
            yield gate, negated
            stack += [*((part, negated) for part in (*gate.all, *gate.any)), (gate.not_, not negated)]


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
    for gate, negated in _gates(pack):
        for name, wanted in gate.facts.items():
            filters[name] += wanted if isinstance(wanted, tuple) else [wanted]
            if isinstance(wanted, bool):
                filters[name].append(not wanted)
            elif negated and not isinstance(wanted, Bounds):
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


def _needs(pack: Pack) -> dict[str, dict[ContentId, int]]:
    """The most of each item, skill and standing that any template asks for."""
    needs: dict[str, dict[ContentId, int]] = {"items": {}, "skill_xp": {}, "reputation": {}}

    def need(field: str, id_: ContentId, amount: int | Bounds | Range) -> None:
        least = amount if isinstance(amount, int) else amount.max if isinstance(amount, Range) else amount.min
        if least and least > needs[field].get(id_, 0):
            needs[field][id_] = least

    for template in pack.templates.values():
        for objective in template.objectives.values():
            if objective.hand_in:
                need("items", objective.hand_in, objective.count)
    for gate in (gate for gate, negated in _gates(pack) if not negated):
        for field, amounts in (("items", gate.items), ("skill_xp", gate.skill_xp), ("reputation", gate.standing)):
            for id_, amount in amounts.items():
                need(field, id_, amount)
        for id_, rank in gate.rank.items():
            if rank_id := rank if isinstance(rank, str) else rank.min:
                need("reputation", id_, pack.factions[id_].ranks[rank_id].from_)
    return needs


def _income(packs: Sequence[Pack]) -> Bundle | None:
    """What a pack asks for and never pays must come from the game."""
    income: dict[str, dict[ContentId, int]] = {"items": {}, "skill_xp": {}, "reputation": {}}
    for pack in packs:
        spilled = {id_ for faction in pack.factions.values() for id_ in faction.spillover}
        for field, needs in _needs(pack).items():
            paid = {id_ for payout in _payouts(pack) for id_ in getattr(payout, field)}
            for id_, amount in needs.items():
                if id_ not in paid and not (field == "reputation" and id_ in spilled) and len(income[field]) < 256:
                    income[field].setdefault(id_, -(-amount // SESSIONS_TO_SUPPLY))
    return Bundle(**income) if any(income.values()) else None


def _start(pack: Pack, zone: ZoneInfo) -> datetime:
    """The midnight that starts the day on which the most windows are open."""
    listings = [listing for listing in Rulebook(pack).listings.values() if listing.windows]
    windows = [window for listing in listings for window in listing.windows]
    edges = {each.from_ for each in windows if each.from_}
    edges |= {each.until - timedelta(days=28) for each in windows if each.until and not each.from_}
    moments = [_START + timedelta(hours=12), *sorted(edges)[-50:]]
    best = max(moments, key=lambda moment: sum(in_window(listing, moment) for listing in listings))
    return datetime.combine((_START if best is moments[0] else best.astimezone(zone)).date(), time(), zone)
