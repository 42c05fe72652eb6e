"""A process that keeps running while its database is emptied, or filled with another ledger."""

import pytest

from questledger.adapters.postgres.migrator import migrate
from questledger.domain.players.commands import Grant, Register
from questledger.domain.ports.ledger import Writer
from tests.support.clusters import sql
from tests.support.wired_ledger import code_of, codes, open_stack

pytestmark = pytest.mark.anyio

PLAY = [Register("p1"), Grant("p1", items={"iron": 5}, idempotency_key="k")]


def empty(database_url):
    """Drop the ledger, and leave every connection open, as they stay behind a pooler."""
    sql(database_url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")


async def test_a_process_neither_reads_nor_pays_in_another_ledger(database_url):
    async with open_stack(database_url) as old:
        assert codes(await old.run_all(PLAY)) == ["ok", "ok"]
        empty(database_url)
        migrate(database_url)
        async with open_stack(database_url) as new:
            # Both ledgers may have been published to within one second.
            sql(database_url, "SELECT revise_rules()")
            assert codes(await new.run_all(PLAY)) == ["ok", "ok"]

            results = await old.run_all([*PLAY, Register("p2")])

            assert codes(results) == ["store_unavailable"] * 3
            assert "another ledger" in results[0].detail
            for call in (old.queries.player("p1"), old.history.contracts("p1"), (await old.get(Writer)).probe()):
                assert await code_of(call) == "store_unavailable"
            assert sql(database_url, "SELECT count(*) FROM player") == 1


async def test_a_refusal_says_that_the_database_holds_no_ledger(database_url):
    async with open_stack(database_url) as stack:
        empty(database_url)

        refusal = await stack.run(Register("p1"))

    assert refusal.code == "store_unavailable"
    assert "holds no ledger" in refusal.detail
