"""The stores in memory."""

import secrets

from dishka import AnyOf, Provider, Scope

from questledger.adapters.memory import stores
from questledger.adapters.memory.jobs import MemoryJobStore
from questledger.adapters.memory.packs import MemoryPackStore
from questledger.adapters.memory.reconciliation import MemoryReconciliationStore
from questledger.adapters.memory.support import MemorySupportStore
from questledger.adapters.memory.tables import Tables
from questledger.adapters.memory.writer import MemoryWriter
from questledger.domain.ports.audit import HashLookup, ReconciliationStore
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
from questledger.domain.ports.support import Eraser, RepairStore
from questledger.entrypoints.settings import Settings


def memory_provider() -> Provider:
    """Every store, in memory."""
    provider = Provider(Scope.APP)
    provider.provide(Tables)
    provider.provide(_new_realm)
    provider.provide(MemoryWriter, provides=Writer)
    provider.provide(stores.MemoryPlayerStore, provides=PlayerStore)
    provider.provide(stores.MemoryContractInstanceStore, provides=ContractInstanceStore)
    provider.provide(stores.MemoryContractOutcomeStore, provides=ContractOutcomeStore)
    provider.provide(stores.MemoryFactionStandingStore, provides=FactionStandingStore)
    provider.provide(stores.MemoryReputationDeltaStore, provides=ReputationDeltaStore)
    provider.provide(stores.MemoryJournalStore, provides=JournalStore)
    provider.provide(MemoryPackStore, provides=PackStore)
    provider.provide(MemoryReconciliationStore, provides=ReconciliationStore)
    provider.provide(MemoryJobStore, provides=JobStore)
    provider.provide(MemorySupportStore, provides=AnyOf[Eraser, RepairStore, HashLookup])
    return provider


def _new_realm(settings: Settings) -> DatabaseIdentity:
    return DatabaseIdentity(secrets.token_bytes(32), bool(settings.test_clock))
