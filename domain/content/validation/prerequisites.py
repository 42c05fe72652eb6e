"""Finds templates that nobody can ever complete, by playing the prerequisites forward from a new player.

What a caller controls (facts, grants, reputation within bounds) and anything under `not` is taken to be possible,
so whatever is left over is certainly stuck.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from questledger.domain.content.assets import REPUTATION
from questledger.domain.content.conditions import AllOf, AnyOf, Completions, Gate, Holding, Not
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import ContentId, FieldPath

# Each template that takes part in an exclusion gets one bit, so this bounds the memory that a step takes.
_MAX_BRANCHES = 4096
_MAX_NAMES_SHOWN = 12

T = TypeVar("T")


@dataclass(slots=True, eq=False)
class _Step:
    """A template's completion, a gate, or a choice between gates."""

    at: FieldPath
    template_id: ContentId | None = None
    is_choice: bool = False
    needs: list[tuple["_Step", FieldPath]] = field(default_factory=list)
    needed_by: list["_Step"] = field(default_factory=list)
    waiting: int = 0
    reached: bool = False
    obstacle: tuple[FieldPath, str] | None = None
    # The exclusive branches that a player has surely completed by this step, and those that this has closed.
    taken: int = 0
    closed: int = 0

    def need(self, step: "_Step", at: FieldPath) -> None:
        self.needs.append((step, at))
        step.needed_by.append(self)
        self.waiting = 1 if self.is_choice else self.waiting + 1


def check_prerequisites(validator: Validator) -> None:
    """Find prerequisite cycles and unreachable templates."""
    graph = _DependencyGraph(validator)
    graph.mark_reachable()
    causes = {key: _root_cause(step) for key, step in graph.completions.items() if not step.reached}
    in_cycles = set()
    for cycle in cycles_of({key: blocker for key, (_, blocker, _) in causes.items()}):
        in_cycles.update(cycle)
        names = cycle if len(cycle) <= _MAX_NAMES_SHOWN else [*cycle[:_MAX_NAMES_SHOWN], f"... ({len(cycle)} in all)"]
        chain = " -> ".join([*names, cycle[0]])
        validator.error(causes[cycle[0]][0], f"prerequisite cycle: {chain}", *(causes[key][0][:3] for key in cycle))
    for template_id, (at, _, cause) in causes.items():
        if template_id not in in_cycles:
            validator.error(at, f"'{template_id}' is unreachable: {cause}", at[:3], *graph.basis.get(at, ()))


class _DependencyGraph:
    """Every step of a pack, linked to those that it needs."""

    def __init__(self, validator: Validator) -> None:
        self._pack = pack = validator.pack
        self.completions = {key: _Step(("templates", key), key) for key in pack.templates}
        self.basis: dict[FieldPath, tuple[FieldPath, ...]] = {}
        self._steps = list(self.completions.values())
        self._rivals: defaultdict[ContentId, int] = defaultdict(int)
        self._branches = self._mark_branches()
        for template_id, template in pack.templates.items():
            step = self.completions[template_id]
            for name, gate in template.gates.items():
                self._link(step, (*step.at, name), gate.condition)

    def mark_reachable(self) -> None:
        ready = [step for step in self._steps if not step.waiting]
        for step in ready:
            if step.obstacle is None and step.taken & step.closed:
                step.obstacle = step.at, self._exclusion_cause(step)
            if step.obstacle is not None:
                continue
            step.reached = True
            for later in step.needed_by:
                if not later.is_choice:
                    later.taken |= step.taken
                    later.closed |= step.closed
                later.waiting -= 1
                if later.waiting == 0:
                    ready.append(later)

    def _mark_branches(self) -> list[ContentId]:
        bits: defaultdict[ContentId, int] = defaultdict(lambda: 1 << len(bits))
        for one, template in self._pack.templates.items():
            for other in template.excludes:
                if other != one and other in self.completions and len(bits) < _MAX_BRANCHES:
                    self._rivals[one] |= bits[other]
                    self._rivals[other] |= bits[one]
        for template_id, bit in bits.items():
            self.completions[template_id].taken = bit
            self.completions[template_id].closed = self._rivals[template_id]
        return list(bits)

    def _exclusion_cause(self, step: _Step) -> str:
        one = self._branches[(step.taken & step.closed).bit_length() - 1]
        other = self._branches[(step.taken & self._rivals[one]).bit_length() - 1]
        return f"it takes both '{other}' and '{one}', which exclude each other"

    def _link(self, step: _Step, gate_at: FieldPath, gate: AllOf) -> None:
        for part in gate.parts:
            at = (*gate_at, *part.at)
            match part:
                case Completions():
                    self._link_completions(step, at, part)
                case Holding() if part.asset_kind is REPUTATION:
                    self._check_standing(step, at, part)
                case AllOf():
                    self._link(step, gate_at, part)
                case AnyOf():
                    choice = _Step(at, is_choice=True)
                    step.need(choice, at)
                    for inner in part.options:
                        option = _Step((*gate_at, *inner.at))
                        self._steps.append(option)
                        choice.need(option, option.at)
                        self._link(option, gate_at, inner)
                case Not() if part.gate == Gate():
                    step.obstacle = at, "an empty gate always holds, so `not` never does"

    def _link_completions(self, step: _Step, at: FieldPath, condition: Completions) -> None:
        template_id, times = condition.id, condition.needed.min or 0
        if times > 0 and template_id in self.completions:
            allowed = self._pack.templates[template_id].max_completions
            if allowed is not None and times > allowed:
                cause = f"it needs {times} completions of '{template_id}', whose max_completions is {allowed}"
                step.obstacle = at, cause
            step.need(self.completions[template_id], at)

    def _check_standing(self, step: _Step, at: FieldPath, condition: Holding) -> None:
        faction_id, least, most = condition.id, condition.needed.min, condition.needed.max
        faction = self._pack.factions.get(faction_id)
        if faction and ((least is not None and least > faction.max) or (most is not None and most < faction.min)):
            step.obstacle = at, f"standing with '{faction_id}' stays from {faction.min} to {faction.max}"
            self.basis[at] = ("factions", faction_id, "min"), ("factions", faction_id, "max")


def _root_cause(step: _Step) -> tuple[FieldPath, ContentId | None, str]:
    """Where a template is stuck, the template that it waits for if any, and why."""
    while step.obstacle is None:
        step, at = next((needed, at) for needed, at in step.needs if not needed.reached)
        if step.template_id is not None:
            return at, step.template_id, f"it needs '{step.template_id}', which can never be completed"
    return step.obstacle[0], None, step.obstacle[1]


def cycles_of(blockers: Mapping[T, T | None]) -> list[list[T]]:
    """The cycles of a graph in which each node points to at most one other."""
    cycles = []
    seen = set()
    for start in blockers:
        trail = []
        key: T | None = start
        while key is not None and key not in seen:
            seen.add(key)
            trail.append(key)
            key = blockers[key]
        if key is not None and key in trail:
            cycles.append(trail[trail.index(key) :])
    return cycles
