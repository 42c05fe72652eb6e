"""The changes that a journal entry is made of. Applying one is the only way that a player's state changes."""

from questledger.domain.players.changes.account import (
    ArmAssigned,
    FreezeChanged,
    HistoryImported,
    ImportKeptOpen,
    KeyUsed,
    LimitsImported,
    Restarted,
)
from questledger.domain.players.changes.assets import (
    AssetReset,
    BalancesChanged,
    CapConsumed,
    FractionsCarried,
    InEndedSeason,
    PeakReached,
    RankPaid,
    SeasonAmended,
    StandingChanged,
    TableRolled,
    TickSet,
    WatermarkMoved,
)
from questledger.domain.players.changes.contracts import (
    ContractAmended,
    ContractEnded,
    ContractIssued,
    ContractReversed,
    OffersDrawn,
    PayoutHeld,
    ProgressUpdated,
    StepLogged,
    TemplateUnlocked,
    ValuesSeen,
)
from questledger.domain.players.changes.events import (
    Contributed,
    CounterChanged,
    CountersChecked,
    EventRecorded,
    LedgerEventRaised,
    ObjectiveEffect,
)
from questledger.domain.players.changes.sources import GOAL_SOURCE, PENALTY_SOURCES, SET_SOURCE, Source
from questledger.domain.players.renaming import IdsRenamed

__all__ = [
    "GOAL_SOURCE", "PENALTY_SOURCES", "SET_SOURCE", "ArmAssigned", "AssetReset", "BalancesChanged", "CapConsumed",
    "Change", "ContractAmended", "ContractEnded", "ContractIssued", "ContractReversed", "Contributed", "CounterChanged",
    "CountersChecked", "EventRecorded", "FractionsCarried", "FreezeChanged", "HistoryImported", "ImportKeptOpen",
    "InEndedSeason", "KeyUsed", "LedgerEventRaised", "LimitsImported", "ObjectiveEffect", "OffersDrawn", "PayoutHeld",
    "PeakReached", "ProgressUpdated", "RankPaid", "Restarted", "SeasonAmended", "Source", "StandingChanged",
    "StepLogged", "TableRolled", "TemplateUnlocked", "TickSet", "ValuesSeen", "WatermarkMoved",
]  # fmt: skip


Change = (
    ContractIssued | ProgressUpdated | ContractEnded | BalancesChanged | StandingChanged | TableRolled | RankPaid
    | OffersDrawn | CapConsumed | EventRecorded | ContractAmended | ContractReversed | FreezeChanged | HistoryImported
    | KeyUsed | IdsRenamed | StepLogged | FractionsCarried | PayoutHeld | CounterChanged | ValuesSeen | ArmAssigned
    | PeakReached | TemplateUnlocked | TickSet | AssetReset | WatermarkMoved | LimitsImported | LedgerEventRaised
    | ImportKeptOpen | Restarted | Contributed | InEndedSeason | SeasonAmended | CountersChecked
)  # fmt: skip
