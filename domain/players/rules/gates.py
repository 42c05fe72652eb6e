"""Whether a player meets a template's requirements, and which are unmet."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, assert_never

from msgspec import Struct

from questledger.domain.content.assets import (
    REPUTATION,
)
from questledger.domain.content.conditions import (
    AllOf,
    AnyOf,
    Completions,
    Counted,
    FactGiven,
    Gate,
    Holding,
    InArm,
    Not,
    RankBounds,
    RankHeld,
)
from questledger.domain.content.dated_schedule import DatedSchedule
from questledger.domain.content.pack import Faction, Window
from questledger.domain.content.readings import readings_of
from questledger.domain.content.rulebook import CompiledTemplate, Rulebook
from questledger.domain.content.values import Bounds, ContentId, Value, content_id, passes
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.rules.experiments import arm_of
from questledger.domain.players.rules.reputation import rank_at, standing_of
from questledger.domain.players.rules.tallies import counter_value
from questledger.domain.players.usage import cooldown_end, count_in
from questledger.domain.refusals import RefusalCode, RefusalKind, Refused

REQUIREMENTS_UNMET = RefusalCode("requirements_unmet", RefusalKind.CONFLICT)
TEMPLATE_PAUSED = RefusalCode("template_paused", RefusalKind.CONFLICT)

Facts = Mapping[ContentId, Value]

_NEVER = Bounds(max=0)


class Unmet(Struct, frozen=True):
    """One condition that does not hold. Under `any`, `needed` lists what each alternative lacks."""

    kind: str
    id: str | None
    current: Any
    needed: Any


def normalize_facts(facts: Mapping[str, Value]) -> Facts:
    """A caller's facts, under the names that packs use."""
    return {content_id(name): value for name, value in facts.items()} if facts else {}


def in_window(compiled: CompiledTemplate, now: datetime) -> bool:
    """Whether a template and its board are available at this moment."""
    return not compiled.windows or all(_is_open(window, now) for window in compiled.windows_at(now))


def unmet_requirements(context: RuleContext, compiled: CompiledTemplate, facts: Facts) -> Iterator[Unmet]:
    """Every reason why this template cannot be issued to the player now, slots and draws aside."""
    player, template, id_, now = context.player, compiled.template, compiled.id, context.now
    if id_ in context.rules.paused:
        yield Unmet("paused", id_, True, False)
    for window in compiled.windows_at(now) if compiled.windows else ():
        if not _is_open(window, now):
            yield Unmet("available", id_, now, window)
    for rival in compiled.terms.excludes:
        if count := player.completions.get(rival):
            yield Unmet("excludes", rival, count, _NEVER)
    if template.max_completions and (count := player.completions.get(id_, 0)) >= template.max_completions:
        yield Unmet("max_completions", id_, count, Bounds(max=template.max_completions - 1))
    if template.max_per_period:
        period = context.rules.boards[compiled.board_id].schedule.period_at(now)
        if (count := player.completed_in(id_, period, now)) >= template.max_per_period:
            yield Unmet("max_per_period", id_, count, Bounds(max=template.max_per_period - 1))
    if player.given_up and (given_up := player.given_up.get(id_)):
        board = context.rules.boards[compiled.board_id]
        if board.board.auto_issue and (count := count_in(given_up, board.schedule.period_at(now), now)):
            yield Unmet("given_up", id_, count, _NEVER)
    cooldowns = player.cooldown_periods.get(id_)
    if (ready_at := cooldown_end(cooldowns, now) if cooldowns else player.cooldowns.get(id_)) and now < ready_at:
        yield Unmet("cooldown", id_, now, ready_at)
    if template.requires:
        yield from unmet(context, template.requires.condition, facts)


def is_eligible(context: RuleContext, compiled: CompiledTemplate, facts: Facts) -> bool:
    """Whether nothing, or only a pause, keeps this template from being issued to the player now."""
    return all(each.kind == "paused" for each in unmet_requirements(context, compiled, facts))


def was_locked(context: RuleContext, template_id: ContentId, at: datetime) -> bool:
    """Whether an automatic offer's gate opened after a moment. If a reset came between, it may have been open too."""
    player, rules = context.player, context.rules
    later = (each for each in player.unlocked.get(template_id, ()) if at < each <= (player.changed_at or context.now))
    if (opened_at := next(later, None)) is None:
        return False
    return all(each.period_at(at).holds(opened_at) for each in gate_schedules(rules, rules.templates[template_id]))


