"""The actions that a player can repeat with no wait, and what must stay in balance for their gates to stay open."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from questledger.domain.content.assets import ASSET_KINDS, ITEM, REPUTATION, assets_in
from questledger.domain.content.pack import Cost, Pack, Prestige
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
from questledger.domain.simulation.loop_counts import LoopCounts
from questledger.domain.simulation.metrics import Totals
from questledger.domain.simulation.study import ForecastConfig
from questledger.domain.simulation.yields import Yield, combined, mean_amounts, net_yields, reward_yield

# A threshold without its place in the pack: a quantity, a direction and a level.
Bound = tuple[Quantity, int, int]


class RepeatableAction(Struct, frozen=True):
    """Completing a template with one option, or taking and abandoning it.

    `net` is its mean effect on items and experience, and `counts` on the other numbers that gates read.
    """

    template_id: ContentId
    is_abandoned: bool
    gate: Clause
    net: Yield
    standings: list[StandingEffect]
    counts: Yield = {}


def repeatable_actions(study: ForecastConfig, totals: Totals) -> list[RepeatableAction]:
    """The completions that bots made, and the penalties that they could take, with no cooldown or limit."""
    rules = Rulebook(study.pack)
    percent = max(kind.multiplier_percent for kind in study.profile.players.values())
    shown = [compiled for compiled in rules.templates.values() if not compiled.template.hidden]
    repeatable = [
        compiled for compiled in shown if totals["completed", compiled.id] and not compiled.template.is_limited
    ]
    counts = LoopCounts(rules, repeatable, study.profile.each_session or ())
    actions = [action for compiled in repeatable for action in _completions(rules, compiled, percent, counts)]
    paid = {quantity for action in actions for quantity, amount in action.net.items() if amount > 0}
    return actions + [
        _abandonment(rules, compiled, paid)
        for compiled in shown
        if totals["issued", compiled.id] and compiled.template.penalty and not _is_spent_by_abandoning(rules, compiled)
    ]


class Drifts:
    """How each action moves a quantity toward a bound (positive) or away from it (negative), by action index."""

    def __init__(self, actions: list[RepeatableAction]) -> None:
        self._balances = defaultdict[Quantity, dict[int, float]](dict)
        self._standings = defaultdict[ContentId, list[tuple[int, StandingEffect]]](list)
        self._drifts: dict[Bound, dict[int, float]] = {}
        for index, action in enumerate(actions):
            for quantity, amount in (action.net | action.counts).items():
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


def _completions(
    rules: Rulebook, compiled: CompiledTemplate, percent: int, counts: LoopCounts
) -> Iterator[RepeatableAction]:
    pack, template, extra = rules.pack, compiled.template, 0.0
    if (allowed := compiled.terms.multiplier_percent) and percent > 100:
        extra = max(allowed.min, min(percent, allowed.max)) / 100 - 1
    fees, fee_effects, can_pay = _cost(pack, compiled)
    parts = [*_requirements(rules, compiled), clause_of(pack, template.requires_to_complete)]
    reset, reset_effects = _prestige(pack, template.reward.resets or Prestige(), Clause(parts))
    gate = Clause([*parts, *can_pay, *counts.gate_of(compiled)])
    # A cost in reputation has effects of its own, since it never spills over.
    fees = {quantity: amount for quantity, amount in fees.items() if quantity[0] == REPUTATION.field}
    for option, earned in net_yields(pack, template).items():
        scaled = [template.reward, *([template.reward.choose[option]] if option else [])]
        net = combined(
            *((1, each) for each in (earned, fees, reset)),
            *((extra, mean_amounts(each, template.parameters)) for each in scaled),
        )
        standings = [
            effect
            for (field, id_), amount in net.items()
            if field == REPUTATION.field
            for effect in standing_effects(pack, id_, amount, ("contract_completion", compiled.id))
        ]
        balances = {quantity: amount for quantity, amount in net.items() if quantity[0] != REPUTATION.field}
        standings += [*fee_effects, *reset_effects]
        yield RepeatableAction(compiled.id, False, gate, balances, standings, counts.moved_by(compiled, balances))


def _cost(pack: Pack, compiled: CompiledTemplate) -> tuple[Yield, list[StandingEffect], list[Threshold]]:
    """A template's mean cost, what that does to standings, and what the player must hold to pay it."""
    fees, effects, held = mean_amounts(compiled.template.cost or Cost(), compiled.template.parameters), [], []
    for (field, id_), amount in fees.items():
        floor = max(0, pack.factions[id_].min) if field == REPUTATION.field else 0
        held.append(Threshold((), (field, id_), UP, floor + int(amount)))
        if field == REPUTATION.field:
            effects.append(StandingEffect(id_, -amount, floor, False))
    return fees, effects, held


