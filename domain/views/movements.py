"""The numbers that an entry moved, each with its cause, as callers see them."""

from datetime import datetime

from questledger.domain.content.assets import added
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import BalancesChanged, RankPaid, Source, StandingChanged
from questledger.domain.players.changes.sources import MASS_PAYOUT_SOURCES
from questledger.domain.players.ids import change_id, contract_id, payout_id
from questledger.domain.players.journal import Entry
from questledger.domain.players.player import Player
from questledger.domain.views.contracts import GrantsView, View, grants_view


class Delta(View, frozen=True, gc=False):
    """Why a standing moved. `delta_amount` is what bounds, caps and diminishing returns left of the request."""

    id: str
    player_id: str
    faction_id: ContentId
    requested_amount: int
    delta_amount: int
    resulting_standing: int
    source_kind: str
    source_id: str | None
    recorded_at: datetime
    seq: int
    contract_instance_id: str | None = None


class Transfer(View, frozen=True, gc=False):
    """Why balances moved, in signed amounts."""

    id: str
    source_kind: str
    source_id: str | None
    items: dict[ContentId, int]
    skill_xp: dict[ContentId, int]
    external_items: dict[ContentId, int] = {}
    contract_instance_id: str | None = None


class Delivery(View, frozen=True, gc=False):
    """External items for the game to add to its own inventory, or if negative, take back. Apply each `id` once."""

    id: str
    player_id: str
    items: dict[ContentId, int]
    source_kind: str
    source_id: str | None


class RankReward(View, frozen=True, gc=False):
    """What reaching a rank paid."""

    faction_id: ContentId
    rank: ContentId
    granted: GrantsView | None


class Totals(View, frozen=True, gc=False):
    """The net change that an entry made to each number."""

    items: dict[ContentId, int]
    skill_xp: dict[ContentId, int]
    reputation: dict[ContentId, int]
    external_items: dict[ContentId, int]


def totals_of(entry: Entry) -> Totals:
    """Sum an entry's changes."""
    items: dict[ContentId, int] = {}
    skill_xp: dict[ContentId, int] = {}
    reputation: dict[ContentId, int] = {}
    external: dict[ContentId, int] = {}
    for change in entry.changes:
        if type(change) is BalancesChanged:
            items = added(items, change.items) if items else change.items
            skill_xp = added(skill_xp, change.skill_xp) if skill_xp else change.skill_xp
            external = added(external, change.external_items) if external else change.external_items
        elif type(change) is StandingChanged:
            reputation[change.faction_id] = reputation.get(change.faction_id, 0) + change.applied
    return Totals(items, skill_xp, reputation, external)


def delta_view(player: Player, entry: Entry, position: int, change: StandingChanged) -> Delta:
    """A change of standing."""
    source, instance_id = change.source, _instance_id(player, change.source)
    return Delta(
        change_id(player.key, entry.seq, entry.tag, position),
        player.player_id,
        change.faction_id,
        change.requested,
        change.applied,
        change.resulting,
        source.kind,
        source.id or instance_id,
        entry.recorded_at,
        entry.seq,
        instance_id,
    )


def transfer_view(player: Player, entry: Entry, position: int, change: BalancesChanged) -> Transfer:
    """A change of balances."""
    source, instance_id = change.source, _instance_id(player, change.source)
    id_ = change_id(player.key, entry.seq, entry.tag, position)
    return Transfer(
        id_, source.kind, source.id or instance_id, change.items, change.skill_xp, change.external_items, instance_id
    )


def delivery_of(player: Player, entry: Entry, transfer: Transfer) -> Delivery:
    """The external part of a transfer.

    After a restore, the worker repeats the mass payouts that the backup lacks. The game may have applied them already,
    so their ids follow from what is paid, and not from the entry.
    """
    id_, items = transfer.id, transfer.external_items
    if transfer.source_kind in MASS_PAYOUT_SOURCES and entry.idempotency_key:
        id_ = payout_id(player.key, entry.idempotency_key, items)
    return Delivery(id_, player.player_id, items, transfer.source_kind, transfer.source_id)


def rank_reward(paid: RankPaid) -> RankReward:
    """A rank's payout."""
    return RankReward(paid.faction_id, paid.rank_id, grants_view(paid.granted) if paid.granted else None)


def _instance_id(player: Player, source: Source) -> str | None:
    return contract_id(player.key, source.contract) if source.contract else None
