"""The suite of outcome stores, on Citus."""

import pytest

from questledger.adapters.postgres.outcome_chunks import PostgresChunkStore
from tests.integration.outcomes.test_outcome_conformance import *  # noqa: F403
from tests.integration.outcomes.test_outcome_conformance import Store


@pytest.fixture
async def store(database, database_url):
    return Store(PostgresChunkStore(database), database_url)
