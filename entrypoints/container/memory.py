"""The stores in memory."""

import secrets

from dishka import AnyOf, Provider, Scope

from questledger.adapters.memory import stores
from questledger.adapters.memory.books import MemoryBookStore
from questledger.adapters.memory.jobs import MemoryJobStore
from questledger.adapters.memory.packs import MemoryPackStore
from questledger.adapters.memory.support import MemorySupportStore
from questledger.adapters.memory.tables import Tables
from questledger.adapters.memory.writer import MemoryWriter
from questledger.domain.ledger import ports
from questledger.domain.ledger.jobs import JobStore
from questledger.domain.ledger.packs import PackStore
from questledger.domain.ledger.reconciliation import BookStore
from questledger.domain.support.erasure import Eraser
from questledger.domain.support.repairs import RepairStore
from questledger.domain.support.witness import WitnessStore
from questledger.entrypoints.settings import Settings


def memory_provider() -> Provider:
    """Every store, in memory."""
    provider = Provider(Scope.APP)
    provider.provide(Tables)
    provider.provide(_new_realm)
    provider.provide(MemoryWriter, provides=ports.Writer)
    provider.provide(stores.MemoryPlayerStore, provides=ports.PlayerStore)
    provider.provide(stores.MemoryContractInstanceStore, provides=ports.ContractInstanceStore)
    provider.provide(stores.MemoryContractOutcomeStore, provides=ports.ContractOutcomeStore)
    provider.provide(stores.MemoryFactionStandingStore, provides=ports.FactionStandingStore)
    provider.provide(stores.MemoryReputationDeltaStore, provides=ports.ReputationDeltaStore)
    provider.provide(stores.MemoryJournalStore, provides=ports.JournalStore)
    provider.provide(MemoryPackStore, provides=PackStore)
    provider.provide(MemoryBookStore, provides=BookStore)
    provider.provide(MemoryJobStore, provides=JobStore)
    provider.provide(MemorySupportStore, provides=AnyOf[Eraser, RepairStore, WitnessStore])
    return provider


def _new_realm(settings: Settings) -> ports.Realm:
    return ports.Realm(secrets.token_bytes(32), bool(settings.test_clock))
