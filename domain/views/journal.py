"""Journal entries as callers see them."""

from datetime import datetime
from typing import Any, assert_never

from msgspec.structs import astuple

from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import (
    ArmAssigned,
    AssetReset,
    BalancesChanged,
    CapConsumed,
    ContractAmended,
    ContractEnded,
    ContractIssued,
    ContractReversed,
    Contributed,
    CounterChanged,
    CountersChecked,
    EventRecorded,
    FractionsCarried,
    FreezeChanged,
    HistoryImported,
    ImportKeptOpen,
    InEndedSeason,
    KeyUsed,
    LedgerEventRaised,
    LimitsImported,
    OffersDrawn,
    PayoutHeld,
    PeakReached,
    ProgressUpdated,
    RankPaid,
    Restarted,
    SeasonAmended,
    StandingChanged,
    StepLogged,
    TableRolled,
    TemplateUnlocked,
    TickSet,
    ValuesSeen,
    WatermarkMoved,
)
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.ids import contract_id, public_key
from questledger.domain.players.inputs import inputs_of
from questledger.domain.players.journal import Entry
from questledger.domain.players.player import Player
from questledger.domain.players.renaming import IdsRenamed
from questledger.domain.views.contracts import GrantsView, View, grants_view
from questledger.domain.views.events import (
    EventResult,
    GoalContribution,
    contribution_view,
    contributions_by_event,
    event_result,
)
from questledger.domain.views.movements import (
    Delivery,
    Delta,
    RankReward,
    Transfer,
    delivery_of,
    delta_view,
    rank_reward,
    totals_of,
    transfer_view,
)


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


class LateDelta(View, frozen=True, gc=False):
    """Reputation that a late reward added to a season that had ended. It moves no present standing."""

    faction_id: ContentId
    amount: int
    resulting_standing: int
    season_ended_at: datetime
    contract_instance_id: str


class RenamedId(View, frozen=True, gc=False):
    """An old id that the player had something under. `faction_id` is the faction of a rank."""

    section: str
    old: ContentId
    new: ContentId
    faction_id: ContentId | None = None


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
    late_deltas: list[LateDelta] = []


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
                    view.deliveries.append(delivery_of(player, entry, transfer))
            case StandingChanged():
                view.deltas.append(delta_view(player, entry, position, change))
            case EventRecorded():
                view.events.append(event_result(player, change, contributions))
            case Contributed():
                view.contributions.append(contribution_view(change))
            case RankPaid():
                view.rank_rewards.append(rank_reward(change))
            case InEndedSeason(late, at):
                paid_by = contract_id(player.key, late.source.contract)
                view.late_deltas.append(LateDelta(late.faction_id, late.applied, late.resulting, at, paid_by))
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
                | SeasonAmended()
                | CountersChecked()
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


def _amendment(key: int, change: ContractAmended) -> Amendment:
    contract = change.contract
    progress = dict(zip(change.objectives, contract.progress, strict=True))
    return Amendment(contract_id(key, contract.number), contract.template_id, contract.pack_version, progress)
