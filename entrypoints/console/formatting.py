"""Values in plain words, and the addresses of pages."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, assert_never
from urllib.parse import quote

import msgspec
from cronsim import CronSim
from msgspec.structs import replace

from questledger.adapters.text.phrases import counted as counted
from questledger.adapters.text.phrases import name as name
from questledger.adapters.text.phrases import suffix
from questledger.adapters.text.phrases import with_ids as with_ids
from questledger.adapters.text.phrases import with_names as with_names
from questledger.domain.content.assets import ASSET_KINDS, ITEM, REPUTATION, assets_in
from questledger.domain.content.conditions import (
    AT_LEAST_ONCE,
    AllOf,
    AnyOf,
    Gate,
    Not,
    RankBounds,
    RankHeld,
    Requirement,
)
from questledger.domain.content.formulas import span_of
from questledger.domain.content.pack import Pack, Prestige
from questledger.domain.content.values import Bounds, ContentId, Match, Range, Resets, Variable
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.rules.gates import Facts, Unmet
from questledger.domain.players.rules.gates import unmet as unmet_in
from questledger.domain.simulation.estimates import figure
from questledger.domain.views.players import standing_view
from questledger.entrypoints.console.mount import ROOT
from questledger.entrypoints.console.request import query_of

# Stands beside the units of assets wherever a form or a filter names a number.
COUNTERS = "counters"

_SPANS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))
_KIND_OF_UNIT = {kind.unit: kind for kind in ASSET_KINDS} | {"external_item": ITEM}
_KIND_OF_GATE_FIELD = {kind.field: kind for kind in ASSET_KINDS} | {"standing": REPUTATION}


def url(path: str = "", /, **query: object) -> str:
    """The address of a page."""
    return f"{ROOT}{path}?{query_of(query)}".removesuffix("?")


def player_url(player_id: str, path: str = "", /, **query: object) -> str:
    """The address of a page about a player."""
    return url(f"/players/{quote(player_id, safe='')}{path}", **query)


def number(value: float | Range | Variable) -> str:
    """A number in full, or a range."""
    if isinstance(value, Variable) and value.formula:
        return f"({value.formula})"
    if isinstance(value, Range | Variable):
        value = span_of(value)
        return f"{number(value.min)} to {number(value.max)}"
    return (f"{value:,}" if isinstance(value, int) else figure(value)).replace("-", "\N{MINUS SIGN}")


def signed(value: int) -> str:
    """A change."""
    return ("+" if value > 0 else "") + number(value)


def span(length: timedelta | float) -> str:
    """A length of time in its two largest units."""
    left, parts = round(length.total_seconds() if isinstance(length, timedelta) else length), list[str]()
    for unit, seconds in _SPANS:
        count, left = divmod(left, seconds)
        if count or parts:
            parts.append(counted(count, unit) if count else "")
    return " ".join(parts[:2]).strip() or "under a second"


def relative(moment: datetime, now: datetime) -> str:
    """How long ago a moment was, or how far off it is."""
    seconds = (moment - now).total_seconds()
    if abs(seconds) < 60:
        return "in under a minute" if seconds > 1 else "just now"
    rough = next(counted(round(abs(seconds) / size), unit) for unit, size in _SPANS if abs(seconds) >= size)
    return f"in {rough}" if seconds > 0 else f"{rough} ago"


def stamp(moment: datetime) -> str:
    """A moment in UTC."""
    moment = moment.astimezone(UTC)
    return f"{moment.day} {moment:%b %Y, %H:%M} UTC"


def plain(id_: str) -> str:
    """An id as words."""
    return id_.replace("_", " ")


def as_json(value: object, indent: int = 0) -> str:
    """Any value as JSON text."""
    return msgspec.json.format(msgspec.json.encode(value), indent=indent).decode()


def subject(pack: Pack, unit: str, id_: str) -> str:
    """What a number counts."""
    if unit == COUNTERS:
        return name(pack.counters, id_)
    kind = _KIND_OF_UNIT[unit]
    return name(kind.defined_in(pack), id_) + suffix(kind)


def amounts(pack: Pack, payout: Any) -> list[str]:
    """Each part of a reward or a penalty."""
    parts = [f"{number(amount)} {subject(pack, kind.unit, id_)}" for kind, id_, amount in assets_in(payout)]
    rolls = Counter[str](getattr(payout, "tables", ()))
    return parts + [f"{counted(count, 'roll')} on {name(pack.reward_tables, id_)}" for id_, count in rolls.items()]


def reward(pack: Pack, payout: Any, options: Mapping[ContentId, Any]) -> str:
    """A reward with the options that are paid on top of it. Empty if it pays nothing."""
    choice = "; ".join(" and ".join(amounts(pack, each)) or "nothing" for each in options.values())
    return ", and ".join(filter(None, (", ".join(amounts(pack, payout)), choice and f"one of: {choice}")))


def reset_by(pack: Pack, prestige: Prestige) -> str:
    """What a prestige puts back to its start."""
    assets = [subject(pack, kind.unit, id_) for kind in ASSET_KINDS for id_ in getattr(prestige, kind.section)]
    return ", ".join(assets + [name(pack.counters, id_) for id_ in prestige.counters])


def schedule(pack: Pack, resets: Resets) -> str:
    """When something recurs, in the pack's time zone."""
    if not isinstance(resets, str):
        return f"at {counted(len(resets), 'listed time')}"
    text: str = CronSim(resets, datetime(2000, 1, 1, tzinfo=UTC)).explain()
    return f"{text[0].lower()}{text[1:]} ({pack.timezone})"


