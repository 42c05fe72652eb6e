"""A process that keeps running while a later release migrates its database."""

import pytest

from questledger.adapters.postgres import schema_version
from questledger.adapters.postgres.database import Database
from questledger.domain.players.commands import Register
from questledger.domain.ports.access import Role
from questledger.domain.ports.jobs import JobStore
from questledger.domain.ports.ledger import Writer
from questledger.domain.refusals import Refused
from questledger.domain.services.access.keys import Keys
from tests.support.clusters import sql
from tests.support.delivery import until
from tests.support.wired_ledger import code_of, open_stack

pytestmark = pytest.mark.anyio

LATER = "INSERT INTO questledger_migrations (name, checksum) VALUES ('V999__later', '')"


async def test_a_process_finds_a_later_migration_by_itself_and_then_writes_nothing(database_url, monkeypatch):
    monkeypatch.setattr(schema_version, "CHECK_EVERY_S", 0.01)
    async with open_stack(database_url) as stack:
        database, keys, jobs = [await stack.get(kind) for kind in (Database, Keys, JobStore)]
        await keys.create("eu", Role.GAME_SERVER, "test")
        sql(database_url, LATER)
        await until(lambda: database.refusal)

        refusal = await stack.run(Register("p1"))

        assert (refusal.code, "V999__later" in refusal.detail) == ("store_unavailable", True)
        for write in (keys.revoke("eu", "test"), jobs.claim("expiry", 60)):
            assert await code_of(write) == "store_unavailable"
    assert sql(database_url, "SELECT (SELECT count(*) FROM player) + count(revoked_at) FROM access_key") == 0


async def test_the_readiness_check_fails_at_once(database_url, monkeypatch):
    monkeypatch.setattr(schema_version, "CHECK_EVERY_S", 3600)
    async with open_stack(database_url) as stack:
        await (writer := await stack.get(Writer)).probe()
        sql(database_url, LATER)

        with pytest.raises(Refused, match="V999__later"):
            await writer.probe()


async def test_a_migration_that_revises_the_rules_stops_the_next_commit(database_url, monkeypatch):
    monkeypatch.setattr(schema_version, "CHECK_EVERY_S", 3600)
    async with open_stack(database_url) as stack:
        await stack.run(Register("p1"))
        sql(database_url, f"{LATER}; SELECT revise_rules()")

        refusal = await stack.run(Register("p2"))

    assert ("V999__later" in refusal.detail, sql(database_url, "SELECT count(*) FROM player")) == (True, 1)
