"""The stores on PostgreSQL."""

import asyncio
from collections.abc import AsyncIterator

from dishka import AnyOf, Provider, Scope, provide

from questledger.adapters.postgres import stores
from questledger.adapters.postgres.database import Database
from questledger.adapters.postgres.identity import open_identity
from questledger.adapters.postgres.jobs import PostgresJobStore
from questledger.adapters.postgres.packs import PostgresPackStore
from questledger.adapters.postgres.players import PlayerStateCache, PostgresPlayerStore
from questledger.adapters.postgres.reconciliation import PostgresReconciliationStore
from questledger.adapters.postgres.support import PostgresSupportStore
from questledger.adapters.postgres.writer import PostgresWriter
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
from questledger.domain.refusals import STORE_UNAVAILABLE, Refused
from questledger.entrypoints.settings import Settings

_RETRY_S = 0.1


class PostgresProvider(Provider):
    """Every store, on one pool."""

    scope = Scope.APP
    state_cache = provide(PlayerStateCache)
    writer = provide(PostgresWriter, provides=Writer)
    players = provide(PostgresPlayerStore, provides=PlayerStore)
    contracts = provide(stores.PostgresContractInstanceStore, provides=ContractInstanceStore)
    outcomes = provide(stores.PostgresContractOutcomeStore, provides=ContractOutcomeStore)
    standings = provide(stores.PostgresFactionStandingStore, provides=FactionStandingStore)
    deltas = provide(stores.PostgresReputationDeltaStore, provides=ReputationDeltaStore)
    journal = provide(stores.PostgresJournalStore, provides=JournalStore)
    packs = provide(PostgresPackStore, provides=PackStore)
    books = provide(PostgresReconciliationStore, provides=ReconciliationStore)
    jobs = provide(PostgresJobStore, provides=JobStore)
    support = provide(PostgresSupportStore, provides=AnyOf[Eraser, RepairStore, HashLookup])

    @provide
    async def database(self, settings: Settings) -> AsyncIterator[Database]:
        assert settings.database_url
        database = Database(settings.database_url)
        await database.open()
        yield database
        await database.close()

    @provide
    async def identity(self, settings: Settings, database: Database) -> DatabaseIdentity:
        while True:
            try:
                return await open_identity(database, settings.test_clock)
            except Refused as refused:
                if not settings.awaits_database or refused.refusal.code != STORE_UNAVAILABLE.name:
                    raise
            await asyncio.sleep(_RETRY_S)
