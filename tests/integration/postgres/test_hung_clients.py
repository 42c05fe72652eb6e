"""A process that stops in the middle of a statement, with a partition locked, holds up the others only briefly."""

import asyncio

import pytest

from questledger.domain.players.commands import Grant, Register
from questledger.domain.services.packs.pauses import Pauses
from questledger.domain.services.write import batcher
from tests.support.clusters import sql
from tests.support.proxy import Proxy
from tests.support.servers import eventually
from tests.support.wired_ledger import codes, open_stack

pytestmark = pytest.mark.anyio

MARKER = "hangs here"
BLOCKED_WRITER = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'ClientWrite'"


async def until_applied(stack, command, tries=10):
    for _ in range(tries):
        if codes([result := await stack.run(command)]) == ["ok"]:
            break
    return result


@pytest.mark.parametrize("write", ["commit", "pause"])
async def test_a_write_that_is_run_but_never_committed_is_ended(database_url, write):
    with Proxy(database_url) as proxy:
        async with open_stack(database_url) as healthy, open_stack(proxy.url) as hung:
            await hung.run_all([Register("p1"), Register("p2")])
            pauses, grant = await hung.get(Pauses), Grant("p1", {"iron": 1}, idempotency_key=MARKER)
            proxy.hang_after(MARKER.encode(), withhold_sync=True)
            writing = asyncio.ensure_future(
                hung.run(grant) if write == "commit" else pauses.pause("dash", MARKER, None)
            )
            await asyncio.to_thread(proxy.has_hung.wait)

            other = await until_applied(healthy, Grant("p2", {"iron": 1}, idempotency_key="k"))
            proxy.resume()
            await asyncio.gather(writing, return_exceptions=True)

            assert codes([other, await hung.run(grant)]) == ["ok", "ok"]
            assert ((await healthy.queries.player("p1")).items, await healthy.mismatches()) == ({"iron": 1}, [])


async def test_a_commit_whose_reply_is_never_read_is_ended(database_url, monkeypatch):
    monkeypatch.setattr(batcher, "MAX_BATCH", 2048)
    # The commit also loads these players, which is more than the socket's buffers hold.
    players = [f"{number:0120}" for number in range(2000)]
    grants = [Grant(player, {"iron": 1}, idempotency_key=MARKER) for player in ["p1", *players]]
    with Proxy(database_url) as proxy:
        async with open_stack(database_url) as healthy, open_stack(proxy.url) as hung:
            await healthy.run_all(map(Register, players))
            await hung.run(Register("p1"))
            proxy.hang_after(MARKER.encode())
            writing = asyncio.ensure_future(hung.run_all(grants))
            writer = await asyncio.to_thread(eventually, lambda: sql(database_url, BLOCKED_WRITER))

            other = await until_applied(healthy, Register("p2"))
            await asyncio.to_thread(eventually, lambda: sql(database_url, BLOCKED_WRITER) != writer)
            proxy.resume()

            assert set(codes([other, *await writing])) == {"ok"}
            assert (await healthy.queries.player("p1")).items == {"iron": 1}
