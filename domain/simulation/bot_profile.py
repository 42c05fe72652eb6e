"""One kind of player under one pack, and its estimate of what each template costs and pays."""

from collections.abc import Sequence
from datetime import timedelta
from enum import IntEnum
from graphlib import TopologicalSorter
from itertools import accumulate
from operator import mul
from statistics import fmean
from typing import Any

from msgspec import Struct

from questledger.domain.content.assets import ASSET_KINDS, ITEM
from questledger.domain.content.conditions import Counted, walk
from questledger.domain.content.formulas import span_of
from questledger.domain.content.pack import Objective, Pack
from questledger.domain.content.profile import Bundle, EventRate, PlayerKind, Profile, TemplateHabit
from questledger.domain.content.rulebook import BoardRules, CompiledTemplate, Rulebook
from questledger.domain.content.values import ContentId, Filter, Range, as_tuple
from questledger.domain.simulation.assumptions import SHORTEST_LIMIT, pursued_event
from questledger.domain.simulation.attributes import EventAttributes
from questledger.domain.simulation.yields import Yield, middle, net_yields

ALL_ROLLS = 2**128
_NO_HABIT = TemplateHabit()


class Approach(IntEnum):
    """How a player gets a template's reward. Only the first takes a slot, and only the first two take play time."""

    TAKE = 0
    AUTOMATIC = 1
    CLAIM = 2
    BUY = 3


class Pursuit(Struct, frozen=True):
    """How a player advances an objective: with this event, after each `gap` of play."""

    event: ContentId
    rate: EventRate
    gap: timedelta


class TemplateEstimate(Struct, frozen=True):
    """A player's estimate of a template. `order` lists its objectives, each after those that it waits for.

    `pursuits` has None for a hand-in, and for an objective that the player `waits` for because no play brings it
    sooner. The player passes an offer over if a roll is at least `declines_from`, and fails a contract if one is at
    least `fails_from`. `options` are those that the player picks from.
    """

    order: tuple[int, ...]
    errand: timedelta
    is_errand: bool
    has_conditions: bool
    seconds: float
    worth: float
    pursuits: tuple[Pursuit | None, ...]
    waits: bool
    options: tuple[ContentId | None, ...]
    declines_from: int
    fails_from: int


