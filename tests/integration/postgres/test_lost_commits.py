import pytest

from questledger.adapters.postgres import writer
from questledger.domain.players.commands import Complete, Grant, Issue, Register
from tests.support.proxy import Proxy
from tests.support.wired_ledger import open_stack

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("when", ["before", "after"])
async def test_a_connection_lost_around_commit_applies_each_command_once(database_url, when):
    with Proxy(database_url) as proxy:
        async with open_stack(proxy.url) as stack:

            async def run_with_a_cut(command):
                cuts = [None, when]
                proxy.on_commit = cuts.pop
                receipt = await stack.run(command)
                assert cuts == []
                return receipt

            await stack.run(Register("p1"))
            issued = await run_with_a_cut(Issue("p1", "escort"))
            completed = await run_with_a_cut(Complete("p1", issued.contract.contract_instance_id))
            granted = await run_with_a_cut(Grant("p1", {"iron": 10}, idempotency_key="k"))

            assert [(each.seq, each.replayed) for each in (issued, completed, granted)] == [
                (2, False),
                (3, False),
                (4, False),
            ]
            assert (await stack.queries.player("p1")).items["iron"] == 13


async def test_a_result_that_cannot_be_learned_is_said_to_be_unknown(database_url, monkeypatch):
    monkeypatch.setattr(writer, "RESOLVE_S", 0.1)
    grant = Grant("p1", {"iron": 10}, idempotency_key="k")
    with Proxy(database_url) as proxy:
        async with open_stack(proxy.url) as stack:
            await stack.run(Register("p1"))

            def lose_the_database():
                proxy.down = True
                return "after"

            proxy.on_commit = lose_the_database
            unknown = await stack.run(grant)
    async with open_stack(database_url) as stack:
        await stack.run(grant)

        assert (unknown.kind, unknown.code) == ("unavailable", "commit_unknown")
        assert (await stack.queries.player("p1")).items == {"iron": 10}
