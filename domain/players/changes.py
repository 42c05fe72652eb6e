"""The changes that a journal entry is made of. Applying one is the only way that a player's state changes."""

from datetime import datetime

from msgspec.structs import replace

from questledger.domain.content.assets import (
    BALANCE_KINDS,
    Amounts,
    added,
)
from questledger.domain.content.terms import Grants, PositionalStruct
from questledger.domain.content.values import ContentId
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.ids import ordinal_of
from questledger.domain.players.player import DailyCount, Draw, ImportMarker, PeriodCount, PityState, Player
from questledger.domain.players.renaming import IdsRenamed

PENALTY_SOURCES = {
    Status.ABANDONED: "contract_abandonment",
    Status.FAILED: "contract_failure",
    Status.EXPIRED: "contract_expiry",
}
SET_SOURCE = "set"


class Source(PositionalStruct, frozen=True, gc=False):
    """Why a number moved. `contract` is the number of the contract that caused it, if one did."""

    kind: str
    contract: int = 0
    id: str | None = None


class ContractIssued(PositionalStruct, frozen=True, gc=False, tag=1):
    """A contract was issued."""

    contract: Contract

    def apply(self, player: Player) -> None:
        contract = self.contract
        player.contracts = {**player.contracts, contract.number: contract}
        player.issued = ordinal_of(contract.number)
        if due_at := contract.due_at():
            player.due_at = min(due_at, player.due_at or due_at)


class ProgressUpdated(PositionalStruct, frozen=True, gc=False, tag=2):
    """A contract's progress moved."""

    number: int
    progress: tuple[int, ...]

    def apply(self, player: Player) -> None:
        contract = replace(player.contracts[self.number], progress=self.progress)
        player.contracts = {**player.contracts, self.number: contract}


class ContractEnded(PositionalStruct, frozen=True, gc=False, tag=3):
    """A contract ended. A completed one carries the snapshot of what it granted."""

    contract: Contract
    granted: Grants | None = None

    def apply(self, player: Player) -> None:
        contract = self.contract
        player.contracts = player.contracts.copy()
        del player.contracts[contract.number]
        if contract.expires_at and contract.due_at() == player.due_at:
            player.due_at = _next_due(player)
        if contract.status is Status.COMPLETED and contract.ended_at:
            self._count(player, contract.ended_at)

    def _count(self, player: Player, now: datetime) -> None:
        contract = self.contract
        id_, period = contract.template_id, contract.period
        player.completions = {**player.completions, id_: player.completions.get(id_, 0) + 1}
        if cooldown := contract.cooldown:
            running = {other: until for other, until in player.cooldowns.items() if until > now}
            player.cooldowns = {**running, id_: now + cooldown}
        if period:
            since, latest, count = datetime.fromisoformat(period), contract.issued_at, 1
            if (counted := player.period_completions.get(id_)) and counted.since <= now:
                if latest < counted.since:
                    return  # A late completion from an earlier period must not touch the count of this one.
                if since <= counted.latest:
                    count += counted.count
            player.period_completions = {**player.period_completions, id_: PeriodCount(since, latest, count)}
        elif (draw := player.draws.get(contract.board_id)) and id_ in draw.places:
            # No reset will ever redraw this board, so a completion frees its place.
            places = tuple(place for place in draw.places if place != id_)
            player.draws = {**player.draws, contract.board_id: replace(draw, places=places, refills=draw.refills + 1)}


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


class StandingChanged(PositionalStruct, frozen=True, gc=False, tag=5):
    """A standing moved by `applied`, which is what bounds and caps left of `requested`."""

    source: Source
    faction_id: ContentId
    requested: int
    applied: int
    resulting: int

    def apply(self, player: Player) -> None:
        standing = player.standings.get(self.faction_id, 0) + self.applied
        player.standings = {**player.standings, self.faction_id: standing}
        if self.source.kind == SET_SOURCE and self.faction_id not in player.set_outright:
            player.set_outright += (self.faction_id,)


class TableRolled(PositionalStruct, frozen=True, gc=False, tag=6):
    """A reward table was rolled, and gave the entries at these positions."""

    source: Source
    table_id: ContentId
    luck: PityState
    entries: tuple[int, ...]
    by_pity: bool = False

    def apply(self, player: Player) -> None:
        player.luck = {**player.luck, self.table_id: self.luck}


class RankPaid(PositionalStruct, frozen=True, gc=False, tag=7):
    """A rank's once-only reward was used up."""

    source: Source
    faction_id: ContentId
    rank_id: ContentId
    granted: Grants | None = None

    def apply(self, player: Player) -> None:
        paid = (*player.paid_ranks.get(self.faction_id, ()), self.rank_id)
        player.paid_ranks = {**player.paid_ranks, self.faction_id: paid}


