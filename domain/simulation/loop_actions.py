"""The actions that a player can repeat with no wait, and what must stay in balance for their gates to stay open."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from questledger.domain.content.assets import REPUTATION, assets_in
from questledger.domain.content.rulebook import CompiledTemplate, Rulebook
from questledger.domain.content.thresholds import (
    COMPLETIONS,
    DOWN,
    UP,
    Clause,
    Quantity,
    StandingEffect,
    Threshold,
    clause_of,
    standing_effects,
)
from questledger.domain.content.values import ContentId
from questledger.domain.simulation.assumptions import middle
from questledger.domain.simulation.bot_profile import Yield, net_yield
from questledger.domain.simulation.metrics import Totals
from questledger.domain.simulation.study import ForecastConfig

# A threshold without its place in the pack: a quantity, a direction and a level.
Bound = tuple[Quantity, int, int]


class RepeatableAction(Struct, frozen=True):
    """Completing a template, or taking and abandoning it. `net` is its mean effect on items and experience."""

    template_id: ContentId
    is_abandoned: bool
    gate: Clause
    net: Yield
    standings: list[StandingEffect]


def repeatable_actions(study: ForecastConfig, totals: Totals) -> list[RepeatableAction]:
    """The completions that bots made, and the penalties that they could take, with no cooldown or limit."""
    rules = Rulebook(study.pack)
    percent = max(kind.multiplier_percent for kind in study.profile.players.values())
    shown = [compiled for compiled in rules.templates.values() if not compiled.template.hidden]
    actions = [
        _completion(rules, compiled, percent)
        for compiled in shown
        if totals["completed", compiled.id]
        and not (compiled.template.max_per_period or compiled.template.max_completions or compiled.template.cooldown)
    ]
    paid = {quantity for action in actions for quantity, amount in action.net.items() if amount > 0}
    return actions + [
        _abandonment(rules, compiled, paid)
        for compiled in shown
        if totals["issued", compiled.id] and compiled.template.penalty
    ]


class Drifts:
    """How each action moves a quantity toward a bound (positive) or away from it (negative), by action index."""

    def __init__(self, actions: list[RepeatableAction]) -> None:
        self._balances = defaultdict[Quantity, dict[int, float]](dict)
        self._standings = defaultdict[ContentId, list[tuple[int, StandingEffect]]](list)
        self._drifts: dict[Bound, dict[int, float]] = {}
        for index, action in enumerate(actions):
            for quantity, amount in action.net.items():
                self._balances[quantity][index] = amount
            if not action.is_abandoned:
                self._balances[COMPLETIONS, action.template_id][index] = 1
            for effect in action.standings:
                self._standings[effect.faction_id].append((index, effect))

    def of(self, bound: Bound) -> dict[int, float]:
        """The drift of each action that has one."""
        quantity, direction, level = bound
        if quantity[0] != REPUTATION.field:
            # A balance never falls below zero, and any lower bound above zero is the same constraint.
            bound = quantity, direction, int(direction == UP and level > 0)
        if bound not in self._drifts:
            drifts = self._drifts[bound] = {}
            for index, amount in self._changes(bound):
                drifts[index] = drifts.get(index, 0) + amount * direction
        return self._drifts[bound]

    def _changes(self, bound: Bound) -> Iterator[tuple[int, float]]:
        (field, id_), direction, level = bound
        if field != REPUTATION.field:
            if direction == DOWN or level:
                yield from self._balances[field, id_].items()
            return
        for index, effect in self._standings[id_]:
            # A change counts only if it can take the standing across the bound, and without waiting for a new day.
            stops_within = effect.stop * direction >= level * direction
            if stops_within == (effect.amount * direction > 0) and not effect.is_daily:
                yield index, effect.amount


def _completion(rules: Rulebook, compiled: CompiledTemplate, percent: int) -> RepeatableAction:
    pack, net = rules.pack, net_yield(rules.pack, compiled)
    if (allowed := compiled.terms.multiplier_percent) and percent > 100:
        extra = max(allowed.min, min(percent, allowed.max)) / 100 - 1
        for kind, id_, amount in assets_in(compiled.template.reward):
            net[kind.field, id_] = net.get((kind.field, id_), 0) + extra * middle(amount)
    standings = [
        effect
        for (field, id_), amount in net.items()
        if field == REPUTATION.field
        for effect in standing_effects(pack, id_, amount, ("contract_completion", compiled.id))
    ]
    gate = Clause([*_requirements(rules, compiled), clause_of(pack, compiled.template.requires_to_complete)])
    balances = {quantity: amount for quantity, amount in net.items() if amount and quantity[0] != REPUTATION.field}
    return RepeatableAction(compiled.id, False, gate, balances, standings)


def _abandonment(rules: Rulebook, compiled: CompiledTemplate, paid: set[Quantity]) -> RepeatableAction:
    pack, template, parts = rules.pack, compiled.template, _requirements(rules, compiled)
    assert template.penalty
    if template.max_completions or template.max_per_period or template.cooldown:
        parts.append(Threshold((), (COMPLETIONS, compiled.id), DOWN, 0))
    standings, net = [], {}
    for kind, id_, amount in assets_in(template.penalty):
        if kind is REPUTATION:
            effects = list(standing_effects(pack, id_, amount, ("contract_abandonment", compiled.id)))
            standings += effects
            if amount < 0 and any(effect.amount > 0 for effect in effects):
                # A penalty raises a rival only by what it really took, so the standing must be earned back.
                parts.append(Threshold((), (kind.field, id_), UP, pack.factions[id_].min + 1))
        elif (kind.field, id_) in paid:
            # Balances stop at zero, so losing what no repeatable action pays costs nothing in the end.
            net[kind.field, id_] = float(amount)
    return RepeatableAction(compiled.id, True, Clause(parts), net, standings)


def _requirements(rules: Rulebook, compiled: CompiledTemplate) -> list[Clause | Threshold]:
    rivals = [Threshold((), (COMPLETIONS, rival), DOWN, 0) for rival in compiled.terms.excludes]
    return [clause_of(rules.pack, compiled.template.requires), *rivals]
