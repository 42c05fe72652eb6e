"""How a standing moves: bounds, caps, diminishing returns, spillover and ranks."""

from collections import deque

from msgspec.structs import replace

from questledger.domain.content.pack import Faction, Spillover
from questledger.domain.content.schedule import Period, schedule_of
from questledger.domain.content.thresholds import EVERY_SOURCE
from questledger.domain.content.values import MAX_STANDING, ContentId, content_id
from questledger.domain.players.changes import (
    PENALTY_SOURCES,
    AssetReset,
    CapConsumed,
    FractionsCarried,
    PeakReached,
    Source,
    StandingChanged,
)
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import DailyCount, Excess, Fractions, Player
from questledger.domain.players.usage import PeriodCount, count_in
from questledger.domain.refusals import RefusalCode, RefusalKind

INVALID_DELTA = RefusalCode("invalid_delta", RefusalKind.INVALID)

_NO_FRACTIONS = Fractions()
_NO_EXCESS = Excess()


def standing_of(player: Player, faction_id: ContentId, faction: Faction) -> int:
    """A standing as everyone reads it: 0 if it never moved, and within the faction's present bounds."""
    stored = player.standings.get(faction_id, 0)
    if excess := player.excess.get(faction_id):
        above, below = _restored(faction, excess)
        stored += above - below
    return _clamp(faction, stored)


def rank_at(faction: Faction, standing: int) -> ContentId | None:
    """The rank that holds a standing, if any does."""
    held, floor = None, -MAX_STANDING - 1
    for id_, rank in faction.ranks.items():
        if floor < rank.from_ <= standing:
            held, floor = id_, rank.from_
    return held


def ranks_reached(faction: Faction, standing: int) -> list[ContentId]:
    """The ranks that a player enters on the way from the start to this standing."""
    return ranks_entered(faction, faction.start, _clamp(faction, standing))


def ranks_entered(faction: Faction, before: int, after: int) -> list[ContentId]:
    """The ranks entered or passed on the way out from the starting rank."""
    low, high = (before, after) if before < after else (after, before)
    if not (edges := [rank.from_ for rank in faction.ranks.values() if low < rank.from_ <= high]):
        return []
    start, rising = faction.start, after > before
    outward = (edge for edge in sorted(edges, reverse=not rising) if rising == (edge > start))
    return [entered for edge in outward if (entered := rank_at(faction, edge if rising else edge - 1))]


def new_ranks(pending: PendingEntry, change: StandingChanged) -> list[ContentId]:
    """The ranks that a change entered for the first time since the faction was reset."""
    after, before = change.resulting, change.resulting - change.applied
    reset = _reset_after(pending, change)
    lowest, highest = (reset.ended.peak if reset else pending.player.peaks.get(change.faction_id)) or (before, before)
    if lowest <= after <= highest:
        return []
    since = max(before, highest) if after > before else min(before, lowest)
    is_beyond = after > since if after > before else after < since
    entered = ranks_entered(pending.rules.faction(change.faction_id), since, after) if is_beyond else []
    if entered and not reset:
        pending.record(PeakReached(change.faction_id, min(lowest, after), max(highest, after)))
    return entered


def _reset_after(pending: PendingEntry, change: StandingChanged) -> AssetReset | None:
    """The reset that a prestige has made since a change of this entry, if any."""
    resets = (each for each in pending.changes_after(change) if type(each) is AssetReset)
    return next((each for each in resets if (each.section, each.id) == ("factions", change.faction_id)), None)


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
        is_gain_from_penalty = (
            source.contract and source.kind in PENALTY_SOURCES.values() and amount * spillover.percent > 0
        )
        if share := share_of(pending, other_id, applied if is_gain_from_penalty else amount, spillover.percent):
            spilled = Source("spillover", source.contract, faction_id)
            _apply_delta(pending, other_id, pending.rules.faction(other_id), share, spilled, "", spillover)
    return applied


