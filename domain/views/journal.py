"""Journal entries and their parts as callers see them."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, assert_never

from msgspec.structs import astuple

from questledger.domain.content.assets import (
    added,
)
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import (
    BalancesChanged,
    CapConsumed,
    Change,
    ContractAmended,
    ContractEnded,
    ContractIssued,
    ContractReversed,
    EventRecorded,
    FractionsCarried,
    FreezeChanged,
    HistoryImported,
    ImportKeptOpen,
    KeyUsed,
    LedgerEventRaised,
    OffersDrawn,
    PayoutHeld,
    ProgressUpdated,
    RankPaid,
    Restarted,
    Source,
    StandingChanged,
    StepLogged,
    TableRolled,
)
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.contributions import Contributed
from questledger.domain.players.ids import change_id, contract_id, public_key
from questledger.domain.players.inputs import inputs_of
from questledger.domain.players.journal import Entry
from questledger.domain.players.live_changes import (
    ArmAssigned,
    AssetReset,
    CounterChanged,
    LimitsImported,
    PeakReached,
    TemplateUnlocked,
    TickSet,
    ValuesSeen,
    WatermarkMoved,
)
from questledger.domain.players.player import Player
from questledger.domain.players.renaming import IdsRenamed
from questledger.domain.players.rules.dispatch import COUNTING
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


class TableRoll(View, frozen=True, gc=False):
    """The player's nth roll on a reward table, and the positions of the entries that it gave."""

    table_id: ContentId
    roll: int
    entries: tuple[int, ...]
    by_pity: bool


class ContractStep(View, frozen=True, gc=False):
    """A contract that an entry opened or ended."""

    contract_instance_id: str
    template_id: ContentId
    status: Status


class Amendment(View, frozen=True, gc=False):
    """An active contract as support left it."""

    contract_instance_id: str
    template_id: ContentId
    pack_version: int
    progress: dict[ContentId, int]


class Undone(View, frozen=True, gc=False):
    """A reversed contract. `shortfall` is what could not be taken back; `ranks_unpaid` can be earned again."""

    contract_instance_id: str
    template_id: ContentId
    shortfall: GrantsView
    ranks_unpaid: dict[ContentId, list[ContentId]]


class EventEffect(View, frozen=True, gc=False):
    """What an event did to an objective or a whole contract, or why it did nothing there."""

    contract_instance_id: str
    result: str
    objective_id: ContentId | None = None
    current: int | None = None
    target: int | None = None


class GoalContribution(View, frozen=True, gc=False):
    """What was added to a shared goal, and all that the player has `contributed` to it in this period."""

    goal_id: ContentId
    amount: int
    contributed: int
    group: str | None = None
    period: str | None = None
    event_id: str | None = None


class EventResult(View, frozen=True, gc=False):
    """What an event changed (`advanced`) and did not change (`ignored`). If it changed nothing, `reason` says why.

    `counters` has the new value of each counter that it moved, in the period in which it occurred.
    """

    id: str
    counted: bool
    reason: str | None
    advanced: list[EventEffect]
    ignored: list[EventEffect] = []
    type: ContentId | None = None
    amount: int | None = None
    detail: str | None = None
    counters: dict[ContentId, int] = {}
    contributions: list[GoalContribution] = []


class CounterStep(View, frozen=True, gc=False):
    """A counter moved. `cause` is `event`, a ledger event's name, `reset`, `reversal`, `correction` or `import`."""

    counter_id: ContentId
    amount: int
    resulting_value: int
    cause: str
    counted_at: datetime
    contract_instance_id: str | None = None


class AssetResetView(View, frozen=True, gc=False):
    """An item, a skill or a faction that went back to its start."""

    section: str
    id: ContentId
    reset_at: datetime


class RenamedId(View, frozen=True, gc=False):
    """An old id that the player had something under. `faction_id` is the faction of a rank."""

    section: str
    old: ContentId
    new: ContentId
    faction_id: ContentId | None = None


class Totals(View, frozen=True, gc=False):
    """The net change that an entry made to each number."""

    items: dict[ContentId, int]
    skill_xp: dict[ContentId, int]
    reputation: dict[ContentId, int]
    external_items: dict[ContentId, int]


