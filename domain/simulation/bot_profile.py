"""One kind of player under one pack, and its estimate of what each template costs and pays."""

from collections import defaultdict
from datetime import timedelta
from graphlib import TopologicalSorter
from itertools import accumulate
from operator import mul
from typing import Any

from msgspec import Struct

from questledger.domain.content.assets import ASSET_KINDS, ITEM, assets_in
from questledger.domain.content.odds import odds_of
from questledger.domain.content.pack import Pack, RewardAmounts
from questledger.domain.content.profile import Bundle, EventRate, PlayerKind, Profile, TemplateHabit
from questledger.domain.content.rulebook import CompiledTemplate, Rulebook
from questledger.domain.content.values import Bounds, ContentId, Filter, Range, Value
from questledger.domain.simulation.assumptions import SHORTEST_LIMIT, middle

ALL_ROLLS = 2**128
# Mean amounts, by field of a payout and id.
Yield = dict[tuple[str, ContentId], float]


class TemplateEstimate(Struct, frozen=True):
    """A player's estimate of a template. `order` lists its objectives, each after those that it waits for.

    `gaps` has the time from one event to the next for each objective. The player passes an offer over if a roll is at
    least `declines_from`, and fails a contract if one is at least `fails_from`.
    """

    order: tuple[int, ...]
    errand: timedelta
    is_errand: bool
    has_conditions: bool
    seconds: float
    worth: float
    gaps: tuple[timedelta, ...]
    declines_from: int
    fails_from: int


class BotProfile:
    """A kind of player with the profile's habits merged in, less whatever this pack lacks."""

    def __init__(self, name: ContentId, kind: PlayerKind, profile: Profile, rules: Rulebook) -> None:
        pack = rules.pack
        self.name = name
        self.kind = kind
        self.rates = profile.events | kind.events
        self.gaps = {id_: timedelta(hours=1 / rate.per_hour) for id_, rate in self.rates.items()}
        self.ambient = {id_: rate for id_, rate in self.rates.items() if rate.ambient}
        self.facts = dict(list((kind.facts | profile.facts | kind.facts).items())[:64])
        self.spending = {id_: each for id_, each in (profile.spending | kind.spending).items() if id_ in pack.items}
        self.income = _known(kind.income or profile.income, pack)
        self.starts_with = _known(kind.starts_with or profile.starts_with, pack)
        self._habits = profile.templates | kind.templates
        self.avoided = frozenset(kind.avoid)
        self._pack = pack
        self._estimates: dict[ContentId, TemplateEstimate] = {}

    def estimate_of(self, compiled: CompiledTemplate) -> TemplateEstimate:
        """The player's estimate of a template."""
        return self._estimates.get(compiled.id) or self._estimates.setdefault(compiled.id, self._new_estimate(compiled))

    def _new_estimate(self, compiled: CompiledTemplate) -> TemplateEstimate:
        terms, speed = compiled.terms, self.kind.speed_percent / 100
        errand = timedelta(minutes=self.kind.errand_minutes / speed)
        if terms.time_limit and terms.time_limit >= SHORTEST_LIMIT:
            errand = min(errand, terms.time_limit / 2)
        seconds, gaps = 0.0, []
        for objective in compiled.template.objectives.values():
            gap = timedelta(0)
            if objective.event:
                rate = self.rates[objective.event]
                gap = timedelta(hours=1 / (per_hour(rate, objective.where) * speed))
                events = 1 if objective.mode == "best" else max(1, middle(objective.count) / middle(rate.amount))
                seconds += events * gap.total_seconds()
            gaps.append(gap)
        values = self.kind.values
        worth = sum(
            amount * (getattr(values, field).get(id_, 0) if values else field == ITEM.field)
            for (field, id_), amount in net_yield(self._pack, compiled).items()
        )
        order = TopologicalSorter(
            {position: objective.after for position, objective in enumerate(terms.objectives)}
        ).static_order()
        has_conditions = bool(terms.requires_to_complete) or any(objective.hand_in for objective in terms.objectives)
        total = seconds or errand.total_seconds()
        habit = self._habits.get(compiled.id, TemplateHabit())
        return TemplateEstimate(
            *(tuple(order), errand, not seconds, has_conditions, total, worth / total, tuple(gaps)),
            declines_from=rolls_within(self.kind.take_percent if habit.take_percent is None else habit.take_percent),
            fails_from=rolls_within(
                self.kind.success_percent if habit.success_percent is None else habit.success_percent
            ),
        )


def _known(bundle: Bundle | None, pack: Pack) -> dict[str, Any]:
    """The part of a bundle that a pack defines, by field."""
    return {
        each.field: known
        for each in (ASSET_KINDS if bundle else ())
        if (known := {id_: amount for id_, amount in each.of(bundle).items() if id_ in each.defined_in(pack)})
    }


def rolls_within(percent: float) -> int:
    """The number that this share of all rolls is below."""
    return int(percent / 100 * ALL_ROLLS)


def per_hour(rate: EventRate, where: dict[str, Filter]) -> float:
    """The rate of the events that pass an objective's filters."""
    return next((each.per_hour for each in rate.filters if each.where == where), rate.per_hour)


def staying(kind: PlayerKind, days: int) -> list[float]:
    """The share of a kind's players who have not quit, on each of their first days."""
    quits = kind.quit_percent if isinstance(kind.quit_percent, tuple) else (kind.quit_percent,)
    return list(accumulate((1 - quits[min(day, len(quits) - 1)] / 100 for day in range(days - 1)), mul, initial=1.0))


def net_yield(pack: Pack, compiled: CompiledTemplate) -> Yield:
    """What a completion pays on average, less its hand-ins."""
    net = defaultdict[tuple[str, ContentId], float](float)

    def add(payout: RewardAmounts, chance: float) -> None:
        for kind, id_, amount in assets_in(payout):
            net[kind.field, id_] += chance * middle(amount)

    add(compiled.template.reward, 1)
    for table_id in compiled.template.reward.tables:
        for odds in odds_of(pack.reward_tables[table_id]):
            pity = odds.entry.pity_rule
            add(odds.entry, odds.long_run_chance or max(odds.chance, 1 / pity.by if pity else 0))
    for objective in compiled.template.objectives.values():
        if objective.hand_in:
            net[ITEM.field, objective.hand_in] -= middle(objective.count)
    return {key: amount for key, amount in net.items() if amount}


def drawn(amount: int | Range, number: int) -> int:
    """The value of an amount that a large uniform number selects."""
    return amount if isinstance(amount, int) else amount.min + number % (amount.max - amount.min + 1)


def fitting(wanted: Filter, number: int) -> Value:
    """A value that a player who aims at a filter would report."""
    if isinstance(wanted, Bounds):
        return next((end for end in (wanted.min, wanted.max) if end is not None), 0)
    return (wanted[number % len(wanted)] if wanted else "") if isinstance(wanted, tuple) else wanted
