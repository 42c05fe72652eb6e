"""Putting items, skills, standings and counters back to their start, on a schedule or as a prestige."""

from datetime import datetime

from msgspec.structs import replace

from questledger.domain.content.assets import ASSET_KINDS, ITEM, REPUTATION, AssetKind
from questledger.domain.content.pack import Faction, Prestige
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import AssetReset, BalancesChanged, ProgressUpdated, Source
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.player import Fractions, Player, Season
from questledger.domain.players.rules.counters import set_counter
from questledger.domain.players.rules.reputation import shift_to
from questledger.domain.players.rules.ticks import follow_tick

RESET = "reset"


def reset_asset(
    pending: PendingEntry,
    kind: AssetKind,
    id_: ContentId,
    at: datetime,
    source: Source,
    start: int,
    bounds: Faction | None = None,
) -> None:
    """Put a balance at `start`, or a standing where it began. What the player never had needs no record."""
    held = kind.held_by(pending.player)
    if id_ not in held and not start:
        return
    last = pending.player.last_reset(key := pending.rules.timeline.key_of(kind.section, id_))
    payouts = pending.player.rank_payouts if kind is REPUTATION else ()
    paid = tuple(each for each in payouts if each.faction_id == id_ and each.is_paid)
    handed_in = {
        number: each.handed_in(pending.rules).get(id_, 0)
        for number, each in pending.player.contracts.items()
        if kind is ITEM and any(objective.hand_in == id_ for objective in each.terms(pending.rules).objectives)
    }
    ended = season_of(pending.player, kind, id_, Season(last.seq if last else 0, 0, paid, handed_in))
    if kind is REPUTATION:
        faction = bounds or pending.rules.faction(id_)
        if held[id_] != (start := faction.start):
            shift_to(pending, id_, start, source, faction)
    elif step := start - held.get(id_, 0):
        pending.record(BalancesChanged(source, **{kind.field: {id_: step}}))
    pending.record(AssetReset(kind.section, id_, key, at, ended, _resets_needed(pending, key, at)))


def season_of(player: Player, kind: AssetKind, id_: ContentId, season: Season) -> Season:
    """The record of a season, with what a player has of its item, skill or faction."""
    season = replace(season, held=kind.held_by(player).get(id_, 0))
    if kind is not REPUTATION:
        return season
    return replace(
        season,
        paid_ranks=player.paid_ranks.get(id_, ()),
        peak=player.peaks.get(id_),
        fractions=player.fractions.get(id_, Fractions()),
        is_set_outright=id_ in player.set_outright,
    )


def late_rewards_since(context: RuleContext, at: datetime) -> datetime:
    """The earliest moment to which a reward that is paid after `at` can belong."""
    earned = filter(None, (each.earned_at(at) for each in context.player.contracts.values()))
    return min((at - context.rules.longest_grace, *earned))


def _resets_needed(pending: PendingEntry, key: str, at: datetime) -> tuple[int, ...]:
    """The positions of the scheduled resets whose seasons may still get a late reward."""
    if (timed := pending.rules.timeline.assets.get(key)) is None:
        return ()
    since, resets = late_rewards_since(pending, at), enumerate(pending.player.resets.get(key, ()))
    return tuple(place for place, each in resets if since < each.at == timed.schedule.period_at(each.at).start)


def prestige(pending: PendingEntry, resets: Prestige, number: int) -> None:
    """Reset what a contract's reward lists. The objectives of other contracts that read those counters open again."""
    for kind in ASSET_KINDS:
        for id_ in getattr(resets, kind.section):
            item = pending.rules.pack.items.get(id_) if kind is ITEM else None
            reset_asset(pending, kind, id_, pending.now, Source(RESET, number), item.start if item else 0)
            follow_tick(pending, kind.section, id_, afresh=True)
    for id_ in resets.counters:
        if id_ in pending.player.counters:
            set_counter(pending, id_, 0, RESET, contract=number)
    for other in pending.player.contracts.values():
        if other.extras and other.number != number and other.hold is None:
            objectives = zip(other.terms(pending.rules).objectives, other.progress, strict=True)
            if (
                progress := tuple(0 if each.counter in resets.counters else n for each, n in objectives)
            ) != other.progress:
                pending.record(ProgressUpdated(other.number, progress))