class JournalEntry(View, frozen=True, gc=False):
    """One accepted command. Over a player's journal, `items`, `skill_xp` and `reputation` sum to what they hold."""

    player_id: str | None
    player_key: str
    seq: int
    kind: str
    recorded_at: datetime
    actor: str
    pack_version: int
    hash: str
    correlation_id: str | None
    reason: str | None
    idempotency_key: str | None
    items: dict[ContentId, int]
    skill_xp: dict[ContentId, int]
    reputation: dict[ContentId, int]
    deliveries: list[Delivery] = []
    contracts: list[ContractStep] = []
    transfers: list[Transfer] = []
    deltas: list[Delta] = []
    rank_rewards: list[RankReward] = []
    rolls: list[TableRoll] = []
    events: list[EventResult] = []
    boards: dict[ContentId, tuple[ContentId, ...]] = {}
    amendments: list[Amendment] = []
    reversals: list[Undone] = []
    imported_completions: dict[ContentId, int] = {}
    imported_paid_ranks: dict[ContentId, tuple[ContentId, ...]] = {}
    revision: int | None = None
    inputs: dict[str, Any] | None = None
    renames: list[RenamedId] = []
    counters: list[CounterStep] = []
    ledger_events: list[EventResult] = []
    resets: list[AssetResetView] = []
    arms: dict[ContentId, ContentId] = {}
    contributions: list[GoalContribution] = []


def totals_of(entry: Entry) -> Totals:
    """Sum an entry's changes."""
    items: dict[ContentId, int] = {}
    skill_xp: dict[ContentId, int] = {}
    reputation: dict[ContentId, int] = {}
    external: dict[ContentId, int] = {}
    for change in entry.changes:
        if isinstance(change, BalancesChanged):
            items = added(items, change.items) if items else change.items
            skill_xp = added(skill_xp, change.skill_xp) if skill_xp else change.skill_xp
            external = added(external, change.external_items) if external else change.external_items
        elif isinstance(change, StandingChanged):
            reputation[change.faction_id] = reputation.get(change.faction_id, 0) + change.applied
    return Totals(items, skill_xp, reputation, external)


def entry_view(player: Player, entry: Entry, hash_: bytes, *, with_inputs: bool = False) -> JournalEntry:
    """An entry, with each change under its cause. Only the player's id and key are read."""
    totals = totals_of(entry)
    view = JournalEntry(
        player.player_id or None,
        public_key(player.key),
        entry.seq,
        entry.kind,
        entry.recorded_at,
        entry.actor,
        entry.pack_version,
        hash_.hex(),
        entry.correlation_id,
        entry.reason,
        entry.idempotency_key,
        totals.items,
        totals.skill_xp,
        totals.reputation,
        revision=entry.revision,
        inputs=inputs_of(entry) if with_inputs else None,
    )
    contributions = contributions_by_event(entry.changes)
    for position, change in enumerate(entry.changes):
        match change:
            case ContractIssued() | ContractEnded():
                view.contracts.append(contract_step(player.key, change.contract))
            case BalancesChanged():
                view.transfers.append(transfer := transfer_view(player, entry, position, change))
                if change.external_items:
                    view.deliveries.append(delivery_of(player, transfer))
            case StandingChanged():
                view.deltas.append(delta_view(player, entry, position, change))
            case EventRecorded():
                view.events.append(event_result(player, change, contributions))
            case Contributed():
                view.contributions.append(_contribution(change))
            case RankPaid():
                view.rank_rewards.append(rank_reward(change))
            case TableRolled():
                view.rolls.append(TableRoll(change.table_id, change.pity.rolls, change.entries, change.by_pity))
            case OffersDrawn():
                view.boards[change.board_id] = change.draw.places
            case ContractAmended():
                view.amendments.append(_amendment(player.key, change))
            case ContractReversed():
                view.reversals.append(undone(player.key, change))
            case HistoryImported():
                view.imported_completions.update(change.completions)
                view.imported_paid_ranks.update(change.paid_ranks)
            case IdsRenamed():
                view.renames.extend(RenamedId(*astuple(each)) for each in change.renames if each.section != "caps")
            case CounterChanged(id_, value, step, at, cause):
                instance_id = contract_id(player.key, change.contract) if change.contract else None
                view.counters.append(CounterStep(id_, step, value, cause, at, instance_id))
            case LedgerEventRaised(type_, subject, amount, effects):
                view.ledger_events.append(event_result(player, EventRecorded(subject, type_, amount, effects)))
            case AssetReset():
                view.resets.append(AssetResetView(change.section, change.id, change.at))
            case ArmAssigned():
                view.arms[change.experiment_id] = change.arm
            case ValuesSeen() | PeakReached() | TemplateUnlocked() | TickSet() | WatermarkMoved() | LimitsImported():
                pass
            case (
                ProgressUpdated()
                | PayoutHeld()
                | StepLogged()
                | FractionsCarried()
                | CapConsumed()
                | FreezeChanged()
                | KeyUsed()
                | ImportKeptOpen()
                | Restarted()
            ):
                pass
            case _:
                assert_never(change)
    return view


