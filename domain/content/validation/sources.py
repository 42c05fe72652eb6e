"""Warnings about what the pack's own rewards never give, or give only behind the gate that needs it.

The game can still grant any of it, so none is an error.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from heapq import heappop, heappush

from questledger.domain.content.assets import ITEM, REPUTATION, SKILL_XP
from questledger.domain.content.formulas import span_of
from questledger.domain.content.goals import tiers_of
from questledger.domain.content.pack import Template
from questledger.domain.content.thresholds import COMPLETIONS, DOWN, UP, Clause, Threshold, clause_of
from questledger.domain.content.validation.factions import rank_spans
from questledger.domain.content.validation.findings import WarningKind
from questledger.domain.content.validation.prerequisites import cycles_of
from questledger.domain.content.validation.rewards import amounts
from questledger.domain.content.validation.supply import Axis, Payer, Payers, Supply
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import ContentId, FieldPath

# Each pass reports the locked gates that it finds, then treats them as open to find more.
_MAX_PASSES = 8
_MAX_NAMES_SHOWN = 8


@dataclass(slots=True, eq=False)
class _Step:
    """Taking or completing a template, reaching a rank, a part of a gate, or one threshold."""

    name: str = ""
    payer: Payer | None = None
    threshold: Threshold | None = None
    needs: list["_Step"] = field(default_factory=list)
    needed_by: list["_Step"] = field(default_factory=list)
    waiting: int = 0
    reached: bool = False

    def need(self, step: "_Step") -> None:
        self.needs.append(step)
        step.needed_by.append(self)
        self.waiting += 1


def check_sources(validator: Validator) -> None:
    """Find gates and ranks that the pack's rewards cannot meet, and costs that they cannot pay. Needs a valid pack."""
    pack = validator.pack
    progression = _Progression(validator)
    progression.report_locks()
    for faction_id in pack.factions:
        _check_ranks(validator, faction_id, progression.total)


