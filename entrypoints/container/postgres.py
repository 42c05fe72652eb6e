"""Every store, on one PostgreSQL pool. memory.py has the same two functions."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

from dishka import AnyOf, Provider, Scope

from questledger.adapters.postgres import stores
from questledger.adapters.postgres.database import Database
from questledger.adapters.postgres.feed import PostgresFeedStore
from questledger.adapters.postgres.goals import PostgresGoalStore
from questledger.adapters.postgres.identity import open_identity
from questledger.adapters.postgres.jobs import PostgresJobStore
from questledger.adapters.postgres.keys import PostgresKeyStore
from questledger.adapters.postgres.packs import PostgresPackStore
from questledger.adapters.postgres.partitions import Partitions
from questledger.adapters.postgres.payouts import PostgresPayoutStore
from questledger.adapters.postgres.players import PostgresPlayerStore
from questledger.adapters.postgres.reconciliation import PostgresReconciliationStore
from questledger.adapters.postgres.scan import PostgresScanStore
from questledger.adapters.postgres.schema_version import watch_schema_version
from questledger.adapters.postgres.state_cache import PlayerStateCache
from questledger.adapters.postgres.support import PostgresSupportStore
from questledger.adapters.postgres.webhooks import PostgresWebhookStore
from questledger.adapters.postgres.writer import PostgresWriter
from questledger.domain.ports.access import KeyStore, SessionStore
from questledger.domain.ports.audit import HashLookup, ReconciliationStore
from questledger.domain.ports.delivery import WebhookStore
from questledger.domain.ports.feed import FeedStore
from questledger.domain.ports.goals import GoalStore
from questledger.domain.ports.jobs import JobStore
from questledger.domain.ports.ledger import (
    AuditLog,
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
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import STORE_UNAVAILABLE, Refused
from questledger.entrypoints.settings import Settings

Answer = TypeVar("Answer")

_RETRY_S = 0.1


def ledger_stores() -> Provider:
    """The stores that every command needs."""
    provider = Provider(Scope.APP)
    provider.provide(_database)
    provider.provide(_identity)
    provider.provide(_partitions)
    provider.provide(PlayerStateCache)
    provider.provide(PostgresWriter, provides=Writer)
    provider.provide(PostgresPlayerStore, provides=AnyOf[PlayerStore, PostgresPlayerStore])
    provider.provide(
        stores.PostgresContractInstanceStore,
        provides=AnyOf[ContractInstanceStore, stores.PostgresContractInstanceStore],
    )
    provider.provide(stores.PostgresContractOutcomeStore, provides=ContractOutcomeStore)
    provider.provide(stores.PostgresFactionStandingStore, provides=FactionStandingStore)
    provider.provide(stores.PostgresReputationDeltaStore, provides=ReputationDeltaStore)
    provider.provide(stores.PostgresJournalStore, provides=JournalStore)
    provider.provide(PostgresPackStore, provides=PackStore)
    provider.provide(PostgresReconciliationStore, provides=ReconciliationStore)
    provider.provide(PostgresScanStore, provides=ScanStore)
    provider.provide(PostgresJobStore, provides=JobStore)
    provider.provide(PostgresSupportStore, provides=AnyOf[Eraser, RepairStore, Roster, HashLookup])
    provider.provide(PostgresPayoutStore, provides=PayoutStore)
    provider.provide(PostgresGoalStore, provides=GoalStore)
    provider.provide(_feed_store)
    provider.provide(PostgresWebhookStore, provides=WebhookStore)
    provider.provide(PostgresKeyStore, provides=KeyStore)
    return provider


def analysis_stores() -> Provider:
    """The stores of outcome contexts, forecasts and the console. They are slow to import, so that happens here."""
    from questledger.adapters.outcome_store.chunks import ChunkStore
    from questledger.adapters.postgres import console
    from questledger.adapters.postgres.outcome_chunks import PostgresChunkStore
    from questledger.domain.ports.drafts import DraftStore
    from questledger.domain.ports.forecasts import RunStore
    from questledger.domain.ports.stats import StatsStore

    provider = Provider(Scope.APP)
    provider.provide(PostgresChunkStore, provides=ChunkStore)
    provider.provide(console.PostgresStatsStore, provides=StatsStore)
    provider.provide(console.PostgresSessionStore, provides=SessionStore)
    provider.provide(console.PostgresPlayerIndex, provides=PlayerIndex)
    provider.provide(console.PostgresRunStore, provides=RunStore)
    provider.provide(console.PostgresDraftStore, provides=DraftStore)
    return provider


async def _database(settings: Settings) -> AsyncIterator[Database]:
    assert settings.database_url
    database = Database(settings.database_url)
    await database.open()
    watcher = asyncio.create_task(watch_schema_version(database))
    yield database
    watcher.cancel()
    await database.close()


async def _identity(settings: Settings, database: Database) -> DatabaseIdentity:
    return await _once_reachable(settings, lambda: open_identity(database, settings.test_clock))


async def _partitions(settings: Settings, database: Database) -> Partitions:
    partitions = Partitions(database)
    await _once_reachable(settings, partitions.refresh)
    return partitions


async def _feed_store(
    database: Database, partitions: Partitions, clock: Clock, log: AuditLog
) -> AsyncIterator[FeedStore]:
    yield (store := PostgresFeedStore(database, partitions, clock, log))
    await store.close()


async def _once_reachable(settings: Settings, read: Callable[[], Awaitable[Answer]]) -> Answer:
    while True:
        try:
            return await read()
        except Refused as refused:
            if not settings.awaits_database or refused.refusal.code != STORE_UNAVAILABLE.name:
                raise
        await asyncio.sleep(_RETRY_S)