def _prestige(pack: Pack, resets: Prestige, gate: Clause) -> tuple[Yield, list[StandingEffect]]:
    """What a reset moves if it comes as soon as its gate opens, with the rewards of the ranks that can pay again."""
    parts, effects = list[tuple[float, Yield]](), []
    for kind in ASSET_KINDS:
        for id_ in getattr(resets, kind.section):
            level = _least(gate, (kind.field, id_))
            if kind is not REPUTATION:
                parts.append((1, {(kind.field, id_): (pack.items[id_].start if kind is ITEM else 0) - level}))
                continue
            faction = pack.factions[id_]
            if level > (start := faction.start):
                effects.append(StandingEffect(id_, start - level, start, False))
                passed = (rank.reward for rank in faction.ranks.values() if start < rank.from_ <= level)
                parts += ((1, reward_yield(pack, reward)) for reward in passed if reward)
    return combined(*parts), effects


def _least(gate: Clause | Threshold, quantity: Quantity) -> int:
    """The least of a quantity, from zero up, at which a gate can hold."""
    if isinstance(gate, Threshold):
        return max(0, gate.level) if gate.quantity == quantity and gate.direction == UP else 0
    return (min if gate.is_choice else max)((_least(part, quantity) for part in gate.parts), default=0)


def _is_spent_by_abandoning(rules: Rulebook, compiled: CompiledTemplate) -> bool:
    """Whether a player who abandons it must wait to take it again."""
    return "abandoned" in compiled.template.cooldown_after or rules.boards[compiled.board_id].board.auto_issue


def _abandonment(rules: Rulebook, compiled: CompiledTemplate, paid: set[Quantity]) -> RepeatableAction:
    pack, template, parts = rules.pack, compiled.template, _requirements(rules, compiled)
    assert template.penalty
    if template.is_limited:
        parts.append(Threshold((), (COMPLETIONS, compiled.id), DOWN, 0))
    fees, standings, can_pay = _cost(pack, compiled)
    net = {quantity: -amount for quantity, amount in fees.items() if quantity[0] != REPUTATION.field}
    parts += can_pay
    for kind, id_, amount in assets_in(template.penalty):
        if kind is REPUTATION:
            effects = list(standing_effects(pack, id_, amount, ("contract_abandonment", compiled.id)))
            standings += effects
            if amount < 0 and any(effect.amount > 0 for effect in effects):
                # A penalty raises a rival only by what it really took, so the standing must be earned back.
                parts.append(Threshold((), (kind.field, id_), UP, pack.factions[id_].min + 1))
        elif (kind.field, id_) in paid:
            # Balances stop at zero, so losing what no repeatable action pays costs nothing in the end.
            net[kind.field, id_] = net.get((kind.field, id_), 0.0) + amount
    return RepeatableAction(compiled.id, True, Clause(parts), net, standings)


def _requirements(rules: Rulebook, compiled: CompiledTemplate) -> list[Clause | Threshold]:
    rivals = [Threshold((), (COMPLETIONS, rival), DOWN, 0) for rival in compiled.terms.excludes]
    return [clause_of(rules.pack, compiled.template.requires), *rivals]