def wanted(value: Any) -> str:
    """A filter or a pair of bounds."""
    if isinstance(value, Match) and value.parameter:
        return f"{{{value.parameter}}}"
    if isinstance(value, Match) and value.not_ is not None:
        bounds, excluded = Bounds(min=value.min, max=value.max), f"not {wanted(value.not_).replace(' or ', ' nor ')}"
        return excluded if bounds == Bounds() else f"{wanted(bounds)}, but {excluded}"
    if isinstance(value, Bounds | RankBounds):
        low, high = (number(end) if isinstance(end, int) else end for end in (value.min, value.max))
        if low and high:
            return f"exactly {low}" if low == high else f"{low} to {high}"
        return f"at least {low}" if low else f"at most {high}" if high else "any number"
    if isinstance(value, tuple):
        return " or ".join(map(wanted, value))
    return value if isinstance(value, str) else as_json(value)


def conditions(pack: Pack, gate: Gate) -> Iterator[str]:
    """Each thing that a gate asks for."""
    return _parts(pack, gate.condition)


def _parts(pack: Pack, gate: AllOf, remark: Callable[[Requirement], str] = lambda _: "") -> Iterator[str]:
    for part in gate.parts:
        match part:
            case Requirement():
                yield _condition(pack, part.kind, part.id, part.needed) + remark(part)
            case AllOf():
                yield from _parts(pack, part, remark)
            case AnyOf():
                yield "either " + ", or ".join(" and ".join(_parts(pack, option, remark)) for option in part.options)
            case Not():
                yield f"not ({' and '.join(_parts(pack, part.inner, remark))})"
            case _:
                assert_never(part)


def why_locked(context: RuleContext, unmet: Unmet, facts: Facts) -> str:
    """One reason why a player cannot take or complete a contract."""
    pack = context.rules.pack
    match unmet.kind:
        case "not_active":
            return "Already under way."
        case "paused":
            return "Paused for everyone."
        case "available":
            if (opens := unmet.needed.from_) and unmet.current < opens:
                return f"Opens on {stamp(opens)}."
            return f"Closed on {stamp(unmet.needed.until)}."
        case "excludes":
            return f"Closed for good by completing {name(pack.templates, unmet.id or '')}."
        case "max_completions":
            return "Already completed." if unmet.current == 1 else f"Completed {unmet.current:,} times: the limit."
        case "max_per_period":
            return f"Completed {counted(unmet.current, 'time')} since the last reset: the limit."
        case "given_up":
            return "Abandoned or failed, so it is not issued again in this period."
        case "cooldown":
            return f"Cooling down. Ready {relative(unmet.needed, unmet.current)}, on {stamp(unmet.needed)}."
        case "not":
            return f"Not for a player with {_met(context, unmet.needed, facts)}."
    return f"Needs {_lack(context, unmet, facts)}."


