"""Putting an item, a skill or a standing back to its start, and recording the season that this ends."""

from datetime import datetime

from msgspec.structs import replace

from questledger.domain.content.assets import ITEM, REPUTATION, AssetKind
from questledger.domain.content.pack import Faction
from questledger.domain.content.schedule import INSTANT
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import AssetReset, BalancesChanged, Source
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.player import Fractions, Player, Season
from questledger.domain.players.rules.reputation import shift_to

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
    if id_ not in held and not start and not (kind is REPUTATION and id_ in pending.player.fractions):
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
        if held.get(id_, faction.start) != (start := faction.start):
            shift_to(pending, id_, start, source, faction)
    elif step := start - held.get(id_, 0):
        pending.record(BalancesChanged(source, **{kind.field: {id_: step}}))
    pending.record(AssetReset(kind.section, id_, key, at, ended, _resets_needed(pending, key, at), not source.contract))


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
    rules = pending.rules
    if (timed := rules.timeline.assets.get(key)) is None:
        return ()
    earned = {moment for each in pending.player.contracts.values() if (moment := each.earned_at(at))}
    # What a late reward leads to on a board is paid as of the end of that board's period.
    closings = (each.schedule.period_at(moment).end for each in rules.boards.values() for moment in earned)
    ends = {timed.schedule.period_at(each).end for each in earned | {end - INSTANT for end in closings if end}}
    return tuple(
        position
        for position, each in enumerate(pending.player.resets.get(key, ()))
        if each.is_scheduled and (each.at in ends or at - rules.longest_grace < each.at)
    )