def share_of(pending: PendingEntry, faction_id: ContentId, amount: int, percent: int) -> int:
    """The whole points in a share of an amount. The fraction is carried to the faction's next share."""
    hundredths = amount * percent
    if not hundredths % 100:
        return hundredths // 100
    carried = pending.player.fractions.get(faction_id, _NO_FRACTIONS)
    hundredths += carried.requested
    whole = hundredths // 100 if hundredths >= 0 else -(-hundredths // 100)
    pending.record(FractionsCarried(faction_id, Fractions(hundredths - whole * 100, carried.gained)))
    return whole


def set_to(pending: PendingEntry, faction_id: ContentId, wanted: int, source: Source) -> None:
    """Put one standing at a number, and forget the fractions and the excess of the one before."""
    before = _reclamp(pending, faction_id, faction := pending.rules.faction(faction_id))
    after, excess = _clamp(faction, wanted), _NO_EXCESS if faction_id in pending.player.excess else None
    pending.record(StandingChanged(source, faction_id, wanted - before, after - before, after, excess))
    if pending.player.fractions.get(faction_id, _NO_FRACTIONS) != _NO_FRACTIONS:
        pending.record(FractionsCarried(faction_id, _NO_FRACTIONS))


def shift_to(
    pending: PendingEntry, faction_id: ContentId, wanted: int, source: Source, bounds: Faction | None = None
) -> None:
    """Put one standing as near to `wanted` as its bounds allow, with no cap, spillover or rank reward."""
    faction = bounds or pending.rules.faction(faction_id)
    before = _reclamp(pending, faction_id, faction)
    after = _clamp(faction, wanted)
    pending.record(StandingChanged(source, faction_id, wanted - before, after - before, after))


def take_back(pending: PendingEntry, faction_id: ContentId, amount: int, source: Source) -> int:
    """Undo a change as far as the bounds allow, and return how much. What narrower bounds have cut is undone too."""
    before = _reclamp(pending, faction_id, faction := pending.rules.faction(faction_id))
    excess = pending.player.excess.get(faction_id, _NO_EXCESS)
    after = _clamp(faction, uncut_standing(pending.player, faction_id, faction) + amount)
    rest = amount - (after - before)
    above, below = min(excess.above, max(0, -rest)), min(excess.below, max(0, rest))
    left = replace(excess, above=excess.above - above, below=excess.below - below) if above or below else None
    pending.record(StandingChanged(source, faction_id, amount, after - before, after, left))
    return after - before - above + below


def uncut_standing(player: Player, faction_id: ContentId, faction: Faction) -> int:
    """A standing, and beyond it what was cut from it, if it is still at the bound that did so."""
    standing, excess = standing_of(player, faction_id, faction), player.excess.get(faction_id, _NO_EXCESS)
    above, below = _restored(faction, excess)
    stored = player.standings.get(faction_id, standing) + above - below
    if standing == faction.max:
        return max(standing, stored) + excess.above - above
    return min(standing, stored) - excess.below + below if standing == faction.min else standing


def _apply_delta(
    pending: PendingEntry,
    id_: ContentId,
    faction: Faction,
    amount: int,
    source: Source,
    template_id: str,
    spillover: Spillover | None,
) -> int:
    before = _reclamp(pending, id_, faction)
    wanted, fraction, carried = before + amount, 0, None
    if faction.diminishing and amount > 0:
        carried = pending.player.fractions.get(id_, _NO_FRACTIONS)
        wanted, fraction = divmod(_diminished(faction, before * 100 + carried.gained, amount * 100), 100)
    after, stop = _clamp(faction, wanted), faction.max
    if spillover and (limit := spillover.limit) is not None:
        if (limit - faction.start or spillover.percent) > 0:
            stop = min(stop, max(before, limit))
            after = min(after, stop)
        else:
            after = max(after, min(before, limit))
    if faction.caps and after > before:
        after = _capped(pending, id_, faction, before, after, (source.kind, source.id or "", template_id))
    pending.record(StandingChanged(source, id_, amount, after - before, after))
    if carried is not None and (fraction := fraction if wanted == after < stop else 0) != carried.gained:
        pending.record(FractionsCarried(id_, Fractions(carried.requested, fraction)))
    if faction.ranks:
        _earn_ranks(pending, id_, faction, before, after, amount > 0, source)
    return after - before


