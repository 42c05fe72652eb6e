"""The attributes of the events that a bot reports."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from questledger.domain.content.conditions import Counted
from questledger.domain.content.formulas import span_of
from questledger.domain.content.pack import Counter, Pack
from questledger.domain.content.values import MAX_QUANTITY, ContentId, Filter, Match, Value, passes

# An attribute whose different values are counted has at least this many.
_LEAST_VALUES = 10
# How many numbers of a range are tried against a `not`.
_NUMBERS_TRIED = 100


class EventAttributes:
    """Makes attributes that pass filters. Events of one type also take turns at passing each counter's."""

    def __init__(self, pack: Pack) -> None:
        self.counters = defaultdict[ContentId, list[Counter]](list)
        for counter in pack.counters.values():
            if counter.event and (counter.where or counter.of):
                self.counters[counter.event].append(counter)
        asked = [most for id_, most in counter_targets(pack).items() if pack.counters[id_].of]
        for template in pack.templates.values():
            asked += (span_of(each.count, template.parameters).max for each in template.objectives.values() if each.of)
        self._values = max([_LEAST_VALUES, *asked])

    def passing(self, where: Mapping[str, Filter], distinct_of: str | None, number: int) -> dict[str, Any]:
        """Attributes that pass these filters. Consecutive numbers give different values of `distinct_of`."""
        attributes = {name: fitting(wanted, number) for name, wanted in where.items()}
        if distinct_of:
            nth = number % self._values
            attributes[distinct_of] = (
                fitting(where[distinct_of], number, nth) if distinct_of in where else f"value_{nth}"
            )
        return attributes

    def for_counters(self, event: ContentId, nth: int) -> dict[str, Any]:
        """What a player's nth event of a type has, where nothing else decides it."""
        if not (counters := self.counters.get(event)):
            return {}
        number, turn = divmod(nth, len(counters))
        return self.passing(counters[turn].where, counters[turn].of, number)


def counter_targets(pack: Pack) -> dict[ContentId, int]:
    """The highest value that a gate or an objective asks of each counter."""
    asked = dict.fromkeys(pack.counters, 0)
    for template in pack.templates.values():
        for objective in template.objectives.values():
            if id_ := objective.counter:
                asked[id_] = max(asked[id_], span_of(objective.count, template.parameters).max)
        for _, part, _ in template.requirements():
            if isinstance(part, Counted):
                asked[part.id] = max(asked[part.id], part.needed.min or 0)
    return asked


def fitting(wanted: Filter, number: int, nth: int = 0) -> Value:
    """A value that a player who aims at a filter would report: one of a list by `number`, or else the `nth`."""
    if isinstance(wanted, tuple):
        return wanted[number % len(wanted)] if wanted else ""
    if not isinstance(wanted, Match):
        return wanted
    candidates: Iterable[Value]
    if wanted.min is not None:
        width = (MAX_QUANTITY if wanted.max is None else wanted.max) - wanted.min + 1
        candidates = (wanted.min + (nth + step) % width for step in range(_NUMBERS_TRIED))
    elif wanted.max is not None:
        candidates = (wanted.max - nth - step for step in range(_NUMBERS_TRIED))
    elif isinstance(wanted.not_, Match) and wanted.not_.not_ is not None:
        candidates = [fitting(wanted.not_.not_, number, nth)]
    else:
        candidates = [not wanted.not_] if isinstance(wanted.not_, bool) else [f"value_{nth}", nth]
    return next((each for each in candidates if passes(each, wanted)), 0)
