"""What counters, ledger events and experiments ask of a loop, as numbers that it must keep in balance."""

from collections.abc import Collection, Iterator

from questledger.domain.content.assets import ITEM
from questledger.domain.content.conditions import Counted, InArm, Polarity, walk
from questledger.domain.content.pack import Counter, Objective
from questledger.domain.content.rulebook import CompiledTemplate, Rulebook
from questledger.domain.content.thresholds import DOWN, UP, Quantity, Threshold
from questledger.domain.content.values import ContentId, passes
from questledger.domain.simulation.yields import Yield, middle

_COUNTER, _OBJECTIVE, _ARM = "counters", "objectives", "arms"


class LoopCounts:
    """Play alone brings most events. A ledger event needs an action of the loop, and a streak or a login needs time."""

    def __init__(self, rules: Rulebook, repeatable: list[CompiledTemplate], each_session: Collection[str]) -> None:
        self._pack, self._each_session = rules.pack, each_session
        # Everything that a gate reads or an objective uses up, and what it listens for.
        self._listeners: dict[Quantity, Counter | Objective] = {}
        for compiled in repeatable:
            self._listeners |= {(_COUNTER, id_): self._pack.counters[id_] for id_, _, _ in _counters_read(compiled)}
            self._listeners |= dict(self._awaited(compiled))

    def gate_of(self, compiled: CompiledTemplate) -> Iterator[Threshold]:
        """What must hold for the template to be completed again."""
        for id_, low, high in _counters_read(compiled):
            if low and self._is_awaited(self._pack.counters[id_]):
                yield Threshold((), (_COUNTER, id_), UP, int(low))
            if high is not None:
                yield Threshold((), (_COUNTER, id_), DOWN, high)
        for quantity, _ in self._awaited(compiled):
            yield Threshold((), quantity, UP, 1)
        for part in _arms_needed(compiled):
            for arm in self._pack.experiments[part.id].arms.keys() - set(part.needed):
                yield Threshold((), (_ARM, ContentId(f"{part.id} {arm}")), DOWN, 0)

    def moved_by(self, compiled: CompiledTemplate, net: Yield) -> Yield:
        """What one completion, which has this effect on balances, adds to each count."""
        template, resets = compiled.template, compiled.terms.resets
        moved = {quantity: _count_added(listener, compiled, net) for quantity, listener in self._listeners.items()}
        for quantity, objective in self._awaited(compiled):
            # A contract does not count its own ledger events.
            moved[quantity] = -middle(objective.count, template.parameters)
        for id_ in resets.counters if resets else ():
            moved[_COUNTER, id_] = -max((low for read, low, _ in _counters_read(compiled) if read == id_), default=0)
        for part in _arms_needed(compiled):
            if len(part.needed) == 1:
                moved[_ARM, ContentId(f"{part.id} {part.needed[0]}")] = 1
        return {quantity: amount for quantity, amount in moved.items() if amount}

    def _is_awaited(self, listener: Counter | Objective) -> bool:
        return bool(listener.ledger_event) or listener.mode == "streak" or listener.event in self._each_session

    def _awaited(self, compiled: CompiledTemplate) -> Iterator[tuple[Quantity, Objective]]:
        """The objectives that every completion needs, and that play alone does not advance."""
        objectives = compiled.template.objectives
        awaited = {id_: each for id_, each in objectives.items() if self._is_awaited(each)}
        if len(objectives) - len(awaited) < (compiled.template.objectives_needed or len(objectives)):
            yield from (((_OBJECTIVE, ContentId(f"{compiled.id} {id_}")), each) for id_, each in awaited.items())


def _count_added(listener: Counter | Objective, compiled: CompiledTemplate, net: Yield) -> float:
    def matches(**about: str) -> bool:
        return all(passes(about[name], wanted) for name, wanted in listener.where.items() if name in about)

    template = compiled.template
    if listener.mode != "sum":
        return 0
    if listener.ledger_event == "contract_completed":
        return matches(template=compiled.id, board=compiled.board_id)
    if sign := {"item_gained": 1, "item_spent": -1}.get(listener.ledger_event or ""):
        return sum(max(0, sign * n) for (field, id_), n in net.items() if field == ITEM.field and matches(item=id_))
    own = (each for each in template.objectives.values() if each.event and each.event == listener.event)
    return sum(middle(each.count, template.parameters) for each in own if listener.where in ({}, each.where))


def _counters_read(compiled: CompiledTemplate) -> Iterator[tuple[ContentId, float, int | None]]:
    """Each counter that the template needs, with the least and the most that it may be."""
    template = compiled.template
    for _, part, polarity in template.requirements():
        if isinstance(part, Counted) and polarity is Polarity.NEEDED:
            yield part.id, part.needed.min or 0, part.needed.max
    for objective in template.objectives.values():
        if objective.counter:
            yield objective.counter, middle(objective.count, template.parameters), None


def _arms_needed(compiled: CompiledTemplate) -> list[InArm]:
    parts = walk(gate.condition) if (gate := compiled.template.requires) else ()
    return [part for part, polarity, _ in parts if isinstance(part, InArm) and polarity is Polarity.NEEDED]