def undone(key: int, reversed_: ContractReversed) -> Undone:
    """A reversal in brief."""
    contract, ranks = reversed_.contract, dict[ContentId, list[ContentId]]()
    for faction_id, rank_id in reversed_.ranks:
        ranks.setdefault(faction_id, []).append(rank_id)
    return Undone(contract_id(key, contract.number), contract.template_id, grants_view(reversed_.shortfall), ranks)


def contract_step(key: int, contract: Contract) -> ContractStep:
    """A contract in brief."""
    return ContractStep(contract_id(key, contract.number), contract.template_id, contract.status)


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


def delivery_of(player: Player, transfer: Transfer) -> Delivery:
    """The external part of a transfer."""
    return Delivery(transfer.id, player.player_id, transfer.external_items, transfer.source_kind, transfer.source_id)


def rank_reward(paid: RankPaid) -> RankReward:
    """A rank's payout."""
    return RankReward(paid.faction_id, paid.rank_id, grants_view(paid.granted) if paid.granted else None)


def contributions_by_event(changes: Iterable[Change]) -> dict[str | None, list[GoalContribution]]:
    """What each event of an entry added to shared goals."""
    found: dict[str | None, list[GoalContribution]] = {}
    for change in changes:
        if type(change) is Contributed:
            found.setdefault(change.event_id, []).append(_contribution(change))
    return found


def _contribution(change: Contributed) -> GoalContribution:
    group, period = change.group or None, change.period or None
    return GoalContribution(change.goal_id, change.amount, change.resulting, group, period, change.event_id)


def event_result(
    player: Player, reported: EventRecorded, contributions: Mapping[str | None, list[GoalContribution]] = {}
) -> EventResult:
    """The result of an event."""
    advanced: list[EventEffect] = []
    ignored: list[EventEffect] = []
    counters: dict[ContentId, int] = {}
    for effect in reported.effects:
        if effect.contract:
            progress = (effect.objective_id, effect.current, effect.target) if effect.objective_id else ()
            view = EventEffect(contract_id(player.key, effect.contract), effect.result, *progress)
            (advanced if effect.result in COUNTING else ignored).append(view)
        elif effect.objective_id and effect.result in COUNTING:
            counters[effect.objective_id] = effect.current
    no_effects = "no_matching_objective" if reported.amount else "zero_amount"
    goals = contributions.get(reported.event_id, [])
    counted = bool(advanced or counters or goals)
    reason = None if counted else reported.effects[0].result if reported.effects else no_effects
    return EventResult(
        reported.event_id,
        counted,
        reason,
        advanced,
        ignored,
        reported.event_type,
        reported.amount,
        None,
        counters,
        goals,
    )


def _amendment(key: int, change: ContractAmended) -> Amendment:
    contract = change.contract
    progress = dict(zip(change.objectives, contract.progress, strict=True))
    return Amendment(contract_id(key, contract.number), contract.template_id, contract.pack_version, progress)


def _instance_id(player: Player, source: Source) -> str | None:
    return contract_id(player.key, source.contract) if source.contract else None
