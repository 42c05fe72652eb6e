"""The changes of counters, experiments, automatic boards and time rules."""

from collections.abc import Mapping
from datetime import datetime
from typing import TypeVar

from questledger.domain.content.terms import PositionalStruct
from questledger.domain.content.values import ContentId
from questledger.domain.players.contract import NO_EXTRAS
from questledger.domain.players.player import LastReset, PityState, Player, Tally, Tick, Watermark
from questledger.domain.players.usage import PeriodCount

K = TypeVar("K")
V = TypeVar("V")


def without(held: Mapping[K, V], key: K) -> dict[K, V]:
    """A copy of a mapping, less one key."""
    return {each: value for each, value in held.items() if each != key}


class CounterChanged(PositionalStruct, frozen=True, gc=False, tag=21):
    """A counter moved by `step` to `value`, in the period that holds `at`, because of `cause` and maybe a `contract`.

    Of the counter's two tallies, this goes on from the one at position `extends`, and the one at `keeps` stays.
    """

    counter_id: ContentId
    value: int
    step: int
    at: datetime
    cause: str
    extends: int | None = None
    keeps: int | None = None
    contract: int = 0
    seen: bytes = b""

    def apply(self, player: Player) -> None:
        tallies = player.counters.get(self.counter_id, ())
        if self.extends is None:
            tally = Tally(self.value, self.at, player.seq, self.seen)
        else:
            before = tallies[self.extends]
            tally = Tally(self.value, max(before.at, self.at), before.seq, before.seen + self.seen)
        kept = (tally,) if self.keeps is None else (tally, tallies[self.keeps])
        player.counters = {**player.counters, self.counter_id: kept}


class ValuesSeen(PositionalStruct, frozen=True, gc=False, tag=22):
    """A contract's `distinct` objectives counted the values that have these digests."""

    number: int
    digests: bytes

    def apply(self, player: Player) -> None:
        contract = player.contracts[self.number]
        seen = (contract.extras or NO_EXTRAS).seen + self.digests
        player.contracts = {**player.contracts, self.number: contract.with_extras(seen=seen)}


class ArmAssigned(PositionalStruct, frozen=True, gc=False, tag=23):
    """The player first played while an experiment was in force."""

    experiment_id: ContentId
    arm: ContentId

    def apply(self, player: Player) -> None:
        player.arms = {**player.arms, self.experiment_id: self.arm}


class PeakReached(PositionalStruct, frozen=True, gc=False, tag=24):
    """`rank_reached` has been raised for the ranks between these standings, and is not raised for them again."""

    faction_id: ContentId
    lowest: int
    highest: int

    def apply(self, player: Player) -> None:
        player.peaks = {**player.peaks, self.faction_id: (self.lowest, self.highest)}


class TemplateUnlocked(PositionalStruct, frozen=True, gc=False, tag=25):
    """The gate of a template on an `auto_issue` board opened. Earlier events do not count for it."""

    template_id: ContentId
    at: datetime

    def apply(self, player: Player) -> None:
        player.unlocked = {**player.unlocked, self.template_id: self.at}


class TickSet(PositionalStruct, frozen=True, gc=False, tag=26):
    """Regeneration or decay started, went on or stopped."""

    key: str
    tick: Tick | None

    def apply(self, player: Player) -> None:
        player.ticks = {**player.ticks, self.key: self.tick} if self.tick else without(player.ticks, self.key)


class AssetReset(PositionalStruct, frozen=True, gc=False, tag=27):
    """An item, a skill or a faction was reset, and a faction's ranks can pay again. Amounts move in other changes."""

    section: str
    id: ContentId
    key: str
    at: datetime

    def apply(self, player: Player) -> None:
        player.resets = {**player.resets, self.key: LastReset(self.at, player.seq, player.issued)}
        if self.section == "factions":
            player.paid_ranks, player.peaks = without(player.paid_ranks, self.id), without(player.peaks, self.id)
            player.excess, player.fractions = without(player.excess, self.id), without(player.fractions, self.id)
            player.set_outright = tuple(each for each in player.set_outright if each != self.id)
            player.rank_payouts = tuple(each for each in player.rank_payouts if each.faction_id != self.id)


class WatermarkMoved(PositionalStruct, frozen=True, gc=False, tag=28):
    """The player's place in the timeline of time rules moved."""

    watermark: Watermark

    def apply(self, player: Player) -> None:
        player.watermark = self.watermark


class LimitsImported(PositionalStruct, frozen=True, gc=False, tag=29):
    """Pity counts and the present period's completions came from another system, in place of any before."""

    pity_keys: dict[ContentId, int]
    pity: dict[ContentId, PityState]
    period_completions: dict[ContentId, PeriodCount] = {}

    def apply(self, player: Player) -> None:
        player.pity_keys, player.pity, player.period_completions = self.pity_keys, self.pity, self.period_completions
