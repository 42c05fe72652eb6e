"""Changes to balances and standings, and to the counts that reward tables, caps, ranks and time rules keep."""

from datetime import datetime

from msgspec.structs import replace

from questledger.domain.content.assets import BALANCE_KINDS, Amounts, added
from questledger.domain.content.terms import Grants, PositionalStruct
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes.sources import SET_SOURCE, Source
from questledger.domain.players.player import (
    DailyCount,
    Excess,
    Fractions,
    PityState,
    Player,
    Reset,
    Season,
    Tick,
    Watermark,
    without,
)
from questledger.domain.players.usage import with_count


class BalancesChanged(PositionalStruct, frozen=True, gc=False, tag=4):
    """Balances moved by signed amounts. External items are for the game to deliver, and move no balance."""

    source: Source
    items: dict[ContentId, int] = {}
    skill_xp: dict[ContentId, int] = {}
    external_items: dict[ContentId, int] = {}

    @classmethod
    def of(cls, source: Source, grants: Grants, external_items: Amounts) -> "BalancesChanged":
        """The change that moves the balances in these grants."""
        return cls(source, external_items=external_items, **{kind.field: kind.of(grants) for kind in BALANCE_KINDS})

    def is_empty(self) -> bool:
        """Whether it moves nothing."""
        return not (self.external_items or any(kind.of(self) for kind in BALANCE_KINDS))

    def apply(self, player: Player) -> None:
        if self.items:
            player.items = added(player.items, self.items)
        if self.skill_xp:
            player.skill_xp = added(player.skill_xp, self.skill_xp)


class TableRolled(PositionalStruct, frozen=True, gc=False, tag=6):
    """A reward table was rolled, and gave the entries at these positions. `keys` has the new shared pity counts."""

    source: Source
    table_id: ContentId
    pity: PityState
    entries: tuple[int, ...]
    by_pity: bool = False
    keys: dict[ContentId, int] = {}

    def apply(self, player: Player) -> None:
        player.pity = {**player.pity, self.table_id: self.pity}
        if self.keys:
            player.pity_keys = {**player.pity_keys, **self.keys}


class StandingChanged(PositionalStruct, frozen=True, gc=False, tag=5):
    """A standing moved by `applied`, which is what bounds and caps left of `requested`.

    `excess`, if it is given, replaces what bounds have cut from the standing.
    """

    source: Source
    faction_id: ContentId
    requested: int
    applied: int
    resulting: int
    excess: Excess | None = None

    def apply(self, player: Player) -> None:
        standing = player.standings.get(self.faction_id, 0) + self.applied
        player.standings = {**player.standings, self.faction_id: standing}
        source = self.source
        if source.kind == SET_SOURCE and not source.from_caller and self.faction_id not in player.set_outright:
            player.set_outright += (self.faction_id,)
        if self.excess is not None:
            every = {**player.excess, self.faction_id: self.excess}
            player.excess = {id_: each for id_, each in every.items() if each.above or each.below}


class FractionsCarried(PositionalStruct, frozen=True, gc=False, tag=19):
    """Less than a point of reputation was left over, and is kept for the next change."""

    faction_id: ContentId
    fractions: Fractions

    def apply(self, player: Player) -> None:
        player.fractions = {**player.fractions, self.faction_id: self.fractions}


class CapConsumed(PositionalStruct, frozen=True, gc=False, tag=9):
    """Part of a daily reputation cap was used. The tally's `gains` are added to those before."""

    cap: str
    tally: DailyCount

    def apply(self, player: Player) -> None:
        tally = self.tally
        if tally.gains and (before := player.capped_gains.get(self.cap)):
            tally = replace(tally, gains=with_count(before.gains, tally.gains, player.records_kept(tally.gains.latest)))
        player.capped_gains = {**player.capped_gains, self.cap: tally}