def _lack(context: RuleContext, unmet: Unmet, facts: Facts) -> str:
    if unmet.kind == "any":
        ways = (" and ".join(_lack(context, each, facts) for each in way) for way in unmet.needed)
        return "either " + ", or ".join(ways)
    if unmet.kind == "not":
        return f"not ({_met(context, unmet.needed, facts)})"
    return _condition(context.rules.pack, unmet.kind, unmet.id or "", unmet.needed) + _has(context.rules.pack, unmet)


def _met(context: RuleContext, gate: Gate, facts: Facts) -> str:
    """A gate that holds, with what the player has of each thing that it names."""

    def has(part: Requirement) -> str:
        if isinstance(part, RankHeld):
            current: Any = standing_view(context, part.id).rank
        else:
            # Nothing passes these, so the rules report what the player has.
            never: Any = replace(part, needed=Bounds(min=1, max=0) if type(part.needed) is Bounds else ())
            current = next(unmet_in(context, AllOf((), (never,)), facts)).current
        return _has(context.rules.pack, Unmet(part.kind, part.id, current, part.needed))

    return " and ".join(_parts(context.rules.pack, gate.condition, has))


def _has(pack: Pack, unmet: Unmet) -> str:
    if unmet.kind == "completed" and (not unmet.current or unmet.needed == AT_LEAST_ONCE):
        return ""
    if unmet.current is None:
        return " (not given)" if unmet.kind == "facts" else " (has none)"
    if unmet.kind == "rank":
        return f" (has {rank_name(pack, unmet.id or '', unmet.current)})"
    if unmet.kind == "experiment":
        return f" (is in {unmet.current})"
    return f" (has {number(unmet.current) if type(unmet.current) is int else wanted(unmet.current)})"


def rank_name(pack: Pack, faction_id: str, rank_id: str) -> str:
    """What a faction calls a rank, or else its id as words."""
    faction = pack.factions.get(ContentId(faction_id))
    named = name(faction.ranks, rank_id) if faction else rank_id
    return plain(rank_id).capitalize() if named == rank_id else named


def _condition(pack: Pack, kind: str, id_: str, need: Any) -> str:
    match kind:
        case "completed":
            times = "" if need == AT_LEAST_ONCE else f" {wanted(need)} times"
            return f"{name(pack.templates, id_)} completed{times}"
        case "rank":
            low, high = (end and ContentId(rank_name(pack, id_, end)) for end in (need.min, need.max))
            return f"a rank of {wanted(RankBounds(min=low, max=high))} with {name(pack.factions, id_)}"
        case "counters":
            return f"{wanted(need)} on the counter {name(pack.counters, id_)}"
        case "experiment":
            return f"the arm {wanted(need)} of {name(pack.experiments, id_)}"
    if asset_kind := _KIND_OF_GATE_FIELD.get(kind):
        return f"{wanted(need)} {subject(pack, asset_kind.unit, id_)}"
    return f"{id_} {wanted(need)}"


def trigger(value: Any) -> str:
    """The events that an objective, a `fail_on` or a `reset_on` listens for."""
    if isinstance(value, tuple):
        return ", or ".join(map(trigger, value))
    if isinstance(value, str):
        return value
    filters = " and ".join(f"{key} {wanted(each)}" for key, each in value.where.items())
    event = value.event or f"ledger event {value.ledger_event}"
    return f"{event} with {filters}" if filters else event


def share(part: float, whole: float) -> str:
    """A length for an SVG attribute, since the content security policy forbids inline styles."""
    return f"{100 * min(1, max(0, part / whole)) if whole else 0:.2f}%"


def chance(fraction: float) -> str:
    """A probability in percent."""
    return f"{Decimal(f'{100 * fraction:.4g}'):f}%"


FILTERS: dict[str, Callable[..., str]] = {
    each.__name__: each for each in (number, signed, counted, span, relative, stamp, plain, as_json, share, chance)
}