def gate_schedules(rules: Rulebook, compiled: CompiledTemplate) -> list[DatedSchedule]:
    """The resets of the numbers that a template's `requires` reads."""
    read = (each for each in readings_of(rules.pack, compiled.template) if each.field == "requires" and each.resets)
    return [rules.timeline.timed[each.section, each.id].schedule for each in read]


def unmet(context: RuleContext, gate: AllOf, facts: Facts, if_unknown: bool | None = None) -> Iterator[Unmet]:
    """The conditions of a compiled gate that do not hold.

    A fact that is not given passes no filter. Or, with `if_unknown`, it opens the gate if true and closes it if false.
    """
    player = context.player
    for part in gate.parts:
        if isinstance(part, Completions):
            if not part.needed.hold(count := player.completions.get(part.id, 0)):
                yield Unmet(part.kind, part.id, count, part.needed)
        elif isinstance(part, Holding):
            if part.asset_kind is REPUTATION:
                amount = standing_of(player, part.id, context.rules.faction(part.id))
            else:
                amount = part.asset_kind.held_by(player).get(part.id, 0)
            if not part.needed.hold(amount):
                yield Unmet(part.kind, part.id, amount, part.needed)
        elif isinstance(part, RankHeld):
            faction = context.rules.faction(part.id)
            if not _within_ranks(faction, rank := rank_at(faction, standing_of(player, part.id, faction)), part.needed):
                yield Unmet(part.kind, part.id, rank, part.needed)
        elif isinstance(part, FactGiven):
            value = facts.get(part.id)
            if not (if_unknown if value is None else passes(value, part.needed)):
                yield Unmet(part.kind, part.id, value, part.needed)
        elif isinstance(part, Counted):
            if not part.needed.hold(count := counter_value(context, part.id)):
                yield Unmet(part.kind, part.id, count, part.needed)
        elif isinstance(part, InArm):
            if (arm := arm_of(context, part.id)) not in part.needed:
                yield Unmet(part.kind, part.id, arm, part.needed)
        elif isinstance(part, AllOf):
            yield from unmet(context, part, facts, if_unknown)
        elif isinstance(part, AnyOf):
            if all(lacking := [list(unmet(context, option, facts, if_unknown)) for option in part.options]):
                yield Unmet("any", None, None, lacking)
        elif isinstance(part, Not):
            if not any(unmet(context, part.inner, facts, None if if_unknown is None else not if_unknown)):
                yield Unmet("not", None, None, part.gate)
        else:
            assert_never(part)


def unmet_since_issue(context: RuleContext, gate: Gate, facts: Facts) -> list[Unmet]:
    """What a gate that held at a contract's issue lacks now. A fact that is not given again is taken to hold."""
    return list(unmet(context, gate.condition, facts, if_unknown=True))


def surely_holds(context: RuleContext, gate: Gate | None, facts: Facts) -> bool:
    """Whether a gate holds whatever the facts are that have not been given."""
    return gate is None or not any(unmet(context, gate.condition, facts, if_unknown=False))


def check_not_paused(context: RuleContext, template_id: ContentId) -> None:
    """Refuse to issue or pay a paused template."""
    if template_id in context.rules.paused:
        raise TEMPLATE_PAUSED(f"The template {template_id!r} is paused, so it is neither issued nor paid for now.")


def refusal(action: str, lacking: list[Unmet]) -> Refused:
    """The refusal that lists what is unmet."""
    names = ", ".join(f"{each.kind} {each.id}" if each.id else each.kind for each in lacking)
    return REQUIREMENTS_UNMET(f"The player cannot {action} now. Unmet: {names}.", unmet=lacking)


def _is_open(window: Window, now: datetime) -> bool:
    return (window.from_ is None or window.from_ <= now) and (window.until is None or now < window.until)


def _within_ranks(faction: Faction, held: ContentId | None, bounds: RankBounds) -> bool:
    return not (
        _below(faction, held, bounds.min) or (bounds.max in faction.ranks and _below(faction, bounds.max, held))
    )


def _below(faction: Faction, rank_id: ContentId | None, other_id: ContentId | None) -> bool:
    """Whether one rank is lower than another. Pinned terms may name a rank that is gone, which bars nobody."""
    if other_id is None or other_id not in faction.ranks:
        return False
    return rank_id is None or faction.ranks[rank_id].from_ < faction.ranks[other_id].from_
