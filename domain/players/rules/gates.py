"""What stands between a player and a contract."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from msgspec import Struct

from questledger.domain.content.pack import Faction, Gate, RankBounds, Window
from questledger.domain.content.rulebook import CompiledTemplate
from questledger.domain.content.values import Bounds, ContentId, Value, content_id, passes
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.rules.reputation import rank_at, standing_of
from questledger.domain.refusals import RefusalCode, RefusalKind, Refused

REQUIREMENTS_UNMET = RefusalCode("requirements_unmet", RefusalKind.CONFLICT)
TEMPLATE_PAUSED = RefusalCode("template_paused", RefusalKind.CONFLICT)

Facts = Mapping[ContentId, Value]

_ONCE = Bounds(min=1)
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


def in_window(listing: CompiledTemplate, now: datetime) -> bool:
    """Whether a template and its board are available at this moment."""
    return all(_open(window, now) for window in listing.windows)


def unmet_requirements(context: RuleContext, listing: CompiledTemplate, facts: Facts) -> Iterator[Unmet]:
    """Every reason why this template cannot be issued to the player now, slots and draws aside."""
    player, template, id_, now = context.player, listing.template, listing.id, context.now
    if id_ in context.rules.paused:
        yield Unmet("paused", id_, True, False)
    for window in listing.windows:
        if not _open(window, now):
            yield Unmet("available", id_, now, window)
    for rival in listing.terms.excludes:
        if count := player.completions.get(rival):
            yield Unmet("excludes", rival, count, _NEVER)
    if template.max_completions and (count := player.completions.get(id_, 0)) >= template.max_completions:
        yield Unmet("max_completions", id_, count, Bounds(max=template.max_completions - 1))
    if template.max_per_period:
        period = context.rules.boards[listing.board_id].schedule.period_at(now)
        if (count := player.completed_in(id_, period)) >= template.max_per_period:
            yield Unmet("max_per_period", id_, count, Bounds(max=template.max_per_period - 1))
    if (ready_at := player.cooldowns.get(id_)) and now < ready_at:
        yield Unmet("cooldown", id_, now, ready_at)
    if template.requires:
        yield from unmet(context, template.requires, facts)


def unmet(context: RuleContext, gate: Gate, facts: Facts) -> Iterator[Unmet]:
    """The conditions of a gate that do not hold."""
    player = context.player
    if isinstance(gate.completed, tuple):
        for id_ in gate.completed:
            if id_ not in player.completions:
                yield Unmet("completed", id_, 0, _ONCE)
    else:
        yield from _unmet_amounts("completed", gate.completed, player.completions)
    if gate.standing:
        standings = {id_: standing_of(player, id_, context.rules.faction(id_)) for id_ in gate.standing}
        yield from _unmet_amounts("standing", gate.standing, standings)
    if gate.rank:
        yield from _unmet_ranks(context, gate.rank)
    if gate.skill_xp:
        yield from _unmet_amounts("skill_xp", gate.skill_xp, player.skill_xp)
    if gate.items:
        yield from _unmet_amounts("items", gate.items, player.items)
    for name, wanted in gate.facts.items():
        if not passes(facts.get(name), wanted):
            yield Unmet("facts", name, facts.get(name), wanted)
    for part in gate.all:
        yield from unmet(context, part, facts)
    if gate.any and all(lacking := [list(unmet(context, part, facts)) for part in gate.any]):
        yield Unmet("any", None, None, lacking)
    if gate.not_ and not any(unmet(context, gate.not_, facts)):
        yield Unmet("not", None, None, gate.not_)


def check_not_paused(context: RuleContext, template_id: ContentId) -> None:
    """Refuse to issue or pay a paused template."""
    if template_id in context.rules.paused:
        raise TEMPLATE_PAUSED(f"The template {template_id!r} is paused, so it is neither issued nor paid for now.")


def refusal(action: str, lacking: list[Unmet]) -> Refused:
    """The refusal that lists what is unmet."""
    names = ", ".join(f"{each.kind} {each.id}" if each.id else each.kind for each in lacking)
    return REQUIREMENTS_UNMET(f"The player cannot {action} now. Unmet: {names}.", unmet=lacking)


def _open(window: Window, now: datetime) -> bool:
    return (window.from_ is None or window.from_ <= now) and (window.until is None or now < window.until)


def _unmet_amounts(
    kind: str, wanted: Mapping[ContentId, int | Bounds], held: Mapping[ContentId, int]
) -> Iterator[Unmet]:
    for id_, needed in wanted.items():
        current = held.get(id_, 0)
        if not (current >= needed if isinstance(needed, int) else needed.hold(current)):
            yield Unmet(kind, id_, current, Bounds(min=needed) if isinstance(needed, int) else needed)


def _unmet_ranks(context: RuleContext, wanted: Mapping[ContentId, ContentId | RankBounds]) -> Iterator[Unmet]:
    for id_, needed in wanted.items():
        bounds = needed if isinstance(needed, RankBounds) else RankBounds(min=needed)
        faction = context.rules.faction(id_)
        held = rank_at(faction, standing_of(context.player, id_, faction))
        if _below(faction, held, bounds.min) or (bounds.max in faction.ranks and _below(faction, bounds.max, held)):
            yield Unmet("rank", id_, held, bounds)


def _below(faction: Faction, rank_id: ContentId | None, other_id: ContentId | None) -> bool:
    """Whether one rank is lower than another. Pinned terms may name a rank that is gone, which bars nobody."""
    if other_id is None or other_id not in faction.ranks:
        return False
    return rank_id is None or faction.ranks[rank_id].from_ < faction.ranks[other_id].from_