class _Progression:
    """Opens gates from a new player onward, with all that the templates and ranks reached so far can pay."""

    def __init__(self, validator: Validator) -> None:
        self._validator, pack = validator, validator.pack
        self._payers = payers = Payers(pack)
        # `total` ignores gates. `_supply` has only what has been reached.
        self.total, self._supply = Supply(pack, payers), Supply(pack, payers)
        self._waiters = defaultdict[Axis, list[tuple[float, int, _Step]]](list)
        self._short: set[Axis] = set()
        self._completions = {id_: _Step(id_, payers.completion(id_, each)) for id_, each in pack.templates.items()}
        self._steps = list(self._completions.values())
        self._steps += [_Step(f"goal {at[1]}", payers.tier(goal, tier)) for at, goal, tier in tiers_of(pack)]
        clauses = [pair for id_, each in pack.templates.items() for pair in self._template_clauses(id_, each)]
        clauses += self._rank_clauses()
        for step in self._steps:
            if step.payer:
                self.total.add(step.payer)
        # What has no gate comes first. It usually meets most thresholds, and those then need no step.
        for step, _ in clauses:
            step.waiting += 1
        self._reach([step for step in self._steps if not step.waiting])
        for step, clause in clauses:
            step.waiting -= 1
            if needed := self._step_of(clause):
                step.need(needed)

    def report_locks(self) -> None:
        """Warn of each cycle: a threshold that only rewards behind that same threshold can meet."""
        self._reach([step for step in self._steps if not (step.waiting or step.reached)])
        for _ in range(_MAX_PASSES):
            opened: list[_Step] = []
            for cycle in cycles_of(self._blockers()):
                if locks := [at for at, step in enumerate(cycle) if step.threshold]:
                    first = next((at for at in locks if self._is_gate_within_supply(cycle[at])), locks[0])
                    self._report(cycle[first:] + cycle[:first])
                    opened += (step for _, _, step in self._waiters.pop(_axis(cycle[first]), ()))
            if not opened:
                return
            self._reach(opened)

    def _template_clauses(self, id_: ContentId, template: Template) -> list[tuple[_Step, Clause]]:
        pack, at, completion = self._validator.pack, ("templates", id_), self._completions[id_]
        clauses, taking = [], completion
        if template.penalty and template.penalty.reputation:
            self._steps.append(taking := _Step(id_, self._payers.penalty(id_, template)))
            completion.need(taking)
        if template.requires:
            clauses.append((taking, clause_of(pack, template.requires, (*at, "requires"))))
        if gate := template.requires_to_complete:
            clauses.append((completion, clause_of(pack, gate, (*at, "requires_to_complete"))))
        for (kind, paid_id), least, _ in amounts(template.cost, template.parameters) if template.cost else ():
            # A cost takes a standing neither below zero nor below its minimum.
            level = least + (max(0, pack.factions[paid_id].min) if kind is REPUTATION else 0)
            price = Threshold((*at, "cost", kind.field, paid_id), (kind.field, paid_id), UP, level)
            clauses.append((taking, Clause([price] if least else [])))
        if not template.needs_every_objective:
            return clauses
        owed = defaultdict[ContentId, int](int)
        for objective_id, objective in template.objectives.items():
            # What regenerates can be handed in bit by bit, without end.
            if (item_id := objective.hand_in) and not pack.items[item_id].regenerates:
                owed[item_id] += span_of(objective.count, template.parameters).min
                place = (*at, "objectives", objective_id, "hand_in")
                clauses.append((completion, Clause([Threshold(place, (ITEM.field, item_id), UP, owed[item_id])])))
        return clauses

    def _rank_clauses(self) -> list[tuple[_Step, Clause]]:
        clauses = []
        for faction_id, faction in self._validator.pack.factions.items():
            start = faction.start
            for rank_id, span in rank_spans(faction).items():
                if (reward := faction.ranks[rank_id].reward) and start not in span:
                    step = _Step(f"rank {faction_id}:{rank_id}", self._payers.rank(faction_id, rank_id, reward))
                    self._steps.append(step)
                    at: FieldPath = ("factions", faction_id, "ranks", rank_id)
                    edge = (UP, span[0]) if span[0] > start else (DOWN, span[-1])
                    clauses.append((step, Clause([Threshold(at, (REPUTATION.field, faction_id), *edge)])))
        return clauses

    def _step_of(self, clause: Clause | Threshold) -> _Step | None:
        """The step that is reached when a clause holds, or None if it already does."""
        if isinstance(clause, Threshold):
            return self._threshold_step(clause)
        parts = [step for part in clause.parts if (step := self._step_of(part))]
        if not parts or (clause.is_choice and len(parts) < len(clause.parts)):
            return None
        if len(parts) == 1:
            return parts[0]
        self._steps.append(step := _Step())
        for part in parts:
            step.need(part)
        step.waiting = 1 if clause.is_choice else len(parts)
        return step

    def _threshold_step(self, threshold: Threshold) -> _Step | None:
        (field_, id_), direction = axis = threshold.quantity, threshold.direction
        level = threshold.level * direction
        if direction == DOWN and field_ != REPUTATION.field:
            return None
        if field_ == COMPLETIONS:
            return self._completions[id_] if level > 0 and not self._completions[id_].reached else None
        if level <= (reached := self._supply.furthest(axis)):
            return None
        total = self.total.furthest(axis)
        # A rank that is out of reach has a warning of its own.
        if total < level and axis not in self._short and threshold.at[-2] not in ("rank", "ranks"):
            self._short.add(axis)
            if total == self.total.start(axis):
                gives = f"gives '{id_}'" if direction == UP else f"lowers standing with '{id_}'"
                cause, kind = f"no reward in the pack {gives}, so the game must grant it", WarningKind.NEVER_PAID
            else:
                cause = f"needs {_wanted(threshold)}, but the pack's rewards reach only {int(total) * direction}"
                kind = WarningKind.UNDERPAID
            self._validator.warn(threshold.at, cause, kind=kind)
        if total == reached:
            return None
        self._steps.append(waiter := _Step(threshold=threshold, waiting=1))
        heappush(self._waiters[axis], (min(level, total), len(self._steps), waiter))
        return waiter

    def _reach(self, ready: list[_Step]) -> None:
        for step in ready:
            step.reached = True
            for later in step.needed_by:
                later.waiting -= 1
                if later.waiting == 0:
                    ready.append(later)
            for axis in self._supply.add(step.payer) if step.payer else ():
                waiters = self._waiters.get(axis)
                while waiters and waiters[0][0] <= self._supply.furthest(axis):
                    ready.append(heappop(waiters)[2])

    def _blockers(self) -> dict[_Step, _Step | None]:
        """For each step that is not reached, one such step that it waits for."""
        locked = [step for step in self._steps if not step.reached]
        payer_of: dict[Axis, _Step] = {}
        tables = set()
        for step in locked:
            if step.payer:
                rolls = [self._payers.roll(table) for table in step.payer.tables if table not in tables]
                tables.update(step.payer.tables)
                for axis, _, stop in (move for moves in (step.payer.moves, *rolls) for move in moves):
                    if stop > self._supply.furthest(axis):
                        payer_of.setdefault(axis, step)
        return {
            step: payer_of.get(_axis(step))
            if step.threshold
            else next((needed for needed in step.needs if not needed.reached), None)
            for step in locked
        }

    def _is_gate_within_supply(self, step: _Step) -> bool:
        assert step.threshold
        return step.threshold.at[0] == "templates" and not self._exceeds_supply(step.threshold)

    def _exceeds_supply(self, threshold: Threshold) -> bool:
        return threshold.level * threshold.direction > self.total.furthest((threshold.quantity, threshold.direction))

    def _report(self, cycle: list[_Step]) -> None:
        threshold = cycle[0].threshold
        assert threshold
        if threshold.at[0] != "templates" and self._exceeds_supply(threshold):
            return
        names = list(dict.fromkeys(step.name for step in cycle if step.name))
        if len(names) > _MAX_NAMES_SHOWN:
            names[_MAX_NAMES_SHOWN - 1 : -1] = [f"... ({len(names)} in all)"]
        reached = int(self._supply.furthest(_axis(cycle[0]))) * threshold.direction
        cause = (
            f"needs {_wanted(threshold)}, but players can reach only {reached} before it. "
            f"The rest is paid behind this requirement, by {', which needs '.join(names)}"
        )
        self._validator.warn(threshold.at, cause, kind=WarningKind.LOCKED)


def _axis(step: _Step) -> Axis:
    assert step.threshold
    return step.threshold.quantity, step.threshold.direction


def _wanted(threshold: Threshold) -> str:
    (field_, id_), level = threshold.quantity, threshold.level
    if field_ == REPUTATION.field:
        return f"a standing of {level}{'' if threshold.direction == UP else ' or less'} with '{id_}'"
    return f"{level} '{id_}'{' experience' if field_ == SKILL_XP.field else ''}"


def _check_ranks(validator: Validator, faction_id: ContentId, supply: Supply) -> None:
    quantity = (REPUTATION.field, faction_id)
    highest, lowest = supply.furthest((quantity, UP)), -supply.furthest((quantity, DOWN))
    for rank_id, span in rank_spans(validator.pack.factions[faction_id]).items():
        if span[0] > highest or span[-1] < lowest:
            limit = f"above {int(highest)}" if span[0] > highest else f"below {int(lowest)}"
            cause = f"the pack alone cannot reach this rank: nothing in it takes standing {limit}"
            validator.warn(("factions", faction_id, "ranks", rank_id), cause, kind=WarningKind.RANK_OUT_OF_REACH)
