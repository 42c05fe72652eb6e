import pytest

from questledger.adapters.memory.outcome_chunks import MemoryChunkStore
from questledger.adapters.outcome_store.reader import PackedContexts, PackedSimulations
from questledger.adapters.outcome_store.writer import PackedWriter
from questledger.domain.outcomes.answers import Query
from questledger.domain.outcomes.catalogs import OutcomeTemplate
from questledger.domain.outcomes.publication import WorldSet
from questledger.domain.services.forecasts.repository import ContextRepository


class Worlds:
    """A repository over memory, with short ways to fill it and ask it."""

    def __init__(self):
        self.chunk_store = MemoryChunkStore()
        self.store = PackedContexts(self.chunk_store, lease_s=0, cache_bytes=0)
        self.writer = PackedWriter(self.chunk_store, lease_s=0)
        self.repository = self.new_repository()

    def new_repository(self, **options):
        return ContextRepository(self.store, self.store, PackedSimulations(self.chunk_store), **options)

    async def publish(self, season, simulation=None, **games):
        await self.writer.publish(WorldSet("s", {"s": season, **games}, simulation))

    async def define(self, definitions):
        await self.writer.put_templates([OutcomeTemplate(name, expression=text) for name, text in definitions.items()])

    async def ask(self, expression, given=None, **options):
        return await self.repository.query(Query("s", expression, given, **options))


@pytest.fixture
def worlds():
    return Worlds()
