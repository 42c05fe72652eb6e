"""Paying a reward late. What has been reset since it was earned goes to the season that has ended."""

from collections.abc import Callable
from copy import copy
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.assets import KIND_OF_SECTION, REPUTATION, AssetKind
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.terms import Grants
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import (
    BalancesChanged,
    FractionsCarried,
    InEndedSeason,
    RankPaid,
    SeasonAmended,
    Source,
    StandingChanged,
)
from questledger.domain.players.contract import Contract
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.player import Player, Reset, Season, without
from questledger.domain.players.rules.reputation import new_ranks
from questledger.domain.players.rules.resets import RESET, season_of


class EndedSeason(Struct, frozen=True):
    """An item, a skill or a faction, and the reset that ended one of its seasons."""

    kind: AssetKind
    id: ContentId
    key: str
    reset: Reset


def ended_seasons(pending: PendingEntry, at: datetime, player: Player | None = None) -> list[EndedSeason]:
    """The seasons that hold a moment and have ended. One that has no record ended with nothing."""
    ended = []
    for key, timed in pending.rules.timeline.assets.items():
        if (end := timed.schedule.period_at(at).end) and pending.is_past(end):
            recorded = (each for each in (player or pending.player).resets.get(key, ()) if each.is_scheduled_at(end))
            reset = next(recorded, Reset(end, 0, 0, Season()))
            ended.append(EndedSeason(KIND_OF_SECTION[timed.section], timed.id, key, reset))
    return ended


def as_of(pending: PendingEntry, at: datetime, player: Player | None = None) -> RuleContext:
    """The player at a moment: with what has been reset since, and without the contracts of later periods or windows.

    A contract stays if its template has a limit that spans periods, unless it is automatic.
    """

    def counts(contract: Contract) -> bool:
        if contract.issued_at <= at:
            return True
        compiled = pending.rules.templates.get(contract.template_id)
        is_automatic = compiled and pending.rules.boards[compiled.board_id].board.auto_issue
        if (
            compiled
            and is_automatic
            and any(each.from_ and at < each.from_ for each in compiled.windows_at(contract.issued_at))
        ):
            return False
        if not contract.period or datetime.fromisoformat(contract.period) <= at:
            return True
        if compiled is None or is_automatic:
            return False
        return bool(compiled.template.max_completions or compiled.template.cooldown)

    player = player or pending.player
    contracts = {number: each for number, each in player.contracts.items() if counts(each)}
    then = RuleContext(replace(player, contracts=contracts), pending.rules, at, pending.secret)
    if at < pending.now or pending.is_settling:
        _rewind(then, seasons := ended_seasons(pending, at, player))
        then.rules = _with_factions_of(pending, _faction_ends(seasons))
    return then


def when_earned(pending: PendingEntry, contract: Contract) -> RuleContext:
    """What a contract's completion gate reads: the present, unless its reward is late."""
    return as_of(pending, at) if (at := contract.earned_at(pending.now)) else pending


def _rewind(context: RuleContext, seasons: list[EndedSeason]) -> None:
    """Give a copy of a player what they had when these seasons ended."""
    player, renames = context.player, context.rules.renames
    for each in seasons:
        id_, season = each.id, each.reset.ended
        setattr(player, each.kind.held_in, {**each.kind.held_by(player), id_: season.held})
        if each.kind is REPUTATION:
            paid = tuple(renames.current("ranks", rank_id, id_) for rank_id in season.paid_ranks)
            player.paid_ranks, player.excess = {**player.paid_ranks, id_: paid}, without(player.excess, id_)
            player.peaks = {**player.peaks, id_: season.peak} if season.peak else without(player.peaks, id_)
            player.fractions = {**player.fractions, id_: season.fractions}
            others = tuple(other for other in player.set_outright if other != id_)
            player.set_outright = (*others, id_) if season.is_set_outright else others


def pay_as_of(pending: PendingEntry, at: datetime, number: int, pay: Callable[[PendingEntry], Grants]) -> Grants:
    """Pay a reward or a penalty under the daily caps, and into the seasons, of the moment at which it was earned."""
    then, seasons = pending.fork(), ended_seasons(pending, at)
    factions = _faction_ends(seasons)
    _rewind(then, seasons)
    then.now, then.rules = at, _with_factions_of(pending, factions)
    granted = pay(then)
    gains = [(each, each.kind.held_by(then.player)[each.id] - each.reset.ended.held) for each in seasons]
    # The present balance is made up for a loss beforehand, so that it is never below zero.
    _offset(pending, [(each, gain) for each, gain in gains if gain < 0])
    entered: dict[ContentId, tuple[ContentId, ...]] = {}
    for change in then.changes[:]:
        if not isinstance(change, StandingChanged | RankPaid | FractionsCarried) or change.faction_id not in factions:
            pending.record(change)
        elif isinstance(change, RankPaid):
            pending.record(replace(change, is_late=True))
        elif isinstance(change, StandingChanged):
            pending.record(InEndedSeason(change, factions[change.faction_id]))
            entered[change.faction_id] = (*entered.get(change.faction_id, ()), *new_ranks(then, change))
    _offset(pending, [(each, gain) for each, gain in gains if gain > 0])
    for each in seasons:
        after = season_of(then.player, each.kind, each.id, each.reset.ended)
        ranks = entered.get(each.id) if each.kind is REPUTATION else None
        if after != each.reset.ended or ranks is not None:
            pending.record(SeasonAmended(number, each.id, each.key, replace(each.reset, ended=after), ranks or ()))
    pending.late = {**pending.late, number: min(at, pending.late.get(number, at))}
    return granted


def _offset(pending: PendingEntry, gains: list[tuple[EndedSeason, int]]) -> None:
    """Reset what the balances gained in seasons that have ended."""
    for each, gain in gains:
        if each.kind is not REPUTATION:
            pending.record(BalancesChanged(Source(RESET), **{each.kind.field: {each.id: -gain}}))


def rules_at(context: RuleContext, end: datetime) -> Rulebook:
    """The rules under which a season or a period ended."""
    return context.rules.with_economy_of(context.rules.version_at(end, context.player.changed_at or context.now))


def _faction_ends(seasons: list[EndedSeason]) -> dict[ContentId, datetime]:
    return {each.id: each.reset.at for each in seasons if each.kind is REPUTATION}


def _with_factions_of(pending: PendingEntry, ends: dict[ContentId, datetime]) -> Rulebook:
    """The present rules, with the bounds and ranks under which the seasons of these factions ended."""
    rules = pending.rules
    for id_, end in ends.items():
        old = rules_at(pending, end)
        pack, rules = rules.pack, copy(rules)
        rules.external_items |= old.external_items.difference(pack.items)
        factions, tables = {**pack.factions, id_: old.faction(id_)}, pack.reward_tables | old.pack.reward_tables
        rules.pack = replace(pack, factions=factions, reward_tables=tables)
    return rules
