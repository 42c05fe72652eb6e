"""What a pack's counters and automatic templates listen for, indexed so that an event reaches only its own."""

import collections
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from operator import itemgetter
from typing import Any

from questledger.domain.content.conditions import Counted, FactGiven, Holding, RankHeld, Requirement, walk
from questledger.domain.content.pack import Counter, Pack, Template, Trigger, board_id_of, boards_of
from questledger.domain.content.terms import PinnedObjective, Terms
from questledger.domain.content.values import ContentId, Match, as_tuple

# An id's place in the pack, and the id.
_Listed = tuple[int, ContentId]
_ID = itemgetter(1)
# For each counter, templates with their targets, lowest first.
Thresholds = dict[ContentId, list[tuple[int, ContentId]]]


class TriggerIndex:
    """Finds the ids that an event may concern, by its type and by one attribute that each trigger filters on."""

    def __init__(self, triggers: Iterable[tuple[ContentId, Trigger]]) -> None:
        self.types: set[ContentId] = set()
        self._unfiltered = defaultdict[str, list[_Listed]](list)
        self._filtered = defaultdict[str, dict[str, dict[Any, list[_Listed]]]](dict)
        for place, (id_, trigger) in enumerate(triggers):
            self.types.add(trigger.type)
            exact = ((name, wanted) for name, wanted in trigger.where.items() if not isinstance(wanted, Match))
            if (first := next(exact, None)) is None:
                self._unfiltered[trigger.type].append((place, id_))
                continue
            name, wanted = first
            for value in as_tuple(wanted):
                self._filtered[trigger.type].setdefault(name, {}).setdefault(value, []).append((place, id_))

    def find(self, type_: str, attributes: Mapping[str, Any]) -> Iterable[ContentId]:
        """The ids, in the pack's order. An event must still pass their filters."""
        found = [*self._unfiltered.get(type_, ())]
        for name, by_value in self._filtered.get(type_, {}).items():
            given = attributes.get(name)
            for value in given if isinstance(given, list) else (given,):
                found += by_value.get(value, ())
        found.sort()
        return dict.fromkeys(map(_ID, found))


class Listeners:
    """The counters and the templates of `auto_issue` boards that each event and each change concerns."""

    def __init__(self, pack: Pack, counters: Iterable[PinnedObjective], terms: Mapping[ContentId, Terms]) -> None:
        boards = boards_of(pack)
        automatic = {
            id_: template
            for id_, template in pack.templates.items()
            if boards[board_id_of(pack, template)].auto_issue and not template.hidden
        }
        self.counters = TriggerIndex((each.id, trigger) for each in counters for trigger in each.triggers())
        self.templates = TriggerIndex(
            (id_, trigger)
            for id_ in automatic
            for each in terms[id_].objectives
            for trigger in (each.trigger, *each.reset_on, *each.minus_on)
            if trigger
        )
        self.types = self.counters.types | self.templates.types
        # The templates whose contracts are written when a counter reaches their target.
        self.thresholds: Thresholds = {}
        # For each section and id, the templates whose gates read it.
        self.dependants: dict[tuple[str, ContentId], list[ContentId]] = {}
        prestiges = collections.Counter(id_ for each in terms.values() if each.resets for id_ in each.resets.counters)
        for id_, template in automatic.items():
            for objective in terms[id_].objectives:
                if not objective.counter:
                    continue
                is_reset_by_other = prestiges[objective.counter] > terms[id_].resets_counter(objective.counter)
                if is_reset_by_other or _must_be_written(pack, template, pack.counters[objective.counter]):
                    self.thresholds.setdefault(objective.counter, []).append((objective.target, id_))
            for condition, _, _ in walk(template.requires.condition) if template.requires else ():
                if isinstance(condition, Requirement) and condition.section:
                    self.dependants.setdefault((condition.section, condition.id), []).append(id_)
        for listed in self.thresholds.values():
            listed.sort(key=lambda each: each[0])
        # Those of the thresholds that every command checks.
        self.watched = {
            counter_id: watched
            for counter_id, listed in self.thresholds.items()
            if (watched := [each for each in listed if _opens_unnoticed(pack, automatic[each[1]])])
        }
        # The counters of reported events, in any order, that gated offers read without resetting them.
        self.tiered = {
            counter_id
            for counter_id, listed in self.thresholds.items()
            if (counter := pack.counters[counter_id]).event and not (counter.reset_on or counter.minus_on)
            if any(automatic[id_].requires and not terms[id_].resets_counter(counter_id) for _, id_ in listed)
        }
        self.counted = {id_ for listed in self.thresholds.values() for _, id_ in listed}


def reached(thresholds: Thresholds, counter_id: ContentId, value: int) -> list[ContentId]:
    """The templates whose targets a value of a counter has reached."""
    listed = thresholds.get(counter_id, [])
    return [*map(_ID, listed[: bisect_right(listed, value, key=itemgetter(0))])]


def _must_be_written(pack: Pack, template: Template, counter: Counter) -> bool:
    """An offer that waits for its claim needs no contract, unless a deadline or a falling counter could undo it."""
    board = boards_of(pack)[board_id_of(pack, template)]
    has_deadline = board.resets or board.available or template.available
    return bool(template.auto_complete or has_deadline or counter.resets or counter.reset_on or counter.minus_on)


def _opens_unnoticed(pack: Pack, template: Template) -> bool:
    """Whether an offer can open with no change that its gate reads: through a draw, a fact or time."""
    if template.cooldown or boards_of(pack)[board_id_of(pack, template)].offers:
        return True
    for part, _, _ in walk(template.requires.condition) if template.requires else ():
        if isinstance(part, FactGiven):
            return True
        if isinstance(part, Holding | RankHeld | Counted) and part.section:
            read = getattr(pack, part.section)[part.id]
            if any(getattr(read, rule, None) for rule in ("resets", "regenerates", "decays")):
                return True
    return False
