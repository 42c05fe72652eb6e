"""How a standing moves: bounds, caps, diminishing returns, spillover and ranks."""

from collections import deque

from questledger.domain.content.assets import (
    percent_of,
)
from questledger.domain.content.pack import Faction
from questledger.domain.content.values import MAX_STANDING, ContentId, content_id
from questledger.domain.players.changes import PENALTY_SOURCES, CapConsumed, Source, StandingChanged
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import DailyCount, Player
from questledger.domain.refusals import RefusalCode, RefusalKind

INVALID_DELTA = RefusalCode("invalid_delta", RefusalKind.INVALID)


def standing_of(player: Player, faction_id: ContentId, faction: Faction) -> int:
    """A standing as everyone reads it: 0 if it never moved, and within the faction's present bounds."""
    return _clamp(faction, player.standings.get(faction_id, 0))


def rank_at(faction: Faction, standing: int) -> ContentId | None:
    """The rank that holds a standing, if any does."""
    held, floor = None, -MAX_STANDING - 1
    for id_, rank in faction.ranks.items():
        if floor < rank.from_ <= standing:
            held, floor = id_, rank.from_
    return held


def ranks_reached(faction: Faction, standing: int) -> list[ContentId]:
    """The ranks that a player enters on the way from the start to this standing."""
    return _ranks_entered(faction, _clamp(faction, 0), _clamp(faction, standing))


def check_delta(amount: int) -> int:
    """Refuse a change that is zero or too large to be meant."""
    if not 0 < abs(amount) <= MAX_STANDING:
        raise INVALID_DELTA(f"A reputation amount must not be zero, and must lie within ±{MAX_STANDING:,}.")
    return amount


def adjust(pending: PendingEntry, faction_id: ContentId, amount: int, source: Source, template_id: str = "") -> int:
    """Move a standing and let the request spill over one hop. Returns what was applied to this faction."""
    faction = pending.rules.faction(faction_id)
    applied = _apply_delta(pending, faction_id, faction, amount, source, template_id, None)
    for other_id, spillover in faction.spillover.items():
        # Spill over only what a penalty really took, or abandoning would farm a rival's reputation.
        is_gain_from_penalty = source.kind in PENALTY_SOURCES.values() and amount * spillover.percent > 0
        if share := percent_of(applied if is_gain_from_penalty else amount, spillover.percent):
            spilled = Source("spillover", source.contract, faction_id)
            _apply_delta(pending, other_id, pending.rules.faction(other_id), share, spilled, "", spillover.limit)
    return applied


def shift_to(pending: PendingEntry, faction_id: ContentId, wanted: int, source: Source) -> None:
    """Put one standing as near to `wanted` as its bounds allow, with no cap, spillover or rank reward."""
    faction = pending.rules.faction(faction_id)
    before = _reclamp(pending, faction_id, faction)
    after = _clamp(faction, wanted)
    pending.record(StandingChanged(source, faction_id, wanted - before, after - before, after))


def _apply_delta(
    pending: PendingEntry,
    id_: ContentId,
    faction: Faction,
    amount: int,
    source: Source,
    template_id: str,
    limit: int | None,
) -> int:
    before = _reclamp(pending, id_, faction)
    after = _clamp(faction, _diminished(faction, before, amount) if faction.diminishing else before + amount)
    if limit is not None:
        after = min(after, max(before, limit)) if amount > 0 else max(after, min(before, limit))
    if faction.caps and after > before:
        after = _capped(pending, id_, faction, before, after, (source.kind, source.id or "", template_id))
    pending.record(StandingChanged(source, id_, amount, after - before, after))
    if faction.ranks:
        _earn_ranks(pending, id_, faction, before, after, amount > 0, source)
    return after - before


def _clamp(faction: Faction, standing: int) -> int:
    return faction.max if standing > faction.max else faction.min if standing < faction.min else standing


def _reclamp(pending: PendingEntry, id_: ContentId, faction: Faction) -> int:
    """Log the step from a stored standing into bounds that have moved, so that deltas still sum to it."""
    stored = pending.player.standings.get(id_, 0)
    standing = _clamp(faction, stored)
    if standing != stored:
        pending.record(
            StandingChanged(Source("bounds_adjustment"), id_, standing - stored, standing - stored, standing)
        )
    return standing


def _diminished(faction: Faction, standing: int, amount: int) -> int:
    """Where a change ends when each band takes its share of a gain on the way up."""
    if amount < 0:
        return standing + amount
    percent = 100
    for band in sorted(faction.diminishing, key=lambda band: band.from_):
        if band.from_ > standing:
            cost = -((standing - band.from_) * 100 // percent)
            if amount < cost:
                break
            standing, amount = band.from_, amount - cost
        percent = band.percent
    return standing + percent_of(amount, percent)


def _capped(
    pending: PendingEntry, id_: ContentId, faction: Faction, before: int, after: int, names: tuple[str, ...]
) -> int:
    day = pending.now.astimezone(pending.rules.zone).date().isoformat()
    used: dict[str, int] = {}
    spellings = pending.rules.renames.source_names
    for name in dict.fromkeys([each for given in names for each in spellings(content_id(given))]):
        if (cap := faction.caps.get(name)) is None:
            continue
        if cap.up_to is not None:
            after = min(after, max(before, cap.up_to))
        if cap.per_day is not None:
            counted = pending.player.capped_gains.get(key := f"{id_}\t{name}")
            used[key] = counted.count if counted and counted.day == day else 0
            after = min(after, before + max(0, cap.per_day - used[key]))
    if after > before:
        for key, count in used.items():
            pending.record(CapConsumed(key, DailyCount(day, count + after - before)))
    return after


def _earn_ranks(
    pending: PendingEntry, id_: ContentId, faction: Faction, before: int, after: int, rising: bool, source: Source
) -> None:
    """Queue the unpaid ranks that a move away from the starting standing has reached.

    That includes one reached some other way, as when a publish lowered it, but not one that was set outright.
    """
    start, paid = _clamp(faction, 0), pending.player.paid_ranks.get(id_, ())
    if after == start or rising != (after > start):
        return
    for rank_id, rank in faction.ranks.items():
        if rank.reward and rank_id not in paid and (start < rank.from_ <= after or not rising):
            break
    else:
        return  # The usual case, found without sorting the ranks.
    for entered in _ranks_entered(faction, before if id_ in pending.player.set_outright else start, after):
        if entered not in paid and faction.ranks[entered].reward:
            if pending.earned_ranks is None:
                pending.earned_ranks = deque()
            pending.earned_ranks.append((id_, entered, source))


def _ranks_entered(faction: Faction, before: int, after: int) -> list[ContentId]:
    """The ranks entered or passed on the way out from the starting rank."""
    low, high = (before, after) if before < after else (after, before)
    if not (edges := [rank.from_ for rank in faction.ranks.values() if low < rank.from_ <= high]):
        return []
    start, rising = _clamp(faction, 0), after > before
    outward = (edge for edge in sorted(edges, reverse=not rising) if rising == (edge > start))
    return [entered for edge in outward if (entered := rank_at(faction, edge if rising else edge - 1))]