def _clamp(faction: Faction, standing: int) -> int:
    return faction.max if standing > faction.max else faction.min if standing < faction.min else standing


def _reclamp(pending: PendingEntry, id_: ContentId, faction: Faction) -> int:
    """Record the delta that clamps a stored standing to changed bounds, so that deltas still sum to it."""
    player = pending.player
    stored, excess = player.standings.get(id_, 0), player.excess.get(id_, _NO_EXCESS)
    if excess is _NO_EXCESS and faction.min <= stored <= faction.max:
        return stored
    above, below = _restored(faction, excess)
    standing = _clamp(faction, wanted := stored + above - below)
    if step := standing - stored:
        cut = wanted - standing if id_ in player.standings else 0
        excess = Excess(
            excess.above - above + max(0, cut), excess.below - below + max(0, -cut), faction.min, faction.max
        )
        pending.record(StandingChanged(Source("bounds_adjustment"), id_, step, step, standing, excess))
    return standing


def _restored(faction: Faction, excess: Excess) -> tuple[int, int]:
    """How much of the excess above and below fits within the current bounds."""
    return min(excess.above, max(0, faction.max - excess.max)), min(excess.below, max(0, excess.min - faction.min))


def _diminished(faction: Faction, standing: int, gain: int) -> int:
    """The standing after a gain, scaled by each band that it crosses. Amounts are in hundredths of a point."""
    percent = 100
    for band in sorted(faction.diminishing, key=lambda band: band.from_):
        if (start := band.from_ * 100) > standing:
            cost = -((standing - start) * 100 // percent)
            if gain < cost:
                break
            standing, gain = start, gain - cost
        percent = band.percent
    return standing + gain * percent // 100


def _capped(
    pending: PendingEntry, id_: ContentId, faction: Faction, before: int, after: int, names: tuple[str, ...]
) -> int:
    now = pending.now
    day = now.astimezone(pending.rules.zone).date().isoformat()
    used: dict[str, int] = {}
    periods: dict[str, Period] = {}
    spellings = pending.rules.renames.source_names
    for name in dict.fromkeys([each for given in (*names, EVERY_SOURCE) for each in spellings(content_id(given))]):
        if (cap := faction.caps.get(name)) is None:
            continue
        if cap.up_to is not None:
            after = min(after, max(before, cap.up_to))
        if cap.per_day is not None:
            counted = pending.player.capped_gains.get(key := f"{id_}\t{name}")
            days = schedule_of(cap.resets, pending.rules.zone) if cap.resets else pending.rules.days
            periods[key] = days.period_at(now)
            if counted and counted.gains:
                used[key] = count_in(counted.gains, periods[key], now)
            else:
                used[key] = counted.count if counted and counted.day == day else 0
            after = min(after, before + max(0, cap.per_day - used[key]))
    if after > before:
        for key, count in used.items():
            # The first record also takes in what format 1 counted today.
            is_first = not ((counted := pending.player.capped_gains.get(key)) and counted.gains)
            period = periods[key]
            gains = PeriodCount(period.start, now, after - before + (count if is_first else 0), period.end)
            pending.record(CapConsumed(key, DailyCount(day, count + after - before, gains)))
    return after


def _earn_ranks(
    pending: PendingEntry, id_: ContentId, faction: Faction, before: int, after: int, rising: bool, source: Source
) -> None:
    """Queue the unpaid ranks that a move away from the starting standing has reached.

    That includes one reached some other way, as when a publish lowered it, but not one that was set outright.
    """
    start, paid = faction.start, pending.player.paid_ranks.get(id_, ())
    if after == start or rising != (after > start):
        return
    for rank_id, rank in faction.ranks.items():
        if rank.reward and rank_id not in paid and (start < rank.from_ <= after or not rising):
            break
    else:
        return  # The usual case, found without sorting the ranks.
    for entered in ranks_entered(faction, before if id_ in pending.player.set_outright else start, after):
        if entered not in paid and faction.ranks[entered].reward:
            if pending.earned_ranks is None:
                pending.earned_ranks = deque()
            pending.earned_ranks.append((id_, entered, source))