class OffersDrawn(PositionalStruct, frozen=True, gc=False, tag=8):
    """A board's offers were fixed for the period, or rerolled."""

    board_id: ContentId
    draw: Draw

    def apply(self, player: Player) -> None:
        player.draws = {**player.draws, self.board_id: self.draw}


class CapConsumed(PositionalStruct, frozen=True, gc=False, tag=9):
    """Part of a daily reputation cap was used."""

    cap: str
    tally: DailyCount

    def apply(self, player: Player) -> None:
        player.capped_gains = {**player.capped_gains, self.cap: self.tally}


class Effect(PositionalStruct, frozen=True, gc=False):
    """What an event did to one objective, or why it did nothing. Without an objective, it is about the contract."""

    contract: int
    objective_id: ContentId | None
    result: str
    current: int = 0
    target: int = 0


class EventRecorded(PositionalStruct, frozen=True, gc=False, tag=10):
    """An event was seen, and so can never count again."""

    event_id: str
    event_type: ContentId
    amount: int
    effects: tuple[Effect, ...] = ()

    def apply(self, player: Player) -> None:
        """Its effects are changes of their own."""


class ContractAmended(PositionalStruct, frozen=True, gc=False, tag=11):
    """Support changed an active contract's progress or, if its pack version differs, its terms."""

    contract: Contract
    former_version: int
    former_progress: tuple[int, ...]
    # The id and target of each objective, so that the entry can be shown without the pack.
    objectives: dict[ContentId, int] = {}

    def apply(self, player: Player) -> None:
        player.contracts = {**player.contracts, self.contract.number: self.contract}
        player.due_at = _next_due(player)


class ContractReversed(PositionalStruct, frozen=True, gc=False, tag=12):
    """A finished contract was undone, but for `shortfall`. It counts no more, and these ranks can pay again."""

    contract: Contract
    shortfall: Grants
    ranks: tuple[tuple[ContentId, ContentId], ...] = ()

    def apply(self, player: Player) -> None:
        player.reversals += 1
        for faction_id, rank_id in self.ranks:
            paid = tuple(each for each in player.paid_ranks.get(faction_id, ()) if each != rank_id)
            player.paid_ranks = {**player.paid_ranks, faction_id: paid}
        contract = self.contract
        if contract.status is not Status.COMPLETED or not contract.ended_at:
            return
        id_ = contract.template_id
        player.completions = {each: count for each, count in added(player.completions, {id_: -1}).items() if count > 0}
        if (counted := player.period_completions.get(id_)) and counted.since <= contract.issued_at <= counted.latest:
            player.period_completions = {**player.period_completions, id_: replace(counted, count=counted.count - 1)}
        if contract.cooldown and player.cooldowns.get(id_) == contract.ended_at + contract.cooldown:
            player.cooldowns = {each: until for each, until in player.cooldowns.items() if each != id_}


class FreezeChanged(PositionalStruct, frozen=True, gc=False, tag=13):
    """The player was frozen or unfrozen."""

    frozen: bool

    def apply(self, player: Player) -> None:
        player.frozen = self.frozen


class HistoryImported(PositionalStruct, frozen=True, gc=False, tag=14):
    """Completion counts and paid ranks came from another system, in place of any before."""

    digest: bytes
    completions: dict[ContentId, int]
    paid_ranks: dict[ContentId, tuple[ContentId, ...]]

    def apply(self, player: Player) -> None:
        player.imported = ImportMarker(player.seq, self.digest)
        player.completions, player.paid_ranks = self.completions, self.paid_ranks


class KeyUsed(PositionalStruct, frozen=True, gc=False, tag=15):
    """A command found nothing to change. Its entry is there to use up its idempotency key, and is not play."""

    def apply(self, player: Player) -> None:
        marker = player.imported or ImportMarker(1, b"")
        if marker.seq == player.seq - 1:
            player.imported = replace(marker, seq=player.seq)


Change = (
    ContractIssued | ProgressUpdated | ContractEnded | BalancesChanged | StandingChanged | TableRolled | RankPaid
    | OffersDrawn | CapConsumed | EventRecorded | ContractAmended | ContractReversed | FreezeChanged | HistoryImported
    | KeyUsed | IdsRenamed
)  # fmt: skip


def _next_due(player: Player) -> datetime | None:
    return min(filter(None, map(Contract.due_at, player.contracts.values())), default=None)
