"""Putting items, skills, standings and counters back to their start, on a schedule or as a prestige."""

from datetime import datetime

from questledger.domain.content.assets import ASSET_KINDS, ITEM, REPUTATION, AssetKind
from questledger.domain.content.pack import Faction, Prestige
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import AssetReset, BalancesChanged, ProgressUpdated, Source
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import Season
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
    last = pending.player.resets.get(key := pending.rules.timeline.key_of(kind.section, id_))
    payouts = pending.player.rank_payouts if kind is REPUTATION else ()
    paid = tuple(each for each in payouts if each.faction_id == id_ and each.is_paid)
    handed_in = {
        number: each.handed_in(pending.rules).get(id_, 0)
        for number, each in pending.player.contracts.items()
        if kind is ITEM and any(objective.hand_in == id_ for objective in each.terms(pending.rules).objectives)
    }
    ended = Season(last.seq if last else 0, held.get(id_, 0), paid, handed_in)
    if kind is REPUTATION:
        faction = bounds or pending.rules.faction(id_)
        if held[id_] != (start := faction.start):
            shift_to(pending, id_, start, source, faction)
    elif step := start - held.get(id_, 0):
        pending.record(BalancesChanged(source, **{kind.field: {id_: step}}))
    pending.record(AssetReset(kind.section, id_, key, at, ended))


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
        if other.extras and other.number != number and other.held_by is None:
            objectives = zip(other.terms(pending.rules).objectives, other.progress, strict=True)
            if (
                progress := tuple(0 if each.counter in resets.counters else n for each, n in objectives)
            ) != other.progress:
                pending.record(ProgressUpdated(other.number, progress))
