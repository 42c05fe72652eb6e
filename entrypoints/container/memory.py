"""Every store, in memory. postgres.py has the same two functions."""

import secrets

from dishka import AnyOf, Provider, Scope

from questledger.adapters.memory import stores
from questledger.adapters.memory.feed import MemoryFeedStore
from questledger.adapters.memory.goals import MemoryGoalStore
from questledger.adapters.memory.jobs import MemoryJobStore
from questledger.adapters.memory.keys import MemoryKeyStore
from questledger.adapters.memory.packs import MemoryPackStore
from questledger.adapters.memory.payouts import MemoryPayoutStore
from questledger.adapters.memory.reconciliation import MemoryReconciliationStore
from questledger.adapters.memory.scan import MemoryScanStore
from questledger.adapters.memory.support import MemorySupportStore
from questledger.adapters.memory.tables import Tables
from questledger.adapters.memory.webhooks import MemoryWebhookStore
from questledger.adapters.memory.writer import MemoryWriter
from questledger.domain.ports.access import KeyStore, SessionStore
from questledger.domain.ports.audit import HashLookup, ReconciliationStore
from questledger.domain.ports.delivery import WebhookStore
from questledger.domain.ports.feed import FeedStore
from questledger.domain.ports.goals import GoalStore
from questledger.domain.ports.jobs import JobStore
from questledger.domain.ports.ledger import (
    ContractInstanceStore,
    ContractOutcomeStore,
    DatabaseIdentity,
    FactionStandingStore,
    JournalStore,
    PlayerStore,
    ReputationDeltaStore,
    Writer,
)
from questledger.domain.ports.packs import PackStore
from questledger.domain.ports.payouts import PayoutStore
from questledger.domain.ports.scan import ScanStore
from questledger.domain.ports.support import Eraser, PlayerIndex, RepairStore, Roster
from questledger.entrypoints.settings import Settings


def ledger_stores() -> Provider:
    """The stores that every command needs."""
    provider = Provider(Scope.APP)
    provider.provide(Tables)
    provider.provide(_identity)
    provider.provide(MemoryWriter, provides=Writer)
    provider.provide(stores.MemoryPlayerStore, provides=PlayerStore)
    provider.provide(stores.MemoryContractInstanceStore, provides=ContractInstanceStore)
    provider.provide(stores.MemoryContractOutcomeStore, provides=ContractOutcomeStore)
    provider.provide(stores.MemoryFactionStandingStore, provides=FactionStandingStore)
    provider.provide(stores.MemoryReputationDeltaStore, provides=ReputationDeltaStore)
    provider.provide(stores.MemoryJournalStore, provides=JournalStore)
    provider.provide(MemoryPackStore, provides=PackStore)
    provider.provide(MemoryReconciliationStore, provides=ReconciliationStore)
    provider.provide(MemoryScanStore, provides=ScanStore)
    provider.provide(MemoryJobStore, provides=JobStore)
    provider.provide(MemorySupportStore, provides=AnyOf[Eraser, RepairStore, Roster, HashLookup])
    provider.provide(MemoryPayoutStore, provides=AnyOf[PayoutStore, MemoryPayoutStore])
    provider.provide(MemoryGoalStore, provides=GoalStore)
    provider.provide(MemoryFeedStore, provides=FeedStore)
    provider.provide(MemoryWebhookStore, provides=WebhookStore)
    provider.provide(MemoryKeyStore, provides=KeyStore)
    return provider


def analysis_stores() -> Provider:
    """The stores of outcome contexts, forecasts and the console. They are slow to import, so that happens here."""
    from questledger.adapters.memory import console
    from questledger.adapters.memory.outcome_chunks import MemoryChunkStore
    from questledger.adapters.outcome_store.chunks import ChunkStore
    from questledger.domain.ports.drafts import DraftStore
    from questledger.domain.ports.forecasts import RunStore
    from questledger.domain.ports.stats import StatsStore

    provider = Provider(Scope.APP)
    provider.provide(MemoryChunkStore, provides=ChunkStore)
    provider.provide(console.MemoryStatsStore, provides=StatsStore)
    provider.provide(console.MemorySessionStore, provides=SessionStore)
    provider.provide(console.MemoryPlayerIndex, provides=PlayerIndex)
    provider.provide(console.MemoryRunStore, provides=RunStore)
    provider.provide(console.MemoryDraftStore, provides=DraftStore)
    return provider


def _identity(settings: Settings) -> DatabaseIdentity:
    return DatabaseIdentity(secrets.token_bytes(32), bool(settings.test_clock))