class BotProfile:
    """A kind of player with the profile's habits merged in, less whatever this pack lacks."""

    def __init__(self, name: ContentId, kind: PlayerKind, profile: Profile, rules: Rulebook) -> None:
        pack = rules.pack
        self.name = name
        self.kind = kind
        self.rates = profile.events | kind.events
        self.ambient = {id_: rate for id_, rate in self.rates.items() if rate.ambient}
        self.gaps = {
            id_: timedelta(hours=1 / (rate.per_hour if rate.ambient is True else rate.ambient))
            for id_, rate in self.ambient.items()
        }
        self.each_session = (profile.each_session if kind.each_session is None else kind.each_session) or ()
        self.attributes = EventAttributes(pack)
        self.facts = dict(list((kind.facts | profile.facts | kind.facts).items())[:64])
        self.spending = {
            id_: as_tuple(each) for id_, each in (profile.spending | kind.spending).items() if id_ in pack.items
        }
        self.income = _known(kind.income or profile.income, pack)
        self.starts_with = _known(kind.starts_with or profile.starts_with, pack)
        self._habits = profile.templates | kind.templates
        self.avoided = frozenset(kind.avoid)
        self._pack = pack
        self._estimates: dict[ContentId, TemplateEstimate] = {}
        # For each approach, the templates that each board shows. The default board comes first.
        self.shown: list[dict[ContentId, dict[ContentId, CompiledTemplate]]] = [{} for _ in Approach]
        for board in sorted(rules.boards.values(), key=lambda board: board.id != rules.default_board):
            for compiled in board.shown:
                self.shown[self._approach_to(compiled, board)].setdefault(board.id, {})[compiled.id] = compiled
        # The most of each item that one contract takes. Purchases leave that much, unless it regenerates.
        self.kept: dict[ContentId, int] = {}
        for template in (each.template for shown in self.shown[Approach.TAKE].values() for each in shown.values()):
            hand_ins = [(each.hand_in, each.count) for each in template.objectives.values() if each.hand_in]
            for id_, amount in (*hand_ins, *(template.cost.items.items() if template.cost else ())):
                if not pack.items[id_].regenerates:
                    self.kept[id_] = max(self.kept.get(id_, 0), span_of(amount, template.parameters).max)
        self.boards = [[rules.boards[id_] for id_ in shown] for shown in self.shown]

    def estimate_of(self, compiled: CompiledTemplate) -> TemplateEstimate:
        """The player's estimate of a template."""
        return self._estimates.get(compiled.id) or self._estimates.setdefault(compiled.id, self._new_estimate(compiled))

    def _approach_to(self, compiled: CompiledTemplate, board: BoardRules) -> Approach:
        terms, gate = compiled.terms, compiled.template.requires
        if any(objective.trigger for objective in terms.objectives):
            return Approach.AUTOMATIC if board.board.auto_issue else Approach.TAKE
        if (minutes := self._habits.get(compiled.id, _NO_HABIT).errand_minutes) is not None:
            is_claimed = not minutes
        else:
            is_claimed = bool(
                (terms.cost and not (terms.time_limit or terms.penalty or terms.fail_on))
                or board.board.auto_issue
                or board.board.on_reset == "claim"
                or terms.resets
                or any(objective.counter for objective in terms.objectives)
                or (gate and any(isinstance(part, Counted) for part, _, _ in walk(gate.condition)))
            )
        return Approach.TAKE if not is_claimed else Approach.BUY if terms.cost else Approach.CLAIM

    def _new_estimate(self, compiled: CompiledTemplate) -> TemplateEstimate:
        terms, template, kind = compiled.terms, compiled.template, self.kind
        habit = self._habits.get(compiled.id, _NO_HABIT)
        speed = (habit.speed_percent or kind.speed_percent) / 100
        errand = timedelta(minutes=max(0.1, habit.errand_minutes or kind.errand_minutes) / speed)
        if terms.time_limit and terms.time_limit >= SHORTEST_LIMIT:
            errand = min(errand, terms.time_limit / 2)
        planned = [
            self._plan(each, middle(each.count, template.parameters), speed) for each in template.objectives.values()
        ]
        pursuits = tuple(pursuit for pursuit, _ in planned)
        awaited = [each for each, own in zip(terms.objectives, pursuits, strict=True) if not (own or each.hand_in)]
        order = list(TopologicalSorter(dict(enumerate(each.after for each in terms.objectives))).static_order())
        if terms.objectives_needed:
            # The quickest first, of those that wait for no other.
            order.sort(key=lambda at: (True, 0.0) if terms.objectives[at].after else (False, planned[at][1]))
        seconds = sum(planned[position][1] for position in order[: terms.objectives_needed])
        total = seconds or errand.total_seconds()
        worths = {id_: self._worth(net) for id_, net in net_yields(self._pack, template).items()}
        options = tuple(worths)
        if kind.choose in ("greedy", "listed"):
            options = (max(options, key=worths.__getitem__) if kind.choose == "greedy" else options[0],)
        return TemplateEstimate(
            order=tuple(order),
            errand=errand,
            is_errand=not (awaited or any(pursuits)),
            has_conditions=bool(terms.requires_to_complete)
            or any(each.hand_in for each in terms.objectives)
            or any(each.counter for each in awaited),
            seconds=total,
            worth=fmean(worths[id_] for id_ in options) / total,
            pursuits=pursuits,
            waits=bool(awaited),
            options=options,
            declines_from=rolls_within(kind.take_percent if habit.take_percent is None else habit.take_percent),
            fails_from=rolls_within(kind.success_percent if habit.success_percent is None else habit.success_percent),
        )

    def _plan(self, objective: Objective, count: float, speed: float) -> tuple[Pursuit | None, float]:
        """How the player advances an objective, and the seconds that it takes."""
        if not (event := pursued_event(self._pack, objective)) or event in self.each_session or event not in self.rates:
            return None, 0.0
        rate, counted = self.rates[event], self._pack.counters[objective.counter] if objective.counter else objective
        gap = timedelta(hours=1 / (per_hour(rate, counted.where) * speed))
        events = {"best": 1, "distinct": count}.get(counted.mode, max(1, count / middle(rate.amount)))
        return Pursuit(event, rate, gap), events * gap.total_seconds()

    def _worth(self, net: Yield) -> float:
        values = self.kind.values
        return sum(
            amount * (getattr(values, field).get(id_, 0) if values else field == ITEM.field)
            for (field, id_), amount in net.items()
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
    quits = as_tuple(kind.quit_percent)
    return list(
        accumulate((1 - each / 100 for each in quitting(quits, kind.quit_exponent, days - 1)), mul, initial=1.0)
    )


def quitting(first: Sequence[float], exponent: float, days: int) -> list[float]:
    """The chance of quitting after each day. Past those that are listed, it falls as a power of the day."""
    return [*first[:days], *(first[-1] * (len(first) / day) ** exponent for day in range(len(first) + 1, days + 1))]


def drawn(amount: int | Range, number: int) -> int:
    """The value of an amount that a large uniform number selects."""
    return amount if isinstance(amount, int) else amount.min + number % (amount.max - amount.min + 1)
