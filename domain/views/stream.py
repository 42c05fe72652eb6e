"""A journal entry as a game client may see it: what moved, without who moved it, why, or on what facts."""

from collections.abc import Container
from datetime import datetime

from msgspec.structs import replace

from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import (
    ContractAmended,
    ContractEnded,
    ContractIssued,
    ContractReversed,
    Contributed,
    CounterChanged,
    FreezeChanged,
    OffersDrawn,
    ProgressUpdated,
    RankPaid,
)
from questledger.domain.players.ids import contract_id
from questledger.domain.players.journal import Entry
from questledger.domain.views.contracts import View
from questledger.domain.views.journal import ContractStep, contract_step
from questledger.domain.views.movements import RankReward, rank_reward, totals_of


class PlayerChange(View, frozen=True, gc=False):
    """What one journal entry changed. Amounts are signed differences.

    `progress` has the new count of each objective of a contract, in the order of its objectives. `counters` has
    the new value of each counter in the period in which it moved.
    `contributed` has all that the player has now added to a shared goal in its period.
    """

    seq: int
    kind: str
    recorded_at: datetime
    items: dict[ContentId, int] = {}
    skill_xp: dict[ContentId, int] = {}
    reputation: dict[ContentId, int] = {}
    external_items: dict[ContentId, int] = {}
    contracts: list[ContractStep] = []
    progress: dict[str, tuple[int, ...]] = {}
    reversed_contracts: list[str] = []
    rank_rewards: list[RankReward] = []
    redrawn_boards: list[ContentId] = []
    frozen: bool | None = None
    counters: dict[ContentId, int] = {}
    contributed: dict[ContentId, int] = {}


def change_view(key: int, entry: Entry) -> PlayerChange:
    """An entry of the player with this key. A kind of change that is not named here is not shown."""
    totals = totals_of(entry)
    view = PlayerChange(
        entry.seq,
        entry.kind,
        entry.recorded_at,
        totals.items,
        totals.skill_xp,
        totals.reputation,
        totals.external_items,
        frozen=next((each.frozen for each in entry.changes if isinstance(each, FreezeChanged)), None),
    )
    for change in entry.changes:
        match change:
            case ContractIssued() | ContractEnded():
                view.contracts.append(contract_step(key, change.contract))
            case ProgressUpdated():
                view.progress[contract_id(key, change.number)] = change.progress
            case ContractReversed():
                view.reversed_contracts.append(contract_id(key, change.contract.number))
            case CounterChanged():
                view.counters[change.counter_id] = change.value
            case RankPaid():
                view.rank_rewards.append(rank_reward(change))
            case Contributed():
                view.contributed[change.goal_id] = change.resulting
            case OffersDrawn():
                view.redrawn_boards.append(change.board_id)
        if isinstance(change, ContractIssued | ContractAmended | ContractEnded) and any(change.contract.progress):
            view.progress[contract_id(key, change.contract.number)] = change.contract.progress
    return view


def without_counters(change: PlayerChange, secret: Container[ContentId]) -> PlayerChange:
    """A change that names none of these counters."""
    return replace(change, counters={id_: value for id_, value in change.counters.items() if id_ not in secret})