class RankPaid(PositionalStruct, frozen=True, gc=False, tag=7):
    """A rank's once-only reward was used up. One that `is_late` belongs to a season that has ended."""

    source: Source
    faction_id: ContentId
    rank_id: ContentId
    granted: Grants | None = None
    is_late: bool = False

    def apply(self, player: Player) -> None:
        if not self.is_late:
            paid = (*player.paid_ranks.get(self.faction_id, ()), self.rank_id)
            player.paid_ranks = {**player.paid_ranks, self.faction_id: paid}


class PeakReached(PositionalStruct, frozen=True, gc=False, tag=24):
    """`rank_reached` has been raised for the ranks between these standings, and is not raised for them again."""

    faction_id: ContentId
    lowest: int
    highest: int

    def apply(self, player: Player) -> None:
        player.peaks = {**player.peaks, self.faction_id: (self.lowest, self.highest)}


class TickSet(PositionalStruct, frozen=True, gc=False, tag=26):
    """Regeneration or decay started, went on or stopped."""

    key: str
    tick: Tick | None

    def apply(self, player: Player) -> None:
        player.ticks = {**player.ticks, self.key: self.tick} if self.tick else without(player.ticks, self.key)


class AssetReset(PositionalStruct, frozen=True, gc=False, tag=27):
    """An item, a skill or a faction was reset, and a faction's ranks can pay again. Amounts move in other changes.

    Of the earlier resets, those at the positions `keeps` stay.
    """

    section: str
    id: ContentId
    key: str
    at: datetime
    ended: Season
    keeps: tuple[int, ...] = ()
    is_scheduled: bool = True

    def apply(self, player: Player) -> None:
        kept = (player.resets[self.key][position] for position in self.keeps)
        reset = Reset(self.at, player.seq, player.issued, self.ended, self.is_scheduled)
        player.resets = {**player.resets, self.key: (*kept, reset)}
        if self.section == "items" and player.imported:
            player.imported = replace(player.imported, granted=without(player.imported.granted, self.id))
        if self.section == "factions":
            if marker := player.imported:
                player.imported = replace(marker, listed_ranks=without(marker.listed_ranks, self.id))
            player.paid_ranks, player.peaks = without(player.paid_ranks, self.id), without(player.peaks, self.id)
            player.excess, player.fractions = without(player.excess, self.id), without(player.fractions, self.id)
            player.set_outright = tuple(each for each in player.set_outright if each != self.id)
            player.rank_payouts = tuple(each for each in player.rank_payouts if each.faction_id != self.id)


class InEndedSeason(PositionalStruct, frozen=True, gc=False, tag=31):
    """A late reward moved a standing in the season that ended at `ended_at`."""

    change: StandingChanged
    ended_at: datetime

    def apply(self, player: Player) -> None:
        """The present season is not affected, and `SeasonAmended` has the result."""


class SeasonAmended(PositionalStruct, frozen=True, gc=False, tag=32):
    """The late reward of a `contract` changed what a season ended with, and entered these ranks for the first time.

    `contract` is 0 if only the record of hand-ins changed.
    """

    contract: int
    id: ContentId
    key: str
    reset: Reset
    ranks_entered: tuple[ContentId, ...] = ()

    def apply(self, player: Player) -> None:
        player.resets = {**player.resets, self.key: with_reset(player.resets.get(self.key, ()), self.reset)}


class WatermarkMoved(PositionalStruct, frozen=True, gc=False, tag=28):
    """The player's place in the timeline of time rules moved."""

    watermark: Watermark

    def apply(self, player: Player) -> None:
        player.watermark = self.watermark


def with_reset(resets: tuple[Reset, ...], reset: Reset) -> tuple[Reset, ...]:
    """The resets with this one in its place. A player who never had the asset has no record of it yet."""
    if any(each.is_same(reset) for each in resets):
        return tuple(reset if each.is_same(reset) else each for each in resets)
    return tuple(sorted((*resets, reset), key=lambda each: (each.seq, each.at)))
